"""Looking after an index: what it holds, whether it is sound, and taking files out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msvsm.errors import StorageError
from msvsm.index.catalogue import CATALOGUE, Catalogue, open_catalogue
from msvsm.index.contents import names_under
from msvsm.index.rows import DescriptionRow, FileRow, SegmentRow
from msvsm.index.segments import DamagedSegment, read_segment
from msvsm.index.settings import stored_config
from msvsm.index.writer import open_writer
from msvsm.media.files import StrPath, was_deleted
from msvsm.records import Problem
from msvsm.support.names import counted


@dataclass(frozen=True)
class Info:
    """What an index holds."""

    videos: int
    seconds: float
    bytes: int
    segments: int
    config: str
    format: int
    sparse: int = 0  # contents that `dedupe` has described only sparsely


@dataclass
class Removed:
    """The names taken out of an index. `problems` has the paths that stood for nothing in it."""

    names: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    space_freed: bool = True  # False if the disk was too full for that; the next change to the index frees it


def info(folder: Path) -> Info:
    with open_catalogue(folder) as catalogue:
        name = stored_config(catalogue).name
        with catalogue.transaction():
            rows, (videos, seconds) = catalogue.all(SegmentRow), catalogue.totals()
            sparse = len(catalogue.sparse())
        sizes = {row.file: row.size for row in rows}
        size = (folder / CATALOGUE).stat().st_size + sum(sizes.values())
    return Info(videos, seconds, size, len(sizes), name, catalogue.format, sparse)


def check(folder: Path) -> list[Problem]:
    """Read every byte of an index, and return the files whose descriptions are damaged."""
    with open_catalogue(folder) as catalogue:
        with catalogue.transaction():
            catalogue.check()
            rows = catalogue.all(SegmentRow)
        # A segment that a writer has merged away meanwhile is missing too, but no file is in it any more.
        damaged = {file.name: row.file for row in _damaged(folder, rows) for file in _files_in(catalogue, row)}
    return [Problem(name, f"its description is in the damaged {file}") for name, file in damaged.items()]


def remove(folder: Path, paths: Sequence[StrPath]) -> Removed:
    with open_writer(folder) as writer:
        files, problems = _files_under(writer.catalogue.all(FileRow), paths)
        writer.commit({}, dropped=files)
    return Removed(sorted(file.name for file in files), problems, writer.tidied)


def remove_missing(folder: Path, paths: Sequence[StrPath]) -> Removed:
    with open_writer(folder) as writer:
        files, problems = writer.catalogue.all(FileRow), list[Problem]()
        if paths:
            files, problems = _files_under(files, paths)
        absent = [file for file in files if Path(file.name).is_absolute() and not os.path.exists(file.name)]  # noqa: PTH110
        if unsure := sorted(file.name for file in absent if not was_deleted(file.name, file.device)):
            raise StorageError(
                f"{Path(unsure[0]).parent} seems to be offline: its disk is not there, or it cannot be read "
                f"({counted(len(unsure), 'indexed file')} in such folders). Nothing was removed. "
                "Plug the disk in, name the folders to look in, or remove that folder by name"
            )
        writer.commit({}, dropped=absent)
    return Removed(sorted(file.name for file in absent), problems, writer.tidied)


def remove_damaged(folder: Path) -> Removed:
    with open_writer(folder) as writer:
        catalogue = writer.catalogue
        files = [file for row in _damaged(folder, catalogue.all(SegmentRow)) for file in _files_in(catalogue, row)]
        writer.commit({}, dropped=files)
    return Removed(sorted({file.name for file in files}), [], writer.tidied)


def _files_under(files: Sequence[FileRow], paths: Sequence[StrPath]) -> tuple[list[FileRow], list[Problem]]:
    names, problems = names_under((file.name for file in files), paths)
    return [file for file in files if file.name in names], problems


def _damaged(folder: Path, rows: Sequence[SegmentRow]) -> list[SegmentRow]:
    damaged = []
    for row in rows:
        try:
            read_segment(folder, row, verify=True)
        except DamagedSegment:
            damaged.append(row)
    return damaged


def _files_in(catalogue: Catalogue, row: SegmentRow) -> list[FileRow]:
    held = catalogue.where(DescriptionRow, segment=row.name)
    return [file for one in held for file in catalogue.where(FileRow, digest=one.digest)]
