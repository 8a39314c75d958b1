"""Finding the picture inside bars and plain borders."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from msvsm.media.clips import Frame

_LEAST_SIDE = 12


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
