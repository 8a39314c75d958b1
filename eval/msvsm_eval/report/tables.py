"""A table of results, and the forms that it is written in. Names stay text in each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from msvsm.support.names import printable
from msvsm_datasets.tables import csv_bytes

Value = str | float | None

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # a row that starts with one would extend the `\\` above it
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "µ": r"$\mu$",
    "–": "--",
}


class Column(NamedTuple):
    title: str
    format: str | None = None  # for numbers; None in a column of text
    best: Callable[[Iterable[float]], float] | None = None  # `max` or `min`, to set the best value in bold


class Cell(NamedTuple):
    text: str
    is_number: bool
    is_best: bool


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    provenance: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    note: str = ""
    compared: int = 0  # so many columns at the end are configurations, of which each row's highest is set in bold

    @property
    def caption(self) -> str:
        return printable(f"{self.title}: {self.provenance}")

    @property
    def header(self) -> list[Cell]:
        return [Cell(printable(column.title), column.format is not None, False) for column in self.columns]

    def cells(self) -> Iterator[list[Cell]]:
        best = [_best(column, values) for column, *values in zip(self.columns, *self.rows, strict=True)]
        for row in self.rows:
            if self.compared:
                highest = _best(self.columns[-1]._replace(best=max), row[-self.compared :])
                best[-self.compared :] = [highest] * self.compared
            cells = zip(self.columns, map(_text, self.columns, row), best, strict=True)
            yield [Cell(text, column.format is not None, text == top) for column, text, top in cells]

    def as_markdown(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            texts = (f"**{cell.text}**" if cell.is_best else _markdown(cell.text) for cell in cells)
            return f"| {' | '.join(texts)} |"

        rule = "|" + "|".join("---:" if cell.is_number else "---" for cell in self.header) + "|"
        lines = [
            _markdown(self.caption),
            "",
            line(self.header),
            rule,
            *map(line, self.cells()),
            "",
            _markdown(self.note),
        ]
        return "\n".join(lines).rstrip() + "\n"

    def as_latex(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            texts = (rf"\textbf{{{cell.text}}}" if cell.is_best else _latex(cell.text) for cell in cells)
            return " & ".join(texts) + r" \\"

        lines = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(f'{self.caption}. {self.note}'.strip())}}}",
            rf"\begin{{tabular}}{{{''.join('r' if cell.is_number else 'l' for cell in self.header)}}}",
            *(r"\toprule", line(self.header), r"\midrule", *map(line, self.cells()), r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def as_csv(self) -> bytes:
        """Numbers are not rounded, and each row says what data it is of."""
        header = [*(column.title for column in self.columns), "Data"]
        return csv_bytes([header, *([*row, self.provenance] for row in self.rows)])

    def print(self) -> None:
        table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for cell in self.header:
            table.add_column(Text(cell.text), justify="right" if cell.is_number else "left", overflow="fold")
        for row in self.cells():
            table.add_row(*(Text(cell.text, style="bold" if cell.is_best else "") for cell in row))
        console = Console()
        if not console.is_terminal:
            console.width = 1000  # a file has no edge to wrap at
        console.print(Text(self.caption, style="bold"), table, "", sep="\n")


def _text(column: Column, value: Value) -> str:
    if value is None:
        return "–"
    return printable(value) if isinstance(value, str) else format(value, column.format or "")


def _best(column: Column, values: Sequence[Value]) -> str | None:
    """As it is shown, so that values that look equal are treated alike. None if nothing stands out."""
    numbers = [value for value in values if isinstance(value, int | float)]
    if not column.best or len({_text(column, number) for number in numbers}) < 2:
        return None
    return _text(column, column.best(numbers))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text)
