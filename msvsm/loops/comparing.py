"""The inner loops of laying frames on frames, and of finding alignments among them."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from msvsm.loops.declaring import Doubles, Images, Indices, Table, Values, compiled, greater, inlined, scratch

PRODUCTS, POWERS = 5, 5
_LAGS = np.array([1, 3])  # in the reference's samples; slow changes show only over the longer
_BINS, _BINS_A_WINDOW = 4096, 4


@compiled
def sum_moments(
    seen: Images, targets: Images, cells: Values, down: Table, room: Table, moments: Annotated[Values, 4]
) -> None:
    """Add up the products that Gauss-Newton steps need, for each pair of images or for all as one.

    They are of the slopes, xx, xy and yy, and of each slope and the error. A cell counts for less as its error grows,
    for overlays and moving things. `moments` is (pairs, products, powers, columns), with the rows weighed by each of
    the powers in `down`. `room` holds a row of each product.
    """
    count, height, width = seen.shape
    for n in range(count):
        ours, theirs, own = seen[n], targets[n], moments[min(n, len(moments) - 1)]
        strictness = 2 * cells[min(n, len(cells) - 1)]
        for y in range(height):
            above, below = (y - 1, y + 1) if 0 < y < height - 1 else (y, y)
            room[0, 0] = room[0, width - 1] = 0
            for x in range(width - 2):
                room[0, x + 1] = ours[y, x + 2] + theirs[y, x + 2] - ours[y, x] - theirs[y, x]
            for x in range(width):
                by_x, by_y = room[0, x], (ours[below, x] + theirs[below, x]) - (ours[above, x] + theirs[above, x])
                error = theirs[y, x] - ours[y, x]
                trust = np.float32(1) / (np.float32(1) + error * error * strictness)
                room[0, x], room[1, x], room[2, x] = trust * by_x * by_x, trust * by_x * by_y, trust * by_y * by_y
                room[3, x], room[4, x] = trust * by_x * error, trust * by_y * error
            for product in range(PRODUCTS):
                for power in range(POWERS):
                    for x in range(width):
                        own[product, power, x] += down[y, power] * room[product, x]


@compiled
def fit_pairs(
    across: Table, of_query: Table, of_ref: Table, noise: float, by_changes: int,
    rows: Annotated[Indices, 2], cols: Annotated[Indices, 2], fits: Table,
) -> None:  # fmt: skip
    """The correlation of each pair along some lines, which counts up to double if the steps to it agree too.

    `across` has the correlations of the query's frames with the reference's. The other two tables have the energy of
    the change between two frames of one video. One line of `rows`, or of `cols`, serves for all.
    """
    for line in range(len(fits)):
        ours, theirs = rows[min(line, len(rows) - 1)], cols[min(line, len(cols) - 1)]
        for n in range(len(ours)):
            bonus = 1.0
            for lag in range(len(_LAGS) * by_changes):
                before = n - _LAGS[lag]
                if before >= 0:
                    step = ours[before], ours[n], theirs[before], theirs[n]
                    bonus += _agreement(across, of_query, of_ref, noise, step) / len(_LAGS)
            fits[line, n] = greater(across[ours[n], theirs[n]], 0) * bonus


@compiled
def agree_steps(across: Table, of_query: Table, of_ref: Table, noise: float, earlier: Indices, steps: Table) -> None:
    """For every pair, how the query's change from its `earlier` frame agrees with the reference's last change."""
    for row in range(len(steps)):
        for col in range(steps.shape[1]):
            steps[row, col] = _agreement(across, of_query, of_ref, noise, (earlier[row], row, max(col - 1, 0), col))


@inlined
def _agreement(across: Table, of_query: Table, of_ref: Table, noise: float, step: Any) -> float:
    """The correlation of the query's change from frame a to b with the reference's from c to d."""
    a, b, c, d = step
    shared = (across[a, c] - across[a, d]) + (across[b, d] - across[b, c])
    return shared / np.sqrt((of_query[a, b] + np.float32(noise)) * (of_ref[c, d] + np.float32(noise)))


@compiled
def bound_votes(
    query_times: Doubles, ref_times: Doubles, weights: Doubles, speeds: Doubles, bins: Indices, bounds: Doubles
) -> None:
    """For each speed, at least the most weight that lies within 1 of one offset. `bins` is room for one a voter."""
    votes = scratch((_BINS,), np.float64)
    for at in range(_BINS):
        votes[at] = 0
    for line in range(len(speeds)):
        for n in range(len(bins)):
            bins[n] = np.int64(np.floor((ref_times[n] - speeds[line] * query_times[n]) * _BINS_A_WINDOW))
            votes[bins[n] & _BINS - 1] += weights[n]
        most = 0.0
        for n in range(len(bins)):
            window = 0.0
            for later in range(_BINS_A_WINDOW + 1):
                window += votes[bins[n] + later & _BINS - 1]
            most = greater(most, window)
        for n in range(len(bins)):
            votes[bins[n] & _BINS - 1] = 0
        bounds[line] = most
