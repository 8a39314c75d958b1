"""Blurring a frame, finding the peaks of its Hessian, and reading the patches around them.

A scale space is (levels, rows, columns). The octaves of a level lie one below the other, and `octaves` has the top
row, the height and the width of each.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from msvsm.loops.declaring import Flags, Images, Indices, Table, Values, compiled, greater, inlined, lesser, scratch
from msvsm.loops.descriptors import PATCH

Octaves = Annotated[Indices, 2]

LEVELS = 2  # scales an octave
SIGMAS = 1.1 * 2 ** (np.arange(LEVELS + 2) / LEVELS)
REACH = 6  # pixels to either side, of the widest blur
_FAINTEST = np.float32(0.1)  # the least response: about one grey level of contrast
_NORMALISING = SIGMAS.astype(np.float32) ** 4  # so that responses at all scales compare
_RADIUS = 4.5  # of a patch, in units of its point's scale
_LINE = np.linspace(-_RADIUS, _RADIUS, PATCH, dtype=np.float32)
_ACROSS, _DOWN, _PIXELS = np.tile(_LINE, PATCH), np.repeat(_LINE, PATCH), PATCH**2
_ZERO = np.float32(0)


@compiled
def blur_levels(levels: Images, octaves: Octaves, blurs: Table, line: Values) -> None:
    """Make each level from the one before, and the first from the frame, which the last holds to start with.

    `blurs` has each level's weights from the centre outwards. `line` is room for a row, and `REACH` to either side.
    """
    for octave in range(len(octaves)):
        top, height, width = octaves[octave, 0], octaves[octave, 1], octaves[octave, 2]
        for level in range(len(SIGMAS)):
            image, weights = levels[(level - 1) % len(SIGMAS), top : top + height], blurs[level]
            for y in range(height):
                row = levels[level, top + y]
                if octave and not level:
                    finer = levels[LEVELS, octaves[octave - 1, 0] + 2 * y]
                    for x in range(width):
                        row[x] = finer[2 * x]
                else:
                    _blur_row(image, width, y, weights, line, row)


@inlined
def _blur_row(image: Values, width: int, y: int, weights: Values, line: Values, row: Values) -> None:
    """Down into `line`, and then across into `row`. The image is mirrored at its edges."""
    last = len(image) - 1
    for x in range(width):
        total = weights[0] * image[y, x]
        for step in range(1, REACH + 1):
            total += weights[step] * (image[abs(y - step), x] + image[last - abs(last - y - step), x])
        line[REACH + x] = total
    for step in range(1, REACH + 1):
        line[REACH - step], line[REACH + width - 1 + step] = line[REACH + step], line[REACH + width - 1 - step]
    for x in range(width):
        total = weights[0] * line[REACH + x]
        for step in range(1, REACH + 1):
            total += weights[step] * (line[x + (REACH - step)] + line[x + (REACH + step)])
        row[x] = total


@compiled
def find_peaks(levels: Images, octaves: Octaves, responses: Images, peaks: Flags, places: Indices, found: Table) -> int:
    """Write rows of x, y, scale and response, placed between pixels and levels, and count them.

    `responses` is room for three rows of each level, and `peaks` and `places` for one. `found` needs a row for each
    pixel of a level, since no pixel is a peak at two levels in a row.
    """
    count = 0
    for octave in range(len(octaves)):
        top, height, width = octaves[octave, 0], octaves[octave, 1], octaves[octave, 2]
        for y in range(height):
            for level in range(len(SIGMAS)):
                _respond(levels[level, top : top + height], width, y, _NORMALISING[level], responses[y % 3, level])
            above, middle, below = responses[(y + 1) % 3], responses[(y + 2) % 3], responses[y % 3]
            for level in range(1, LEVELS + 1 if y > 1 else 0):
                finer, own, coarser = middle[level - 1], middle[level], middle[level + 1]
                for x in range(width - 2):
                    most = greater(_greatest(own, x), greater(_greatest(above[level], x), _greatest(below[level], x)))
                    rival = greater(finer[x + 1], coarser[x + 1])
                    peaks[x] = (own[x + 1] >= greater(most, _FAINTEST)) & (own[x + 1] > rival)
                in_row = 0
                for x in range(width - 2):
                    places[in_row] = x + 1
                    in_row += peaks[x]
                for x in places[:in_row]:
                    found[count, 0] = (x + _summit(own[x - 1], own[x], own[x + 1])) * (1 << octave)
                    found[count, 1] = (y - 1 + _summit(above[level, x], own[x], below[level, x])) * (1 << octave)
                    between = np.float32(octave + (level + _summit(finer[x], own[x], coarser[x])) / LEVELS)
                    found[count, 2], found[count, 3] = SIGMAS[0] * np.exp2(between), own[x]
                    count += 1
    return count


@inlined
def _respond(image: Values, width: int, y: int, gain: np.float32, response: Values) -> None:
    """The size of the Hessian's determinant along a row. It is 0 at the image's edges."""
    gain = gain if 0 < y < len(image) - 1 else _ZERO
    above, own, below = image[max(y - 1, 0)], image[y], image[min(y + 1, len(image) - 1)]
    for x in range(width - 2):
        twice = own[x + 1] + own[x + 1]
        bends = (own[x] + own[x + 2] - twice) * (above[x + 1] + below[x + 1] - twice)
        twist = (below[x + 2] - above[x + 2] - below[x] + above[x]) * np.float32(0.25)
        response[x + 1] = gain * abs(bends - twist * twist)
    response[0] = response[width - 1] = 0


@inlined
def _greatest(row: Values, first: int) -> np.float32:
    return greater(row[first], greater(row[first + 1], row[first + 2]))


@inlined
def _summit(before: float, peak: float, after: float) -> float:
    """Where a parabola through three values is highest, from the middle one."""
    return greater(lesser((after - before) / (2 * (2 * peak - before - after) + 1e-9), 0.5), -0.5)


@compiled
def read_patches(levels: Table, stride: int, octaves: Octaves, points: Table, patches: Table) -> None:
    """Each level is flat, with rows of `stride`, and so is each patch. A point is x, y, scale and angle."""
    corners, shares = scratch((_PIXELS,), np.uint32), scratch((2, _PIXELS), np.float32)
    for n in range(len(points)):
        blur = max(round(LEVELS * math.log2(points[n, 2] / SIGMAS[0]) - 2), 0)
        octave = min(blur // LEVELS, len(octaves) - 1)
        upper = levels[min(blur - octave * LEVELS, LEVELS), octaves[octave, 0] * stride :]
        bottom, right = np.float32(octaves[octave, 1] - 1.001), np.float32(octaves[octave, 2] - 1.001)
        lower, shrink = upper[stride:], np.float32(1 / (1 << octave))
        centre_x, centre_y, scale = points[n, 0] * shrink, points[n, 1] * shrink, points[n, 2] * shrink
        cos, sin = scale * math.cos(points[n, 3]), scale * math.sin(points[n, 3])
        for at in range(_PIXELS):
            x = lesser(greater(centre_x + cos * _ACROSS[at] - sin * _DOWN[at], _ZERO), right)
            y = lesser(greater(centre_y + sin * _ACROSS[at] + cos * _DOWN[at], _ZERO), bottom)
            corners[at] = np.int32(y) * stride + np.int32(x)
            shares[0, at], shares[1, at] = x - np.floor(x), y - np.floor(y)
        for at in range(_PIXELS):
            corner = np.int64(corners[at])
            first = upper[corner] + shares[1, at] * (lower[corner] - upper[corner])
            second = upper[corner + 1] + shares[1, at] * (lower[corner + 1] - upper[corner + 1])
            patches[n, at] = first + shares[0, at] * (second - first)
