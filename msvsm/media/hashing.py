"""Hashing a file while a demuxer reads it, so that a slow disk gives each byte once."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable
from typing import BinaryIO, cast

from msvsm.media import container as containers
from msvsm.media.video import VideoFile

_BLOCK = 1 << 20
_LONGEST_SKIP = 1 / 32  # of a file, that a demuxer may pass over and have read for it; further off it looks at a table


class HashingFile(VideoFile):
    """A file whose hash takes in the bytes that are played, as they come up in order. It stays in one process."""

    def __init__(self, video: VideoFile) -> None:
        super().__init__(video.path, video.name)
        self._hash, self._hashed = hashlib.sha256(), 0
        self._longest_skip = min(_LONGEST_SKIP * containers.size_of(self.path, self.name), 16 * _BLOCK)

    def digest(self) -> str:
        """That of the whole file. Whatever has not come up is read now."""
        with containers.failing_as(self.name), self._open() as file:
            file.seek(self._hashed)
            while file.read(_BLOCK):
                pass
        return self._hash.hexdigest()

    def _open(self) -> BinaryIO:
        return cast("BinaryIO", _Tapped(super()._open(), self._read))

    def _read(self, file: BinaryIO, size: int) -> bytes:
        position = file.tell()
        if 0 < position - self._hashed <= self._longest_skip:
            self._take(file.seek(self._hashed), file.read(position - self._hashed))
            file.seek(position)
        self._take(position, data := file.read(size))
        return data

    def _take(self, position: int, data: bytes) -> None:
        if position <= self._hashed < position + len(data):
            self._hash.update(data[self._hashed - position :])
            self._hashed = position + len(data)


class _Tapped(io.RawIOBase):
    """An open file that is read through a function."""

    def __init__(self, file: BinaryIO, read: Callable[[BinaryIO, int], bytes]) -> None:
        self._file, self._read, self.name = file, read, file.name  # FFmpeg tells some formats by the name's ending

    def read(self, size: int = -1, /) -> bytes:
        return self._read(self._file, size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
