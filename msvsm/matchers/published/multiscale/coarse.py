"""The coarse scale (section 2.2, algorithm 1): maximum weight matching picks the candidates."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.matchers.published.matchings import Matchings
from msvsm.timing.sampling import cells_of


def maximum_weight_matching(weights: Floats) -> tuple[Indices, Indices]:
    """The one-to-one pairs of rows and columns with the greatest total weight. A weight of 0 is no edge."""
    rows, cols = linear_sum_assignment(weights, maximize=True)
    edge = weights[rows, cols] > 0
    return rows[edge], cols[edge]


def segment_similarity(weights: Floats) -> float:
    """Equation 5, from the similarity of every two samples of two segments."""
    return float(weights[maximum_weight_matching(weights)].sum() / min(weights.shape)) if weights.size else 0.0


def shortlisted(found: Mapping[str, Hits], top: int, floor: float, sure: float) -> dict[str, Hits]:
    """Algorithm 1, step 1: each query sample's `top` hits in the whole collection, and any more that pass `sure`.

    `found` and the result are by reference. No hit up to `floor` is kept. One reference takes one place at most.
    """
    found = {ref: kept for ref, hits in found.items() if len(kept := hits[hits.score > floor])}
    if len(found) <= top:
        return found
    refs = np.repeat(np.arange(len(found)), list(map(len, found.values())))
    rows = np.concatenate([hits.rows for hits in found.values()])
    score = np.concatenate([hits.score for hits in found.values()])
    # Of the hits that do not pass `sure`, rank each reference's best for each sample. The last place sets the bar.
    doubtful = np.flatnonzero(score <= sure)
    doubtful = doubtful[np.lexsort((-score[doubtful], rows[doubtful]))]
    best = doubtful[np.sort(np.unique(rows[doubtful] * len(found) + refs[doubtful], return_index=True)[1])]
    last = best[np.arange(len(best)) - rows[best].searchsorted(rows[best]) == top - 1]
    least = np.zeros(rows.max() + 1)
    least[rows[last]] = score[last]
    return {ref: kept for ref, hits in found.items() if len(kept := hits[hits.score >= least[hits.rows]])}


def one_a_cell(hits: Matchings, step: float) -> Matchings:
    """Each query sample's best hit in every `step` seconds of the reference, for lookups finer than this scale."""
    cells = cells_of(hits.times[:, 1], step)
    order = np.lexsort((-hits.weights, cells, hits.rows))
    return hits[order[(np.diff(hits.rows[order], prepend=-1) != 0) | (np.diff(cells[order], prepend=-1) != 0)]]


def coarse_similarity(hits: Matchings, step: float) -> tuple[float, Matchings]:
    """Equation 5 between the segments that run from the first hit to the last, and the hits that it pairs."""
    cells = cells_of(hits.times[:, 1], step)
    rows, cols = (np.unique(side, return_inverse=True)[1] for side in (hits.rows, cells))
    weights, which = np.zeros((rows.max() + 1, cols.max() + 1)), np.zeros((rows.max() + 1, cols.max() + 1), np.int32)
    weights[rows, cols], which[rows, cols] = hits.weights, np.arange(len(hits))
    paired = hits[which[maximum_weight_matching(weights)]]
    samples = max(len(paired), 1 + round(min(span.seconds for span in hits.spans()) / step))
    return float(paired.weights.sum() / samples), paired
