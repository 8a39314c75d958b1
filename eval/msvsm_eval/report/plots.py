"""Plots of scores. Each draws on the axes that it is given, from plain values keyed by the names of runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from msvsm.records import Match
from msvsm_eval.metrics.segments import assign
from msvsm_eval.report.style import BLUE, GREY, INK, ORANGE, label, look
from msvsm_eval.report.tables import Cell


def precision_recall(axes: Axes, curves: Mapping[str, Sequence[float]]) -> Axes:
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot(np.linspace(0, 1, len(curve)), curve, label=label(name), clip_on=False, **_open(number))
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    axes.grid()
    return axes


def by_query(axes: Axes, ap: Mapping[str, Mapping[str, float]]) -> Axes:
    queries = list(next(iter(ap.values())))
    for number, (name, values) in enumerate(ap.items()):
        places = np.arange(len(queries)) + 0.7 * ((number + 0.5) / len(ap) - 0.5)
        style = look(number, line=False)
        axes.vlines(places, 0, list(values.values()), color=style["color"], linewidth=0.7, alpha=0.5)
        axes.plot(places, list(values.values()), label=label(name), **style)
    axes.set_xticks(range(len(queries)), queries)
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
    slanted: dict = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if len(names) * max(map(len, names)) > 36 else {}
    )
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slanted)
    axes.set_yticks(np.arange(len(edits)) + 0.5, [f"{label(edit, 26)} ({copies[edit]})" for edit in edits])
    axes.set(ylim=(len(edits), 0), xlabel="Recall of each configuration", ylabel="Edit (copies)")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def accuracy_against_cost(
    axes: Axes, metric: str, points: Mapping[str, tuple[float, float, tuple[float, float] | None]]
) -> Axes:
    """Each point is CPU seconds, a score, and the score's confidence interval if it has one."""
    for number, (name, (seconds, value, interval)) in enumerate(points.items()):
        style = look(number, line=False)
        axes.plot(seconds, value, label=label(name), markersize=5, **style)
        if interval:
            axes.vlines(seconds, *interval, color=style["color"], linewidth=0.8)
    costs = [seconds for seconds, *_ in points.values()]
    if 0 < 20 * min(costs) < max(costs):
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, 1.1 * max(*costs, 0.1))
    axes.set(xlabel="CPU time to index and search (s)", ylabel=metric)
    axes.grid()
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
_TRUE = {"facecolor": GREY}


def timeline(axes: Axes, truth: Sequence[Match], predictions: Mapping[str, Sequence[Match]]) -> Axes:
    """One query: its true segments, and below them each run's accepted ones."""
    _bars(axes, 0, truth, _TRUE)
    for true in truth:
        axes.axvspan(*true.query_span, color="#ececec", linewidth=0, zorder=0)
        name = label(true.ref_id, 12)
        axes.text(sum(true.query_span) / 2, -0.45, name, ha="center", va="bottom", fontsize=6.5)
    for row, said in enumerate(predictions.values(), start=1):
        found, false_alarms = assign(truth, said)
        _bars(axes, row, list(found.values()), _FOUND)
        _bars(axes, row, false_alarms, _FALSE, height=0.4)
    axes.set_yticks(range(len(predictions) + 1), ["truth", *map(label, predictions)])
    axes.set(xlim=(0, None), ylim=(len(predictions) + 0.6, -1.3))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return axes


def timeline_key() -> list[Patch]:
    styles = {"true segment": _TRUE, "found": _FOUND, "false alarm": _FALSE}
    return [Patch(label=name, **style) for name, style in styles.items()]  # type: ignore[arg-type]


def _bars(axes: Axes, row: int, matches: Sequence[Match], style: Mapping, height: float = 0.7) -> None:
    spans = [(match.query_start, match.query_span.seconds) for match in matches]
    axes.broken_barh(spans, (row - height / 2, height), **style)


def _open(number: int) -> dict:
    """Open markers that shrink from run to run, so that runs with equal scores all stay visible."""
    return look(number) | {"markerfacecolor": "none", "markersize": max(3.0, 5.5 - number), "markeredgewidth": 0.8}
