"""Weighted sums of neighbours: of pixels for a smaller frame, of cells for patches, and of frequencies for bands."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import (
    LANES,
    NOUGHTS,
    Bytes,
    Doubles,
    Images,
    Indices,
    Table,
    Values,
    compiled,
    lanes,
    put,
    sum_of,
)


@compiled
def resample(
    image: Annotated[Bytes, 2], tops: Indices, down: Table, lefts: Indices, across: Table,
    line: Values, small: Annotated[Bytes, 2],
) -> None:  # fmt: skip
    """Each pixel of `small` weighs the rows from its one of `tops` by `down`, and the columns likewise.

    The image is `LANES` wide or more, and `across` a multiple of that. `line` is zeros for a row and as many more.
    """
    height, width = image.shape
    for y in range(len(small)):
        for first in range(0, width, 2 * LANES):
            x, further = min(first, width - LANES), min(first + LANES, width - LANES)
            one = other = lanes(NOUGHTS, 0)
            for tap in range(down.shape[1]):
                row = image[min(tops[y] + tap, height - 1)]
                one, other = one + down[y, tap] * lanes(row, x), other + down[y, tap] * lanes(row, further)
            put(line, x, one)
            put(line, further, other)
        for x in range(small.shape[1]):
            sums = lanes(across[x], 0) * lanes(line, lefts[x])
            for tap in range(LANES, across.shape[1], LANES):
                sums = sums + lanes(across[x], tap) * lanes(line, lefts[x] + tap)
            small[y, x] = np.int32(sum_of(sums) + np.float32(0.5))


@compiled
def pool_products(ours: Images, theirs: Images, tops: Indices, lefts: Indices, line: Doubles, means: Images) -> None:
    """The mean product of two stacks of images, or of each with one image, between some edges. `line` is room."""
    width = ours.shape[2]
    for n in range(len(ours)):
        one, other = ours[n], theirs[min(n, len(theirs) - 1)]
        for row in range(len(tops) - 1):
            for x in range(width):
                line[x] = 0
            for y in range(tops[row], tops[row + 1]):
                for x in range(width):
                    line[x] += one[y, x] * other[y, x]
            for column in range(len(lefts) - 1):
                total, x = 0.0, lefts[column]
                while x < lefts[column + 1]:
                    total, x = total + line[x], x + 1
                means[n, row, column] = total / ((tops[row + 1] - tops[row]) * (lefts[column + 1] - lefts[column]))


@compiled
def sum_bands(
    waves: Annotated[NDArray[np.complex64], 2], cuts: Indices, bands: Annotated[Indices, 2], below: Doubles,
    energies: Table,
) -> None:  # fmt: skip
    """Each spectrum's energy in each band, which runs from one of the rising `cuts` to another. `below` is room."""
    for n in range(len(waves)):
        total = below[0] = 0.0
        for cut in range(1, len(cuts)):
            part, at = np.float32(0), cuts[cut - 1]
            while at < cuts[cut]:
                part, at = part + waves[n, at].real ** 2 + waves[n, at].imag ** 2, at + 1
            total = below[cut] = total + float(part)
        for band in range(len(bands)):
            energies[n, band] = below[bands[band, 1]] - below[bands[band, 0]]
