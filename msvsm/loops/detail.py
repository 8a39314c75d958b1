"""Reading frames on a grid, and keeping their detail.

Frames go through side by side, one in each lane of the processor's vectors. A sheet holds them on a grid: it is flat,
by row, column and lane, with its rows and columns padded to a multiple of `LINES`.
"""

from __future__ import annotations

from typing import Annotated, Any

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
    greater,
    inlined,
    lanes,
    lesser,
    put,
    scratch,
)

Bands = Annotated[Indices, 3]
Corners = NDArray[np.int32]

LINES = 4  # rows or columns that are filtered at once
_SMOOTH, _SHRINK, _GROW = range(3)  # an axis's filters: against aliasing, and the two halves of a broad blur
_FLAT_SHARE, _FLAT_ENERGY = 0.15, 0.05  # of the frame's energy, and absolute: keep flat parts from being amplified
_ZERO = np.float32(0)


def room_for(pixels: int, samples: int, height: int, width: int) -> tuple[Bytes, Corners, Values, Values]:
    """What `read_on_grid` works in, for frames of so many `pixels`."""
    sheets = np.zeros((5, padded(height) * padded(width) * LANES), np.float32)
    return np.empty(LANES * pixels, np.uint8), np.empty(samples, np.int32), np.empty((2, samples), np.float32), sheets


@compiled
def read_on_grid(
    frames: Annotated[Bytes, 3], matrices: Annotated[Doubles, 3], halvings: int, masks: Images, moving: int,
    blank: float,
    down: Images, down_bands: Bands, across: Images, across_bands: Bands,
    pixels: Bytes, corners: Corners, shares: Table, room: Table, images: Images,
) -> None:  # fmt: skip
    """Sample and smooth each frame into `images`. With a mask, or a `moving` one for each, keep only the detail there.

    One matrix, or one for each frame, takes a sample's column and row to the frame's. Samples are finer than cells by
    so many `halvings`. Detail has length 1, or 0 if its energy is at most `blank`.

    An axis has a matrix for each of its filters, and for each row of that a band: its first column and its end.
    """
    (count, height, width), columns = images.shape, frames.shape[2]
    pitch, filters = padded(width) * LANES, (down, down_bands, across, across_bands, height, width)
    sheet, mask, spare = room[0], room[1], room[2]
    gains = scratch((LANES,), np.float32)
    put(gains, 0, lanes(NOUGHTS, 0) + 1)
    for first in range(0, count, LANES):
        _interleave(frames, first, pixels)
        for at in range(len(sheet)):
            sheet[at] = 0
        for own in range(min(LANES, count - first) if len(matrices) > 1 else 1):
            if len(matrices) > 1 or not first:
                _place(matrices[first + own], height << halvings, width << halvings, frames[0], corners, shares)
            for y in range(height << halvings):
                for x in range(width << halvings):
                    at, cell = y * (width << halvings) + x, (y >> halvings) * pitch + (x >> halvings) * LANES
                    upper, lower, share = corners[at] * LANES, (corners[at] + columns) * LANES, shares[:, at]
                    if len(matrices) > 1:
                        sheet[cell + own] += _between(_pixel, pixels, upper + own, lower + own, share)
                    else:
                        put(sheet, cell, lanes(sheet, cell) + _between(lanes, pixels, upper, lower, share))
        _filter(filters, _SMOOTH, _SMOOTH, sheet, spare)
        if moving or (len(masks) and not first):
            for y in range(height):
                for x in range(width):
                    for lane in range(LANES):
                        mask[y * pitch + x * LANES + lane] = masks[min(first + lane, len(masks) - 1), y, x]
        if len(masks):
            _keep_detail(filters, sheet, mask, moving, blank, spare, room[3], room[4], gains)
        for lane in range(min(LANES, count - first)):
            for y in range(height):
                for x in range(width):
                    images[first + lane, y, x] = gains[lane] * sheet[y * pitch + x * LANES + lane]


@inlined
def padded(cells: int) -> int:
    return (cells + LINES - 1) // LINES * LINES


@inlined
def _interleave(frames: Bytes, first: int, pixels: Bytes) -> None:
    count, rows, columns = frames.shape
    for y in range(rows):
        for x in range(columns):
            for lane in range(LANES):
                pixels[(y * columns + x) * LANES + lane] = frames[min(first + lane, count - 1), y, x]


@inlined
def _place(matrix: Doubles, height: int, width: int, frame: Bytes, corners: Corners, shares: Table) -> None:
    """For each sample, the pixel above it to the left, and how far it lies to the right of that and below it."""
    bottom, right = np.float32(frame.shape[0] - 1.001), np.float32(frame.shape[1] - 1.001)
    for y in range(height):
        for x in range(width):
            depth = _carried(matrix[2], x, y)
            column = lesser(greater(_carried(matrix[0], x, y) / depth, _ZERO), right)
            row = lesser(greater(_carried(matrix[1], x, y) / depth, _ZERO), bottom)
            corners[y * width + x] = np.int32(row) * frame.shape[1] + np.int32(column)
            shares[0, y * width + x], shares[1, y * width + x] = column - np.floor(column), row - np.floor(row)


@inlined
def _carried(row: Doubles, x: int, y: int) -> np.float32:
    return np.float32(row[0]) * np.float32(np.int32(x)) + np.float32(row[1] * y + row[2])


@inlined
def _between(read: Any, pixels: Bytes, upper: int, lower: int, share: Values) -> Any:
    """Bilinear interpolation, from the left pixels of two rows. `read` takes one lane, or all."""
    top, bottom = read(pixels, upper), read(pixels, lower)
    top = top + share[0] * (read(pixels, upper + LANES) - top)
    bottom = bottom + share[0] * (read(pixels, lower + LANES) - bottom)
    return top + share[1] * (bottom - top)


@inlined
def _pixel(pixels: Bytes, at: int) -> np.float32:
    return np.float32(pixels[at])


@inlined
def _keep_detail(
    filters: Any,
    sheet: Values,
    mask: Values,
    moving: int,
    blank: float,
    spare: Values,
    broad: Values,
    cover: Values,
    gains: Values,
) -> None:
    """Take away the brightness of each cell's surroundings, and even out their contrast."""
    for at in range(0, len(sheet), LANES):
        put(broad, at, lanes(sheet, at) * lanes(mask, at) if moving else lanes(sheet, at))
    _filter(filters, _SHRINK, _GROW, broad, spare)
    if moving:  # an edge that moves would leave a halo that moves
        for at in range(0, len(sheet), LANES):
            put(cover, at, lanes(mask, at))
        _filter(filters, _SHRINK, _GROW, cover, spare)
    for at in range(0, len(sheet), LANES):
        brightness = lanes(broad, at) / (lanes(cover, at) + 1e-6) if moving else lanes(broad, at)
        detail = (lanes(sheet, at) - brightness) * lanes(mask, at)
        put(sheet, at, detail)
        put(broad, at, detail * detail)
    _filter(filters, _SHRINK, _GROW, broad, spare)
    overall = energy = lanes(NOUGHTS, 0)
    for at in range(0, len(sheet), LANES):
        overall = overall + lanes(broad, at)
    overall = overall / (filters[4] * filters[5])
    for at in range(0, len(sheet), LANES):
        detail = lanes(sheet, at) / np.sqrt(lanes(broad, at) + (_FLAT_SHARE * overall + _FLAT_ENERGY))
        put(sheet, at, detail)
        energy = energy + detail * detail
    put(gains, 0, overall)
    for lane in range(LANES):
        gains[lane] = gains[lane] > blank
    put(gains, 0, lanes(gains, 0) / (np.sqrt(energy) + np.float32(1e-9)))


@inlined
def _filter(filters: Any, first: int, last: int, sheet: Values, spare: Values) -> None:
    """Put a sheet through the filters from `first` to `last`, down and across. Its padding becomes 0."""
    down, down_bands, across, across_bands, height, width = filters
    pitch, rows, columns = padded(width) * LANES, height, width
    for kind in range(first, last + 1):
        rows = _filter_axis(down[kind], down_bands[kind], sheet, spare, pitch, LANES, columns)
        columns = _filter_axis(across[kind], across_bands[kind], spare, sheet, LANES, pitch, rows)


@inlined
def _filter_axis(
    weights: Table, bands: Indices, source: Values, target: Values, step: int, aside: int, lines: int
) -> int:
    """Filter so many `lines`, which lie `aside` apart and have a cell at each `step`. Gives their new length."""
    length = 0
    while length < len(bands) and bands[length, 1]:
        length += 1
    for block in range(0, lines, LINES):
        for cell in range(padded(length)):
            first = second = third = fourth = lanes(NOUGHTS, 0)
            for tap in range(bands[cell, 0], bands[cell, 1]):
                at, weight = block * aside + tap * step, weights[cell, tap]
                first, second = first + weight * lanes(source, at), second + weight * lanes(source, at + aside)
                third = third + weight * lanes(source, at + 2 * aside)
                fourth = fourth + weight * lanes(source, at + 3 * aside)
            for line, sums in enumerate((first, second, third, fourth)):
                put(target, (block + line) * aside + cell * step, sums)
    return length
