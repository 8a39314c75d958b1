"""From a query's points to hits: near signatures first, then agreement on a pose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msvsm.detectors import hamming_index
from msvsm.detectors.base import Arrays, Floats, Hits, Indices, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours
from msvsm.detectors.keypoints import points, poses
from msvsm.detectors.keypoints.points import Points

RADIUS = 14  # bits; about one pair of unrelated points in 10,000 is this close
_CLOSE = 12  # bits at which a match's weight has fallen to 1 / e
_BURST_GAIN = 1.5  # keeps the weight of a point with two or three matches in a video near 1
_DISTANCE_BITS, _ASKED_BITS = 4, 30  # of a sort key; the entry takes the rest


def table(described: Points, first: int, end: int) -> dict[str, np.ndarray]:
    """A Hamming index of the points from `first` to `end`, less turned ones and those that the sample before has."""
    fresh = first + np.flatnonzero(described.places[first:end, points.FLAGS] == 0)
    return hamming_index.build(described.signatures[fresh], fresh)


def closeness(found: Neighbours) -> Floats:
    """The weight of each match, from 1 for equal signatures towards 0."""
    return np.exp(-((found.distance / np.float32(_CLOSE)) ** 2))


@dataclass(frozen=True)
class QueryCodes:
    """The codes that a query asks for: one for each point, and each way in which it may have been flipped."""

    query: Points
    samples: Indices  # rising
    points: Indices
    flips: Indices  # 0 plain, 1 mirrored, 2 a half turn, 3 both
    kinds: Indices  # the same for codes that can agree on a pose
    codes: Codes

    @classmethod
    def of(cls, query: Points, rows: Indices, masks: Codes, mirrors: bool, turned: int | None) -> QueryCodes:
        """A patch read at an angle also stands for the opposite angle; an upright one, if among the `turned` best."""
        firsts = query.firsts
        owner, ours = points.points_of(firsts, rows)
        flags, size = query.places[ours][:, [points.FLAGS, points.SIZE]].T.astype(int)
        wanted = np.tile(flags < points.PERSISTS, (4, 1))
        wanted[2:] &= turned is not None and (flags & points.TURNS > 0) | (ours - firsts[rows[owner]] < turned)
        wanted[1::2] &= mirrors
        which, flips = np.nonzero(wanted.T)
        kinds = flips + (4 * flags + poses.WHOLE * (size == points.WHOLE_FRAME))[which]
        return cls(query, rows[owner[which]], ours[which], flips, kinds, query.signatures[ours[which]] ^ masks[flips])

    def near(self, tables: Sequence[Arrays], probes: int, only: Indices | None = None) -> list[Neighbours]:
        """For each Hamming index, its entries near these codes (or `only` some), flipping `probes` weak bits."""
        only = np.arange(len(self.codes)) if only is None else only
        weak = np.empty((len(only), 0), np.uint8) if self.query.weak is None else self.query.weak[self.points[only]]
        found = hamming_index.near(self.codes[only], weak, probes, tables, RADIUS)
        return [in_order([one._replace(asked=only[one.asked])]) for one in found]

    def hits(self, stack: Stack, found: Neighbours, *, geometry: bool) -> Hits:
        """The pairs of samples that the neighbours `found` in a stack speak for, each with its pose."""
        asked, (cols, videos) = found.asked, owners(stack, found.entry)
        # A point that matches all over one video, as text and tiles do, weighs less.
        _, burst, sizes = np.unique(asked << 32 | videos, return_inverse=True, return_counts=True)
        weight = closeness(found) * _BURST_GAIN / np.sqrt(sizes[burst])
        kept, group = poses.grouped(self.samples[asked], cols, self.kinds[asked], weight, lone=not geometry)
        asked, cols = asked[kept], cols[kept]
        matches = poses.PointMatches(
            self.samples[asked],
            cols,
            group,
            weight[kept],
            mirrored=self.flips[asked] % 2 == 1,
            angle=points.TURN * (self.query.places[self.points[asked], points.FLAGS] & points.TURNS)
            + np.pi * (self.flips[asked] // 2),
            query=points.geometry(self.query, self.samples[asked], self.points[asked]),
            ref=points.geometry(Points(**stack.arrays), cols, found.entry[kept]),
        )
        return poses.frame_hits(matches, geometry=geometry)


def in_order(parts: Sequence[Neighbours]) -> Neighbours:
    """Each neighbour once, in the order in which the stack is best read."""
    keys = np.sort(
        np.concatenate([(one.entry << _ASKED_BITS | one.asked) << _DISTANCE_BITS | one.distance for one in parts])
    )
    keys = keys[np.diff(keys, prepend=-1) > 0]
    keys, distance = np.divmod(keys, 1 << _DISTANCE_BITS)
    entry, asked = np.divmod(keys, 1 << _ASKED_BITS)
    return Neighbours(asked, entry, distance.astype(np.uint8))


def owners(stack: Stack, entries: Indices) -> tuple[Indices, Indices]:
    """The sample and the video of each of a stack's points."""
    cols = np.searchsorted(stack.lookup["firsts"], entries, "right") - 1
    return cols, np.searchsorted(stack.starts["times"], cols, "right") - 1
