"""A Hamming index: a table in which to find the 64-bit codes near a given one, among many millions.

Codes are kept sorted, so those that share their first bits lie together, as a run. Beside the codes is a bitmap of the
prefixes that occur. Counting its bits finds a run without a binary search. `probes` says which runs are read.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.ragged import ranges, starts_of
from msvsm.detectors.base import Arrays, Indices

Codes = NDArray[np.uint64]

LONGEST_PREFIX = 24
WEAK_KEPT = 6
_LONGEST_RUN = 32  # codes; a longer run is scanned in pieces
_DISTANCE_BITS, _ASKED_BITS = 4, 30  # of a neighbour's key; its entry takes the rest


@dataclass(frozen=True)
class Neighbours:
    """Pairs of a code that was `asked` for, by its position, and an `entry` at a `distance` of under 16 bits from it.

    There may be millions, so each is packed into one key. Once `united`, they are in the order of their entries.
    """

    keys: NDArray[np.int64]

    @classmethod
    def of(cls, asked: Indices, entry: NDArray[np.integer], distance: NDArray[np.integer]) -> Neighbours:
        return cls((entry.astype(np.int64) << _ASKED_BITS | asked) << _DISTANCE_BITS | distance)

    @classmethod
    def united(cls, parts: Sequence[Neighbours]) -> Neighbours:
        """Each neighbour once, in order."""
        keys = np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)])
        keys.sort()
        again = np.flatnonzero(keys[1:] == keys[:-1])
        return cls(np.delete(keys, again) if len(again) else keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: slice | np.ndarray) -> Neighbours:
        return Neighbours(self.keys[which])

    @property
    def asked(self) -> Indices:
        return self.keys >> _DISTANCE_BITS & (1 << _ASKED_BITS) - 1

    @property
    def entry(self) -> Indices:
        return self.keys >> _DISTANCE_BITS + _ASKED_BITS

    @property
    def distance(self) -> Indices:
        return self.keys & (1 << _DISTANCE_BITS) - 1

    def before(self, entries: Indices) -> Indices:
        """How many neighbours come before each of `entries`."""
        return np.searchsorted(self.keys, entries << _DISTANCE_BITS + _ASKED_BITS)


def build(codes: Codes, entries: NDArray[np.integer]) -> dict[str, np.ndarray]:
    """The arrays of an index in which each of `codes` stands for its one of `entries`."""
    order = np.argsort(codes)
    # At most 6 bits more than any prefix that is asked for, so a prefix's bits lie in one word of the bitmap.
    codes, depth = codes[order], min(LONGEST_PREFIX, max(6, len(codes).bit_length() + 2))
    prefixes, starts = np.unique(codes >> np.uint64(64 - depth), return_index=True)
    occurs = np.zeros(1 << depth, bool)
    occurs[prefixes] = True
    bitmap = np.packbits(occurs, bitorder="little").view("<u8")
    return {
        "codes": codes,
        "entries": entries.astype(np.uint32)[order],
        "bitmap": bitmap,
        "ranks": starts_of(np.bitwise_count(bitmap)).astype(np.uint32),  # the bits set before each word
        "starts": np.r_[starts, len(codes)].astype(np.uint32),  # where the codes of each set bit start
    }


def weakest(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    """The positions of the leading values that are nearest zero, nearest first."""
    return np.argsort(np.abs(values[..., :LONGEST_PREFIX]), axis=-1)[..., :WEAK_KEPT].astype(np.uint8)


class Runs(NamedTuple):
    """For each probe, where a table's codes with its prefix start, and how many there are."""

    firsts: NDArray[np.uint32]
    counts: NDArray[np.uint32]


class Prefixes:
    """The first `length` bits of some probes."""

    def __init__(self, probes: Codes, length: int) -> None:
        self._length, self._rest = length, np.uint64((1 << 64 - length) - 1)
        self.lowest = probes & ~self._rest
        self._places: dict[int, tuple[Indices, Codes, Codes]] = {}  # by depth

    def runs_in(self, table: Arrays) -> Runs:
        depth = (64 * len(table["bitmap"]) - 1).bit_length()
        if depth not in self._places:
            self._places[depth] = self._places_at(depth)
        words, own, below = self._places[depth]
        bits = table["bitmap"].take(words)
        rank = table["ranks"].take(words) + np.bitwise_count(bits & below)
        firsts = table["starts"].take(rank)
        counts = table["starts"].take(rank + np.bitwise_count(bits & own)) - firsts
        if depth < self._length:  # the bitmap is coarser, so its runs hold other prefixes too
            some = np.flatnonzero(counts > 0)
            wide, lowest = Runs(firsts.take(some), counts.take(some)), self.lowest.take(some)
            before = _leading(table["codes"], wide, np.less, lowest)
            counts[some] = _leading(table["codes"], wide, np.less_equal, lowest | self._rest) - before
            firsts[some] += before
        return Runs(firsts, counts)

    def _places_at(self, depth: int) -> tuple[Indices, Codes, Codes]:
        """Each prefix's word in a bitmap, and masks of its own bits there and of those below them."""
        first = self.lowest >> np.uint64(64 - depth)
        within, width = first & np.uint64(63), 1 << max(0, depth - self._length)
        return (first >> 6).view(np.int64), np.uint64((1 << width) - 1) << within, (np.uint64(1) << within) - 1


def _leading(codes: Codes, runs: Runs, compare: np.ufunc, limits: Codes) -> NDArray[np.uint32]:
    """How many codes of each run `compare` true with its limit: a binary search of all the runs at once."""
    passed = np.zeros_like(runs.counts)
    for power in reversed(range(int(runs.counts.max(initial=0)).bit_length())):
        last = passed + ((1 << power) - 1)
        holds = compare(codes.take(runs.firsts + last, mode="clip"), limits) & (last < runs.counts)
        passed += holds * np.uint32(1 << power)
    return passed


def scan(table: Arrays, wanted: Codes, asked: Indices, runs: Runs, radius: int) -> Neighbours:
    """Compare each of `wanted` with the codes of its run.

    This is a search's innermost loop. With the longest runs first, step k reads the k-th code of a leading part of
    the runs, so no array of places need be made: the jagged diagonals of sparse matrices.
    """
    probes, firsts, counts = _in_pieces(runs)
    order = np.argsort(~counts, kind="stable")
    probes, firsts = probes.take(order), firsts.take(order).astype(np.intp)
    widths = np.searchsorted(~counts.take(order), ~np.arange(counts.max(initial=0), dtype=np.uint8))
    wanted, starts = wanted.take(probes), starts_of(widths)
    distances = np.empty(starts[-1], np.uint8)
    for step, (start, width) in enumerate(zip(starts.tolist(), widths.tolist(), strict=False)):
        unlike = table["codes"][step:].take(firsts[:width])
        unlike ^= wanted[:width]
        np.bitwise_count(unlike, out=distances[start : start + width])
    close = np.flatnonzero(distances <= radius)
    steps = np.repeat(np.arange(len(widths)), np.diff(np.searchsorted(close, starts)))
    run = close - starts.take(steps)
    entries = table["entries"].take(firsts.take(run) + steps)
    return Neighbours.of(asked.take(probes.take(run)), entries, distances.take(close))


def _in_pieces(runs: Runs) -> tuple[Indices, NDArray[np.integer], NDArray[np.uint8]]:
    """The probe, start and length of each piece of a run. None is empty, or longer than `_LONGEST_RUN`."""
    probes = np.flatnonzero(runs.counts > 0)
    firsts, counts = runs.firsts.take(probes), runs.counts.take(probes)
    if len(long := np.flatnonzero(counts > _LONGEST_RUN)):
        further = (counts[long] - 1) // _LONGEST_RUN
        again, passed = np.repeat(long, further), _LONGEST_RUN * ranges(np.ones(len(long), int), further)
        probes = np.concatenate([probes, probes[again]])
        firsts = np.concatenate([firsts, firsts[again] + passed])
        counts = np.minimum(np.concatenate([counts, counts[again] - passed]), _LONGEST_RUN)
    return probes, firsts, counts.astype(np.uint8)
