"""An index as it stood at one commit. Writers may go on meanwhile."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from msvsm.descriptions.collection import Collection, Segment, Track
from msvsm.descriptions.described import Detail
from msvsm.index.catalogue import open_catalogue
from msvsm.index.rows import DescriptionRow, FileRow, SegmentRow, VideoRow
from msvsm.index.segments import read_segments
from msvsm.index.sharing import StoredSegment
from msvsm.media import VideoFile
from msvsm.media.files import stamp_of


@dataclass(frozen=True)
class Snapshot:
    """The collection knows videos by their digests, so a content is matched once however many names it has."""

    collection: Collection
    digests: dict[str, str]  # by name
    names: dict[str, list[str]]  # by digest
    stamps: dict[str, str]  # by name, as `FileRow.stamp_json`

    def online(self, digest: str) -> VideoFile | None:
        """A file that holds this content still, if there is one."""
        files = (VideoFile(name) for name in self.names[digest] if self.digests[name] == digest)
        return next(
            (one for one in files if (now := stamp_of(one)) and list(now[:2]) == json.loads(self.stamps[one.name])[:2]),
            None,
        )


@dataclass(frozen=True)
class SnapshotHandle:
    """What a task carries in place of some indexes, which are searched as one. Each process opens a handle once."""

    folders: tuple[Path, ...]
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    incomplete: Detail = Detail.PARTIAL  # the descriptions that stand for a video that has no full one

    def open(self) -> Snapshot:
        return _opened(self)


@lru_cache(maxsize=4)
def _opened(handle: SnapshotHandle) -> Snapshot:
    return take_snapshot(*handle.folders, incomplete=handle.incomplete)


def take_snapshot(*folders: Path, incomplete: Detail = Detail.PARTIAL) -> Snapshot:
    """Map the indexes in `folders` as one. Raises `StorageError` if one is absent or damaged."""
    segments, seconds = list[Segment](), dict[str, float]()
    digests, names, stamps = dict[str, str](), dict[str, list[str]](), dict[str, str]()
    for folder in folders:
        # No writer can commit, and so none can delete a segment, until the transaction ends with all of them mapped.
        with open_catalogue(folder) as catalogue, catalogue.transaction():
            rows, files = catalogue.all(SegmentRow), catalogue.all(FileRow)
            videos, descriptions = catalogue.all(VideoRow), catalogue.all(DescriptionRow)
            stacks = read_segments(folder, rows)
        new = {file.digest for file in files} - names.keys()  # a content that two indexes hold is matched once
        for file in files:
            if digests.get(file.name) != file.digest:
                digests.setdefault(file.name, file.digest)
                stamps.setdefault(file.name, file.stamp_json)
                names.setdefault(file.digest, []).append(file.name)
        tracks: dict[str, list[Track | None]] = {row.name: [None] * row.entries for row in rows}
        for one in descriptions:
            if one.digest in new and one.detail in (Detail.FULL, incomplete):
                tracks[one.segment][one.position] = Track(one.digest, one.track)
        segments += [StoredSegment(row.slot, tracks[row.name], stacks[row.name], folder, row) for row in rows]
        seconds |= {video.digest: video.seconds for video in videos if video.digest in new}
    return Snapshot(Collection(segments, seconds), digests, names, stamps)
