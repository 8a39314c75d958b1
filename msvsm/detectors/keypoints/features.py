"""Descriptors: the gradients in a patch of a frame."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.loops.descriptors import DIMENSIONS, PATCH, describe
from msvsm.media.clips import Frame

Values = NDArray[np.float32]


def whole_patch(frame: Frame) -> Values:
    """The whole frame as one patch, for pictures too dark, flat, small or stretched for their points to match."""
    small = cv2.resize(frame, (2 * PATCH, 2 * PATCH), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.resize(cv2.blur(small, (3, 3)), (PATCH, PATCH)), np.float32)[None]


def descriptors(patches: Values) -> Values:
    """The gradient in 8 directions, pooled in 4x4 cells; square roots of shares, as in RootSIFT."""
    described = np.empty((len(patches), DIMENSIONS), np.float32)
    describe(np.ascontiguousarray(patches, np.float32).reshape(-1, PATCH**2), described)
    return described
