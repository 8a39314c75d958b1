"""Results for programs: CSV and JSON."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from msvsm.cli.options import Format
from msvsm.records import Match, Region
from msvsm.support.names import inert_path

Row = Mapping[str, Any]
_PATH_COLUMNS = {"query_id", "ref_id", "ref_path", "path", "config"}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def row_of(record: Any) -> dict[str, Any]:
    """A record's fields, with paths made inert and numbers rounded."""
    return {name: _cell(name, value) for name, value in asdict(record).items()}


def match_columns(catalogue: Mapping[str, Mapping[str, str]], *, best: bool) -> list[str]:
    """The columns of a search: a match's own, then those that manifests gave any file of the `catalogue`."""
    own = [field.name for field in fields(Match) if field.name != "ref_columns" and (best or field.name != "complete")]
    return list(dict.fromkeys(own + [f"ref_{name}" for columns in catalogue.values() for name in columns]))


def match_row(match: Match, columns: Sequence[str]) -> dict[str, Any]:
    """A match under `match_columns`. A manifest's values, its id among them, are as the user wrote them."""
    row = row_of(match) | {f"ref_{name}": value for name, value in match.ref_columns.items()}
    row |= {"ref_id": match.ref_id} if match.ref_id != match.ref_path else {}
    return {name: row.get(name, "") for name in columns}


def print_rows(output: Format, columns: Sequence[str], rows: Sequence[Row]) -> None:
    if output is Format.CSV:
        print_csv(columns, rows)
    else:
        print_json(rows)


def print_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    # Minimal quoting would miss a lone carriage return, and the separators that spreadsheets use in other countries.
    plain, quoting = (
        csv.writer(sys.stdout, lineterminator="\n", quoting=rule) for rule in (csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC)
    )
    plain.writerow(columns)
    for row in rows:
        cells = [_for_a_spreadsheet(row[name]) for name in columns]
        (quoting if set("\r;\t") & set("".join(map(str, cells))) else plain).writerow(cells)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def _for_a_spreadsheet(value: Any) -> Any:
    if isinstance(value, Region):
        return " ".join(f"{edge:.3f}" for edge in value)
    if isinstance(value, str) and inert_path(value) != value and not _NUMBER.fullmatch(value):
        return f"'{value}"  # or it would be taken for a formula
    return int(value) if isinstance(value, bool) else value


def _cell(name: str, value: Any) -> Any:
    if name in _PATH_COLUMNS:
        return inert_path(value)
    if isinstance(value, Region):
        return Region(*(round(edge, 3) for edge in value))
    if isinstance(value, float):
        return round(value, 6 if name.endswith("score") else 3)
    return value
