"""The figure of a fitted tail: all families, and then each fold against a fit that never saw it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogLocator, NullFormatter

from msvsm_eval.calibration.tail import FOLDS, Chance, Fit, Tail
from msvsm_eval.report import style

_HOURS = (1, 10, 100)


def chance_png(name: str, fits: Mapping[str, Fit]) -> bytes:
    with style.print_style():
        figure = Figure(figsize=(style.PAGE, 0.3 + 3.4 * len(fits)))
        for part, (slot, fit) in zip(figure.subfigures(len(fits), squeeze=False).flat, fits.items(), strict=True):
            _draw(part, slot, fit)
        hours = next(iter(fits.values())).chance.hours
        style.stamp(figure, f"{name}: chance matches among {len(hours)} families, {sum(hours.values()):.2f} hours")
        return style.rendered(figure)["png"]


def _draw(figure: SubFigure, slot: str, fit: Fit) -> None:
    cells = figure.add_gridspec(FOLDS // 2, 4)
    whole = figure.add_subplot(cells[:, :2])
    reach = np.geomspace(fit.tail.start, max(fit.threshold(2 * _HOURS[-1]), fit.chance.similarities[0]), 50)
    lowest = float(fit.tail.rate_above(reach[-1]))
    _compare(whole, fit.chance, fit.tail, reach, lowest)
    for hours in _HOURS:
        point = fit.threshold(hours), fit.false_alarms / hours
        whole.plot(*point, "o", color=style.INK)
        offset, side = ((-6, -9), "right") if hours == _HOURS[-1] else ((6, 3), "left")
        whole.annotate(f"θ1 for {hours} h", point, offset, textcoords="offset points", ha=side, size=7)
    whole.set(title="All families", xlabel=f"Similarity by {style.label(slot)}")
    whole.set_ylabel("Segments above it, for each hour\nof queries against each hour of references")
    whole.legend(loc="upper right")
    for number, (tail, unseen) in enumerate(fit.chance.folds()):
        axes = figure.add_subplot(cells[number // 2, 2 + number % 2], sharex=whole, sharey=whole)
        _compare(axes, unseen, tail, reach, lowest)
        axes.set_title(f"Unseen fold {number + 1}" + ("" if tail else "\n(too few to fit)"))


def _compare(axes: Axes, chance: Chance, tail: Tail | None, reach: np.ndarray, lowest: float) -> None:
    found = chance.similarities[chance.similarities >= reach[0]]
    axes.plot(found, np.arange(1, len(found) + 1) / chance.exposure, ".", color=style.BLUE, label="Found")
    if tail:
        axes.plot(
            reach, tail.rate_above(reach), "--", color=style.ORANGE, label="Fitted; for a fold, without its families"
        )
    axes.set(xscale="log", yscale="log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(lambda value, _: f"{value:g}")
        axis.set_minor_formatter(NullFormatter())
    axes.set_ylim(bottom=lowest)
    axes.grid()
