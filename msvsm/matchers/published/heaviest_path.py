"""The dynamic programme behind the temporal network and Smith-Waterman, which differ in what a step costs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from msvsm.detectors.base import Floats, Indices
from msvsm.matchers.published.matchings import Matchings


def heaviest_path(matchings: Matchings, longest: float, cost: Callable[[Floats], Floats | float]) -> Indices:
    """The path through `matchings`, which are in order of row, whose weights less the cost of its steps are greatest.

    A step leads forward in both videos, by at most `longest` seconds. `cost` is given the larger of the two moves.
    """
    rows, cols, (ours, theirs) = matchings.rows, matchings.cols, matchings.times.T
    totals, previous = matchings.weights.astype(float), np.full(len(matchings), -1)
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    firsts = ours.searchsorted(ours[starts] - longest)
    for first, start, end in zip(firsts, starts, [*starts[1:], len(rows)], strict=True):
        if first < start:
            now, before = slice(start, end), slice(first, start)
            moves = np.maximum(ours[start] - ours[before], theirs[now, None] - theirs[before])
            offered = (totals[before] - cost(moves)) * ((cols[before] < cols[now, None]) & (moves <= longest))
            best = offered.max(axis=1)
            previous[now] = np.where(best > 0, first + offered.argmax(axis=1), -1)
            totals[now] += np.maximum(best, 0)
    path = [int(totals.argmax())]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return np.array(path[::-1], np.intp)
