"""Poses: how a reference's picture lies in a query's, and which matched points agree on one.

A pose is the vector (mirrored, cos, sin, log zoom, log stretch, x, y), each part divided by the difference
that still counts as agreement. (x, y) is where the reference's centre lies in the query.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.detectors.keypoints import points, sorting
from msvsm.detectors.keypoints.points import Geometry
from msvsm.loops.declaring import Values
from msvsm.loops.matching import SMALLEST_UNIT, TURNS, Points, relate
from msvsm.loops.poses import best_of_groups

_UNITS = np.array([0.1, 0.45, 0.45, 0.3, 0.3, 0.16, 0.16])
WHOLE = 64  # added to the kind of a match between whole frames
_HALF_TURNS, _FLAGS = np.arange(WHOLE) % 4 // 2, np.arange(WHOLE) // 4  # by kind
_TURNS = np.exp(1j * (np.pi * _HALF_TURNS + points.TURN * (_FLAGS & TURNS))).astype(np.complex64)
_WEIGHT_BITS, _WEIGHT_STEPS = 10, 600  # of a sort key, and the steps in it for a weight of 1
_WHOLE_FRAME_WEIGHT = 2.5  # in points
_FULL_SCORE = 6  # the weight of agreeing points at which a hit's score is 1 - 1 / e


class Pose(NamedTuple):
    """A pose's vector, read back."""

    mirrored: bool
    turn: complex  # of length 1
    zoom: float
    stretch: float  # widths grow by this more than heights
    centre: complex  # where the reference's centre lies in the query

    @classmethod
    def of(cls, vector: Floats) -> Pose:
        mirrored, cos, sin, log_zoom, log_stretch, x, y = vector * _UNITS
        zoom, turn = float(np.exp(log_zoom)), complex(cos, sin) / abs(complex(cos, sin))
        return cls(
            bool(mirrored > 0.5), turn, zoom, float(np.exp(log_stretch)), complex(x, y) * max(zoom, SMALLEST_UNIT)
        )

    def matrix(self) -> Floats:
        """From reference to query, for homogeneous (x, y, 1)."""
        across = self.turn * self.zoom * self.stretch**0.5 * (-1 if self.mirrored else 1)
        down = self.turn * self.zoom / self.stretch**0.5 * 1j
        columns = np.array([across, down, self.centre])
        return np.array([columns.real, columns.imag, [0, 0, 1]])


class PointMatches(NamedTuple):
    """Points of query samples (`rows`) that resemble points of reference samples (`cols`, rising) in some `videos`.

    Only matches of one kind can agree on a pose. A kind is the query point's flip (0 plain, 1 mirrored, 2 a half turn,
    3 both), plus 4 times its flags, plus `WHOLE` for a whole frame.
    """

    rows: Indices
    cols: Indices
    videos: Indices
    kinds: Indices
    weight: Values
    source: Points  # in the reference, mirrored if the match is
    stretch: Values
    target: Points  # in the query
    factor: Points  # the zoom and turn from the one to the other
    centre: Points  # where that puts the reference's centre in the query, in units that grow with its zoom

    @classmethod
    def of(
        cls, rows: Indices, cols: Indices, videos: Indices, kinds: Indices, weight: Values,
        query: Geometry, own: Indices, ref: Geometry,
    ) -> PointMatches:  # fmt: skip
        """Of the `own` points of `query` with those of `ref`, whose arrays it takes over, as it does `weight`.

        A whole frame that resembles a point weighs nothing.
        """
        target, factor, centre = np.empty((3, len(rows)), np.complex64)
        matches = cls(rows, cols, videos, kinds, weight, ref.position, ref.aspect, target, factor, centre)
        relate(own, kinds, _TURNS, *query, ref.size, weight, matches.source, matches.stretch, target, factor, centre)
        return matches


def frame_hits(matches: PointMatches, *, geometry: bool) -> Hits:
    """A hit for each pair of samples and pose that two or more points, or the whole frames, agree on."""
    order, groups = _grouped(matches)
    alone = matches.weight * np.where(matches.kinds >= WHOLE, np.float32(_WHOLE_FRAME_WEIGHT), np.float32(not geometry))
    found: list[np.ndarray] = [
        np.empty(len(order), dtype) for dtype in (np.int64, np.float64, np.complex64, np.complex64)
    ]
    count = best_of_groups(order, groups, matches.weight, alone, matches.source, matches.target, matches.factor, *found)
    best, total, factor, centre = (array[:count] for array in found)
    zoom, stretch = np.abs(factor), matches.stretch[best]
    parts = matches.kinds[best] & 1, factor.real / zoom, factor.imag / zoom, np.log(zoom), np.log(stretch)
    pose = np.column_stack([*parts, centre.real, centre.imag]) / _UNITS
    return Hits.of(matches.rows[best], matches.cols[best], 1 - np.exp(-total / _FULL_SCORE), pose=pose)


def _grouped(matches: PointMatches) -> tuple[Indices, Indices]:
    """Sort point matches into groups: those of one query sample, reference sample and kind.

    Returns their positions, group by group with the heaviest first, and the rising group number of each.
    """
    pairs = (matches.cols - matches.cols[:1]) * (matches.rows.max(initial=0) + 1) + matches.rows
    keys = pairs * 2 * WHOLE + matches.kinds
    lightness = np.maximum((1 << _WEIGHT_BITS) - 1 - _WEIGHT_STEPS * matches.weight, 0).astype(int)
    order = sorting.order_of(keys << _WEIGHT_BITS | lightness)
    return order, keys.take(order)
