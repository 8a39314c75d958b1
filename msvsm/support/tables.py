"""Reading text tables as people and spreadsheets save them. Every fault is named with its file and line."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from msvsm.errors import DataError

MAX_BYTES = 2**30  # a ranking of all of FIVR-200K for each of its queries is about 0.7 GiB
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_LINES = 50

_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
COMMENT = re.compile(r"```|#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors, such as #REF!, are none
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:,\d{3})+\.|(?:\.\d{3})+,)\d+")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_SYNONYMS = {"reference_id": "ref_id", "reference_start": "ref_start", "reference_end": "ref_end"}
_FLAGS = {"1": True, "true": True, "yes": True, "1.0": True, "0": False, "false": False, "no": False, "0.0": False}


@dataclass(slots=True)
class Row:
    """One line of a table, by column name."""

    path: Path
    line: int
    cells: dict[str, str]

    def error(self, cause: str) -> DataError:
        return DataError(f"{self.path}, line {self.line}: {cause}")

    def optional(self, column: str) -> str:
        return self.cells.get(column, "")

    def text(self, column: str) -> str:
        if not (value := self.optional(column)):
            raise self.error(f"{column} is missing")
        return value

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        text = self.text(column)
        if _THOUSANDS_OR_DECIMALS.fullmatch(text) and ("," in text) != self._has_decimal_comma():
            raise self.error(f"{column} {text!r} could be thousands or decimals; save numbers in the form 1234.5")
        if _GROUPED.fullmatch(text):
            text = text.replace(min(",.", key=text.index), "")
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} should be a number, not {text!r}")
        return value

    def _has_decimal_comma(self) -> bool:
        commas = (cell for cell in self.cells.values() if "," in cell and _DECIMAL_COMMA.fullmatch(cell))
        return not all(map(_THOUSANDS_OR_DECIMALS.fullmatch, commas))

    def whole(self, column: str) -> int:
        if not (value := self.number(column)).is_integer():
            raise self.error(f"{column} should be a whole number, not {self.text(column)!r}")
        return int(value)

    def seconds(self, column: str) -> float:
        """A time given as seconds, M:SS or H:MM:SS."""
        text = self.text(column)
        if ":" not in text:
            return self.number(column)
        if not (clock := _CLOCK.fullmatch(text)):
            raise self.error(f"{column} should be seconds or H:MM:SS, not {text!r}")
        hours, minutes, seconds = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))

    def flag(self, column: str) -> bool:
        if (value := _FLAGS.get(self.text(column).lower())) is None:
            raise self.error(f"{column} should be 1 or 0, not {self.text(column)!r}")
        return value


def read_table(path: Path, required: Sequence[str]) -> Iterator[Row]:
    """The rows under the first line that names the `required` columns; , ; | or a tab separates them."""
    with open_text(path, MAX_BYTES) as file:
        lines = checked_lines(path, file)
        header_line, separator, header = _find_header(path, lines, required)
        columns = [_column_name(field) for field in header]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=False)
        try:
            for fields in reader:
                cells = [field.strip() for field in fields]
                if not any(cells) or (COMMENT.match(cells[0]) and not any(cells[1:])):
                    continue
                row = Row(path, header_line + reader.line_num, dict(zip(columns, cells, strict=False)))
                if any(cells[len(columns) :]):
                    raise row.error(f"{len(cells)} values under {len(columns)} column names")
                if fields != header:  # files joined with cat repeat the header
                    yield row
        except csv.Error as error:
            raise DataError(f"{path}, line {header_line + reader.line_num}: {error}") from error


@contextmanager
def open_text(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """Open a text file of at most `max_bytes`. Any failure to read it becomes a `DataError`."""
    try:
        if path.stat().st_size > max_bytes:
            raise DataError(f"{path}: larger than the limit of {max_bytes // 2**20} MiB")
        # File names that are not UTF-8 survive as they do in `os.listdir`.
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            yield file
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error


def checked_lines(path: Path, file: TextIO) -> Iterator[str]:
    """The lines of `file`, refusing what is too long or not text."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), start=1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataError(f"{path}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS} characters")
        if "\0" in line:
            raise DataError(f"{path}, line {number}: not UTF-8 text; save it as 'CSV UTF-8'")
        yield line


def _find_header(path: Path, lines: Iterator[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    missing = list(required)
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), start=1):
        for separator in ",;\t|":
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [_column_name(field) for field in fields]
            missing = min(missing, [name for name in required if name not in columns], key=len)
            if missing:
                continue
            if twice := {name for name in columns if name and columns.count(name) > 1}:
                raise DataError(f"{path}, line {number}: two columns are named {min(twice)}")
            return number, separator, fields
    raise DataError(f"{path}: no column named {', '.join(missing)}; the header should name {','.join(required)}")


def _column_name(text: str) -> str:
    """`Query ID`, `queryId` and `query-id` are all `query_id`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFC", text))
    # Letters, numbers and marks. To a regular expression, the vowel signs of Hindi or Thai are no part of a word.
    words = "".join(sign if unicodedata.category(sign)[0] in "LNM" else " " for sign in spaced).split()
    name = "_".join(words).lower()
    return _SYNONYMS.get(name, name)
