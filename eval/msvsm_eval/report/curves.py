"""Plots of a score against something that varies. Each draws on the axes that it is given, from plain values."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from msvsm_eval.harness.variants import spelled
from msvsm_eval.report.style import dodge, label, look

_LEAST_SECONDS = 0.001  # a logarithmic axis has no place for 0
_VISIBLE = 0.005  # a smaller difference in precision is not worth a place on the axes


class Point(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None


def precision_recall(axes: Axes, runs: Mapping[int, tuple[str, Sequence[float]]], chosen: Collection[int]) -> Axes:
    """`runs` has each one's name and curve, by its place in the report. Those not `chosen` are grey."""
    curves = np.array([curve for _, curve in runs.values()])
    recall = np.linspace(0, 1, curves.shape[1])
    reached = np.where(curves > 0, curves, np.nan)
    for (number, (name, _)), curve in zip(runs.items(), reached, strict=True):
        if number in chosen:
            # Open markers that shrink from run to run, so that runs with equal scores all stay visible.
            marker: dict[str, Any] = {"mfc": "none", "mew": 0.8, "markersize": 6.5 - 0.9 * list(chosen).index(number)}
            axes.plot(recall, curve, label=label(name), **look(number), **marker)
        else:
            axes.plot(recall, curve, color="#d4d4d4", linewidth=0.7, zorder=1)
    # Zoom in on the recalls at which the chosen curves differ.
    own = [number in chosen for number in runs]
    differing = np.flatnonzero(np.ptp(curves[own], axis=0) > _VISIBLE)
    first = min(max(differing[0] - 2, 0), len(recall) - 5) if len(differing) else 0
    span = 1 - np.nanmin(reached[own, first:], initial=0.95)
    edge = 0.03 * (1 - recall[first])
    axes.set(xlim=(recall[first] - edge, 1 + edge), ylim=(1 - 1.06 * span, 1 + 0.06 * span), xlabel="Recall")
    axes.grid()
    return axes


def against_strength(axes: Axes, strengths: Sequence[float], lines: Mapping[str, Sequence[Point]]) -> Axes:
    """The strengths are evenly spaced, whatever their values."""
    for number, (name, points) in enumerate(lines.items()):
        line(axes, number, name, np.arange(len(strengths)) + dodge(number, len(lines), 0.4), points, markersize=3)
    axes.set_xticks(range(len(strengths)), [f"{strength:g}" for strength in strengths])
    axes.set(ylim=(-0.05, 1.05), yticks=(0, 0.5, 1))
    axes.grid(axis="y")
    return axes


def against_setting(axes: Axes, lines: Mapping[str, Sequence[tuple[Any, Point]]]) -> Axes:
    """Numbers are placed by their values, on a logarithmic axis if they span decades, and other values in turn."""
    values = [value for points in lines.values() for value, _ in points]
    numeric = all(type(value) in (int, float) for value in values)
    names = list(dict.fromkeys(map(spelled, values)))
    for number, (name, points) in enumerate(lines.items()):
        shift = dodge(number, len(lines), 0.2)
        placed = [(value if numeric else names.index(spelled(value)) + shift, point) for value, point in points]
        line(axes, number, name, *zip(*sorted(placed, key=lambda one: one[0]), strict=True))
    if not numeric:
        axes.set_xticks(range(len(names)), [label(name, 14) for name in names])
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif values and 0 < 20 * min(values) < max(values):
        axes.set_xscale("log")
    axes.grid()
    return axes


def against_time(axes: Axes, number: int, name: str, seconds: float, point: Point) -> None:
    line(axes, number, name, [max(seconds, _LEAST_SECONDS)], [point], markersize=5, linestyle="none")


def logarithmic_time(axes: Axes) -> Axes:
    """At least a decade wide, so that a small difference in time looks small."""
    least, most = axes.dataLim.intervalx
    margin = max(1.4, float(np.sqrt(10 * least / most)))
    axes.set(xscale="log", xlim=(least / margin, most * margin))
    ticks = LogLocator(subs=(1, 2, 5) if most < 30 * least else (1, 3) if most < 1000 * least else (1,))
    axes.xaxis.set(major_locator=ticks, major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.grid()
    return axes


def line(axes: Axes, number: int, name: str, places: Any, points: Sequence[Point], **style: Any) -> None:
    """The points of the run at this place in the report, with their intervals."""
    style = look(number) | style
    axes.plot(places, [point.value for point in points], label=label(name), **style)
    for place, point in zip(places, points, strict=True):
        if point.interval:
            axes.vlines(place, *point.interval, color=style["color"], linewidth=0.8, alpha=0.55, zorder=1.5)
