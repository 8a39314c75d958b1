"""Comparing blocks of sub-fingerprints by their bit errors."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.fingerprint import BITS, SILENT
from msvsm.detectors.base import Floats, Indices

Words = NDArray[np.uint32]

_STRIDE = 8  # frames overlap by 31/32, so every eighth is enough to find where a block fits best
_UNLIKE_SILENCE = np.uint32(0x55555555)  # half of its bits differ from silence, as by chance
_CELLS_AT_ONCE = 1 << 17


def offsets(length: int) -> Indices:
    return np.arange(length) - length // 2


def around(bits: Words, centres: Indices, length: int, bounds: tuple[Indices, Indices] | None = None) -> Words:
    """The block about each centre. Past the ends of `bits`, or of each centre's `bounds`, there is silence."""
    first, last = bounds or (0, len(bits))
    places = centres[:, None] + offsets(length)
    return bits.take(places, mode="clip") * ((places >= first) & (places < last))


def agreement(block: Words, others: Words) -> Floats:
    """1 - 2 * the bit error rate, and at least 0. A silent frame on either side counts as chance."""
    errors = np.where((block == SILENT) | (others == SILENT), BITS // 2, np.bitwise_count(block ^ others))
    return np.maximum(0.0, 1 - 2 * errors.mean(axis=-1) / BITS)


def best_shifts(heard: Words, bits: Words, centres: Indices, reach: int) -> Indices:
    """For each block in `heard` and each centre, the move of at most `reach` frames that has the fewest errors."""
    length, moves = heard.shape[1], 2 * reach + 1
    heard = np.where(heard == SILENT, _UNLIKE_SILENCE, heard)
    stretches = around(bits, centres, length + 2 * reach)
    shifts = []
    for some in np.array_split(heard, min(len(heard), 1 + len(heard) * len(centres) * moves // _CELLS_AT_ONCE)):
        errors = np.zeros((len(some), len(centres), moves), np.uint16)
        for frame in range(_STRIDE // 2, length, _STRIDE):
            errors += np.bitwise_count(some[:, frame, None, None] ^ stretches[:, frame : frame + moves])
        shifts.append(errors.argmin(axis=2) - reach)
    return np.concatenate(shifts)
