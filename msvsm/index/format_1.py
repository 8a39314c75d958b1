"""Format 1, as release 0.1 wrote it, and its rows and arrays in today's terms.

Its segment files are read where they lie. Each holds every slot, and the thumbnails among the arrays of `keypoints`.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msvsm.descriptions.base import Stack
from msvsm.index.rows import DescriptionRow, FileRow, SegmentRow, SettingRow, VideoRow
from msvsm.media import Facts

_THUMBNAIL_ARRAYS = {"film_times": "times", "film_sizes": "sizes", "film_keys": "starts_block", "film_bytes": "packets"}


class Segment(NamedTuple):
    name: str
    videos: int
    size: int
    modified: int


class Video(NamedTuple):
    digest: str
    segment: str
    position: int
    seconds: float
    width: int
    height: int
    size: int
    has_sound: int
    damage: str


class File(NamedTuple):
    raw_name: bytes
    digest: str
    stamp: str
    device: str


TABLES: dict[Any, str] = {SettingRow: "settings", Segment: "segments", Video: "videos", File: "files"}


def converted(rows: Mapping[Any, Sequence[Any]]) -> Iterator[Any]:
    """Today's rows for all those of a catalogue, which are given by their kind in `TABLES`."""
    detectors = json.loads(dict(rows[SettingRow])["config"])["detectors"]
    slots = [*detectors, *(f"{slot}.verifier" for slot, one in detectors.items() if one["plugin"] == "keypoints")]
    yield from rows[SettingRow]
    yield from (FileRow(*file) for file in rows[File])
    for old in rows[Segment]:
        for slot in slots:
            yield SegmentRow(f"{old.name} {slot}", old.name, slot, old.videos, 0, old.size, old.modified)
    for video in rows[Video]:
        facts = Facts(video.seconds, video.width, video.height, video.size, bool(video.has_sound))
        yield VideoRow.of(video.digest, video.seconds, facts, video.damage, reading=1)
        for slot in slots:
            yield DescriptionRow.at(f"{video.segment} {slot}", video.position, video.digest, slot, track=1)


def with_thumbnails_apart(stacks: Mapping[str, Stack]) -> dict[str, Stack]:
    """The stacks of a segment file of format 1, by today's slots."""
    found = dict(stacks)
    for slot, stack in stacks.items():
        if _THUMBNAIL_ARRAYS.keys() <= stack.arrays.keys():
            groups = stack.arrays, stack.starts
            arrays, starts = ({name: one[name] for name in one if name not in _THUMBNAIL_ARRAYS} for one in groups)
            found[slot] = Stack(arrays, starts, stack.lookup)
            arrays, starts = ({new: one[old] for old, new in _THUMBNAIL_ARRAYS.items()} for one in groups)
            found[f"{slot}.verifier"] = Stack(arrays, starts, {})
    return found
