"""SIFT points (Lowe 2004) of a frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.media.clips import Frame

DIMENSIONS = 128

# A descriptor is 4 rows by 4 columns by 8 directions, about the point's own direction. A mirror reverses the
# order of the rows and the sense of the directions.
MIRRORED = np.arange(DIMENSIONS).reshape(4, 4, 8)[::-1][:, :, -np.arange(8)].ravel()

_CONTRAST = 0.003  # far below the usual 0.04, so that dim and soft frames have points too; the strongest are kept
_SHORTEST_SIDE = 16


class Points(NamedTuple):
    places: NDArray[np.floating]  # x and y, as shares of the frame's width and height
    sizes: NDArray[np.floating]  # diameters, as shares of the square root of the frame's area
    degrees: NDArray[np.floating]
    descriptors: NDArray[np.float32]


def find_points(frame: Frame, pixels: int, most: int) -> Points:
    """The `most` strongest points of a grey frame, seen at an area of `pixels` whatever its own size."""
    scale = math.sqrt(pixels / frame.size)
    size = [max(_SHORTEST_SIDE, round(side * scale)) for side in frame.shape[::-1]]
    image = cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    found, descriptors = cv2.SIFT.create(most, contrastThreshold=_CONTRAST).detectAndCompute(image, None)
    table = np.array([(*point.pt, point.size, point.angle, point.response) for point in found]).reshape(-1, 5)
    kept = np.lexsort((*table.T[:4], -table[:, 4]))[:most]  # OpenCV keeps all that tie, in no set order
    table = table[kept]
    descriptors = np.asarray(descriptors[kept] if found else np.empty((0, DIMENSIONS)), np.float32)
    return Points((table[:, :2] + 0.25) / size, table[:, 2] / math.sqrt(pixels), table[:, 3], descriptors)
