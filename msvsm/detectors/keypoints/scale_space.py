"""Blobs and saddles of a frame, and the patch around each.

Points are peaks of the Hessian's determinant over position and scale. Patches are upright: the few copies that are
turned are found by turning the query's patches, so all the others keep the sharper description.
"""

from __future__ import annotations

import cv2
import numpy as np

from msvsm.detectors.keypoints.features import Values
from msvsm.loops.choosing import POINT_BITS, key_by_cell, key_by_merit
from msvsm.loops.descriptors import PATCH
from msvsm.loops.scale_space import REACH, SIGMAS, blur_levels, find_peaks, read_patches
from msvsm.media.clips import Frame

_SMALLEST_OCTAVE = 8  # pixels a side


def _gaussian(sigma: float, reach: int) -> Values:
    """Its weights from the centre outwards."""
    return np.pad(cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F)[reach:, 0], (0, REACH - reach))


# The blur that makes each level: the first from the frame, and the others from the level before.
_BLURS = np.array([_gaussian(0.95, 2), *(_gaussian(step, round(2.7 * step)) for step in np.diff(SIGMAS**2) ** 0.5)])


class ScaleSpace:
    """A frame at every blur."""

    def __init__(self, frame: Frame) -> None:
        self.shape = height, width = frame.shape
        octaves, top = [], 0
        while min(height, width) >= _SMALLEST_OCTAVE:
            octaves.append((top, height, width))
            top, height, width = top + height, (height + 1) // 2, (width + 1) // 2
        self._octaves = np.array(octaves, np.intp).reshape(-1, 3)
        self._levels = np.empty((len(SIGMAS), top, self.shape[1]), np.float32)
        if octaves:
            self._levels[-1, : len(frame)] = frame
            blur_levels(self._levels, self._octaves, _BLURS, np.empty(self.shape[1] + 2 * REACH, np.float32))

    def points(self, most: int) -> Values:
        """Rows of x, y and scale in pixels, best first, spread over the frame so that a crop keeps its share."""
        height, width = self.shape
        found = np.empty((self._levels[0].size, 4), np.float32)
        room = np.empty((3, len(SIGMAS), width), np.float32), np.empty(width, bool), np.empty(width, np.int64)
        keys = np.empty(find_peaks(self._levels, self._octaves, *room, found), np.int64)
        key_by_cell(found, height, width, keys)
        keys.sort()
        keys = keys[: key_by_merit(found, height, width, most, keys)]
        keys.sort()
        return found.take(keys[:most] & (1 << POINT_BITS) - 1, axis=0)[:, :3]

    def patches(self, points: Values, angles: Values | float = 0.0) -> Values:
        """The surroundings of each point, read along axes that are turned by its one of `angles`."""
        patches, turned = np.empty((len(points), PATCH**2), np.float32), np.empty((len(points), 4), np.float32)
        turned[:, :3], turned[:, 3] = points, angles
        read_patches(self._levels.reshape(len(SIGMAS), -1), self.shape[1], self._octaves, turned, patches)
        return patches.reshape(-1, PATCH, PATCH)
