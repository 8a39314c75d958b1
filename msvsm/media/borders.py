"""Finding the picture inside bars and plain borders."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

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
    for _ in range(3):  # a border may lie inside bars of another colour
        inner = box.cut(frame)
        columns = np.flatnonzero(np.ptp(inner, axis=0) > flat)
        if len(columns) < _LEAST_SIDE:
            break
        rows = np.flatnonzero(np.ptp(inner[:, columns[0] + 2 : columns[-1] - 1], axis=1) > flat)
        if len(rows) < _LEAST_SIDE:
            break
        peeled = Box(box.left + columns[0], box.top + rows[0], box.left + columns[-1] + 1, box.top + rows[-1] + 1)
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
    lines = lines.reshape(len(lines), -1).astype(np.int16)
    widths = []
    for inwards in lines, lines[::-1]:
        plain = (np.abs(inwards - np.median(inwards[0])) <= _BAR_NOISE).mean(axis=1)
        width = int(np.argmin(plain > _MOSTLY_BAR))
        # Words on a plain ground are no bar: that ends in an edge along all its length.
        ends_sharply = 0 < width < len(lines) // 2 and plain[width + 1] < 1 - _MOSTLY_BAR
        widths.append(width + 1 if ends_sharply else 0)
    return widths[0], len(lines) - widths[1]
