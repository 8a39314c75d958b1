"""Finding the picture inside bars and plain borders."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.loops.choosing import busy_lines
from msvsm.media.clips import Frame

_LEAST_SIDE = 12
_BAR_NOISE, _MOSTLY_BAR = 4, 0.7  # grey levels, and the share of a row or column that must be so plain


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def cut(self, frame: Frame) -> Frame:
        return frame[self.top : self.bottom, self.left : self.right]


def content_box(frame: Frame) -> Box:
    """The part of a grey frame left after peeling off flat rows and columns. A flat frame is kept whole."""
    box = Box(0, 0, frame.shape[1], frame.shape[0])
    darkest, brightest = cv2.minMaxLoc(frame)[:2]
    flat = max(3.0, 0.06 * (brightest - darkest))
    pixels, stride, (columns, rows) = (
        np.ascontiguousarray(frame).reshape(-1),
        frame.shape[1],
        np.empty((2, 2), np.int64),
    )
    for _ in range(3):  # a border may lie inside bars of another colour
        corner, height = box.top * stride + box.left, box.bottom - box.top
        if not busy_lines(pixels, corner, box.right - box.left, 1, height, stride, flat, _LEAST_SIDE, columns):
            break
        left, right = columns.tolist()
        if not busy_lines(pixels, corner + left + 2, height, stride, right - left - 3, 1, flat, _LEAST_SIDE, rows):
            break
        top, bottom = rows.tolist()
        peeled = Box(box.left + left, box.top + top, box.left + right + 1, box.top + bottom + 1)
        if peeled == box:
            break
        box = peeled
    # The pixel at a cut edge is a blend of bar and picture.
    height, width = frame.shape
    return Box(
        int(box.left + (box.left > 0)),
        int(box.top + (box.top > 0)),
        int(box.right - (box.right < width)),
        int(box.bottom - (box.bottom < height)),
    )


def inside_marked_bars(frames: NDArray[np.uint8]) -> Box:
    """The part of some grey frames of one size that lies between plain bars, which a logo or a caption may cross."""
    (left, right), (top, bottom) = _between_bars(frames.transpose(2, 0, 1)), _between_bars(frames.transpose(1, 0, 2))
    return Box(left, top, right, bottom)


def _between_bars(lines: NDArray[np.uint8]) -> tuple[int, int]:
    return _bar_width(lines), len(lines) - _bar_width(lines[::-1])


def _bar_width(inwards: NDArray[np.uint8]) -> int:
    level = np.median(inwards[0])

    def plain(line: int) -> float:
        return np.count_nonzero(np.abs(inwards[line] - level) <= _BAR_NOISE) / inwards[line].size

    width = next((line for line in range(len(inwards) // 2) if plain(line) <= _MOSTLY_BAR), 0)
    # Words on a plain ground are no bar: that ends in an edge along all its length.
    return width + 1 if width and plain(width + 1) < 1 - _MOSTLY_BAR else 0
