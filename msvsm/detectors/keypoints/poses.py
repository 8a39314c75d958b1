"""Poses: how a reference's picture lies in a query's, and which matched points agree on one.

A pose is the vector (mirrored, cos, sin, log zoom, log stretch, x, y), each part divided by the difference
that still counts as agreement. (x, y) is where the reference's centre lies in the query.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.detectors.keypoints import points, sorting
from msvsm.detectors.keypoints.points import Geometry

_UNITS = np.array([0.1, 0.45, 0.45, 0.3, 0.3, 0.16, 0.16])
WHOLE = 64  # added to the kind of a match between whole frames
_HALF_TURNS, _FLAGS = np.arange(WHOLE) % 4 // 2, np.arange(WHOLE) // 4  # by kind
_TURNS = np.exp(1j * (np.pi * _HALF_TURNS + points.TURN * (_FLAGS & points.TURNS))).astype(np.complex64)
_WEIGHT_BITS, _WEIGHT_STEPS = 10, 600  # of a sort key, and the steps in it for a weight of 1
_SMALLEST_UNIT = 0.6  # of zoom: a position's tolerance shrinks with an inset only so far
_NEIGHBOURS = 5  # matches in a group that each is checked against
_SHORTEST_STEP = 0.04  # between two points, for its direction to mean anything
_STEP_ERROR, _ZOOM_ERROR = 0.3, 0.35  # shares by which two matches may disagree; higher lets more chance hits through
_OWN_LEVER = 0.003  # how much a point's own zoom and turn count beside the squared steps to others
_WHOLE_FRAME_WEIGHT = 2.5  # in points
_FULL_SCORE = 6  # the weight of agreeing points at which a hit's score is 1 - 1 / e

Points = NDArray[np.complexfloating]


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
            bool(mirrored > 0.5), turn, zoom, float(np.exp(log_stretch)), complex(x, y) * max(zoom, _SMALLEST_UNIT)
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
    weight: Floats
    source: Points  # in the reference, mirrored if the match is
    target: Points  # in the query
    factor: Points  # the zoom and turn from the one to the other
    stretch: Floats

    @classmethod
    def of(
        cls,
        rows: Indices,
        cols: Indices,
        videos: Indices,
        kinds: Indices,
        weight: Floats,
        query: Geometry,
        ref: Geometry,
    ) -> PointMatches:
        """A whole frame that resembles a point weighs nothing."""
        source = np.where(kinds & 1 == 1, -ref.position.conj(), ref.position)
        factor = _TURNS.take(kinds & WHOLE - 1) * (query.size / ref.size)
        stretch, frames = np.ones(len(rows), np.float32), np.flatnonzero(query.whole & ref.whole)
        stretch[frames] = _aspect(query.extent[frames]) / _aspect(ref.extent[frames])
        weight = weight * (query.whole == ref.whole)
        return cls(rows, cols, videos, kinds, weight, source, query.position, factor, stretch)

    def only(self, which: Indices) -> PointMatches:
        return PointMatches._make(array.take(which) for array in self)

    def centres(self) -> Points:
        """Where each puts the reference's centre in the query, in units that grow with its zoom."""
        return (self.target - self.factor * self.source) * (1 / np.maximum(np.abs(self.factor), _SMALLEST_UNIT))


def frame_hits(matches: PointMatches, *, geometry: bool) -> Hits:
    """A hit for each pair of samples and pose that two or more points, or the whole frames, agree on."""
    kept, group = _grouped(matches, lone=not geometry)
    matches = matches.only(kept)
    support, factor = _support(group, matches)
    counted = matches.weight * np.where(matches.kinds >= WHOLE, _WHOLE_FRAME_WEIGHT, (support > 0) | (not geometry))
    at = np.flatnonzero(counted > 0)
    at = at.take(sorting.greatest_of_each(group.take(at), support.take(at)))
    best, total = matches._replace(factor=factor).only(at), np.bincount(group, counted)[group[at]]
    zoom, centre = np.abs(best.factor), best.centres()
    parts = best.kinds & 1, best.factor.real / zoom, best.factor.imag / zoom, np.log(zoom), np.log(best.stretch)
    pose = np.column_stack([*parts, centre.real, centre.imag]) / _UNITS
    return Hits.of(best.rows, best.cols, 1 - np.exp(-total / _FULL_SCORE), pose=pose)


def _grouped(matches: PointMatches, *, lone: bool) -> tuple[Indices, Indices]:
    """Sort point matches into groups: those of one query sample, reference sample and kind.

    Returns the positions of the matches that are kept, group by group with the heaviest first, and the rising group
    number of each. A match that is alone in its group is dropped, unless it is between whole frames or `lone` is set.
    """
    pairs = (matches.cols - matches.cols[:1]) * (matches.rows.max(initial=0) + 1) + matches.rows
    keys = pairs * 2 * WHOLE + matches.kinds
    lightness = np.maximum((1 << _WEIGHT_BITS) - 1 - _WEIGHT_STEPS * matches.weight, 0).astype(int)
    order = sorting.order_of(keys << _WEIGHT_BITS | lightness)
    new = sorting.are_new(keys.take(order))
    alone = new & np.roll(new, -1)
    kept = np.flatnonzero(~alone | (matches.kinds.take(order) >= WHOLE) | lone)
    return order.take(kept), np.cumsum(new.take(kept))


def _support(group: Indices, matches: PointMatches) -> tuple[Floats, Points]:
    """How much of its group agrees with each match, and its zoom and turn as those others correct them.

    Two matches agree when the step between their points is zoomed and turned as each point itself is.
    """
    weight, source, target, factor = matches.weight, matches.source, matches.target, matches.factor
    support, zoom_error = np.zeros(len(group)), _ZOOM_ERROR * np.abs(factor)
    pull, lever = _OWN_LEVER * factor, np.full(len(group), _OWN_LEVER, np.float32)
    for apart in range(1, _NEIGHBOURS + 1):
        a, b = slice(None, -apart), slice(apart, None)
        step, seen = source[b] - source[a], target[b] - target[a]
        expected, length = step * (factor[a] + factor[b]) * 0.5, np.abs(step)
        agreeing = (group[a] == group[b]) & (length > _SHORTEST_STEP) & (np.abs(factor[a] - factor[b]) < zoom_error[a])
        agreeing &= np.abs(seen - expected) < _STEP_ERROR * np.abs(expected)
        own_pull, own_lever = seen * step.conj() * agreeing, length**2 * agreeing
        for one, other in ((a, b), (b, a)):
            support[one] += weight[other] * agreeing
            pull[one] += own_pull
            lever[one] += own_lever
    return support, pull * (1 / lever)


def _aspect(extent: Points) -> Floats:
    return extent.real / extent.imag
