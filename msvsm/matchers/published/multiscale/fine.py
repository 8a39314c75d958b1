"""The fine scale (section 2.4): scanning both ways from a segment to find its edges."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from msvsm.detectors.base import Floats
from msvsm.matchers.published.matchings import Scale
from msvsm.matchers.published.multiscale.coarse import maximum_weight_matching, segment_similarity
from msvsm.records import Span

_LONGEST_PIECE = 20.0  # seconds of the query matched at once, so that cost grows with a copy's length alone


def scan(scale: Scale, start: Floats, step: float, window: float, threshold: float) -> Floats:
    """Equation 4: the (query, reference) times that an edge passes through, from `start` to where it stops.

    The edge moves by `step`, which is negative to go backwards, for as long as the `window` ahead of it in the
    query matches the window ahead of it in the reference.
    """
    passed = [start]
    while True:
        ahead = np.sort([passed[-1], passed[-1] + np.sign(step) * window], axis=0)
        if segment_similarity(scale.similarity(*scale.within(Span(*ahead[:, 0]), Span(*ahead[:, 1])))) < threshold:
            return np.array(passed)
        passed.append(start + len(passed) * step)


def final_similarity(scale: Scale, course: Floats) -> float:
    """Equation 5 between the final segments. `course` is (query, reference) times from their start to their end."""
    start, end = course[[0, -1], 0]
    edges = np.linspace(start, end, 2 + int((end - start) / _LONGEST_PIECE))
    weight, samples = 0.0, np.zeros(2)
    for query, ref in zip(pairwise(edges), pairwise(np.interp(edges, *course.T)), strict=True):
        weights = scale.similarity(*scale.within(Span(*query), Span(*ref)))
        weight += weights[maximum_weight_matching(weights)].sum()
        samples += weights.shape
    return float(weight / max(1, samples.min()))
