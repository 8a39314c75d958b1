"""A user's own table of their files, whose ids and columns come back with each match."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path

from msvsm.errors import DataError
from msvsm.index.rows import FileRow
from msvsm.index.writer import Writer
from msvsm.media.files import StrPath, full_name
from msvsm.records import Match
from msvsm.support.tables import read_table

Columns = Mapping[str, str]

# A column comes back as ref_NAME, so it must not take the place of one of a match's own.
_TAKEN = {field.name.removeprefix("ref_") for field in fields(Match) if field.name.startswith("ref_")} - {"id"}


def read_manifest(table: StrPath) -> dict[str, Columns]:
    """The columns of each file or folder that a table lists, by its full name. Raises `DataError`."""
    listed: dict[str, Columns] = {}
    for row in read_table(Path(table), ["path"]):
        written = row.text("path")
        path = Path(table).parent / written
        name = full_name(path if os.path.lexists(path) else Path(table).parent / written.replace("\\", "/"))
        if not (nameless := row.optional("") or "0").isdigit():  # a data frame's row numbers have no name
            raise row.error(f"{nameless!r} is in a column that has no name")
        cells = {column: value for column, value in row.cells.items() if column not in ("", "path")}
        columns = {f"manifest_{column}" if column in _TAKEN else column: value for column, value in cells.items()}
        if listed.setdefault(name, columns) != columns:
            raise row.error(f"{written} is listed a second time, with other values")
    if not listed:
        raise DataError(f"{table}: it lists no file")
    return listed


def store_columns(writer: Writer, listed: Mapping[str, Columns], before: Iterable[FileRow]) -> None:
    """Give the index's files their `listed` columns. `before` has the files that had columns before they were added.

    A file that has moved since takes its columns along.
    """
    catalogue = writer.catalogue
    with catalogue.transaction():
        for old in before:
            if not catalogue.get(FileRow, old.raw_name):
                for file in catalogue.where(FileRow, digest=old.digest):
                    catalogue.put(file if file.columns else file._replace(columns_json=old.columns_json))
        for file in catalogue.all(FileRow) if listed else ():
            places = file.name, *map(str, Path(file.name).parents)
            columns = next((listed[place] for place in places if place in listed), file.columns)
            if columns != file.columns:
                catalogue.put(file._replace(columns_json=json.dumps(columns)))


def catalogued(match: Match, columns: Mapping[str, Columns]) -> Match:
    """A match under the user's own id and columns. `columns` has those of each file, by name."""
    own = dict(columns.get(match.ref_path, {}))
    return replace(match, ref_id=own.pop("id", "") or match.ref_id, ref_columns=own)
