"""Blobs and saddles of a frame, and the gradients around each.

Points are peaks of the Hessian's determinant over position and scale. Descriptors are upright: the few copies
that are turned are found by turning the query's patches, so all the others keep the sharper description.
"""

from __future__ import annotations

from functools import cache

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
_CLEAR, _NEAREST = (
    3,
    1.6,
)  # scales from the edge: within the first a point counts for less, within the second for nothing
_NEIGHBOURS = np.ones((3, 3), np.uint8)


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
        x, y, scale, response = np.concatenate([np.empty((0, 4), np.float32), *found]).T
        height, width = self.shape
        inside = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) / scale
        # Large points survive blur and shrinking; those at the edge look different once something lies beyond it.
        merit = np.log(response) + np.log(scale) + 2 * np.minimum(inside - _CLEAR, 0)
        side = np.sqrt(height * width / _CELLS)
        cell = (y // side) * 1000 + x // side
        order = np.lexsort((-merit, cell))
        rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
        best = order[np.argsort(2 * np.log1p(rank) - merit[order], kind="stable")]
        return np.column_stack([x, y, scale])[best[inside[best] > _NEAREST][:most]]

    def patches(self, points: Values, angle: float = 0.0) -> Values:
        """The surroundings of each point, read along axes turned by `angle`."""
        patches = np.empty((len(points), _PATCH, _PATCH), np.float32)
        level = np.clip(np.rint(_LEVELS * np.log2(points[:, 2] / _SIGMAS[0]) - 2), 0, None).astype(int)
        octave = np.minimum(level // _LEVELS, len(self.octaves) - 1)
        level = np.minimum(level - octave * _LEVELS, _LEVELS)
        source = octave * len(_SIGMAS) + level
        across, down = _grid(angle)
        for which in np.unique(source):
            chosen = np.flatnonzero(source == which)
            n, m = divmod(which, len(_SIGMAS))
            x, y, scale = (points[chosen] / np.float32(2**n)).T[:, :, None]
            read = cv2.remap(
                self.octaves[n][m], x + scale * across, y + scale * down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
            patches[chosen] = read.reshape(-1, _PATCH, _PATCH)
        return patches


def whole_patch(frame: Frame) -> Values:
    """The whole frame as one patch, for pictures too dark, flat, small or stretched for their points to match."""
    small = cv2.resize(frame, (2 * _PATCH, 2 * _PATCH), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.resize(cv2.blur(small, (3, 3)), (_PATCH, _PATCH)), np.float32)[None]


def descriptors(patches: Values) -> Values:
    """The gradient in 8 directions, pooled in 4x4 cells; square roots of shares, as in RootSIFT."""
    count, flat = len(patches), patches.reshape(-1)
    # Shifting the flat array is quickest. What wraps round lands on the last row and column, which weigh nothing.
    slopes, size = np.zeros((4, len(flat)), np.float32), max(0, len(flat) - _PATCH - 1)
    np.subtract(flat[_PATCH + 1 :], flat[:size], out=slopes[0, :size])
    np.subtract(flat[1 : size + 1], flat[_PATCH : size + _PATCH], out=slopes[1, :size])
    np.add(slopes[0], slopes[1], out=slopes[2])
    np.subtract(slopes[0], slopes[1], out=slopes[3])
    slopes = slopes.reshape(4 * count, _PATCH**2)
    signed = slopes @ _pooling()
    unsigned = np.abs(slopes, out=slopes) @ _pooling()
    pooled = np.stack([unsigned + signed, unsigned - signed], axis=1).reshape(4, count, 32).clip(0)
    pooled[2:] *= np.float32(0.5**0.5)
    pooled = pooled.transpose(1, 0, 2).reshape(count, DIMENSIONS)
    return np.sqrt(pooled / (pooled.sum(axis=1, keepdims=True) + np.float32(1e-6)))


def _peaks(levels: Values) -> Values:
    """Rows of x, y, scale and response for the peaks of one octave, placed between pixels and levels."""
    _, height, width = levels.shape
    response = np.zeros(levels.shape, np.float32)
    for level, sigma, out in zip(levels, _SIGMAS.tolist(), response, strict=True):
        _hessian(level.reshape(-1), width, sigma**4, out.reshape(-1)[width + 1 : -width - 1])
    response[:, :, [0, -1]] = 0
    inner = response[1:-1].reshape(-1, width)
    at = np.flatnonzero((inner >= cv2.dilate(inner, _NEIGHBOURS)) & (inner > _FAINTEST)) + height * width
    flat, steps = response.reshape(-1), np.array([1, width, height * width])
    at = at[(flat[at] > flat[at - steps[2]]) & (flat[at] > flat[at + steps[2]]), None]
    peak, before, after = flat[at], flat[at - steps], flat[at + steps]
    place = at // steps % levels.shape[::-1] + (after - before) / (2 * (2 * peak - before - after) + 1e-9)
    place[:, 2] = _SIGMAS[0] * 2 ** (place[:, 2] / _LEVELS)
    return np.hstack([place, peak], dtype=np.float32)


def _hessian(flat: Values, width: int, scale: float, out: Values) -> None:
    def at(right: int, down: int) -> Values:
        return flat[(1 + down) * width + 1 + right :][: len(out)]

    twice = at(0, 0) + at(0, 0)
    along, down, across = at(1, 0) + at(-1, 0), at(0, 1) + at(0, -1), at(1, 1) - at(1, -1)
    along -= twice
    down -= twice
    along *= down
    across += at(-1, -1)
    across -= at(-1, 1)
    across *= across
    cv2.addWeighted(along, scale, across, -scale / 16, 0, out)
    np.abs(out, out=out)


@cache
def _grid(angle: float) -> tuple[Values, Values]:
    line = np.linspace(-_RADIUS, _RADIUS, _PATCH)
    turned = (line + 1j * line[:, None]).ravel() * np.exp(1j * angle)
    return turned.real.astype(np.float32), turned.imag.astype(np.float32)


@cache
def _pooling() -> Values:
    line = np.linspace(-1, 1, _PATCH - 1)
    cells = np.exp(-0.5 * ((line[:, None] - np.linspace(-0.72, 0.72, 4)) / 0.21) ** 2 - 0.4 * line[:, None] ** 2)
    cells = np.pad(cells, ((0, 1), (0, 0)))
    return np.kron(cells, cells).astype(np.float32)
