"""SIG_CH, after Wu, Hauptmann and Ngo (2007): one colour histogram for a whole video."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.descriptions.base import as_arrays
from msvsm.detectors.base import Description, Detector, Floats, Indices, Similarity
from msvsm.media import Clip, Needs
from msvsm.media.clips import Frame
from msvsm.media.shots import key_frames

_BINS = (18, 3, 3)  # hue, saturation and value
_GREATEST_DISTANCE = math.sqrt(2 * len(_BINS))


class Histograms(NamedTuple):
    """The description of a video: a row for each minute."""

    times: Floats
    sums: NDArray[np.float32]  # (minutes, 24): its key frames' histograms, added up


class ColourSignature(Detector):
    """The signature is the mean histogram of the key frames. Similarity is 1 - distance / the greatest distance.

    Each minute gives a sample that holds its key frames' sum, and every sample stands for the whole video.
    """

    frame_rate: float = Field(5.0, gt=0, le=30)
    """Frames a second that are searched for cuts."""
    longest_shot: float = Field(2.0, gt=0, le=60)
    """Seconds after which a shot gets another key frame."""

    def needs(self) -> Needs:
        return Needs(self.frame_rate, pixels=80 * 60, colour=True)

    def describe(self, clip: Clip) -> Description:
        histograms = [_histogram(clip.frames[number]) for number in key_frames(clip, self.longest_shot)]
        sums = np.array([sum(histograms)] if histograms else [], np.float32).reshape(-1, sum(_BINS))
        return as_arrays(Histograms(clip.times[:1], sums))

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        distance = np.linalg.norm(_signature(query) - _signature(ref))
        return Similarity(np.full((len(rows), len(cols)), max(0.0, 1 - float(distance) / _GREATEST_DISTANCE)))


def _histogram(frame: Frame) -> Floats:
    hsv = cv2.cvtColor(frame, cv2.COLOR_RGB2HSV_FULL).reshape(-1, 3).astype(np.intp)
    places = hsv * _BINS // 256 + np.cumsum([0, *_BINS[:-1]])
    return np.bincount(places.ravel(), minlength=sum(_BINS)) / len(hsv)


def _signature(description: Description) -> Floats:
    total = Histograms(**description).sums.sum(axis=0, dtype=float)
    return len(_BINS) * total / total.sum()
