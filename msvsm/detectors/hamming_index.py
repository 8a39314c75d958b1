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

from msvsm.descriptions.ragged import starts_of
from msvsm.detectors.base import Arrays, Indices
from msvsm.loops.descriptors import LONGEST_PREFIX, WEAK_KEPT, rank_weakest
from msvsm.loops.hamming import ASKED_BITS, DISTANCE_BITS, Codes, find_runs, scan_runs


@dataclass(frozen=True)
class Neighbours:
    """Pairs of a code that was `asked` for, by its position, and an `entry` at a `distance` of under 16 bits from it.

    There may be millions, so each is packed into one key. Once `united`, they are in the order of their entries.
    """

    keys: NDArray[np.int64]

    @classmethod
    def of(cls, asked: Indices, entry: NDArray[np.integer], distance: NDArray[np.integer]) -> Neighbours:
        return cls((entry.astype(np.int64) << ASKED_BITS | asked) << DISTANCE_BITS | distance)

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
        return self.keys >> DISTANCE_BITS & (1 << ASKED_BITS) - 1

    @property
    def entry(self) -> Indices:
        return self.keys >> DISTANCE_BITS + ASKED_BITS

    @property
    def distance(self) -> Indices:
        return self.keys & (1 << DISTANCE_BITS) - 1

    def before(self, entries: Indices) -> Indices:
        """How many neighbours come before each of `entries`."""
        return np.searchsorted(self.keys, entries << DISTANCE_BITS + ASKED_BITS)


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
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    places = np.empty((len(rows), WEAK_KEPT), np.uint8)
    rank_weakest(rows.view(np.int32), places)
    return places.reshape(*values.shape[:-1], WEAK_KEPT)


class Runs(NamedTuple):
    """For each probe, where a table's codes with its prefix start, and how many there are."""

    firsts: NDArray[np.uint32]
    counts: NDArray[np.uint32]


def prefixes_of(probes: Codes, length: int) -> Codes:
    """Their first `length` bits, and then zeros."""
    return probes & ~np.uint64((1 << 64 - length) - 1)


def runs_in(table: Arrays, probes: Codes, length: int) -> Runs:
    """The codes that share each probe's first `length` bits."""
    runs, depth = Runs(*np.empty((2, len(probes)), np.uint32)), (64 * len(table["bitmap"]) - 1).bit_length()
    find_runs(table["codes"], table["bitmap"], table["ranks"], table["starts"], depth, probes, length, *runs)
    return runs


def scan(table: Arrays, wanted: Codes, asked: Indices, runs: Runs, radius: int) -> Neighbours:
    """Compare each of `wanted` with the codes of its run."""
    room, keys = np.empty(len(wanted), np.int64), np.empty(runs.counts.sum(), np.int64)
    return Neighbours(
        keys[: scan_runs(table["codes"], table["entries"], wanted, asked, *runs, radius, room, keys)].copy()
    )
