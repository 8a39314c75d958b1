"""A Hamming index: finding the 64-bit codes near a given one, among many millions.

Codes are kept sorted, so those that share their first bits lie together. The prefix grows with the collection,
which keeps the work for one code about the same at any size. The search is multi-probe: it also asks for the
prefixes with a code's least certain bits flipped, as Haitsma and Kalker (2002) do.

Beside the codes is a bitmap of the prefixes that occur. Counting its bits finds a prefix without a binary search.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.ragged import starts_of
from msvsm.detectors.base import Arrays, Indices

Codes = NDArray[np.uint64]

LONGEST_PREFIX = 24
WEAK_KEPT = 6
_BUCKET = 10
_CROWDED = ((0, 240), (6, 300), (20, 2000))  # extra prefix bits, and how many codes may share such a prefix
_BATCH = 1 << 16  # codes compared at once: few enough to stay in the cache


class Neighbours(NamedTuple):
    """Pairs of a code that was `asked` for, by its position, and an `entry` at this Hamming `distance` from it."""

    asked: Indices
    entry: Indices
    distance: NDArray[np.uint8]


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


def near(codes: Codes, weak: NDArray[np.uint8], flips: int, tables: Sequence[Arrays], radius: int) -> list[Neighbours]:
    """For each table, entries within `radius` bits of `codes`, trying up to `flips` of their `weak` bits both ways."""
    total = sum(len(table["codes"]) for table in tables)
    prefix = min(LONGEST_PREFIX, max(1, round(math.log2(1 + total / _BUCKET))))
    probes, asked, spare = codes, np.arange(len(codes)), np.full(len(codes), flips)
    for bits in weak.T:
        flipped = (bits < prefix) & (spare > 0)
        spare -= flipped
        again = np.flatnonzero(flipped[asked])
        probes = np.r_[probes, probes[again] ^ (np.uint64(1 << 63) >> bits[asked[again]])]
        asked = np.r_[asked, asked[again]]
    order = np.argsort(probes)  # tables that are read in order stay in the cache
    probes, asked = probes[order], asked[order]
    found: list[list[Neighbours]] = [[] for _ in tables]
    for extra, most in _CROWDED:
        prefixes = _Prefixes(probes, prefix + extra)
        runs, crowd = [prefixes.runs_in(table) for table in tables], np.zeros(len(probes), int)
        for run in runs:
            crowd[run.probes] += run.counts
        sparse, wanted = crowd <= most, codes[asked]
        for table, run, own in zip(tables, runs, found, strict=True):
            own += _scan(table, wanted, asked, run._replace(counts=run.counts * sparse[run.probes]), radius)
        probes, asked = probes[~sparse], asked[~sparse]
    return [Neighbours(*map(np.concatenate, zip(*own, strict=True))) for own in found]


class _Runs(NamedTuple):
    """The probes whose prefix a table has, and where its codes are."""

    probes: Indices
    firsts: Indices
    counts: Indices


class _Prefixes:
    """The first `length` bits of some probes."""

    def __init__(self, probes: Codes, length: int) -> None:
        rest = np.uint64((1 << (64 - length)) - 1)
        self._lowest, self._highest, self._length = probes & ~rest, probes | rest, length
        self._places: dict[int, tuple[Indices, Codes, Codes]] = {}  # by depth

    def runs_in(self, table: Arrays) -> _Runs:
        depth = (64 * len(table["bitmap"]) - 1).bit_length()
        if depth not in self._places:
            self._places[depth] = self._places_at(depth)
        words, own, below = self._places[depth]
        bits = table["bitmap"].take(words)
        probes = np.flatnonzero((bits & own) != 0)
        if depth < self._length:  # the bitmap is too coarse, and only rules probes out
            firsts = np.searchsorted(table["codes"], self._lowest[probes])
            return _Runs(probes, firsts, np.searchsorted(table["codes"], self._highest[probes], "right") - firsts)
        bits = bits[probes]
        rank = table["ranks"].take(words[probes]) + np.bitwise_count(bits & below[probes]).astype(np.intp)
        firsts = table["starts"].take(rank).astype(np.intp)
        return _Runs(probes, firsts, table["starts"].take(rank + np.bitwise_count(bits & own[probes])) - firsts)

    def _places_at(self, depth: int) -> tuple[Indices, Codes, Codes]:
        """Each prefix's word in a bitmap, and masks of its own bits there and of those below them."""
        first = self._lowest >> np.uint64(64 - depth)
        within, width = first & np.uint64(63), 1 << max(0, depth - self._length)
        return (first >> 6).astype(np.intp), np.uint64((1 << width) - 1) << within, (np.uint64(1) << within) - 1


def _scan(table: Arrays, wanted: Codes, asked: Indices, runs: _Runs, radius: int) -> list[Neighbours]:
    found = []
    cuts = np.searchsorted(np.cumsum(runs.counts), np.arange(_BATCH, runs.counts.sum(), _BATCH))
    for probes, firsts, counts in zip(*(np.split(array, cuts) for array in runs), strict=True):
        ends = np.cumsum(counts)
        run = np.repeat(np.arange(len(ends)), counts)
        places = (firsts - ends + counts).take(run) + np.arange(len(run))
        distance = np.bitwise_count(table["codes"].take(places) ^ wanted.take(probes).take(run))
        close = np.flatnonzero(distance <= radius)
        entries = table["entries"][places[close]].astype(np.intp)
        found.append(Neighbours(asked[probes[run[close]]], entries, distance[close]))
    return found
