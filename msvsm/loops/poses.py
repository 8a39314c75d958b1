"""Finding the matches of points, and the hits, that agree on a pose."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from msvsm.loops.declaring import Doubles, Flags, Indices, Values, compiled, greater, inlined, scratch
from msvsm.loops.matching import Points, centre_of

_NEIGHBOURS = 5  # matches in a group that each is checked against
_RING = 8  # room for the sums of a match and of those after it
_SHORTEST_STEP = 0.04  # between two points, for its direction to mean anything
_STEP_ERROR, _ZOOM_ERROR = 0.3, 0.35  # shares by which two matches may disagree; higher lets more chance hits through
_OWN_LEVER = 0.003  # how much a point's own zoom and turn count beside the squared steps to others


@compiled
def best_of_groups(
    order: Indices, groups: Indices, weight: Values, alone: Values, source: Points, target: Points, factor: Points,
    best: Indices, totals: Doubles, factors: Points, centres: Points,
) -> int:  # fmt: skip
    """Write each group's best supported match, its total weight, and the pose that the others correct it to.

    `order` lists the matches group by group, and `groups` has the group of each in that list. A match counts with
    its weight if another agrees with it, and with at least what it weighs `alone`. Groups of no weight are left out
    of the count that is returned.
    """
    supports, levers, pulls = (
        scratch((_RING,), np.float64),
        scratch((_RING,), np.float64),
        scratch((_RING,), np.complex128),
    )
    for at in range(_RING):
        supports[at] = levers[at] = pulls[at] = 0
    count, total, most = 0, 0.0, -1.0
    for at in range(len(order)):
        one, own = order[at], at % _RING
        later = at + 1
        while later <= min(at + _NEIGHBOURS, len(order) - 1) and groups[later] == groups[at]:
            other, theirs = order[later], later % _RING
            step, seen = source[other] - source[one], target[other] - target[one]
            if _agree(step, seen, factor[one], factor[other]):
                for which, partner in (own, other), (theirs, one):
                    supports[which] += weight[partner]
                    pulls[which] += seen * step.conjugate()
                    levers[which] += _squared(step)
            later += 1
        counted = greater(weight[one] * (supports[own] > 0), alone[one])
        total += counted
        if counted > 0 and supports[own] > most:
            most, best[count] = supports[own], one
            factors[count] = (pulls[own] + _OWN_LEVER * factor[one]) * (1 / (levers[own] + _OWN_LEVER))
        supports[own] = levers[own] = pulls[own] = 0
        if later == at + 1 and total > 0:  # the group ends here
            zoom = np.sqrt(_squared(factors[count]))
            totals[count], centres[count] = (
                total,
                centre_of(source[best[count]], target[best[count]], factors[count], zoom),
            )
            count, total, most = count + 1, 0.0, -1.0
    return count


@inlined
def _agree(step: complex, seen: complex, one: complex, other: complex) -> bool:
    """Whether the step between two points is seen zoomed and turned as each point itself is."""
    expected = step * (one + other) * np.float32(0.5)
    apart = _squared(step) > _SHORTEST_STEP**2
    alike = _squared(one - other) < _ZOOM_ERROR**2 * _squared(one)
    return apart & alike & (_squared(seen - expected) < _STEP_ERROR**2 * _squared(expected))


@inlined
def _squared(point: Any) -> float:
    return point.real * point.real + point.imag * point.imag


@compiled
def compare_poses(poses: Annotated[Doubles, 2], seeds: Indices, alike: Annotated[Flags, 2]) -> None:
    """Which hits have no part of their pose further than 1 from each seed's. `poses` is (parts, hits)."""
    for line in range(len(seeds)):
        for n in range(alike.shape[1]):
            alike[line, n] = True
        for part in range(len(poses)):
            own = poses[part, seeds[line]]
            for n in range(alike.shape[1]):
                alike[line, n] &= abs(poses[part, n] - own) <= 1
