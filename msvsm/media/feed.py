"""The bytes of a pipe or of a growing file, as they come."""

from __future__ import annotations

import os
import queue
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

_CHUNK, _CHUNKS_AHEAD = 1 << 16, 32
_KEPT = 16 << 20  # bytes that can be read again; probing a format takes up to 5 MB
_POLL = 0.1  # seconds


class Feed:
    """Reads like a file that has no end until its writer has finished, or `stop` is set.

    An ordinary file is finished once it has not grown for `wait` seconds. A thread does the reading, so that a stop
    takes effect while a pipe is silent, and a writer is not held up while a search runs.
    """

    def __init__(self, file: IO[bytes], wait: float, stop: threading.Event) -> None:
        self.stalled = 0.0  # the seconds of the longest wait for data since this was last set to 0
        self.position = 0
        self._stop, self._closed = stop, threading.Event()
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(_CHUNKS_AHEAD)
        self._recent, self._first = bytearray(), 0  # the bytes from this position on
        self.error: OSError | None = None  # that ended the reading
        self._ended = False
        threading.Thread(target=self._fill, args=[file, wait], daemon=True).start()

    def read(self, size: int) -> bytes:
        """At least one byte, unless the feed has ended."""
        if self.position == self._first + len(self._recent):
            self._recent += self._next_chunk()
        at = self.position - self._first
        data = bytes(self._recent[at : at + size])
        self.position += len(data)
        if self.position - self._first > 2 * _KEPT:
            del self._recent[:_KEPT]
            self._first += _KEPT
        return data

    def seek(self, position: int) -> None:
        """Go back a little way."""
        self.position = max(position, self._first)

    def close(self) -> None:
        self._closed.set()

    def _next_chunk(self) -> bytes:
        began = time.monotonic()
        while not self._ended:
            if self._stop.is_set():  # what has been read is still played
                self.close()
            try:
                chunk = self._chunks.get(timeout=_POLL)
            except queue.Empty:
                self._ended = self._closed.is_set()
                continue
            self.stalled = max(self.stalled, time.monotonic() - began)
            if chunk and isinstance(chunk, bytes):
                return chunk
            self.error, self._ended = chunk or None, True
        return b""

    def _fill(self, file: IO[bytes], wait: float) -> None:
        for chunk in _chunks(file, wait, self._closed):
            while not self._closed.is_set():
                with suppress(queue.Full):
                    self._chunks.put(chunk, timeout=_POLL)
                    break
            else:
                return


def _chunks(file: IO[bytes], wait: float, closed: threading.Event) -> Iterator[bytes | OSError]:
    """What is read, and at the end an empty chunk or the error."""
    read, grown = getattr(file, "read1", file.read), time.monotonic()
    try:
        while not closed.is_set():
            if chunk := read(_CHUNK):
                yield chunk
                grown = time.monotonic()
            elif time.monotonic() - grown < wait and _may_grow(file, wait):
                time.sleep(_POLL)
            else:
                break
    except (OSError, ValueError) as error:  # the second is that of a file that was closed
        yield OSError(getattr(error, "strerror", None) or str(error))
    yield b""


def _may_grow(file: IO[bytes], wait: float) -> bool:
    try:
        status = os.fstat(file.fileno())
    except (OSError, AttributeError):
        return False
    return stat.S_ISREG(status.st_mode) and time.time() - status.st_mtime < wait
