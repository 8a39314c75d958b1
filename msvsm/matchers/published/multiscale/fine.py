"""The fine scale (section 2.4): scanning both ways from a segment to find its edges."""

from __future__ import annotations

import numpy as np

from msvsm.detectors.base import Floats
from msvsm.matchers.published.matchings import Scale
from msvsm.matchers.published.multiscale.coarse import segment_similarity
from msvsm.records import Span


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
