"""A Hamming index: finding the 64-bit codes near a given one, among many millions.

Codes are kept sorted, so those that share their first bits lie together. The prefix grows with the collection,
which keeps the work for one code about the same at any size. The search is multi-probe: it also asks for the
prefixes with a code's least certain bits flipped, as Haitsma and Kalker (2002) do. A prefix that very many codes
share is crowded, and is asked for again at a greater length.

Beside the codes is a bitmap of the prefixes that occur. Counting its bits finds a prefix without a binary search.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions import shares
from msvsm.descriptions.ragged import ranges, starts_of
from msvsm.detectors.base import Arrays, Indices, Stack

Codes = NDArray[np.uint64]

LONGEST_PREFIX = 24
WEAK_KEPT = 6
_BUCKET = 10  # codes that share a prefix, if they are spread evenly
_CROWDED = ((0, 240), (6, 300), (20, 2000))  # extra prefix bits, and how many codes may share such a prefix
_BLOCK = 1 << 15  # probes handled at once: few enough to stay in the cache
_LONGEST_RUN = 32  # codes; a longer run is scanned in pieces
_PROBES_A_CODE = 4  # from which a table is cheaper to sort into another than to search by itself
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


def size_of(stacks: Sequence[Stack]) -> int:
    """The codes in the Hamming indexes of `stacks`."""
    return sum(len(stack.lookup["codes"]) for stack in stacks)


def prefix_for(size: int) -> int:
    """The length of prefix that suits so many codes. It may be more than `LONGEST_PREFIX`."""
    return max(1, round(math.log2(1 + size / _BUCKET)))


@dataclass(frozen=True)
class Probes:
    """The prefixes that some codes ask for, in rising order: tables that are read in order stay in the cache."""

    codes: Codes
    asked: Indices  # for each probe, its code's position
    values: Codes  # that code with some weak bits flipped
    prefix: int
    slack: int  # how many times fuller the buckets are than they should be, since the prefix can grow no further

    @classmethod
    def of(cls, codes: Codes, weak: NDArray[np.uint8], flips: int, size: int) -> Probes:
        """For a collection of `size` codes. Up to `flips` of each code's `weak` bits are tried both ways."""
        prefix = min(LONGEST_PREFIX, prefix_for(size))
        rest = np.uint64((1 << 64 - prefix) - 1)
        keys = [codes & ~rest | np.arange(len(codes), dtype=np.uint64)]
        for bits in _first_within(weak, prefix, flips):
            keys += [_flipped(part, bits, rest, prefix) for part in keys]
        every = np.concatenate(keys)
        every.sort()
        asked = (every & rest).view(np.int64)
        return cls(codes, asked, every & ~rest | (codes & rest).take(asked), prefix, 1 << prefix_for(size) - prefix)

    def __getitem__(self, which: slice | np.ndarray) -> Probes:
        return replace(self, asked=self.asked[which], values=self.values[which])

    def near(self, tables: Sequence[Arrays], radius: int, crowds: Sequence[Codes] = ()) -> list[Neighbours]:
        """For each table, the entries that share a probe's prefix and lie within `radius` bits of its code.

        If the tables are only a share of the collection, `crowds` must be what `crowded` gave for the whole.
        """
        small = [n for n, table in enumerate(tables) if len(table["codes"]) * _PROBES_A_CODE < len(self.asked)]
        small = small if len(small) > 1 else []
        large = [n for n in range(len(tables)) if n not in small]
        pool = [_pooled([tables[n] for n in small])] if small else []
        found = self._near([*(tables[n] for n in large), *pool], radius, crowds)
        if small:
            found += _unpooled(found.pop(), [tables[n] for n in small])
        return [found[n] for n in np.argsort(large + small)]

    def _near(self, tables: Sequence[Arrays], radius: int, crowds: Sequence[Codes]) -> list[Neighbours]:
        found: list[list[Neighbours]] = [[] for _ in tables]
        left = self
        for level, (extra, most) in enumerate(_CROWDED):
            passed_on = np.zeros(len(left.asked), bool)
            for block in _blocks(len(left.asked)):
                probes = left[block]
                prefixes = _Prefixes(probes.values, self.prefix + extra)
                runs = [prefixes.runs_in(table) for table in tables]
                if crowds:
                    passed_on[block] = np.isin(prefixes.lowest, crowds[level])
                else:
                    passed_on[block] = sum(run.counts for run in runs) > most * self.slack
                wanted, skipped = self.codes.take(probes.asked), np.flatnonzero(passed_on[block])
                for table, run, own in zip(tables, runs, found, strict=True):
                    run.counts[skipped] = 0
                    own.append(_scan(table, wanted, probes.asked, run, radius))
            left = left[np.flatnonzero(passed_on)]
        return [Neighbours.united(found.pop(0)) for _ in tables]


def crowded(probing: Callable[[], Probes], stacks: Sequence[Stack]) -> list[Codes]:
    """At each length, the prefixes that are crowded in all the shares of `stacks` together. None if there is one share.

    `probing` makes the probes. It travels to the shares in their place, since it is much smaller.
    """
    if not shares.are_shared(stacks):
        return []
    probes, crowds = probing(), list[Codes]()
    values = probes.values
    for extra, most in _CROWDED:
        length = probes.prefix + extra
        if len(values):
            counting = partial(_counts, values if crowds else probing, length)
            values = values[shares.total(stacks, counting) > most * probes.slack]
        crowds.append(np.unique(_Prefixes(values, length).lowest))
    return crowds


def _counts(probes: Codes | Callable[[], Probes], length: int, stacks: Sequence[Stack]) -> NDArray[np.unsignedinteger]:
    """How many codes of `stacks` start with the first `length` bits of each probe."""
    values = probes().values if callable(probes) else probes
    counts = np.zeros(len(values), np.uint32)
    for block in _blocks(len(values)):
        prefixes = _Prefixes(values[block], length)
        counts[block] = sum(prefixes.runs_in(stack.lookup).counts for stack in stacks)
    return counts.astype(np.min_scalar_type(counts.max()))


def _first_within(weak: NDArray[np.uint8], prefix: int, flips: int) -> NDArray[np.uint8]:
    """Each code's first `flips` weak bits that lie in the prefix, as (flips, codes). 255 stands for none."""
    chosen = np.full((flips, len(weak)), 255, np.uint8)
    for bits in weak.T[::-1] if flips else ():
        bits = np.ascontiguousarray(bits)
        chosen += (np.vstack([bits, chosen[:-1]]) - chosen) * (bits < prefix)  # pushes the less weak ones back
    return chosen


def _flipped(keys: Codes, bits: NDArray[np.uint8], rest: np.uint64, prefix: int) -> Codes:
    """The keys whose code has one of `bits`, with that bit flipped."""
    own = bits.take((keys & rest).view(np.int64))
    which = np.flatnonzero(own < prefix)
    return keys.take(which) ^ np.uint64(1 << 63) >> own.take(which)


def _blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, count, _BLOCK))


def _pooled(tables: Sequence[Arrays]) -> Arrays:
    """One table of all their codes. Its entries count through the places of one table after another."""
    codes = np.concatenate([table["codes"] for table in tables])
    return build(codes, np.arange(len(codes)))


def _unpooled(found: Neighbours, tables: Sequence[Arrays]) -> Iterator[Neighbours]:
    firsts = starts_of(np.array([len(table["codes"]) for table in tables]))
    edges = found.before(firsts)
    for n, table in enumerate(tables):
        own = found[edges[n] : edges[n + 1]]
        yield Neighbours.united([Neighbours.of(own.asked, table["entries"].take(own.entry - firsts[n]), own.distance)])


class _Runs(NamedTuple):
    """For each probe, where a table's codes with its prefix start, and how many there are."""

    firsts: NDArray[np.uint32]
    counts: NDArray[np.uint32]


class _Prefixes:
    """The first `length` bits of some probes."""

    def __init__(self, probes: Codes, length: int) -> None:
        self._length, self._rest = length, np.uint64((1 << 64 - length) - 1)
        self.lowest = probes & ~self._rest
        self._places: dict[int, tuple[Indices, Codes, Codes]] = {}  # by depth

    def runs_in(self, table: Arrays) -> _Runs:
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
            wide, lowest = _Runs(firsts.take(some), counts.take(some)), self.lowest.take(some)
            before = _leading(table["codes"], wide, np.less, lowest)
            counts[some] = _leading(table["codes"], wide, np.less_equal, lowest | self._rest) - before
            firsts[some] += before
        return _Runs(firsts, counts)

    def _places_at(self, depth: int) -> tuple[Indices, Codes, Codes]:
        """Each prefix's word in a bitmap, and masks of its own bits there and of those below them."""
        first = self.lowest >> np.uint64(64 - depth)
        within, width = first & np.uint64(63), 1 << max(0, depth - self._length)
        return (first >> 6).view(np.int64), np.uint64((1 << width) - 1) << within, (np.uint64(1) << within) - 1


def _leading(codes: Codes, runs: _Runs, compare: np.ufunc, limits: Codes) -> NDArray[np.uint32]:
    """How many codes of each run `compare` true with its limit: a binary search of all the runs at once."""
    passed = np.zeros_like(runs.counts)
    for power in reversed(range(int(runs.counts.max(initial=0)).bit_length())):
        last = passed + ((1 << power) - 1)
        holds = compare(codes.take(runs.firsts + last, mode="clip"), limits) & (last < runs.counts)
        passed += holds * np.uint32(1 << power)
    return passed


def _scan(table: Arrays, wanted: Codes, asked: Indices, runs: _Runs, radius: int) -> Neighbours:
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


def _in_pieces(runs: _Runs) -> tuple[Indices, NDArray[np.integer], NDArray[np.uint8]]:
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
