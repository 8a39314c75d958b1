"""Looking after an index: what it holds, whether it is sound, and taking files out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msvsm.errors import StorageError
from msvsm.files import StrPath, full_name, is_gone
from msvsm.index.catalogue import CATALOGUE, FORMAT, Catalogue, FileRow, SegmentRow, VideoRow, open_catalogue
from msvsm.index.segments import DamagedSegment, read_segment
from msvsm.index.settings import stored_config
from msvsm.index.writer import open_writer
from msvsm.names import counted
from msvsm.records import Problem


@dataclass(frozen=True)
class Info:
    """What an index holds."""

    videos: int
    seconds: float
    bytes: int
    segments: int
    config: str
    format: int


@dataclass
class Removed:
    """The names taken out of an index. `problems` has the paths that stood for nothing in it."""

    names: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def info(folder: Path) -> Info:
    with open_catalogue(folder) as catalogue:
        name = stored_config(catalogue).name
        with catalogue.transaction():
            rows, (videos, seconds) = catalogue.all(SegmentRow), catalogue.totals()
        size = (folder / CATALOGUE).stat().st_size + sum(row.size for row in rows)
    return Info(videos, seconds, size, len(rows), name, FORMAT)


def check(folder: Path) -> list[Problem]:
    """Read every byte of an index, and return the files whose descriptions are damaged."""
    with open_catalogue(folder) as catalogue:
        with catalogue.transaction():
            catalogue.check()
            rows = catalogue.all(SegmentRow)
        # A segment that a writer has merged away meanwhile is missing too, but no file is in it any more.
        return [
            Problem(file.name, f"its description is in the damaged {row.name}")
            for row in _damaged(folder, rows)
            for file in _files_in(catalogue, row)
        ]


def remove(folder: Path, paths: Sequence[StrPath]) -> Removed:
    with open_writer(folder) as writer:
        files, problems = files_under(writer.catalogue.all(FileRow), paths)
        writer.commit({}, dropped=files)
    return Removed(sorted(file.name for file in files), problems)


def remove_missing(folder: Path, paths: Sequence[StrPath]) -> Removed:
    with open_writer(folder) as writer:
        files, problems = writer.catalogue.all(FileRow), list[Problem]()
        if paths:
            files, problems = files_under(files, paths)
        absent = [file for file in files if Path(file.name).is_absolute() and not os.path.exists(file.name)]  # noqa: PTH110
        if unsure := sorted(file.name for file in absent if not is_gone(file.name)):
            raise StorageError(
                f"{Path(unsure[0]).parent} seems to be offline: it is missing, empty or unreadable "
                f"({counted(len(unsure), 'indexed file')} in such folders). Nothing was removed. "
                "Plug the disk in, name the folders to look in, or remove that folder by name"
            )
        writer.commit({}, dropped=absent)
    return Removed(sorted(file.name for file in absent), problems)


def remove_damaged(folder: Path) -> Removed:
    with open_writer(folder) as writer:
        catalogue = writer.catalogue
        files = [file for row in _damaged(folder, catalogue.all(SegmentRow)) for file in _files_in(catalogue, row)]
        writer.commit({}, dropped=files)
    return Removed(sorted(file.name for file in files))


def files_under(files: Iterable[FileRow], paths: Sequence[StrPath]) -> tuple[list[FileRow], list[Problem]]:
    """The rows that are one of `paths` or inside one, and a problem for each path that has none."""
    spellings: dict[str, list[str]] = {}
    for path in (os.fspath(path) for path in paths if path):  # an empty string would stand for the current folder
        for spelling in path, full_name(path):
            spellings.setdefault(spelling, []).append(path)
    found, used = [], set()
    for file in files:
        places = [file.name, *(map(str, Path(file.name).parents) if Path(file.name).is_absolute() else ())]
        if given := [path for place in places for path in spellings.get(place, ())]:
            found.append(file)
            used.update(given)
    return found, [Problem(os.fspath(path), "not in the index") for path in paths if os.fspath(path) not in used]


def _damaged(folder: Path, rows: Sequence[SegmentRow]) -> list[SegmentRow]:
    damaged = []
    for row in rows:
        try:
            read_segment(folder, row, verify=True)
        except DamagedSegment:
            damaged.append(row)
    return damaged


def _files_in(catalogue: Catalogue, row: SegmentRow) -> list[FileRow]:
    videos = catalogue.where(VideoRow, segment=row.name)
    return [file for video in videos for file in catalogue.where(FileRow, digest=video.digest)]
