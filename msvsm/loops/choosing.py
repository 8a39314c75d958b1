"""Choosing what of a frame to describe: the picture inside its borders, its best points, and those that are new."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import Bytes, Indices, Table, compiled, greater, inlined, lesser, signed
from msvsm.loops.matching import FLAGS, SIZE, X, Y

Rows = Annotated[Bytes, 2]

POINT_BITS = 22  # of a key, for the point that it stands for
PERSISTS = 128  # a flag: the sample before has the same point
SPOTS = 1 << 16  # in which points count as having one place and size
_MERIT_BITS, _MERIT_STEPS = 24, 1 << 16  # whole numbers sort several times as fast
_BEST_MERIT = 32
_CELLS = 40  # of a frame, among which its points are shared out
_CLEAR, _NEAREST = 3, 1.6  # scales from the edge, within which a point counts for less, and for nothing
_SAME_POINT_BITS = 10


@compiled
def busy_lines(
    pixels: Bytes, first: int, lines: int, aside: int, length: int, step: int, flat: float, fewest: int, found: Indices
) -> int:
    """Write the first and the last of some lines whose pixels range over more than `flat`. 0 if fewer than `fewest` do.

    Lines start at `first` and lie `aside` apart. Each has `length` pixels, one at each `step`.
    """
    count = line = 0
    while line < lines and count < fewest:
        if _is_busy(pixels, first + line * aside, length, step, flat):
            found[min(count, 1)] = line
            count += 1
        line += 1
    line = lines - 1
    while count == fewest and not _is_busy(pixels, first + line * aside, length, step, flat):
        line -= 1
    found[1] = line
    return int(count == fewest)


@inlined
def _is_busy(pixels: Bytes, first: int, length: int, step: int, flat: float) -> bool:
    darkest, brightest, at = 255, 0, 0
    while at < length and brightest - darkest <= flat:
        pixel = signed(pixels[first + at * step])
        darkest, brightest, at = min(darkest, pixel), max(brightest, pixel), at + 1
    return brightest - darkest > flat


@compiled
def key_by_cell(peaks: Table, height: int, width: int, keys: Indices) -> None:
    """Keys that sort peaks by their cell of the frame, and then by merit. A peak is x, y, scale and response."""
    side = math.sqrt(height * width / _CELLS)
    for n in range(len(keys)):
        # Large points survive blur and shrinking; those at the edge look different once something lies beyond it.
        merit = math.log(peaks[n, 3] * peaks[n, 2]) + 2 * lesser(_inside(peaks[n], height, width) - _CLEAR, 0.0)
        cell = int(peaks[n, 1] / side) * int(width / side + 1) + int(peaks[n, 0] / side)
        keys[n] = (cell << _MERIT_BITS | int(greater(_BEST_MERIT - merit, 0.0) * _MERIT_STEPS)) << POINT_BITS | n


@compiled
def key_by_merit(peaks: Table, height: int, width: int, most: int, keys: Indices) -> int:
    """Turn the sorted keys by cell into keys by merit, which falls for each better peak in the cell. Counts them.

    Peaks that are too near the edge are left out, and so are those that `most` others of their cell beat.
    """
    count, cell, rank, usable = 0, -1, 0, 0
    for key in keys:
        if key >> _MERIT_BITS + POINT_BITS != cell:
            cell, rank, usable = key >> _MERIT_BITS + POINT_BITS, 0, 0
        rank += 1
        if usable < most and _inside(peaks[key & (1 << POINT_BITS) - 1], height, width) > _NEAREST:
            crowding = int(2 * math.log(np.float32(rank)) * _MERIT_STEPS) << POINT_BITS
            keys[count] = (key & (1 << _MERIT_BITS + POINT_BITS) - 1) + crowding
            count, usable = count + 1, usable + 1
    return count


@inlined
def _inside(peak: Table, height: int, width: int) -> float:
    """How many of its scales a peak lies from the frame's edge."""
    return lesser(lesser(peak[0], width - 1 - peak[0]), lesser(peak[1], height - 1 - peak[1])) / peak[2]


@compiled
def flag_persisting(places: Rows, values: Table, old_places: Rows, old_values: Table, twins: NDArray[np.int16]) -> None:
    """Flag each point whose spot's first old point has nearly its signature. `twins` is a zero for each spot."""
    for old in range(len(old_places) - 1, -1, -1):
        twins[_spot(old_places[old])] = old + 1
    for n in range(len(places)):
        twin, unlike = twins[_spot(places[n])] - 1, 0
        for bit in range(values.shape[1] if twin >= 0 else 0):
            unlike += (values[n, bit] > 0) != (old_values[twin, bit] > 0)
        if twin >= 0 and unlike <= _SAME_POINT_BITS:
            places[n, FLAGS] |= PERSISTS


@inlined
def _spot(place: Bytes) -> int:
    return signed(place[X] // 4) << 10 | signed(place[Y] // 4) << 4 | signed(place[SIZE] // 16)
