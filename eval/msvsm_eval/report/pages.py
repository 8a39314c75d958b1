"""Turning tables and drawings into files, and templates into pages."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from msvsm.support.names import printable
from msvsm.support.output import OutputFolder
from msvsm_datasets.predictions import is_timed
from msvsm_eval.report import plots
from msvsm_eval.report.accuracy import meanings
from msvsm_eval.report.style import COLUMN, Drawn, label, print_style, rendered, stamp
from msvsm_eval.report.tables import Table

_PAGE_DPI = 160  # of a figure within a page; its file has more


class Picture(NamedTuple):
    name: str
    caption: str
    inches: float
    webp: bytes


def write_tables(tables: Iterable[Table], folder: OutputFolder) -> None:
    for table in tables:
        for extension, content in (("md", table.as_markdown()), ("csv", table.as_csv()), ("tex", table.as_latex())):
            folder.write(f"tables/{table.name}.{extension}", content)


def write_figures(headline: Table, drawings: Iterable[Drawn], provenance: str, folder: OutputFolder) -> list[Picture]:
    """Write the drawings, and give them for a page. Each is stamped with `provenance`, unless that is empty.

    The headline table is written as a figure too, for slides and for papers not written in LaTeX.
    """
    pictures = []
    with print_style():
        for name, caption, figure in chain([_as_figure(headline)], drawings):
            if provenance:
                stamp(figure, provenance)
            for extension, content in (files := rendered(figure)).items():
                folder.write(f"figures/{name}.{extension}", content)
            pictures.append(Picture(name, caption, figure.get_figwidth(), _webp(files["png"], figure.get_figwidth())))
    return pictures[1:]


def page(template: str, **content: object) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("msvsm_eval.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {"printable": printable, "base64": lambda data: b64encode(data).decode(), "meanings": meanings}
    pages.tests["timed"] = is_timed
    return pages.get_template(template).render(**content)


def _as_figure(table: Table) -> Drawn:
    rows = [table.header, *table.cells()]
    widths = [max(len(label(cell.text)) for cell in column) + 3 for column in zip(*rows, strict=True)]
    figure = Figure((max(COLUMN, sum(widths) / 15), 0.65 + 0.19 * len(table.rows)))
    plots.ruled_table(figure.subplots(), rows, widths)
    return Drawn(table.name, table.caption, figure)


def _webp(png: bytes, inches: float) -> bytes:
    image = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
    scale = _PAGE_DPI * inches / image.shape[1]
    smaller = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".webp", smaller, [cv2.IMWRITE_WEBP_QUALITY, 90])[1].tobytes()
