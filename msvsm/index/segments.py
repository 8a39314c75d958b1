"""Segment files: writing them, trusting them, and choosing which to merge."""

from __future__ import annotations

import math
import os
import re
import secrets
from collections.abc import Sequence
from itertools import accumulate, groupby
from pathlib import Path

from msvsm.descriptions.base import Describer, Description, Stack
from msvsm.errors import StorageError
from msvsm.index import format_1
from msvsm.index.catalogue import SEGMENTS
from msvsm.index.rows import SegmentRow
from msvsm.support import arrayfile
from msvsm.support.output import flush_folder

LARGEST = 400 << 20  # bytes. A merge holds one segment in memory, and what its lookup takes to build.
LARGEST_BULK = 160 << 20  # of a segment with no lookup, where nothing is gained by size and a removal pays for it
_FAN_IN = 4
_TIERS = 4
_ALWAYS_READ = 128 << 20
_ALWAYS_REWRITTEN, _WASTE = 32 << 20, 1 / 16  # bytes, and the share of removed descriptions that a larger may hold
_NAME = re.compile(r"[0-9a-f]{16}\.segment")


class DamagedSegment(StorageError):
    """A segment file is missing, or is not what was written."""


def write_segment(folder: Path, slot: str, describer: Describer, descriptions: Sequence[Description]) -> SegmentRow:
    """Write a segment through to the disk. It is no part of the index until the catalogue names it."""
    stack = Stack.of(describer, descriptions)
    tree = {slot: {part: dict(arrays) for part, arrays in vars(stack).items()}}
    path = folder / SEGMENTS / f"{secrets.token_hex(8)}.segment"
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        arrayfile.write(file, tree)
        file.flush()
        os.fsync(file.fileno())
    flush_folder(path.parent)
    status = path.stat()
    shape = len(descriptions), int(bool(stack.lookup)), status.st_size, status.st_mtime_ns
    return SegmentRow(path.name, path.name, slot, *shape)


def read_segment(folder: Path, row: SegmentRow, *, verify: bool) -> Stack:
    """Map a segment. Its checksum is read with `verify`, and whenever the file has been touched."""
    try:
        with (folder / SEGMENTS / row.file).open("rb") as file:
            status = os.fstat(file.fileno())
            suspect = verify or status.st_mtime_ns != row.modified
            if status.st_size == row.size and (not suspect or arrayfile.intact(file)):
                stacks = {slot: Stack(**parts) for slot, parts in arrayfile.mapped(file).items()}
                return (stacks if row.name == row.file else format_1.with_thumbnails_apart(stacks))[row.slot]
        cause = "fails its checksum"
    except FileNotFoundError:
        cause = "is missing"
    except (ValueError, TypeError, KeyError):
        cause = "has an unreadable header"
    raise DamagedSegment(
        f"{folder}: the index is damaged: {row.file} {cause}; `msvsm info --check` says how to mend it"
    )


def read_segments(folder: Path, rows: Sequence[SegmentRow]) -> dict[str, Stack]:
    """Map segments, by name, verifying as many as can be read in a moment: all of a small index."""
    rows = sorted(rows, key=lambda row: row.size)
    totals = accumulate(row.size for row in rows)
    return {
        r.name: read_segment(folder, r, verify=total <= _ALWAYS_READ) for r, total in zip(rows, totals, strict=True)
    }


def restamped(folder: Path, row: SegmentRow) -> SegmentRow:
    return row._replace(modified=(folder / SEGMENTS / row.file).stat().st_mtime_ns)


def strays(folder: Path, rows: Sequence[SegmentRow]) -> list[Path]:
    """Segment files that the catalogue does not name: merged away, or left by a writer that was stopped."""
    named = {row.file for row in rows}
    return [path for path in (folder / SEGMENTS).glob("*") if _NAME.fullmatch(path.name) and path.name not in named]


def next_merge(rows: Sequence[SegmentRow]) -> list[SegmentRow]:
    """Segments of one slot and of like size that should become one, if any. So a video is rewritten once a tier."""
    growing = sorted((row for row in rows if row.size <= _largest(row) // 2), key=lambda row: (row.slot, row.size))
    for _, tier in groupby(growing, lambda row: (row.slot, _tier(row))):
        if len(alike := list(tier)) >= _FAN_IN:
            totals = accumulate(row.size for row in alike)
            return [row for row, total in zip(alike, totals, strict=True) if total <= _largest(row)]
    return []


def is_worth_rewriting(row: SegmentRow, in_use: int) -> bool:
    """Whether a segment of which `in_use` descriptions are left should be written anew now.

    Building a large lookup is slow, so that waits until it repays the work. Pictures are never left behind.
    """
    waits = row.has_lookup and row.size > _ALWAYS_REWRITTEN and in_use > (1 - _WASTE) * row.entries
    return row.name != row.file or (in_use < row.entries and not waits)


def _largest(row: SegmentRow) -> int:
    return LARGEST if row.has_lookup else LARGEST_BULK


def _tier(row: SegmentRow) -> int:
    return min(_TIERS, int(math.log(_largest(row) / 2 / row.size, _FAN_IN)))
