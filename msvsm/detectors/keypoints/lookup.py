"""From a query's points to the codes that it asks for, and from their neighbours to matches of points."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from msvsm.detectors import hamming_index
from msvsm.detectors.base import Indices, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours
from msvsm.detectors.keypoints import points, poses, sorting
from msvsm.detectors.keypoints.points import Geometry, Points
from msvsm.detectors.keypoints.poses import PointMatches
from msvsm.detectors.probes import Probes
from msvsm.loops.choosing import PERSISTS
from msvsm.loops.matching import FLAGS, SIZE, TURNS, WHOLE_FRAME, count_bursts, find_owners

RADIUS = 14  # bits; about one pair of unrelated points in 10,000 is this close
_CLOSE = 12  # bits at which a match's weight has fallen to 1 / e
CLOSENESS = np.exp(-((np.arange(RADIUS + 1, dtype=np.float32) / _CLOSE) ** 2))  # that weight, by distance
_BURST_GAIN = 1.5  # keeps the weight of a point with two or three matches in a video near 1
_BATCH = 1 << 15  # neighbours handled at once, so that they stay in the cache
_LARGEST_BATCH = 1 << 18  # of one video's; each takes about 250 bytes meanwhile


def table(described: Points, first: int, end: int) -> dict[str, np.ndarray]:
    """A Hamming index of the points from `first` to `end`, less turned ones and those that the sample before has."""
    fresh = first + np.flatnonzero(described.places[first:end, FLAGS] == 0)
    return hamming_index.build(described.signatures[fresh], fresh)


def only_samples(described: Points, rows: Indices) -> Points:
    """The description of just these samples."""
    _, own = points.points_of(described.firsts, rows)
    by_sample = (array[rows] for array in (described.times, described.aspects, described.boxes, described.counts))
    by_point = (described.places, described.signatures, described.weak)
    return Points._make([*by_sample, *(None if array is None else array.take(own, axis=0) for array in by_point)])


def video_edges(stack: Stack, found: Neighbours) -> Indices:
    """Where the neighbours in each of a stack's videos start, and then their number."""
    return found.before(stack.lookup["firsts"][stack.starts["times"]])


class QueryCodes:
    """The codes that a query asks for: one for each point, and each way in which it may have been flipped.

    A patch read at an angle also stands for the opposite angle; an upright one, if it is among the `turned` best.
    """

    def __init__(self, query: Points, masks: Codes, mirrors: bool, turned: int | None) -> None:
        self.query, self._recipe = query, (query, masks, mirrors, turned)
        self._owners = np.repeat(np.arange(len(query.counts)), query.counts)
        flags, size = query.places[:, FLAGS], query.places[:, SIZE]
        ranks = np.arange(len(flags)) - query.firsts.take(self._owners)
        wanted = np.tile(flags < PERSISTS, (4, 1))
        wanted[2:] &= turned is not None and (flags & TURNS > 0) | (ranks < turned)
        wanted[1::2] &= mirrors
        chosen = np.flatnonzero(wanted.T)
        self.points, flips = chosen >> 2, chosen & 3
        self.samples = self._owners.take(self.points)  # rising
        kinds = 4 * flags.astype(int) + poses.WHOLE * (size == WHOLE_FRAME)
        self.kinds = flips + kinds.take(self.points)  # as in `PointMatches`
        self.codes = query.signatures.take(self.points) ^ masks.take(flips)

    def __reduce__(self) -> tuple[Any, ...]:
        return QueryCodes, self._recipe  # a seventh of the size

    def probes(self, flips: int, size: int, only: Indices | slice = slice(None)) -> Probes:
        """These codes (or `only` some) with `flips` weak bits tried both ways, for a collection of `size` codes."""
        own, weak = self.points[only], self.query.weak
        weak = np.empty((len(own), 0), np.uint8) if weak is None else weak.take(own, axis=0)
        return Probes.of(self.codes[only], weak, flips, size)

    def batches(self, stack: Stack, found: Neighbours) -> Iterator[Neighbours]:
        """A stack's neighbours, a few whole videos at a time. A video with very many comes a few samples at a time."""
        edges = video_edges(stack, found)
        large = edges[np.flatnonzero(np.diff(edges) > _LARGEST_BATCH)]
        for first, end in pairwise(np.unique([*edges[sorting.are_new(edges // _BATCH)], *large, len(found)])):
            yield from self._by_samples(found[first:end]) if first in large else [found[first:end]]

    def _by_samples(self, found: Neighbours) -> Iterator[Neighbours]:
        samples = self.samples.take(found.asked)
        batches = (np.cumsum(np.bincount(samples)) // _LARGEST_BATCH).astype(np.uint16).take(samples)
        return (found[batches == batch] for batch in np.flatnonzero(np.bincount(batches)))

    def matches(self, stack: Stack, found: Neighbours) -> PointMatches:
        """The neighbours `found` in a stack, weighed, and with where their points lie in both pictures."""
        asked, entry = found.asked, found.entry
        firsts, edges = stack.lookup["firsts"], video_edges(stack, found)
        cols, videos = np.empty_like(entry), np.repeat(np.arange(len(stack)), np.diff(edges))
        find_owners(firsts, entry, cols)
        # A point that matches all over one video, as text and tiles do, weighs less.
        bursts = np.empty(len(asked), np.float32)
        count_bursts(asked, edges, np.zeros(len(self.codes), np.int64), bursts)
        weight = CLOSENESS.take(found.distance)
        weight *= _BURST_GAIN / np.sqrt(bursts)
        own, kinds = self.points.take(asked), self.kinds.take(asked)
        ref = points.geometry(Points(**stack.arrays), cols, entry)
        return PointMatches.of(self.samples.take(asked), cols, videos, kinds, weight, self._geometry, own, ref)

    @cached_property
    def _geometry(self) -> Geometry:
        return points.geometry(self.query, self._owners, np.arange(len(self._owners)))
