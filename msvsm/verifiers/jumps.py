"""Finding the cuts inside what looks like one alignment.

A copy from which a few frames were trimmed is nearly a copy at a slightly higher speed. The Viterbi algorithm
finds the best path that holds its offset but for a few jumps, and that is compared with the straight one.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import nearest
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.localisation import Comparison

_NEAR_NORMAL = 0.3  # an alignment whose speed is closer to 1 than this may be pieces at normal speed
_REACH, _STEP = 1.5, 1 / 24  # seconds: the offsets that are tried, to either side of the alignment
_TOLL = 0.8  # the fit, in samples, that a jump must gain
_FEWEST_SAMPLES = 3
_LEAST_GAIN = 0.1  # of a piece's own offset over its neighbour's, for each sample


def split_at_jumps(comparison: Comparison, alignment: Alignment, span: Span) -> list[tuple[Alignment, Span]]:
    """The pieces of `span` that each hold one offset, or else just the alignment as it is."""
    rows, cols = comparison.pairs(alignment, span)
    if len(cols) < 2 * _FEWEST_SAMPLES or alignment.speed < 0:
        return [(alignment, span)]
    speed = 1.0 if abs(alignment.speed - 1) < _NEAR_NORMAL else alignment.speed
    ref_times = comparison.ref_times[cols]
    drift = alignment.query_time(ref_times) - ref_times / speed
    delays = np.arange(drift.min() - _REACH, drift.max() + _REACH, _STEP)
    fits = comparison.fit(nearest(comparison.query_times, delays[:, None] + ref_times / speed), cols)
    pieces = _significant(fits, best_path(fits, _TOLL))
    total = sum(fits[state, first:end].sum() - _TOLL for state, first, end in pieces) + _TOLL
    if len(pieces) < 2 or total <= comparison.fit(rows, cols).sum():
        return [(alignment, span)]
    lines = [Alignment(-speed * float(delays[state]), speed) for state, _, _ in pieces]
    # A cut lies between the last sample of one piece and the first of the next.
    cuts = [
        float(lines[n].query_time(ref_times[end - 1]) + lines[n + 1].query_time(ref_times[end])) / 2
        for n, (_, _, end) in enumerate(pieces[:-1])
    ]
    edges = [span.start, *cuts, span.end]
    return [(line, Span(*ends)) for line, ends in zip(lines, pairwise(edges), strict=True) if ends[0] < ends[1]]


def best_path(fits: Floats, toll: float) -> Indices:
    """For (states, steps) of fits, the state at each step that gives the most, when each change costs `toll`."""
    totals = np.zeros(len(fits))
    jumped, leaders = np.zeros(fits.shape[::-1], bool), np.zeros(fits.shape[1], np.intp)
    for step, column in enumerate(fits.T):
        leaders[step] = totals.argmax()
        jumped[step] = totals < totals[leaders[step]] - toll
        totals = np.maximum(totals, totals[leaders[step]] - toll) + column
    path, state = np.empty(len(leaders), np.intp), totals.argmax()
    for step in range(len(path) - 1, -1, -1):
        path[step] = state
        state = leaders[step] if jumped[step, state] else state
    return path


def _significant(fits: Floats, path: Indices) -> list[tuple[int, int, int]]:
    """The path's pieces as (state, first step, end), with neighbours merged unless each plainly prefers its own."""

    def prefers(piece: tuple[int, int, int], other: int) -> bool:
        state, first, end = piece
        gains = fits[state, first:end] - fits[other, first:end]
        error = gains.std() / np.sqrt(len(gains))
        return len(gains) >= _FEWEST_SAMPLES and gains.mean() > max(_LEAST_GAIN, CRITERIA.jump_significance * error)

    pieces: list[tuple[int, int, int]] = []
    for first, end in pairwise([0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]):
        piece = int(path[first]), first, end
        while pieces:
            earlier = pieces[-1]
            apart = abs(earlier[0] - piece[0]) * _STEP >= CRITERIA.shortest_jump
            if apart and prefers(earlier, piece[0]) and prefers(piece, earlier[0]):
                break
            piece = int(fits[:, pieces.pop()[1] : end].sum(axis=1).argmax()), earlier[1], end
        pieces.append(piece)
    return pieces
