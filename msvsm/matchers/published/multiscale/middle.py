"""The middle scale (section 2.3, algorithm 2): the constrained longest ascending matching subsequence."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

import numpy as np

from msvsm.detectors.base import Floats, Indices


def lams(rows: Indices, cols: Indices, weights: Floats) -> Indices:
    """Equations 6 and 7: of the longest chains of matchings that rise in both videos, the heaviest.

    The paper tries every two matchings. Here a staircase holds the best chain that ends at or before each column,
    so a matching finds its predecessor by binary search: O(n log n). A row's matchings are taken from the right,
    so that none follows another of its own row.
    """
    stair_cols, stair_values, stair_ends = [-1], [(0, 0.0)], [-1]
    previous = [-1] * len(rows)
    order = np.lexsort((-cols, rows))
    for matching, col, weight in zip(order.tolist(), cols[order].tolist(), weights[order].tolist(), strict=True):
        stair = bisect_left(stair_cols, col)
        length, total = stair_values[stair - 1]
        value = length + 1, total + weight
        if stair < len(stair_cols) and stair_cols[stair] == col and stair_values[stair] >= value:
            continue
        previous[matching] = stair_ends[stair - 1]
        beaten = slice(stair, bisect_right(stair_values, value, stair))
        stair_cols[beaten], stair_values[beaten], stair_ends[beaten] = [col], [value], [matching]
    chain = [stair_ends[-1]]
    while chain[-1] >= 0:
        chain.append(previous[chain[-1]])
    return np.array(chain[-2::-1], np.intp)


def densest(times: Floats, tau: float) -> Indices:
    """Equations 9 and 10: the first of the longest runs of a chain whose neighbours are within `tau` seconds."""
    distances = np.linalg.norm(np.diff(times, axis=0), axis=1)
    return max(np.split(np.arange(len(times)), np.flatnonzero(distances > tau) + 1), key=len)
