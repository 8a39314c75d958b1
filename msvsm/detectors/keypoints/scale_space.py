"""Blobs and saddles of a frame, and the patch around each.

Points are peaks of the Hessian's determinant over position and scale. Patches are upright: the few copies that are
turned are found by turning the query's patches, so all the others keep the sharper description.
"""

from __future__ import annotations

import cv2
import numpy as np

from msvsm.detectors.keypoints import sorting
from msvsm.detectors.keypoints.features import Values
from msvsm.loops.descriptors import PATCH
from msvsm.loops.scale_space import REACH, SIGMAS, blur_levels, find_peaks, read_patches
from msvsm.media.clips import Frame

_SMALLEST_OCTAVE = 8  # pixels a side
_CELLS = 40  # of a frame, among which its points are shared out
_CLEAR, _NEAREST = 3, 1.6  # scales from the edge, within which a point counts for less, and for nothing
_MERIT_STEPS = 1 << 16  # whole numbers sort several times as fast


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
        found = found[: find_peaks(self._levels, self._octaves, *room, found)]
        x, y, scale, response = np.ascontiguousarray(found.T)
        inside = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) / scale
        # Large points survive blur and shrinking; those at the edge look different once something lies beyond it.
        merit = np.log(response * scale) + 2 * np.minimum(inside - _CLEAR, 0)
        side = np.sqrt(height * width / _CELLS)
        cell = (y / side).astype(int) * 1000 + (x / side).astype(int)
        lacks = (_MERIT_STEPS * (merit.max(initial=0) - merit)).astype(int)
        order = sorting.order_of(cell * (lacks.max(initial=0) + 1) + lacks)
        firsts, lengths = sorting.runs_of(cell[order])
        rank = np.arange(len(order), dtype=np.float32) - np.repeat(firsts.astype(np.float32), lengths)
        best = order[sorting.order_of((2 * _MERIT_STEPS * np.log(1 + rank)).astype(int) + lacks[order])]
        return found[best[inside[best] > _NEAREST][:most], :3]

    def patches(self, points: Values, angles: Values | float = 0.0) -> Values:
        """The surroundings of each point, read along axes that are turned by its one of `angles`."""
        patches, turned = np.empty((len(points), PATCH**2), np.float32), np.empty((len(points), 4), np.float32)
        turned[:, :3], turned[:, 3] = points, angles
        read_patches(self._levels.reshape(len(SIGMAS), -1), self.shape[1], self._octaves, turned, patches)
        return patches.reshape(-1, PATCH, PATCH)
