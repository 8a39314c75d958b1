"""One look for every figure: legible at a journal's column width, in greyscale and to colour-blind readers."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from msvsm.support.names import printable

COLUMN, PAGE = 3.4, 7.0  # inches
# Okabe and Ito's colours. A run also differs by marker and dashes.
BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#767676"
_COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, INK)
_MARKERS = "os^Dv<>PXp"
_DASHES = ("-", "--", "-.", ":")

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a name with dollar signs stays text
}


@contextmanager
def print_style() -> Iterator[None]:
    """Draw and save inside this, whatever the user's own matplotlibrc says."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # names may be in any script
        yield


class Drawn(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure


def grid(figure: Figure, panels: int, columns: int, *, sharey: bool = False) -> list[Axes]:
    every = figure.subplots(ceil(panels / columns), columns, sharey=sharey, squeeze=False).ravel().tolist()
    for spare in every[panels:]:
        spare.remove()
    return every[:panels]


def legend(figure: Figure, handles: Sequence[Artist]) -> None:
    """Below the axes, in as few rows as fit. The figure grows by their height."""
    longest = max((len(str(handle.get_label())) for handle in handles), default=0)
    rows = max(1, ceil(len(handles) / max(1, int(figure.get_figwidth() * 17 / (longest + 6)))))
    figure.set_figheight(figure.get_figheight() + 0.16 * rows)
    columns = max(1, ceil(len(handles) / rows))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, columnspacing=1.2, handletextpad=0.5)


def dodge(number: int, runs: int, width: float) -> float:
    """How far to shift a run's marks sideways, so that all runs' marks share `width` and none hides another."""
    return width * ((number + 0.5) / runs - 0.5)


def look(number: int, *, line: bool = True) -> dict[str, Any]:
    """The line and marker of the run at this place in the report."""
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)] if line else "none",
    }


def label(name: str, width: int = 44) -> str:
    """A user's name, short enough for an axis or a legend."""
    text = printable(name)
    text = text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return f" {text}" if text.startswith("_") else text  # legends drop labels that start with an underscore


def stamp(figure: Figure, provenance: str) -> None:
    """Say on the figure itself what it was measured on, since figures travel without their captions."""
    text, width = printable(provenance), round(figure.get_figwidth() * 17)
    parts = [text] if len(text) <= width else re.split(r" (?=\()|(?<=;) ", text)
    lines = "\n".join(textwrap.fill(part, width) for part in parts)
    figure.suptitle(lines, x=0.01, ha="left", fontsize=7, color=GREY)


def rendered(figure: Figure) -> dict[str, bytes]:
    """The figure's files by extension. They carry no date, so the same results give the same bytes."""
    files = {}
    for extension, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        figure.savefig(buffer := io.BytesIO(), format=extension, dpi=220, metadata=metadata)
        figure.set_layout_engine("none")  # the first save settled it
        files[extension] = buffer.getvalue()
    return files
