"""Resizing frames."""

from __future__ import annotations

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import LANES
from msvsm.loops.pooling import resample
from msvsm.media.clips import Frame

Size = tuple[int, int]  # width and height


def resized(image: np.ndarray, size: Size) -> Frame:
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def squeezed(frame: Frame, size: Size, *, by_way_of: Size | None = None, width: int | None = None) -> Frame:
    """The frame as bilinear resizing leaves it: to `by_way_of`, then to twice `size`, and then to `size`.

    It is grey, and is read just once. Any columns past `width` are no part of the frame.
    """
    through = by_way_of or (width or frame.shape[1], len(frame))
    lefts, across = _taps((width or frame.shape[1], through[0], 2 * size[0], size[0]), LANES)
    tops, down = _taps((len(frame), through[1], 2 * size[1], size[1]), 1)
    frame = np.ascontiguousarray(frame) if frame.shape[1] >= LANES else np.pad(frame, ((0, 0), (0, LANES)))
    small, line = np.empty(size[::-1], np.uint8), np.zeros(frame.shape[1] + across.shape[1], np.float32)
    resample(frame, tops, down, lefts, across, line, small)
    return small


@lru_cache(maxsize=256)
def _taps(lengths: tuple[int, ...], unit: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each last pixel along an axis, the first pixel that it reads, and weights for a multiple of `unit`."""
    sources, weights = np.arange(lengths[-1])[:, None], np.ones((lengths[-1], 1))
    for length, before in zip(lengths[:0:-1], lengths[-2::-1], strict=True):
        if length != before:
            places = ((sources + 0.5) * before / length - 0.5).clip(0, before - 1)
            sources = np.hstack([np.floor(places), np.ceil(places)]).astype(int)
            weights = np.hstack([weights * (1 - places % 1), weights * (places % 1)])
    firsts = sources.min(axis=1)
    taps = np.zeros((len(firsts), unit * math.ceil((np.ptp(sources, axis=1).max() + 1) / unit)), np.float32)
    np.add.at(taps, (np.arange(len(firsts))[:, None], sources - firsts[:, None]), weights)
    return firsts, taps
