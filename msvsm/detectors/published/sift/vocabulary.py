"""What the detectors that turn SIFT points into visual words share."""

from __future__ import annotations

from abc import ABC
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Arrays, Detector, Indices
from msvsm.detectors.published.sift.points import DIMENSIONS, MIRRORED, Points, find_points
from msvsm.errors import ConfigError
from msvsm.media.clips import Frame

SHIPPED = Path(__file__).with_name("vocabulary.npz")
MAX_WORDS = 1 << 16


def nearest_words(descriptors: np.ndarray, words: np.ndarray) -> Indices:
    # Both hold whole numbers to 255, so single precision is exact and every machine gives the same words.
    return np.argmax(descriptors @ words.T - np.einsum("ij,ij->i", words, words) / 2, axis=1)


def with_mirror_images(words: np.ndarray) -> np.ndarray:
    """A vocabulary whose second half mirrors its first, so that a flipped frame needs no second extraction."""
    return np.concatenate([words, words[:, MIRRORED]])


class VisualWords(Detector, ABC):
    """A detector that finds SIFT points and names each by the nearest word of a vocabulary."""

    pixels: int = Field(160 * 120, ge=32 * 32, le=1920 * 1080)
    """The area at which a frame is described; more finds finer points, and costs in proportion."""
    points: int = Field(200, ge=1, le=5000)
    """The most points kept of a frame, strongest first."""
    vocabulary: str | None = None
    """A file from `msvsm-eval train-vocabulary`, in place of the shipped 1000 words."""

    def load_model(self) -> Arrays:
        path = Path(self.vocabulary or SHIPPED)
        wrong = ConfigError(f"{path}: not a vocabulary; make one with `msvsm-eval train-vocabulary`")
        try:
            with np.load(path) as stored:
                words, mean, axes = (stored[name].astype(np.float32) for name in ("words", "mean", "axes"))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise wrong from error
        if {words.shape[1:], mean.shape, axes.shape[1:]} != {(DIMENSIONS,)} or not 0 < 2 * len(words) <= MAX_WORDS:
            raise wrong
        return {"words": with_mirror_images(words), "mean": mean, "axes": axes}

    def _points_and_words(self, frame: Frame) -> tuple[Points, Indices]:
        points = find_points(frame, self.pixels, self.points)
        return points, nearest_words(points.descriptors, self.model["words"])
