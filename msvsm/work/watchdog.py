"""Ending a worker whose decoder hangs, so that a hang costs what a crash does: one file."""

from __future__ import annotations

import faulthandler
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msvsm.loops import loading
from msvsm.media import Clip, Facts, Needs, Source
from msvsm.media.clips import WHOLE
from msvsm.records import Span

PATIENCE = 45.0  # seconds to open a file, on a disk that may have to wake first
_PIXELS_A_SECOND = 4000  # a minute of 1080p is given nine minutes more, and one of 4K over half an hour


class Watched(Source):
    """A source that must open, and then yield each clip, in good time."""

    def __init__(self, source: Source, patience: float, facts: Facts | None = None) -> None:
        self.name, self._source = source.name, source
        self._seconds = patience * (1 + (facts.width * facts.height / _PIXELS_A_SECOND / PATIENCE if facts else 0))

    def digest(self) -> str:
        return self._source.digest()

    def facts(self) -> Facts:
        with deadline(self._seconds):
            return self._source.facts()

    def parts(self) -> list[Span]:
        with deadline(self._seconds):
            return self._source.parts()

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        return in_good_time(self._source.clips(needs, part, overlap), self._seconds)


def in_good_time(reading: Iterator[dict[str, Clip]], seconds: float) -> Iterator[dict[str, Clip]]:
    """The clips of a reading, each of which must come within `seconds`."""
    if seconds:
        loading.load()  # compiling is no hang
    while True:
        with deadline(seconds):
            clips = next(reading, None)
        if clips is None:
            return
        yield clips


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """End this process if the block lasts over `seconds`, even inside C code. With 0, never."""
    if not seconds:
        yield
        return
    with Path(os.devnull).open("w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
