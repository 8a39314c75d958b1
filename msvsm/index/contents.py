"""What an index knows of each file, for the uses that are built on it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msvsm.index.catalogue import open_catalogue
from msvsm.index.rows import FileRow, VideoRow
from msvsm.media import Facts, VideoFile
from msvsm.media.files import Stamp, StrPath, full_name, stamp_of
from msvsm.records import Problem


@dataclass(frozen=True)
class IndexedFile:
    """A name in an index, and its content. Identical files share a `digest`."""

    name: str
    digest: str
    seconds: float  # that could be read
    facts: Facts
    damage: str
    stamp: Stamp | None
    device: str
    sparse: bool = False  # whether its picture is described only sparsely

    @property
    def is_current(self) -> bool:
        """Whether the file is there, with the size and time that it was indexed at."""
        now = stamp_of(VideoFile(self.name))
        return now is not None and (self.stamp is None or self.stamp[:2] == now[:2])


def indexed_files(folder: Path) -> dict[str, IndexedFile]:
    """Every file in the index, by name."""
    with open_catalogue(folder) as catalogue, catalogue.transaction():
        files, videos = catalogue.all(FileRow), {video.digest: video for video in catalogue.all(VideoRow)}
        sparse = catalogue.sparse()
    pairs = ((file, videos[file.digest]) for file in files)
    return {
        file.name: IndexedFile(
            file.name,
            file.digest,
            video.seconds,
            video.facts,
            video.damage,
            file.stamp,
            file.device,
            file.digest in sparse,
        )
        for file, video in pairs
    }


def names_under(names: Iterable[str], paths: Sequence[StrPath]) -> tuple[set[str], list[Problem]]:
    """The names that are one of `paths` or inside one, and a problem for each path that has none."""
    spellings: dict[str, list[str]] = {}
    for path in (os.fspath(path) for path in paths if path):  # an empty string would stand for the current folder
        for spelling in path, full_name(path):
            spellings.setdefault(spelling, []).append(path)
    found, used = set(), set()
    for name in names:
        places = [name, *(map(str, Path(name).parents) if Path(name).is_absolute() else ())]
        if given := [path for place in places for path in spellings.get(place, ())]:
            found.add(name)
            used.update(given)
    return found, [Problem(os.fspath(path), "not in the index") for path in paths if os.fspath(path) not in used]
