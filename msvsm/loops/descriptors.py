"""Descriptors of patches, and the least certain bits of their signatures."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import Bytes, Table, compiled, greater, lesser, scratch

PATCH = 16  # pixels a side
DIMENSIONS = 128
LONGEST_PREFIX, WEAK_KEPT = 24, 6  # bits of a signature: that are looked up, and that may be flipped there
_CELLS = 4  # along a side of a patch
_LINE = np.linspace(-1, 1, PATCH - 1)  # a slope lies between two pixels
_POOLING = np.exp(-0.5 * ((_LINE - np.linspace(-0.72, 0.72, _CELLS)[:, None]) / 0.21) ** 2 - 0.4 * _LINE**2)
_POOLING = _POOLING.astype(np.float32)
# The axes along which slopes are taken, as mixtures of a patch's two diagonals.
_AXES = np.array([[1, 0], [0, 1], [0.5**0.5, 0.5**0.5], [0.5**0.5, -(0.5**0.5)]], np.float32)
_PIXELS, _PADDED, _SLOPES = PATCH**2, PATCH**2 + 1, PATCH * (PATCH - 1)
_DIRECTIONS, _BANDS = 2 * len(_AXES), DIMENSIONS // _CELLS
_ZERO = np.float32(0)
_BLOCK = 64  # signatures that are ranked side by side


@compiled
def describe(patches: Table, described: Table) -> None:
    """For each flat patch, the square root of each share of its slopes: by direction, row and column."""
    slopes, bands = scratch((_DIRECTIONS, _SLOPES), np.float32), scratch((_BANDS, PATCH), np.float32)
    pixels = scratch((_PADDED,), np.float32)
    pixels[_PIXELS] = 0
    for n in range(len(patches)):
        own = described[n]
        for at in range(_PIXELS):
            pixels[at] = patches[n, at]
        for at in range(_SLOPES):  # what wraps round lands in the last column, which weighs nothing
            one, other = pixels[at + PATCH + 1] - pixels[at], pixels[at + 1] - pixels[at + PATCH]
            for axis in range(len(_AXES)):
                slope = _AXES[axis, 0] * one + _AXES[axis, 1] * other
                slopes[2 * axis, at], slopes[2 * axis + 1, at] = greater(slope, _ZERO), greater(-slope, _ZERO)
        for direction in range(_DIRECTIONS):
            for x in range(PATCH):
                first = second = third = fourth = _ZERO  # four names, so that the sums stay in registers
                for y in range(PATCH - 1):
                    slope = slopes[direction, y * PATCH + x]
                    first, second = first + _POOLING[0, y] * slope, second + _POOLING[1, y] * slope
                    third, fourth = third + _POOLING[2, y] * slope, fourth + _POOLING[3, y] * slope
                at = _CELLS * direction
                bands[at, x], bands[at + 1, x], bands[at + 2, x], bands[at + 3, x] = first, second, third, fourth
        total = np.float32(1e-6)
        for band in range(_BANDS):
            for column in range(_CELLS):
                pooled = _ZERO
                for x in range(PATCH - 1):
                    pooled += _POOLING[column, x] * bands[band, x]
                own[_CELLS * band + column] = pooled
                total += pooled
        for at in range(DIMENSIONS):
            own[at] = np.sqrt(own[at] / total)


@compiled
def rank_weakest(values: Annotated[NDArray[np.int32], 2], weakest: Annotated[Bytes, 2]) -> None:
    """For each row of floats, given by their bits, the places of those nearest zero among the first, nearest first."""
    keys, least = scratch((_BLOCK,), np.int32), scratch((WEAK_KEPT, _BLOCK), np.int32)
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        for rank in range(WEAK_KEPT):
            for n in range(_BLOCK):
                least[rank, n] = keys[n] = 0x7FFFFFFF
        for place in range(LONGEST_PREFIX):
            for n in range(len(block)):
                keys[n] = block[n, place] & 0x7FFFFFE0 | place  # the bits of a float's size sort as it does
            for n in range(_BLOCK):
                key = keys[n]
                for rank in range(WEAK_KEPT):
                    least[rank, n], key = lesser(key, least[rank, n]), greater(key, least[rank, n])
        for n in range(len(block)):
            for rank in range(WEAK_KEPT):
                weakest[first + n, rank] = least[rank, n] & 0x1F
