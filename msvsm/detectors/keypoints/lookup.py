"""From a query's points to hits: near signatures first, then agreement on a pose."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from msvsm.detectors import hamming_index
from msvsm.detectors.base import Floats, Hits, Indices, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours, Probes
from msvsm.detectors.keypoints import points, poses, sorting
from msvsm.detectors.keypoints.points import Geometry, Points

RADIUS = 14  # bits; about one pair of unrelated points in 10,000 is this close
_CLOSE = 12  # bits at which a match's weight has fallen to 1 / e
CLOSENESS = np.exp(-((np.arange(RADIUS + 1, dtype=np.float32) / _CLOSE) ** 2))
"""The weight of a match at each distance, from 1 for equal signatures towards 0."""
_BURST_GAIN = 1.5  # keeps the weight of a point with two or three matches in a video near 1
_BATCH = 1 << 15  # neighbours handled at once, unless one video has more


def table(described: Points, first: int, end: int) -> dict[str, np.ndarray]:
    """A Hamming index of the points from `first` to `end`, less turned ones and those that the sample before has."""
    fresh = first + np.flatnonzero(described.places[first:end, points.FLAGS] == 0)
    return hamming_index.build(described.signatures[fresh], fresh)


def only_samples(described: Points, rows: Indices) -> Points:
    """The description of just these samples."""
    _, own = points.points_of(described.firsts, rows)
    by_sample = (array[rows] for array in (described.times, described.aspects, described.boxes, described.counts))
    by_point = (described.places, described.signatures, described.weak)
    return Points._make([*by_sample, *(None if array is None else array.take(own, axis=0) for array in by_point)])


class Located(NamedTuple):
    """Neighbours in a stack, with the sample and the video of each."""

    asked: Indices
    entry: Indices
    distance: Indices
    cols: Indices
    videos: Indices

    @classmethod
    def of(cls, stack: Stack, found: Neighbours) -> Located:
        entry, firsts = found.entry, stack.lookup["firsts"]
        cols = np.searchsorted(firsts, entry, "right") - 1
        counts = np.diff(np.searchsorted(cols, stack.starts["times"]))
        return cls(found.asked, entry, found.distance, cols, np.repeat(np.arange(len(stack)), counts))


def in_batches(stack: Stack, found: Neighbours) -> Iterator[Located]:
    """A stack's neighbours, a few whole videos at a time, so that little memory is needed and it stays in the cache."""
    edges = found.before(stack.lookup["firsts"][stack.starts["times"]])
    cuts = np.unique([*edges[sorting.are_new(edges // _BATCH)], len(found)])
    return (Located.of(stack, found[first:end]) for first, end in pairwise(cuts))


class QueryCodes:
    """The codes that a query asks for: one for each point, and each way in which it may have been flipped.

    A patch read at an angle also stands for the opposite angle; an upright one, if it is among the `turned` best.
    """

    def __init__(self, query: Points, masks: Codes, mirrors: bool, turned: int | None) -> None:
        self.query, self._recipe = query, (query, masks, mirrors, turned)
        self._owners = np.repeat(np.arange(len(query.counts)), query.counts)
        flags, size = query.places[:, points.FLAGS], query.places[:, points.SIZE]
        ranks = np.arange(len(flags)) - query.firsts.take(self._owners)
        wanted = np.tile(flags < points.PERSISTS, (4, 1))
        wanted[2:] &= turned is not None and (flags & points.TURNS > 0) | (ranks < turned)
        wanted[1::2] &= mirrors
        chosen = np.flatnonzero(wanted.T)
        self.points, self.flips = chosen >> 2, chosen & 3  # a flip is 0 plain, 1 mirrored, 2 a half turn or 3 both
        self.samples = self._owners.take(self.points)  # rising
        kinds = 4 * flags.astype(int) + poses.WHOLE * (size == points.WHOLE_FRAME)
        self.kinds = self.flips + kinds.take(self.points)  # the same for codes that can agree on a pose
        self.codes = query.signatures.take(self.points) ^ masks.take(self.flips)

    def __reduce__(self) -> tuple[Any, ...]:
        return QueryCodes, self._recipe  # a seventh of the size

    def probes(self, flips: int, size: int, only: Indices | slice = slice(None)) -> Probes:
        """These codes (or `only` some) with `flips` weak bits tried both ways, for a collection of `size` codes."""
        own, weak = self.points[only], self.query.weak
        weak = np.empty((len(own), 0), np.uint8) if weak is None else weak.take(own, axis=0)
        return Probes.of(self.codes[only], weak, flips, size)

    def hits(self, stack: Stack, found: Located, *, geometry: bool) -> Hits:
        """The pairs of samples that the neighbours `found` in a stack speak for, each with its pose."""
        asked, cols = found.asked, found.cols
        # A point that matches all over one video, as text and tiles do, weighs less.
        bursts = sorting.frequencies(found.videos * len(self.codes) + asked)
        weight = CLOSENESS.take(found.distance) * _BURST_GAIN / np.sqrt(bursts)
        kept, group = poses.grouped(self.samples.take(asked), cols, self.kinds.take(asked), weight, lone=not geometry)
        matches = self.matches(stack, found, kept, group, weight.take(kept))
        return poses.frame_hits(matches, geometry=geometry)

    def matches(
        self, stack: Stack, found: Located, which: Indices, group: Indices, weight: Floats
    ) -> poses.PointMatches:
        """Some of the neighbours `found`, with where their points lie in both pictures."""
        asked = found.asked.take(which)
        ours, flips = self.points.take(asked), self.flips.take(asked)
        turns = self.query.places[:, points.FLAGS][ours] & points.TURNS
        return poses.PointMatches(
            self.samples.take(asked),
            found.cols.take(which),
            group,
            weight,
            mirrored=flips & 1 == 1,
            turn=_TURNS.take(turns + (points.TURNS + 1) * (flips >> 1)),
            query=_taken(self._geometry, ours),
            ref=_ref_geometry(stack, found, which),
        )

    @cached_property
    def _geometry(self) -> Geometry:
        return points.geometry(self.query, self._owners, np.arange(len(self._owners)))


_TURNS = np.exp(1j * points.TURN * np.arange(2 * (points.TURNS + 1))).astype(np.complex64)


def _ref_geometry(stack: Stack, found: Located, which: Indices) -> Geometry:
    """Where some neighbours' points lie. Each is worked out once, though in a series it is matched many times."""
    point, needed = np.cumsum(sorting.are_new(found.entry)).take(which), np.full(len(found.entry) + 1, -1)
    needed[point] = which
    distinct = np.flatnonzero(needed >= 0)
    once = needed.take(distinct)
    needed[distinct] = np.arange(len(distinct))
    geometry = points.geometry(Points(**stack.arrays), found.cols.take(once), found.entry.take(once))
    return _taken(geometry, needed.take(point))


def _taken(geometry: Geometry, which: Indices) -> Geometry:
    return Geometry._make(array.take(which) for array in geometry)
