"""Searching the Hamming indexes of a whole collection, however it is split among them.

A code asks for the others with its prefix. The prefix grows with the collection, which keeps the work for one code
about the same at any size. The search is multi-probe: it also asks for the prefixes with a code's least certain bits
flipped, as Haitsma and Kalker (2002) do. A prefix that very many codes share is crowded, and is asked for again at a
greater length.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions import shares
from msvsm.descriptions.ragged import starts_of
from msvsm.detectors.base import Arrays, Indices, Stack
from msvsm.detectors.hamming_index import LONGEST_PREFIX, Codes, Neighbours, build, prefixes_of, runs_in, scan

_BUCKET = 10  # codes that share a prefix, if they are spread evenly
_CROWDED = ((0, 240), (6, 300), (20, 2000))  # extra prefix bits, and how many codes may share such a prefix
_BLOCK = 1 << 15  # probes handled at once: few enough to stay in the cache
_PROBES_A_CODE = 4  # from which a table is cheaper to sort into another than to search by itself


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
                runs = [runs_in(table, probes.values, self.prefix + extra) for table in tables]
                if crowds:
                    passed_on[block] = np.isin(prefixes_of(probes.values, self.prefix + extra), crowds[level])
                else:
                    passed_on[block] = sum(run.counts for run in runs) > most * self.slack
                wanted, skipped = self.codes.take(probes.asked), np.flatnonzero(passed_on[block])
                for table, run, own in zip(tables, runs, found, strict=True):
                    run.counts[skipped] = 0
                    own.append(scan(table, wanted, probes.asked, run, radius))
            left = left[np.flatnonzero(passed_on)]
        return [Neighbours.united(found.pop(0)) for _ in tables]


def crowded(probing: Callable[[], Probes], stacks: Sequence[Stack]) -> list[Codes]:
    """At each length, the prefixes that are crowded in all the shares of `stacks` together. Empty if not shared out.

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
        crowds.append(np.unique(prefixes_of(values, length)))
    return crowds


def _counts(probes: Codes | Callable[[], Probes], length: int, stacks: Sequence[Stack]) -> NDArray[np.unsignedinteger]:
    """How many codes of `stacks` start with the first `length` bits of each probe."""
    values = probes().values if callable(probes) else probes
    counts = np.zeros(len(values), np.uint32)
    for block in _blocks(len(values)):
        counts[block] = sum(runs_in(stack.lookup, values[block], length).counts for stack in stacks)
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
