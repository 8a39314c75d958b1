"""Plots of scores. Each draws on the axes that it is given, from plain values keyed by the names of runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from msvsm.records import Match, Span
from msvsm_eval.metrics.segments import assign
from msvsm_eval.report.style import BLUE, GREY, INK, ORANGE, RED, dodge, label, look
from msvsm_eval.report.tables import Cell


def by_query(axes: Axes, ap: Mapping[str, Mapping[str, float]]) -> Axes:
    queries = list(next(iter(ap.values())))
    for number, (name, values) in enumerate(ap.items()):
        places = np.arange(len(queries)) + dodge(number, len(ap), 0.7)
        style = look(number, line=False)
        axes.vlines(places, 0, list(values.values()), color=style["color"], linewidth=0.7, alpha=0.5)
        axes.plot(places, list(values.values()), label=label(name), **style)
    ticks = range(0, len(queries), 1 + len(queries) // 30)
    axes.set_xticks(ticks, [queries[n] if queries[n].isdecimal() else str(n + 1) for n in ticks])  # as for --queries
    axes.set(xlim=(-0.6, len(queries) - 0.4), ylim=(0, 1.04), xlabel="Query", ylabel="Average precision")
    axes.grid(axis="y")
    return axes


def by_edit(axes: Axes, recall: Mapping[str, Mapping[str, float]], copies: Mapping[str, int]) -> Axes:
    """A cell for each edit and run, the hardest edits last."""
    edits = sorted(copies, key=lambda edit: -sum(found[edit] for found in recall.values()))
    cells = np.array([[found[edit] for found in recall.values()] for edit in edits])
    axes.pcolormesh(cells, cmap="Blues", vmin=0, vmax=1.25, edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(cells):
        colour = "white" if value > 0.75 else INK
        axes.text(column + 0.5, row + 0.54, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=7)
    names = [label(name) for name in recall]
    are_crowded = len(names) * max(map(len, names)) > 36
    slanted: dict = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if are_crowded else {}
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slanted)
    axes.set_yticks(np.arange(len(edits)) + 0.5, [f"{label(edit, 26)} ({copies[edit]})" for edit in edits])
    axes.set(ylim=(len(edits), 0), xlabel="Recall of each configuration", ylabel="Edit (copies)")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def ruled_table(axes: Axes, rows: Sequence[Sequence[Cell]], widths: Sequence[int]) -> Axes:
    """The first row is the header."""
    edges = np.cumsum([0, *widths])
    for number, row in enumerate(rows):
        for cell, (left, right) in zip(row, pairwise(edges), strict=True):
            place, side = (right - 1, "right") if cell.is_number else (left + 1, "left")
            weight = "bold" if cell.is_best else "normal"
            axes.text(place, number + 0.55, label(cell.text), ha=side, va="center", weight=weight)
    axes.hlines((0, 1, len(rows)), 0, edges[-1], color=INK, linewidth=(1, 0.5, 1), clip_on=False)
    axes.set(xlim=(0, edges[-1]), ylim=(len(rows), 0))
    axes.set_axis_off()
    return axes


_FOUND = {"facecolor": BLUE}
_FALSE = {"facecolor": ORANGE, "hatch": "//////", "edgecolor": INK, "linewidth": 0}
_OVERSHOT = {"facecolor": RED}
_TRUE = {"facecolor": GREY}


def timeline(axes: Axes, truth: Sequence[Match], predictions: Mapping[str, Sequence[Match]]) -> Axes:
    """One query: its true segments, and below them each run's accepted ones."""
    _bars(axes, 0, [true.query_span for true in truth], _TRUE)
    for true in truth:
        axes.axvspan(*true.query_span, color="#ececec", linewidth=0, zorder=0)
        name = label(true.ref_id, 12)
        axes.text(sum(true.query_span) / 2, -0.45, name, ha="center", va="bottom", fontsize=6.5)
    for row, said in enumerate(predictions.values(), start=1):
        found, false_alarms = assign(truth, said)
        _bars(axes, row, [match.query_span for match in found.values()], _OVERSHOT, height=0.4)
        _bars(axes, row, [match.query_span.clipped(true.query_span) for true, match in found.items()], _FOUND)
        _bars(axes, row, [match.query_span for match in false_alarms], _FALSE, height=0.4)
    axes.set_yticks(range(len(predictions) + 1), ["truth", *map(label, predictions)])
    axes.set(xlim=(0, None), ylim=(len(predictions) + 0.6, -1.3))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return axes


def timeline_key() -> list[Patch]:
    styles = {"true segment": _TRUE, "found": _FOUND, "past its true edge": _OVERSHOT, "false alarm": _FALSE}
    return [Patch(label=name, **style) for name, style in styles.items()]  # type: ignore[arg-type]


def _bars(axes: Axes, row: int, spans: Sequence[Span], style: Mapping, height: float = 0.7) -> None:
    axes.broken_barh([(span.start, span.seconds) for span in spans], (row - height / 2, height), **style)
