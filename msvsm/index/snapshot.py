"""An index as it stood at one commit. Writers may go on meanwhile."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from msvsm.collection import Collection, Segment
from msvsm.describe import Described
from msvsm.index.catalogue import FileRow, SegmentRow, VideoRow, open_catalogue
from msvsm.index.segments import read_segments


@dataclass(frozen=True)
class Snapshot:
    """The collection's ids are digests, so a content is matched once however many names it has."""

    collection: Collection
    videos: dict[str, VideoRow]
    digests: dict[str, str]  # by name
    names: dict[str, list[str]]  # by digest

    def described(self, digest: str, slots: list[str]) -> Described:
        return Described({s: self.collection.description(s, digest) for s in slots}, self.videos[digest].seconds)


@dataclass(frozen=True)
class Ticket:
    """What a task carries in place of an index. A worker opens each ticket once."""

    folder: Path
    token: str = field(default_factory=lambda: secrets.token_hex(8))


@lru_cache(maxsize=2)
def redeem(ticket: Ticket) -> Snapshot:
    return take_snapshot(ticket.folder)


def take_snapshot(folder: Path) -> Snapshot:
    # No writer can commit, and so none can delete a segment, until the transaction ends with all of them mapped.
    with open_catalogue(folder) as catalogue, catalogue.transaction():
        rows, files, videos = catalogue.all(SegmentRow), catalogue.all(FileRow), catalogue.all(VideoRow)
        stacks = read_segments(folder, rows)
    digests = {file.name: file.digest for file in files}
    names: dict[str, list[str]] = {}
    for name, digest in digests.items():
        names.setdefault(digest, []).append(name)
    ids: dict[str, list[str | None]] = {row.name: [None] * row.videos for row in rows}
    seconds = {row.name: [0.0] * row.videos for row in rows}
    named = {video.digest: video for video in videos if video.digest in names}
    for video in named.values():
        ids[video.segment][video.position], seconds[video.segment][video.position] = video.digest, video.seconds
    return Snapshot(
        Collection([Segment(ids[name], seconds[name], stacks[name]) for name in ids]), named, digests, names
    )
