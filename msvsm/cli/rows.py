"""Results for programs: CSV and JSON."""

from __future__ import annotations

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from msvsm.records import Match, Region
from msvsm.support.names import inert_path

Row = Mapping[str, Any]
MATCH_COLUMNS = [field.name for field in fields(Match)]
_PATH_COLUMNS = {"query_id", "ref_id", "path", "config"}


def row_of(record: Any) -> dict[str, Any]:
    """A record's fields, with paths made inert and numbers rounded."""
    return {name: _cell(name, value) for name, value in asdict(record).items()}


def print_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    # Minimal quoting would miss a lone carriage return, and the separators that spreadsheets use in other countries.
    plain, quoting = (
        csv.writer(sys.stdout, lineterminator="\n", quoting=rule) for rule in (csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC)
    )
    plain.writerow(columns)
    for row in rows:
        cells = [int(row[name]) if isinstance(row[name], bool) else row[name] for name in columns]
        (quoting if set("\r;\t") & set("".join(map(str, cells))) else plain).writerow(cells)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def _cell(name: str, value: Any) -> Any:
    if name in _PATH_COLUMNS:
        return inert_path(value)
    if isinstance(value, Region):
        return " ".join(f"{edge:.3f}" for edge in value)
    if isinstance(value, float):
        return round(value, 6 if name.endswith("score") else 3)
    return value
