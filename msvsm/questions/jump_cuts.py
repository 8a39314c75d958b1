"""Splitting a match at the jump cuts in it. A search takes a few frames that were dropped from a take for no cut."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Match, Span
from msvsm.timing.spans import excerpt

_NOISE = 2e-4  # less than the unlikeness of any two encodes of a frame
_CUT = 2.5  # the cost of a jump, in that of `misfits`
_SHORTEST = 0.3  # seconds of a shot
_SMALLEST_JUMP = 1.5  # frames; a change of frame rate drops single ones


def misfits(fits: Floats) -> Floats:
    """From correlations. In logarithms, so that a talking head's slight differences count as much as a race's."""
    return np.log(np.maximum(1 - fits, 0) + _NOISE)


def pieces(match: Match, times: Floats, offsets: Floats, costs: Floats, step: float) -> tuple[list[Match], float]:
    """The shots at normal speed that explain a match best, and the mean cost of their frames.

    `costs` has the misfit of the query's frame at each of `times` under each of `offsets`, which are `step` apart.
    """
    path = cheapest_path(costs, _CUT)
    cuts = 1 + np.flatnonzero(np.abs(np.diff(offsets[path])) > _SMALLEST_JUMP * step)
    edges, shots, total = np.r_[times, match.query_end], [], _CUT * len(cuts)
    for first, end in pairwise([0, *cuts, len(times)]):
        own = costs[first:end].sum(axis=0)  # at one offset, so that a path which creeps along another speed loses
        span, offset = Span(float(edges[first]), float(edges[end])), float(offsets[own.argmin()])
        total += float(own.min())
        if span.seconds >= _SHORTEST:
            shot = replace(excerpt(match, span), ref_start=span.start + offset, ref_end=span.end + offset, speed=1.0)
            shots.append(replace(shot, still=False))
    return shots, total / len(times)


def cheapest_path(costs: Floats, change: float) -> Indices:
    """A column for each row, by Viterbi's algorithm, where each `change` of column costs so much more."""
    totals, stays, leaders = np.zeros(costs.shape[1]), np.empty(costs.shape, bool), np.empty(len(costs), np.intp)
    for row, own in enumerate(costs):
        leaders[row] = totals.argmin()
        stays[row] = totals <= totals.min() + change
        totals = np.minimum(totals, totals.min() + change) + own
    path = np.full(len(costs), totals.argmin())
    for row in range(len(costs) - 1, 0, -1):
        path[row - 1] = path[row] if stays[row, path[row]] else leaders[row]
    return path
