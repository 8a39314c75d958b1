"""Finding runs of codes in a Hamming index, and scanning them.

Anyone may have written an index, so each place that is read from one is held within the array that it points into.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import Indices, bits_in, compiled, inlined, prefetch, signed

Codes = NDArray[np.uint64]
Counts = NDArray[np.uint32]

DISTANCE_BITS, ASKED_BITS = 4, 30  # of a neighbour's key; its entry takes the rest
_ONE, _WORD = np.uint64(1), np.uint64(64)
_AHEAD = 12  # runs, whose codes are on their way from memory meanwhile


@compiled
def find_runs(
    codes: Codes, bitmap: Codes, ranks: Counts, starts: Counts, depth: int, probes: Codes, length: int,
    firsts: Counts, counts: Counts,
) -> None:  # fmt: skip
    """Where the codes that share each probe's first `length` bits start, and their number.

    The bitmap has a bit for each prefix of `depth` bits, which is at most 6 more than `length`.
    """
    rest = (_ONE << np.uint64(64 - length)) - _ONE
    own = ~np.uint64(0) >> np.uint64(64 - (1 << min(6, max(0, depth - length))))
    for n in range(len(probes)):
        prefix = (probes[n] & ~rest) >> np.uint64(64 - depth)
        word, within = min(signed(prefix // _WORD), len(bitmap) - 1), prefix % _WORD
        firsts[n] = _held(ranks, word) + bits_in(bitmap[word] & (_ONE << within) - _ONE)
        counts[n] = bits_in(bitmap[word] & own << within)
    for n in range(len(probes)):  # apart, since these reads then overlap
        rank = signed(firsts[n])
        first, end = _held(starts, rank), min(_held(starts, rank + counts[n]), len(codes))
        firsts[n], counts[n] = min(first, end), end - min(first, end)
    for n in range(len(probes) if depth < length else 0):  # the bitmap is coarser, so its runs hold other prefixes too
        run = codes[signed(firsts[n]) : signed(firsts[n]) + counts[n]]
        before = _below(run, probes[n] >> np.uint64(64 - length), length)
        counts[n] = _below(run[before:], (probes[n] >> np.uint64(64 - length)) + _ONE, length)
        firsts[n] += before


@inlined
def _held(array: Counts, place: int) -> int:
    """An element, or 0 if the array is too short to have it."""
    return signed(array[place]) if 0 <= place < len(array) else 0


@inlined
def _below(run: Codes, prefix: np.uint64, length: int) -> int:
    """How many of some sorted codes have a lower prefix."""
    low, high = 0, len(run)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if run[middle] >> np.uint64(64 - length) < prefix else (low, middle)
    return low


@compiled
def scan_runs(
    codes: Codes, entries: Counts, wanted: Codes, asked: Indices, firsts: Counts, counts: Counts, radius: int,
    filled: Indices, keys: Indices,
) -> int:  # fmt: skip
    """Write the key of each code that lies within `radius` of its run's `wanted`, and count them.

    `filled` is room for a place a run, and `keys` for every code of every run.
    """
    runs = found = 0
    for n in range(len(counts)):
        filled[runs] = n
        runs += counts[n] > 0
    for run in range(runs):
        later, n = filled[min(run + _AHEAD, runs - 1)], filled[run]
        prefetch(codes, signed(firsts[later]))
        prefetch(codes, signed(firsts[later]) + counts[later] - 1)
        for at in range(signed(firsts[n]), signed(firsts[n]) + counts[n]):
            distance = bits_in(codes[at] ^ wanted[n])
            if distance <= radius:
                keys[found] = (at << ASKED_BITS | asked[n]) << DISTANCE_BITS | distance
                found += 1
    shift = ASKED_BITS + DISTANCE_BITS
    for n in range(found):
        keys[n] = _held(entries, keys[n] >> shift) << shift | keys[n] & (1 << shift) - 1
    return found
