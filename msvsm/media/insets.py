"""Picture in picture, after Qian, Mou, Li and Tian (2014).

Stack the frames, and the side of an inset is a surface that stands still in time: in every spatio-temporal slice
across it, a straight line. Each pixel gets the probability of lying on such a surface. Lines are proposed from
those, and the four that best close a rectangle are kept.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, groupby

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.media.borders import Box
from msvsm.media.clips import Frame

_WINDOW = 12  # frames
_STEP = 10  # grey levels across two pixels
_BESIDE = 3  # pixels from a line at which its surroundings are read
_LINES = 7
_LEAST_SUPPORT = 0.4
_LEAST_SUPPORT_IN_A_FRAME = 0.25
_SIDE = (0.2, 0.9)  # as a share of the frame's
_LONGEST_SHAPE = 2.6


def find_insets(frames: Sequence[Frame]) -> list[Box | None]:
    """For each grey frame, where it shows an inset. Up to two of the sides may be the frame's own."""
    found: list[Box | None] = []
    for _, same_size in groupby(frames, key=np.shape):
        run = list(same_size)
        windows = np.array_split(np.arange(len(run)), max(1, len(run) // _WINDOW))
        edges = [np.array([_edges(run[n]) for n in window]) for window in windows]
        boxes = [_best_box(*map(_ridges, _oriented(window.mean(axis=0, dtype=np.float32)))) for window in edges]
        for n, window in enumerate(edges):
            # An inset starts and ends inside a window, so the frames also try their neighbours' boxes.
            near = [box for box in (boxes[n], *boxes[max(0, n - 1) : n + 2]) if box]
            found += [next((box for box in near if _shows(frame, box)), None) for frame in window]
    return found


def _edges(frame: Frame) -> NDArray[np.bool_]:
    """Where an upright edge runs, and where a level one."""
    across, down = (np.abs(cv2.Sobel(frame, cv2.CV_16S, dx, 1 - dx, ksize=1)) for dx in (1, 0))
    return np.array([(across > _STEP) & (across > down), (down > _STEP) & (down > across)])


def _oriented(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both maps with their lines running down the columns."""
    return edges[0], edges[1].T


def _ridges(probability: np.ndarray) -> np.ndarray:
    """Running totals down each column of how far it stands above its surroundings, which texture does not."""
    padded = np.pad(probability, ((1, 0), (_BESIDE, _BESIDE)))
    beside = (padded[:, : -2 * _BESIDE] + padded[:, 2 * _BESIDE :]) / 2
    return np.cumsum(padded[:, _BESIDE:-_BESIDE] - beside, axis=0)


def _line_pairs(totals: np.ndarray) -> NDArray[np.intp]:
    """Pairs of likely columns, the frame's own sides among them, that are a fit distance apart."""
    length, last = max(1, round(_SIDE[0] * len(totals))), totals.shape[1] - 1
    strength = (totals[length:] - totals[:-length]).max(axis=0) + totals[-1] / 4
    strength[:_BESIDE] = strength[-_BESIDE:] = -np.inf
    lines = {0, last}
    for _ in range(_LINES):
        lines.add(line := int(strength.argmax()))
        strength[max(0, line - 2) : line + 3] = -np.inf
    pairs = [pair for pair in combinations(sorted(lines), 2) if _SIDE[0] <= (pair[1] - pair[0]) / last <= _SIDE[1]]
    return np.array(pairs, np.intp).reshape(-1, 2)


def _best_box(upright: np.ndarray, level: np.ndarray) -> Box | None:
    left, right = _line_pairs(upright).T[:, :, None]
    top, bottom = _line_pairs(level).T[:, None, :]
    width, height = right - left, bottom - top
    gain = np.zeros((left.size, top.size))
    fits = np.maximum(width / height, height / width) <= _LONGEST_SHAPE
    for totals, lines, start, end in ((upright, (left, right), top, bottom), (level, (top, bottom), left, right)):
        for line in lines:
            drawn = (line > 0) & (line < totals.shape[1] - 1)
            surplus = totals[end, line] - totals[start, line] - _LEAST_SUPPORT * (end - start)
            fits &= ~drawn | (surplus > 0)
            gain += drawn * surplus
    if not fits.any():
        return None
    x, y = np.unravel_index(np.where(fits, gain, -1).argmax(), fits.shape)
    return Box(int(left[x, 0]), int(top[0, y]), int(right[x, 0]) + 1, int(bottom[0, y]) + 1)


def _shows(edges: NDArray[np.bool_], box: Box) -> bool:
    upright, level = _oriented(edges)
    sides = [upright[box.top : box.bottom, x] for x in (box.left, box.right - 1) if 0 < x < upright.shape[1] - 1]
    sides += [level[box.left : box.right, y] for y in (box.top, box.bottom - 1) if 0 < y < level.shape[1] - 1]
    return bool(np.concatenate(sides).mean() > _LEAST_SUPPORT_IN_A_FRAME)
