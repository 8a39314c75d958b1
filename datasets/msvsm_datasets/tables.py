"""Reading annotation files that have no header or are JSON, and writing CSV."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msvsm.errors import DataError
from msvsm.support.names import inert_path
from msvsm.support.tables import COMMENT, MAX_BYTES, Row, checked_lines, open_text

MAX_JSON_BYTES = 2**26  # JSON is parsed whole; VCSL's labels, the largest, are a fraction of this

WHOLE = r"\d[\d.e+]*"  # patterns for `read_records`; a spreadsheet may save 7 as 7.0 or 7E+00
TIME = r"\d[\d:.]*"

Shape = TypeVar("Shape")


def read_records(path: Path, columns: Mapping[str, str]) -> Iterator[Row]:
    """The lines of a file with no header and no spaces in its values. Values past `columns` are ignored.

    `columns` gives each one's name and the pattern of its values. Opening lines that fit neither of the first two
    patterns are a title.
    """
    patterns = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in columns.items()}
    begun, title = False, None
    with open_text(path, MAX_BYTES) as file:
        for line, text in enumerate(checked_lines(path, file), start=1):
            values = [value.strip("'") for value in re.findall(r'[^\s,;|"\ufeff]+', text)]
            if not values or COMMENT.match(values[0]):
                continue
            row = Row(path, line, dict(zip(columns, values, strict=False)))
            fits = {name: pattern.fullmatch(row.optional(name)) for name, pattern in patterns.items()}
            begun = begun or any(islice(fits.values(), 2))
            if not begun:
                title = title or row
            elif faulty := next((name for name in columns if not fits[name]), None):
                raise row.error(f"{row.text(faulty)!r} is not a {faulty}")
            else:
                yield row
    if not begun:
        lack = f"no line of this file holds a {', '.join(columns)}"
        raise title.error(lack) if title else DataError(f"{path}: it is empty")


def read_json(path: Path, shape: type[Shape], *, max_bytes: int = MAX_JSON_BYTES) -> Shape:
    """The JSON in `path`, checked against the type `shape`."""
    from pydantic import TypeAdapter, ValidationError

    with open_text(path, max_bytes) as file:
        try:
            return TypeAdapter(shape).validate_python(json.load(file))
        except (json.JSONDecodeError, RecursionError) as error:
            raise DataError(f"{path}: not valid JSON ({error})") from error
        except ValidationError as error:
            fault = error.errors()[0]
            raise DataError(f"{path}: at /{'/'.join(map(str, fault['loc']))}: {fault['msg']}") from error


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Text is quoted, and none starts a spreadsheet formula. A file name's bytes are kept as they are."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([inert_path(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue().encode(errors="surrogateescape")
