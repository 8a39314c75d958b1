"""An index as it stood at one commit. Writers may go on meanwhile."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from msvsm.descriptions.collection import Collection, Segment, Track
from msvsm.index.catalogue import open_catalogue
from msvsm.index.rows import DescriptionRow, FileRow, SegmentRow, VideoRow
from msvsm.index.segments import read_segments


@dataclass(frozen=True)
class Snapshot:
    """The collection knows videos by their digests, so a content is matched once however many names it has."""

    collection: Collection
    digests: dict[str, str]  # by name
    names: dict[str, list[str]]  # by digest


@dataclass(frozen=True)
class SnapshotHandle:
    """What a task carries in place of an index. Each process opens a handle once."""

    folder: Path
    token: str = field(default_factory=lambda: secrets.token_hex(8))

    def open(self) -> Snapshot:
        return _opened(self)


@lru_cache(maxsize=4)
def _opened(handle: SnapshotHandle) -> Snapshot:
    return take_snapshot(handle.folder)


def take_snapshot(folder: Path) -> Snapshot:
    """Map the index in `folder`. Raises `StorageError` if it is absent or damaged."""
    # No writer can commit, and so none can delete a segment, until the transaction ends with all of them mapped.
    with open_catalogue(folder) as catalogue, catalogue.transaction():
        rows, files = catalogue.all(SegmentRow), catalogue.all(FileRow)
        videos, descriptions = catalogue.all(VideoRow), catalogue.all(DescriptionRow)
        stacks = read_segments(folder, rows)
    digests = {file.name: file.digest for file in files}
    names: dict[str, list[str]] = {}
    for name, digest in digests.items():
        names.setdefault(digest, []).append(name)
    tracks: dict[str, list[Track | None]] = {row.name: [None] * row.entries for row in rows}
    for one in descriptions:
        if one.digest in names and one.detail == "full":
            tracks[one.segment][one.position] = Track(one.digest, one.track)
    segments = [Segment(row.slot, tracks[row.name], stacks[row.name]) for row in rows]
    seconds = {video.digest: video.seconds for video in videos if video.digest in names}
    return Snapshot(Collection(segments, seconds), digests, names)
