"""Choosing some of a video's samples by their times: on a grid, or shot by shot."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from msvsm.records import Span

Times = NDArray[np.floating]
Chosen = NDArray[np.intp]

_ROUNDING = 0.005


def cells_of(times: Times, step: float) -> Chosen:
    """Which stretch of `step` seconds each time falls in."""
    return np.floor((times + _ROUNDING) / step).astype(np.intp)


def spacing_of(times: Times, alone: float) -> float:
    """The usual seconds between samples, or `alone` when there are not two."""
    return float(np.median(np.diff(times))) if len(times) > 1 else alone


def on_grid(times: Times, step: float) -> Chosen:
    """The first sample in every `step` seconds. Samples that are not even twice as dense are all kept."""
    if not step or spacing_of(times, step) > 0.55 * step:
        return np.arange(len(times))
    return np.flatnonzero(np.diff(cells_of(times, step), prepend=-1))


def by_shots(times: Times, cuts: NDArray[np.bool_], longest: float, places: tuple[float, ...] = (0.5,)) -> Chosen:
    """The samples at `places` (0 is the start, 1 the end) of each shot, whose first samples are marked in `cuts`.

    A shot that lasts over `longest` seconds counts as several of equal length.
    """
    chosen = []
    for shot in np.split(np.arange(len(times)), np.flatnonzero(cuts[1:]) + 1) if len(times) else []:
        seconds = (times[shot[-1]] - times[shot[0]]) * len(shot) / max(1, len(shot) - 1)
        for piece in np.array_split(shot, min(len(shot), max(1, math.ceil(seconds / longest - _ROUNDING)))):
            chosen += [piece[round(place * (len(piece) - 1))] for place in places]
    return np.unique(np.array(chosen, np.intp))


def nearest(times: Times, wanted: Times) -> Chosen:
    """The sample closest to each of `wanted`."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def around(times: Times, span: Span, most: int = 160) -> Chosen:
    """For a figure: up to about `most` evenly spread samples in `span` and some way beyond it."""
    first, last = np.searchsorted(times, span.padded(max(10.0, span.seconds / 2)))
    return np.arange(first, last, 1 + (last - first) // most)
