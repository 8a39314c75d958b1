"""Poses: how a reference's picture lies in a query's, and which matched points agree on one.

A pose is the vector (mirrored, cos, sin, log zoom, log stretch, x, y), each part divided by the difference
that still counts as agreement. (x, y) is where the reference's centre lies in the query.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.detectors.keypoints import sorting
from msvsm.detectors.keypoints.points import Geometry

_UNITS = np.array([0.1, 0.45, 0.45, 0.3, 0.3, 0.16, 0.16])
WHOLE = 64  # added to the kind of a match between whole frames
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
    """Points of query samples that resemble points of reference samples."""

    rows: Indices
    cols: Indices
    group: Indices  # rising; the same for matches of one pair of samples, mirroring and angle
    weight: Floats
    mirrored: NDArray[np.bool_]
    turn: Points  # of length 1
    query: Geometry
    ref: Geometry


def grouped(rows: Indices, cols: Indices, kinds: Indices, weight: Floats, *, lone: bool) -> tuple[Indices, Indices]:
    """Sort point matches into groups: those of one query sample (`rows`), reference sample (`cols`, rising) and kind.

    Returns the positions of the matches that are kept, group by group with the heaviest first, and the rising group
    number of each. A match that is alone in its group is dropped, unless it is between whole frames or `lone` is set.
    """
    pairs = (cols - cols[:1]) * (rows.max(initial=0) + 1) + rows
    keys = pairs * 2 * WHOLE + kinds
    lightness = np.maximum((1 << _WEIGHT_BITS) - 1 - _WEIGHT_STEPS * weight, 0).astype(int)
    order = sorting.order_of(keys << _WEIGHT_BITS | lightness)
    new = sorting.are_new(keys.take(order))
    alone = new & np.roll(new, -1)
    kept = np.flatnonzero(~alone | (kinds.take(order) >= WHOLE) | lone)
    return order.take(kept), np.cumsum(new.take(kept))


def frame_hits(matches: PointMatches, *, geometry: bool) -> Hits:
    """A hit for each pair of samples and pose that two or more points, or the whole frames, agree on."""
    query, ref, group = matches.query, matches.ref, matches.group
    weight = matches.weight * (query.whole == ref.whole)
    source = np.where(matches.mirrored, -ref.position.conj(), ref.position)
    support, factor = _support(group, weight, source, query.position, matches.turn * (query.size / ref.size))
    counted = weight * np.where(query.whole, _WHOLE_FRAME_WEIGHT, (support > 0) | (not geometry))
    total = np.bincount(group, counted)
    at = np.flatnonzero(counted > 0)
    at = at.take(sorting.greatest_of_each(group.take(at), support.take(at)))
    factor, zoom = factor[at], np.abs(factor[at])
    stretch = np.where(query.whole[at], _aspect(query.extent[at]) / _aspect(ref.extent[at]), 1)
    centre = (query.position[at] - factor * source[at]) / np.maximum(zoom, _SMALLEST_UNIT)
    parts = matches.mirrored[at], factor.real / zoom, factor.imag / zoom, np.log(zoom), np.log(stretch)
    pose = np.column_stack([*parts, centre.real, centre.imag]) / _UNITS
    return Hits.of(matches.rows[at], matches.cols[at], 1 - np.exp(-total[group[at]] / _FULL_SCORE), pose=pose)


def _support(group: Indices, weight: Floats, source: Points, target: Points, factor: Points) -> tuple[Floats, Points]:
    """How much of its group agrees with each match, and its zoom and turn as those others correct them.

    Two matches agree when the step between their points is zoomed and turned as each point itself is.
    """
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
