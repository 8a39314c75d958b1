"""Blobs and saddles of a frame, and the gradients around each.

Points are peaks of the Hessian's determinant over position and scale. Descriptors are upright: the few copies
that are turned are found by turning the query's patches, so all the others keep the sharper description.
"""

from __future__ import annotations

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.media.clips import Frame

Values = NDArray[np.float32]

DIMENSIONS = 128
_LEVELS = 2  # scales an octave
_SIGMAS = 1.1 * 2 ** (np.arange(_LEVELS + 2) / _LEVELS)
_PATCH = 16
_RADIUS = 4.5  # of a patch, in units of its point's scale
_FAINTEST = 0.1  # the least response: about one grey level of contrast
_CELLS = 40  # of a frame, among which its points are shared out
_CLEAR, _NEAREST = 3, 1.6  # scales from the edge, within which a point counts for less, and for nothing
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NORMALISING = _SIGMAS[:, None, None].astype(np.float32) ** 4  # so that responses at all scales compare
_MERIT_RANGE = 100.0
_POOLED = 16  # cells of a patch
_AT_ONCE, _PIXELS_AT_ONCE = 96, 1 << 15  # patches and pixels, which then stay in the processor's cache
_LINE = np.linspace(-_RADIUS, _RADIUS, _PATCH)
_GRID = np.array([np.ones(_PATCH**2), np.tile(_LINE, _PATCH), np.repeat(_LINE, _PATCH)], np.float32)  # 1, x and y


class ScaleSpace:
    """A frame at every blur."""

    def __init__(self, frame: Frame) -> None:
        self.shape = frame.shape
        self.octaves: list[Values] = []
        image = cv2.GaussianBlur(frame.astype(np.float32), (5, 5), 0.95)
        while min(image.shape) >= 8:
            levels = np.empty((len(_SIGMAS), *image.shape), np.float32)
            levels[0] = image
            for n, step in enumerate(np.sqrt(np.diff(_SIGMAS**2))):
                cv2.GaussianBlur(levels[n], (2 * round(2.7 * step) + 1,) * 2, step, dst=levels[n + 1])
            self.octaves.append(levels)
            image = levels[_LEVELS, ::2, ::2]

    def points(self, most: int) -> Values:
        """Rows of x, y and scale in pixels, best first, spread over the frame so that a crop keeps its share."""
        found = [_peaks(levels) * np.array([2**n] * 3 + [1], np.float32) for n, levels in enumerate(self.octaves)]
        every = np.concatenate([np.empty((0, 4), np.float32), *found])
        x, y, scale, response = every.T
        height, width = self.shape
        inside = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) / scale
        # Large points survive blur and shrinking; those at the edge look different once something lies beyond it.
        merit = np.log(response) + np.log(scale) + 2 * np.minimum(inside - _CLEAR, 0)
        side = np.sqrt(height * width / _CELLS)
        cell = (y / side).astype(int) * 1000 + (x / side).astype(int)
        order = np.argsort(cell * _MERIT_RANGE - merit)
        cell = cell[order]
        rank = np.arange(len(order)) - np.searchsorted(cell, cell)
        best = order[np.argsort(2 * np.log1p(rank) - merit[order])]
        return every[best[inside[best] > _NEAREST][:most], :3]

    def patches(self, points: Values, angles: Values | float = 0.0) -> Values:
        """The surroundings of each point, read along axes that are turned by its one of `angles`."""
        level = np.maximum(np.rint(_LEVELS * np.log2(points[:, 2] / _SIGMAS[0]) - 2), 0).astype(int)
        octave = np.minimum(level // _LEVELS, len(self.octaves) - 1)
        source = octave * len(_SIGMAS) + np.minimum(level - octave * _LEVELS, _LEVELS)
        order = np.argsort(source, kind="stable")
        x, y, scale = (points / 2.0 ** octave[:, None]).T
        cos, sin = scale * np.cos(angles), scale * np.sin(angles)
        axes = np.array([[x, cos, -sin], [y, sin, cos]], np.float32).swapaxes(1, 2)[:, order]
        patches, ends = np.empty((len(points), _PATCH**2), np.float32), np.cumsum(np.bincount(source)).tolist()
        for which, (first, end) in enumerate(pairwise([0, *ends])):
            if first < end:
                n, m = divmod(which, len(_SIGMAS))
                across, down = axes[:, first:end] @ _GRID
                read = cv2.remap(self.octaves[n][m], across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
                patches[order[first:end]] = read
        return patches.reshape(-1, _PATCH, _PATCH)


def whole_patch(frame: Frame) -> Values:
    """The whole frame as one patch, for pictures too dark, flat, small or stretched for their points to match."""
    small = cv2.resize(frame, (2 * _PATCH, 2 * _PATCH), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.resize(cv2.blur(small, (3, 3)), (_PATCH, _PATCH)), np.float32)[None]


def descriptors(patches: Values) -> Values:
    """The gradient in 8 directions, pooled in 4x4 cells; square roots of shares, as in RootSIFT."""
    pooled = np.empty((len(patches), 4, 2, _POOLED), np.float32)
    for first in range(0, len(patches), _AT_ONCE):
        _pool_slopes(patches[first : first + _AT_ONCE], pooled[first : first + _AT_ONCE])
    flat = np.maximum(pooled, 0, out=pooled).reshape(-1, DIMENSIONS)
    flat /= flat.sum(axis=1, keepdims=True) + np.float32(1e-6)
    return np.sqrt(flat, out=flat)


def _pool_slopes(patches: Values, out: Values) -> None:
    """`out` is (patches, directions, rising or falling, cells)."""
    # Shifting the flat array is quickest. What wraps round lands on the last row and column, which weigh nothing.
    flat, size = patches.reshape(-1), patches.size - _PATCH - 1
    slopes = np.empty((4, len(flat)), np.float32)
    slopes[:2, size:] = 0
    np.subtract(flat[_PATCH + 1 :], flat[:size], out=slopes[0, :size])
    np.subtract(flat[1 : size + 1], flat[_PATCH : size + _PATCH], out=slopes[1, :size])
    np.add(slopes[0], slopes[1], out=slopes[2])
    np.subtract(slopes[0], slopes[1], out=slopes[3])
    by_patch = slopes.reshape(4, -1, _PATCH**2)
    one, other = by_patch[:2] @ _pooling()
    signed, unsigned = np.array([one, other, one + other, one - other]), np.abs(by_patch, out=by_patch) @ _pooling()
    signed[2:] *= np.float32(0.5**0.5)
    unsigned[2:] *= np.float32(0.5**0.5)
    np.add(unsigned, signed, out=out[:, :, 0].swapaxes(0, 1))
    np.subtract(unsigned, signed, out=out[:, :, 1].swapaxes(0, 1))


def _peaks(levels: Values) -> Values:
    """Rows of x, y, scale and response for the peaks of one octave, placed between pixels and levels."""
    _, height, width = levels.shape
    response = np.empty(levels.shape, np.float32)
    _hessian(levels.reshape(-1), width, response.reshape(-1))
    response[:, [0, -1]] = response[:, :, [0, -1]] = 0
    response *= _NORMALISING
    inner = response[1:-1].reshape(-1, width)
    least = cv2.max(cv2.dilate(inner, _NEIGHBOURS), _FAINTEST)
    is_peak = (inner >= least).reshape(-1, height, width) & (response[1:-1] > np.maximum(response[:-2], response[2:]))
    at, flat = np.flatnonzero(is_peak) + height * width, response.reshape(-1)
    steps = np.array([[1], [width], [height * width]])
    peak, before, after = flat.take(at), flat.take(at - steps), flat.take(at + steps)
    found = np.array([*np.unravel_index(at, levels.shape)[::-1], peak], np.float32)
    found[:3] += (after - before) / (2 * (2 * peak - before - after) + 1e-9)
    found[2] = _SIGMAS[0] * 2 ** (found[2] / _LEVELS)
    return found.T


def _hessian(flat: Values, width: int, out: Values) -> None:
    """The determinant's size, for images that lie end to end. It means nothing along their edges."""
    size = len(flat) - 2 * width - 2
    for first in range(0, size, _PIXELS_AT_ONCE):
        end = min(size, first + _PIXELS_AT_ONCE)
        rows, own = flat[first : end + 2 * width + 2], out[first + width + 1 : end + width + 1]
        right, below = rows[1:] - rows[:-1], rows[width:] - rows[:-width]
        np.subtract(right[width + 1 : -width], right[width : -width - 1], out=own)
        own *= below[width + 1 : -1] - below[1 : -width - 1]
        both = rows[2 * width :] - rows[: -2 * width]
        twist = both[2:] - both[:-2]
        twist *= twist
        cv2.scaleAdd(twist, -1 / 16, own, own)
        np.abs(own, out=own)


@cache
def _pooling() -> Values:
    line = np.linspace(-1, 1, _PATCH - 1)
    cells = np.exp(-0.5 * ((line[:, None] - np.linspace(-0.72, 0.72, 4)) / 0.21) ** 2 - 0.4 * line[:, None] ** 2)
    cells = np.pad(cells, ((0, 1), (0, 0)))
    return np.kron(cells, cells).astype(np.float32)
