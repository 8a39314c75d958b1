"""Segment files: writing them, trusting them, and choosing which to merge."""

from __future__ import annotations

import math
import os
import re
import secrets
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from msvsm import arrayfile
from msvsm.detectors.base import Description, Detector, Stack
from msvsm.errors import StorageError
from msvsm.index.catalogue import SEGMENTS, SegmentRow

LARGEST = 400 << 20  # bytes. A merge holds one segment in memory, and what its lookup takes to build.
_FAN_IN = 4
_TIERS = 4
_ALWAYS_READ = 128 << 20
_NAME = re.compile(r"[0-9a-f]{16}\.segment")


class DamagedSegment(StorageError):
    """A segment file is missing, or is not what was written."""


def write_segment(
    folder: Path, detectors: Mapping[str, Detector], videos: Sequence[Mapping[str, Description]]
) -> SegmentRow:
    """Write a segment through to the disk. It is no part of the index until the catalogue names it."""
    stacks = {slot: Stack.of(detector, [video[slot] for video in videos]) for slot, detector in detectors.items()}
    tree = {slot: {part: dict(arrays) for part, arrays in vars(stack).items()} for slot, stack in stacks.items()}
    path = folder / SEGMENTS / f"{secrets.token_hex(8)}.segment"
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        arrayfile.write(file, tree)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":  # there, the file's name needs a flush of its own
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    status = path.stat()
    return SegmentRow(path.name, len(videos), status.st_size, status.st_mtime_ns)


def read_segment(folder: Path, row: SegmentRow, *, verify: bool) -> dict[str, Stack]:
    """Map a segment. Its checksum is read with `verify`, and whenever the file has been touched."""
    try:
        with (folder / SEGMENTS / row.name).open("rb") as file:
            status = os.fstat(file.fileno())
            suspect = verify or status.st_mtime_ns != row.modified
            if status.st_size == row.size and (not suspect or arrayfile.intact(file)):
                return {slot: Stack(**parts) for slot, parts in arrayfile.mapped(file).items()}
        cause = "fails its checksum"
    except FileNotFoundError:
        cause = "is missing"
    except (ValueError, TypeError, KeyError):
        cause = "has an unreadable header"
    raise DamagedSegment(
        f"{folder}: the index is damaged: {row.name} {cause}; `msvsm info --check` says how to mend it"
    )


def read_segments(folder: Path, rows: Sequence[SegmentRow]) -> dict[str, dict[str, Stack]]:
    """Map segments, verifying as many as can be read in a moment: all of a small index."""
    rows = sorted(rows, key=lambda row: row.size)
    totals = accumulate(row.size for row in rows)
    return {
        r.name: read_segment(folder, r, verify=total <= _ALWAYS_READ) for r, total in zip(rows, totals, strict=True)
    }


def restamped(folder: Path, row: SegmentRow) -> SegmentRow:
    return row._replace(modified=(folder / SEGMENTS / row.name).stat().st_mtime_ns)


def strays(folder: Path, rows: Sequence[SegmentRow]) -> list[Path]:
    """Segment files that the catalogue does not name: merged away, or left by a writer that was stopped."""
    named = {row.name for row in rows}
    return [path for path in (folder / SEGMENTS).glob("*") if _NAME.fullmatch(path.name) and path.name not in named]


def next_merge(rows: Sequence[SegmentRow]) -> list[SegmentRow]:
    """Segments of like size that should become one, if any. So a video is rewritten about once a tier."""
    growing = sorted((row for row in rows if row.size <= LARGEST // 2), key=lambda row: row.size)
    for _, tier in groupby(growing, _tier):
        if len(alike := list(tier)) >= _FAN_IN:
            totals = accumulate(row.size for row in alike)
            return [row for row, total in zip(alike, totals, strict=True) if total <= LARGEST]
    return []


def _tier(row: SegmentRow) -> int:
    return min(_TIERS, int(math.log(LARGEST / 2 / row.size, _FAN_IN)))
