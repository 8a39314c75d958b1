"""Finding the cuts between shots, and the key frames that stand for the shots."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from msvsm.media.clips import Clip
from msvsm.timing.sampling import by_shots

_THUMBNAIL = (16, 12)
_FLAT = 8.0  # grey levels; keeps the noise in a blank frame from being stretched into a picture
_LEAST_CHANGE = 0.35  # in standard deviations of a frame's brightness
_STANDS_OUT = 2.0
_NEIGHBOURS = 2


def find_cuts(clip: Clip) -> NDArray[np.bool_]:
    """For each frame, whether it starts a shot: it differs from the last, and by far more than its neighbours do.

    Frames are compared at equal brightness and contrast, so that a regraded copy is cut in the same places.
    """
    if clip.key_frames or len(clip.frames) < 2:
        return np.full(len(clip.frames), clip.key_frames)
    small = np.array([cv2.resize(frame, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel() for frame in clip.frames])
    levelled = (small - small.mean(axis=1, keepdims=True)) / (small.std(axis=1, keepdims=True) + _FLAT)
    change = np.abs(np.diff(levelled, axis=0)).mean(axis=1)
    padded = np.pad(change, _NEIGHBOURS, "median")
    around = np.delete(sliding_window_view(padded, 2 * _NEIGHBOURS + 1), _NEIGHBOURS, axis=1)
    return np.r_[False, change > np.maximum(_LEAST_CHANGE, _STANDS_OUT * np.median(around, axis=1))]


def key_frames(clip: Clip, longest: float) -> NDArray[np.intp]:
    """The middle frame of each shot, and of every `longest` seconds or less of a long one."""
    return by_shots(clip.times, find_cuts(clip), longest)
