"""Named arrays in one file that can be mapped into memory. docs/index-format.md gives the layout."""

from __future__ import annotations

import json
import math
import mmap
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

_ALIGNMENT = 64
_BLOCK = 1 << 20

Tree = Mapping[str, Any]
"""Nested mappings whose leaves are arrays or plain JSON values."""


def write(file: BinaryIO, tree: Tree) -> None:
    """Write the tree to an open file, and then its checksum."""
    checksum = 0
    for piece in _pieces(tree):
        file.write(piece)
        checksum = zlib.crc32(piece, checksum)
    file.write(checksum.to_bytes(4, "little"))


def read(data: bytes | mmap.mmap) -> dict[str, Any]:
    """The tree in `data`. Its arrays are read-only views, not copies."""
    header_end = 8 + int.from_bytes(data[:8], "little")

    def array(entry: dict[str, Any]) -> Any:
        if "$array" not in entry:
            return entry
        descr, shape, offset = entry["$array"]
        start = header_end + -header_end % _ALIGNMENT + offset
        return np.frombuffer(data, descr_to_dtype(descr), math.prod(shape), start).reshape(shape)

    return json.loads(data[8:header_end], object_hook=array)


def mapped(file: BinaryIO) -> dict[str, Any]:
    """The tree in an open file. It outlasts the closing of the file."""
    return read(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def intact(file: BinaryIO) -> bool:
    """Whether an open file agrees with the checksum at its end."""
    checksum = 0
    while block := file.read(_BLOCK):
        checksum = zlib.crc32(block, checksum)
    return checksum == zlib.crc32(bytes(4))  # any data followed by its own CRC has this one


def load(path: Path) -> dict[str, Any] | None:
    """The tree at `path`, or None if the file is missing or damaged."""
    try:
        with path.open("rb") as file:
            if not intact(file):
                return None
            file.seek(0)
            return read(file.read())
    except FileNotFoundError:
        return None


def _pieces(tree: Tree) -> Iterator[bytes | memoryview]:
    arrays: list[np.ndarray] = []

    def place(array: np.ndarray) -> dict[str, Any]:
        if array.dtype.hasobject:
            raise TypeError("arrays of Python objects cannot be stored")
        offset = sum(one.nbytes + -one.nbytes % _ALIGNMENT for one in arrays)
        arrays.append(array)
        return {"$array": [dtype_to_descr(array.dtype), array.shape, offset]}

    header = json.dumps(tree, default=place).encode()
    yield len(header).to_bytes(8, "little") + header + bytes(-(8 + len(header)) % _ALIGNMENT)
    for array in arrays:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % _ALIGNMENT)
