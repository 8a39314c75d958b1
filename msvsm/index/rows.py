"""The rows of the catalogue's tables, in the current format. The first field of each is its key."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

from msvsm.descriptions.described import Detail
from msvsm.media import Facts
from msvsm.media.files import Stamp

FORMAT = 2
READING = 2
"""Rises when files are read or described better, so that `add` knows which descriptions to look at again."""


class SettingRow(NamedTuple):
    key: str
    value: bytes


class SegmentRow(NamedTuple):
    """One slot's descriptions of some videos."""

    name: str
    file: str  # the same as its name, but for a file of format 1, which holds several segments
    slot: str
    entries: int  # descriptions, removed ones included
    has_lookup: int
    size: int  # of the file
    modified: int  # the file's time when its checksum last held


class DescriptionRow(NamedTuple):
    """Where one slot's description of one track of a video is."""

    key: str
    digest: str
    slot: str
    track: int
    detail: str  # a `Detail`
    segment: str
    position: int

    @classmethod
    def at(
        cls, segment: str, position: int, digest: str, slot: str, track: int, detail: str = Detail.FULL
    ) -> DescriptionRow:
        return cls(f"{digest} {track} {detail} {slot}", digest, slot, track, str(detail), segment, position)


class VideoRow(NamedTuple):
    """One content, under however many names."""

    digest: str
    seconds: float
    facts_json: str
    damage: str
    reading: int

    @classmethod
    def of(cls, digest: str, seconds: float, facts: Facts, damage: str, reading: int = READING) -> VideoRow:
        return cls(digest, float(seconds), json.dumps(asdict(facts)), damage, reading)

    @property
    def facts(self) -> Facts:
        return Facts.from_json(json.loads(self.facts_json))


class FileRow(NamedTuple):
    """One name of a content."""

    raw_name: bytes
    digest: str
    stamp_json: str
    device: str
    columns_json: str = "{}"  # the user's own id for the file, and any other columns

    @classmethod
    def of(cls, name: str, digest: str, stamp: Stamp | None = None, device: str = "") -> FileRow:
        return cls(os.fsencode(name), digest, json.dumps(stamp or []), device)

    @property
    def name(self) -> str:
        return os.fsdecode(self.raw_name)

    @property
    def columns(self) -> dict[str, str]:
        return json.loads(self.columns_json)

    @property
    def stamp(self) -> Stamp | None:
        """None for a source that is no file."""
        return Stamp(*values) if (values := json.loads(self.stamp_json)) else None


class DecisionRow(NamedTuple):
    """What the user decided about some contents, such as to keep them all."""

    digests: str  # sorted, with spaces between
    decision: str


Row = TypeVar("Row", SettingRow, SegmentRow, DescriptionRow, VideoRow, FileRow, DecisionRow)
TABLES: dict[Any, str] = {
    SettingRow: "settings",
    SegmentRow: "segments",
    DescriptionRow: "descriptions",
    VideoRow: "videos",
    FileRow: "files",
    DecisionRow: "decisions",
}
