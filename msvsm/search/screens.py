"""Where in a screenshot the video may be. A video that fills little of a screen has too few points to be found."""

from __future__ import annotations

import cv2
import numpy as np

from msvsm.media.clips import Frame, Needs
from msvsm.records import Region

_PIXELS = 320 * 180
_PAGE_NOISE, _LEAST_PAGE = 2, 0.15  # grey levels, and the share of a picture that its page's colour must have
_FILLED = 0.6  # the share of a panel's row or column that is not the page's colour; a line of text has less
_SMALLEST, _LARGEST = 0.05, 0.85  # a panel's area: of the picture's, and of what it lies in
_LONGEST_SHAPE, _LEAST_FILLED = 3.7, 0.85
_MOST_PANELS = 2  # a window on a page, and the video between that window's bars


def panels_of(picture: Frame) -> list[Region]:
    """The largest block on a plain page, and then the largest inside that. A photograph has none."""
    small = cv2.resize(picture, Needs(pixels=_PIXELS).size(*picture.shape[::-1]), interpolation=cv2.INTER_NEAREST)
    corner, size, found = np.zeros(2, int), np.array(small.shape[::-1]), list[Region]()
    while len(found) < _MOST_PANELS and (block := _largest_block(small)):
        rows, columns = block
        inner, corner = small[rows, columns], np.add(corner, [columns.start, rows.start])
        is_strip = max(inner.shape) > _LONGEST_SHAPE * min(inner.shape)
        if is_strip or not _SMALLEST * size.prod() < inner.size < _LARGEST * small.size:
            break
        found.append(Region(*(corner / size).tolist(), *((corner + inner.shape[::-1]) / size).tolist()))
        small = inner
    return found


def parts_of(picture: Frame) -> list[Region]:
    """Overlapping parts, for a screen that has no plain page."""
    height, width = picture.shape
    if height > 1.4 * width:
        return [Region(0, top, 1, top + 0.4) for top in (0, 0.2, 0.4, 0.6)]
    corners = [(0, 0), (0.4, 0), (0, 0.4), (0.4, 0.4), (0.2, 0.2)]
    return [Region(left, top, left + 0.6, top + 0.6) for left, top in corners]


def cut_out(picture: Frame, view: Region) -> Frame:
    left, top, right, bottom = np.rint(np.multiply(view, picture.shape[::-1] * 2)).astype(int)
    return picture[top : max(bottom, top + 1), left : max(right, left + 1)]


def _largest_block(picture: np.ndarray) -> tuple[slice, slice] | None:
    """The rows and columns that hold most besides the commonest colour."""
    page = int(np.bincount(picture.ravel()).argmax())
    filled = (np.abs(picture.astype(int) - page) > _PAGE_NOISE).astype(np.float32)
    if filled.mean() > 1 - _LEAST_PAGE:
        return None
    side = 1 + min(picture.shape) // 4
    _, _, _, (x, _) = cv2.minMaxLoc(cv2.blur(filled, (side, side), borderType=cv2.BORDER_CONSTANT))
    gains, columns = filled - _FILLED, slice(max(0, x - side // 2), x + side // 2 + 1)
    for _ in range(2):
        rows = _best_run(gains[:, columns].sum(axis=1))
        columns = _best_run(gains[rows].sum(axis=0))
    return (rows, columns) if filled[rows, columns].mean() > _LEAST_FILLED else None


def _best_run(gains: np.ndarray) -> slice:
    totals = np.r_[0, np.cumsum(gains)]
    end = 1 + int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax())
    return slice(int(totals[:end].argmin()), end)
