"""Hashing a file while a demuxer reads it, so that a slow disk gives each byte once."""

from __future__ import annotations

import hashlib
import io
from pathlib import Path
from typing import BinaryIO

_BLOCK = 1 << 20
_LONGEST_SKIP = 16 << 20  # bytes that a demuxer may pass over and have read for it; further off it is looking at a table


class HashingFile:
    """A file's SHA-256, which takes in the bytes that are read through `open` as they come up in order."""

    def __init__(self, path: Path) -> None:
        self._path, self._hash, self._hashed = path, hashlib.sha256(), 0

    def open(self) -> BinaryIO:
        return _Tapped(self._path, self)

    def hexdigest(self) -> str:
        """That of the whole file. Whatever has not come up is read now."""
        with self.open() as file:
            file.seek(self._hashed)
            while file.read(_BLOCK):
                pass
        return self._hash.hexdigest()

    def _read(self, file: io.FileIO, size: int) -> bytes:
        position = file.tell()
        start = self._hashed if 0 < position - self._hashed <= _LONGEST_SKIP else position
        if start < position:
            file.seek(start)
        data = io.FileIO.read(file, position - start + size)
        if start <= self._hashed < start + len(data):
            self._hash.update(memoryview(data)[self._hashed - start :])
            self._hashed = start + len(data)
        return data[position - start :]


class _Tapped(io.FileIO):
    def __init__(self, path: Path, hashing: HashingFile) -> None:
        super().__init__(path)
        self._hashing = hashing

    def read(self, size: int | None = _BLOCK, /) -> bytes:
        return self._hashing._read(self, size or 0)
