"""Finding the 64-bit codes near a given one, among many millions.

Codes are kept sorted, so those that share their first bits lie together. The prefix grows with the collection,
which keeps the work for one code about the same at any size. Flipping a code's least certain bits probes more.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.detectors.base import Arrays, Indices

Codes = NDArray[np.uint64]

LONGEST_PREFIX = 24
WEAK_KEPT = 6
_BUCKET = 10
_CROWDED = ((0, 80), (4, 120), (10, 300), (20, 2000))  # extra prefix bits, and how many codes may share such a prefix
_BATCH = 1 << 16  # codes compared at once: few enough to stay in the cache


class Neighbours(NamedTuple):
    asked: Indices
    entry: Indices
    distance: NDArray[np.uint8]


def build(codes: Codes, entries: NDArray[np.integer]) -> dict[str, np.ndarray]:
    order = np.argsort(codes)
    return {"codes": codes[order], "entries": entries.astype(np.uint32)[order]}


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
    order = np.argsort(probes)  # binary searches in order stay in the cache
    probes, asked = probes[order], asked[order]
    found: list[list[Neighbours]] = [[] for _ in tables]
    for extra, most in _CROWDED:
        rest = np.uint64((1 << (64 - prefix - extra)) - 1)
        ranges = [_ranges(table["codes"], probes, rest) for table in tables]
        sparse = sum(counts for _, counts in ranges) <= np.full(len(probes), most)
        for table, (firsts, counts), own in zip(tables, ranges, found, strict=True):
            own += _scan(table, codes, asked, firsts, counts * sparse, radius)
        probes, asked = probes[~sparse], asked[~sparse]
    return [Neighbours(*map(np.concatenate, zip(*own, strict=True))) for own in found]


def _ranges(sorted_codes: Codes, probes: Codes, rest: np.uint64) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    firsts = np.searchsorted(sorted_codes, probes & ~rest)
    return firsts.astype(np.uint32), (np.searchsorted(sorted_codes, probes | rest, "right") - firsts).astype(np.int32)


def _scan(
    table: Arrays, codes: Codes, asked: Indices, firsts: np.ndarray, counts: np.ndarray, radius: int
) -> list[Neighbours]:
    found = []
    filled = np.flatnonzero(counts)
    asked, firsts, counts = asked[filled], firsts[filled], counts[filled]
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_BATCH, ends[-1] if len(ends) else 0, _BATCH))
    for who, first, count in zip(*(np.split(array, cuts) for array in (asked, firsts, counts)), strict=True):
        ends = np.cumsum(count)
        places = np.repeat(first - ends + count, count)
        places += np.arange(len(places))
        distance = np.bitwise_count(table["codes"].take(places) ^ np.repeat(codes.take(who), count))
        close = np.flatnonzero(distance <= radius)
        entries = table["entries"][places[close]].astype(np.intp)
        found.append(Neighbours(who[np.searchsorted(ends, close, "right")], entries, distance[close]))
    return found
