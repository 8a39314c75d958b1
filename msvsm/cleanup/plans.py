"""A plan: a table of the files to keep and to remove, which people may edit in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from msvsm.duplicates import Copy, Duplicates
from msvsm.errors import DataError, StorageError
from msvsm.media.files import StrPath, full_name
from msvsm.support.output import failing_as_storage, replacing, require_writable
from msvsm.support.tables import Row, read_table

KEEP, REMOVE = "keep", "remove"


@dataclass(frozen=True)
class PlanRow:
    """One file. Only the first three columns are needed to apply it."""

    action: str
    path: str
    keeper: str = ""  # the file that is kept in its place
    why: str = ""
    group: str = ""  # the number of its group of duplicates
    versions: str = ""  # the number of its set of versions
    frees: str = ""  # bytes
    checksum: str = ""  # SHA-256
    keeper_checksum: str = ""  # here too, so that a plan still works when it is filtered down to its `remove` rows


COLUMNS = [field.name for field in fields(PlanRow)]


def plan_rows(found: Duplicates) -> Iterator[PlanRow]:
    """A row for each duplicate and each version. Only duplicates that are online and unprotected are to be removed."""
    versions = {one.path: (str(n), one) for n, members in enumerate(found.versions, 1) for one in members}

    def row(copy: Copy, group: str, keeper: Copy) -> PlanRow:
        number, version = versions.get(keeper.path, ("", None))
        if copy is keeper:
            why = f"a version, with {version.own}" if version else f"the best copy: {copy.reason}"
            return PlanRow(KEEP, copy.path, "", why, group, number, str(copy.frees), copy.sha256)
        why = f"protected, though {copy.reason}" if copy.protected else copy.reason
        action = REMOVE if copy.removable else KEEP
        return PlanRow(action, copy.path, keeper.path, why, group, number, str(copy.frees), copy.sha256, keeper.sha256)

    for number, group in enumerate(found.groups, 1):
        yield from (row(copy, str(number), group[0]) for copy in group)
    grouped = {group[0].path for group in found.groups}
    yield from (row(one, "", one) for _, one in versions.values() if one.path not in grouped)


def write_plan(found: Duplicates, path: StrPath) -> None:
    """Write the plan for what `dedupe` found. It replaces an earlier plan, but no other file."""
    refuse_to_overwrite(path := Path(path))
    text = io.StringIO()
    text.write(",".join(COLUMNS) + "\r\n")
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(astuple, plan_rows(found)))
    # Without a byte-order mark, Excel misreads any name that is not ASCII.
    data = text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "surrogateescape")
    with failing_as_storage(path), replacing(path) as file:
        file.write(data)


def refuse_to_overwrite(path: Path) -> None:
    """Raise `StorageError` if a plan cannot be written there, or only in place of something else."""
    require_writable(path.absolute().parent)
    is_empty_file = path.is_file() and path.stat().st_size == 0
    if path.exists() and not is_empty_file:
        try:
            next(_rows(path), None)
        except DataError as error:
            raise StorageError(f"{path}: not a plan, so it is left alone; choose another name") from error


def read_plan(path: StrPath) -> list[PlanRow]:
    """Raises `DataError`, with the line, if any row is unclear. Relative paths start at the plan's folder.

    A row that names no file, such as a total, is passed over.
    """
    files = (row for row in _rows(Path(path)) if row.optional("path") or row.optional("action").lower() == REMOVE)
    return [_plan_row(row, Path(path).parent) for row in files]


def _rows(path: Path) -> Iterator[Row]:
    if path.exists() and not path.is_file():
        raise DataError(f"{path}: not an ordinary file")
    return read_table(path, COLUMNS[:3])


def _plan_row(row: Row, folder: Path) -> PlanRow:
    cells = {name: row.optional(name) for name in COLUMNS}
    cells |= {name: cells[name].lower() for name in ("checksum", "keeper_checksum")}
    if (action := row.text("action").lower()) not in (KEEP, REMOVE):
        raise row.error(f"action should be {KEEP} or {REMOVE}, not {row.text('action')!r}")
    keeper = cells["keeper"] and full_name(folder / cells["keeper"])
    return PlanRow(**cells | {"action": action, "path": full_name(folder / row.text("path")), "keeper": keeper})
