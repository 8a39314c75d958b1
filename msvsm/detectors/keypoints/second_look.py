"""Searching a few short stretches of references alone.

The larger the index, the longer the prefix that two signatures must share, and a badly damaged copy may be left
with no two points in any one frame. Its lone matches still crowd into a few seconds of one video. A table of only
those seconds has a short prefix, and gives the rest back.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from msvsm.detectors.base import Indices, Stack
from msvsm.detectors.hamming_index import Neighbours
from msvsm.detectors.keypoints import lookup, points, poses
from msvsm.detectors.keypoints.lookup import QueryCodes

_SECONDS = 8  # the side of a cell, in both videos
_FAINTEST, _PLAIN = 1.0, 25.0  # weights of a cell that is worth a look, and of one that needs none
_CELL = np.dtype([("weight", float), *((name, int) for name in ("stack", "video", "col", "when", "kind"))])


def extended(
    asked_for: QueryCodes, stacks: Sequence[Stack], found: list[Neighbours], looks: int, probes: int
) -> list[Neighbours]:
    """`found`, with all else that lies in the most crowded cells."""
    if not (looks and len(asked_for.codes) and stacks):
        return found
    times = asked_for.query.times[asked_for.samples]
    cells = np.concatenate(
        [_cells(asked_for, times, n, *both) for n, both in enumerate(zip(stacks, found, strict=True))]
    )
    cells = cells[cells["weight"] < _PLAIN]
    # Equals go in or out together, so that the order of the stacks decides nothing.
    passed_over = np.sort(cells["weight"])[::-1][math.ceil(looks * math.sqrt(np.ptp(times) / 60)) :]
    more = [[own] for own in found]
    for _, n, video, col, when, kind in cells[cells["weight"] > passed_over.max(initial=_FAINTEST)].tolist():
        stack, (first, end) = stacks[n], stacks[n].starts["times"][video : video + 2]
        stretch = stack.lookup["firsts"][np.clip([col - _SECONDS, col + _SECONDS], first, end)]
        only = np.flatnonzero((np.abs(times / _SECONDS - when - 0.5) < 1) & (asked_for.kinds == kind))
        more[n] += asked_for.near([lookup.table(points.Points(**stack.arrays), *stretch)], probes, only)
    return [lookup.in_order(parts) if len(parts) > 1 else parts[0] for parts in more]


def _cells(asked_for: QueryCodes, times: np.ndarray, number: int, stack: Stack, found: Neighbours) -> np.ndarray:
    """The heaviest cell of each video. A point that stays in place counts once, however often it is matched."""
    asked, (cols, videos) = found.asked, lookup.owners(stack, found.entry)
    cols -= (cols - stack.starts["times"][videos]) % _SECONDS
    when = (times[asked] // _SECONDS).astype(int)
    kinds = asked_for.kinds[asked] % poses.WHOLE
    x, y = asked_for.query.places[asked_for.points[asked], : points.SIZE].T >> 3
    cell = (cols << 16 | when) * poses.WHOLE + kinds
    keys = (cell << 5 | x) << 5 | y
    order = np.argsort(keys << 4 | found.distance)
    order = order[_firsts(keys[order])]
    firsts = _firsts(cell[order])
    weights = np.add.reduceat(lookup.closeness(found)[order].astype(float), firsts) if len(order) else np.empty(0)
    at = order[firsts]
    columns = weights, np.full(len(at), number), videos[at], cols[at] + _SECONDS // 2, when[at], kinds[at]
    cells = np.rec.fromarrays(columns, _CELL)[np.lexsort((-weights, videos[at]))]
    return cells[_firsts(cells["video"])]


def _firsts(values: Indices) -> Indices:
    return np.flatnonzero(np.diff(values, prepend=-1))
