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
SHEETS_OF_ROOM = 5
_SMOOTH, _SHRINK, _GROW = range(3)  # an axis's filters: against aliasing, and the two halves of a broad blur
_FLAT_SHARE, _FLAT_ENERGY = 0.15, 0.05  # of the frame's energy, and absolute: keep flat parts from being amplified
_ZERO = np.float32(0)


@compiled
def read_on_grid(
    frames: Annotated[Bytes, 3], matrices: Annotated[Doubles, 3], halvings: int, masks: Images, blank: float,
    down: Images, down_bands: Bands, across: Images, across_bands: Bands,
    pixels: Bytes, corners: Corners, shares: Table, room: Table, images: Images,
) -> None:  # fmt: skip
    """Sample and smooth each frame into `images`. If there is a mask, or one for each, keep only the detail there.

    One matrix, or one for each frame, takes a sample's column and row to the frame's. Samples are finer than cells by
    so many `halvings`. Detail has length 1, or 0 if its energy is at most `blank`.

    An axis has a matrix for each of its filters, and for each row of that a band: its first column and its end.
    `pixels` is room for `LANES` frames, `corners` and `shares` for every sample, and `room` is sheets of zeros.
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
                    corner, right, below = corners[at] * LANES, shares[0, at], shares[1, at]
                    if len(matrices) > 1:
                        upper_left, upper_right = (
                            np.float32(pixels[corner + own]),
                            np.float32(pixels[corner + own + LANES]),
                        )
                        lower_left = np.float32(pixels[corner + own + columns * LANES])
                        lower_right = np.float32(pixels[corner + own + columns * LANES + LANES])
                        sheet[cell + own] += _between(upper_left, upper_right, lower_left, lower_right, right, below)
                    else:
                        lower = corner + columns * LANES
                        value = _between(
                            lanes(pixels, corner),
                            lanes(pixels, corner + LANES),
                            lanes(pixels, lower),
                            lanes(pixels, lower + LANES),
                            right,
                            below,
                        )
                        put(sheet, cell, lanes(sheet, cell) + value)
        _filter(filters, _SMOOTH, _SMOOTH, sheet, spare)
        if len(masks) > 1 or (len(masks) and not first):
            for y in range(height):
                for x in range(width):
                    for lane in range(LANES):
                        mask[y * pitch + x * LANES + lane] = masks[min(first + lane, len(masks) - 1), y, x]
        if len(masks):
            _keep_detail(filters, sheet, mask, len(masks) > 1, blank, spare, room[3], room[4], gains)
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
def _between(upper_left: Any, upper_right: Any, lower_left: Any, lower_right: Any, right: float, below: float) -> Any:
    upper, lower = upper_left + right * (upper_right - upper_left), lower_left + right * (lower_right - lower_left)
    return upper + below * (lower - upper)


@inlined
def _keep_detail(
    filters: Any,
    sheet: Values,
    mask: Values,
    moving: bool,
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
    put(gains, 0, lanes(gains, 0) / (np.sqrt(energy) + 1e-9))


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
