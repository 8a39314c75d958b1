"""Refining a homography by Gauss-Newton steps on the frames' detail, with robust weights."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.grid import Grid, Values, correlation
from msvsm.verifiers.pixels.thumbnails import Frames

_DAMPING = 0.3
_STRIDE = 1.7  # noise in the gradients makes plain steps fall short
_LEAST_GAIN = 0.002  # in correlation, for another step to be worth taking
_WORTH_A_PERSPECTIVE = 0.025  # the gain in correlation
# The ways in which a homography may change, as mixtures of its matrix's nine entries.
_ANY_PERSPECTIVE = np.eye(9, dtype=np.float32)[:8]
_SHIFT_ZOOM_TURN = np.vstack([_ANY_PERSPECTIVE[[0, 2, 4, 5]], 0.75 * _ANY_PERSPECTIVE[1] - 1.33 * _ANY_PERSPECTIVE[3]])
# A cell's move is a sum of these terms in its place. For each entry of a homography, the terms that it brings.
_TERMS = ["1", "x", "xx", "y", "xy", "yy"]
_X_POWER, _Y_POWER = (np.array([term.count(axis) for term in _TERMS]) for axis in "xy")
_SIGNS = np.repeat([1, 1, -1], 3)[:, None]
_ACROSS = _SIGNS * (np.array(["x", "y", "1", "", "", "", "xx", "xy", "x"])[:, None] == _TERMS)
_DOWN = _SIGNS * (np.array(["", "", "", "x", "y", "1", "xy", "yy", "y"])[:, None] == _TERMS)
_SLOPE = 4  # a difference over two cells of the sum of two frames is this many times their slope


def refined(
    grid: Grid, frames: Frames, start: Floats, targets: Values, steps: int, *, free: bool
) -> tuple[Floats, Floats]:
    """The homography that lays a query's `frames` on the detail of their `targets`, and each pair's correlation then.

    One homography at the `start` is fitted to all the frames; a stack of them, each to its own.
    `free` allows any perspective, and otherwise only a shift, a zoom and a turn.
    """
    kinds = _ANY_PERSPECTIVE if free else _SHIFT_ZOOM_TURN
    moves = kinds @ _moves(*grid.shape)
    centred = grid.place @ np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]])
    uncentred = np.linalg.inv(centred)
    cells, shared = grid.mask.sum(axis=(-2, -1)).reshape(-1, 1, 1), start.ndim == 2
    homographies, seen = start, grid.detail(frames, start)
    fits = correlation(seen, targets)
    for _ in range(steps):
        normal, pull = _normal_equations(seen, targets, cells, shared=shared)
        normal, pull = moves @ normal @ moves.T, moves @ pull
        change = _STRIDE * np.linalg.solve(normal + _DAMPING * np.eye(len(kinds)), pull)[..., 0] @ kinds
        moved = homographies @ centred @ (np.eye(3) + change.reshape(homographies.shape)) @ uncentred
        tried = grid.detail(frames, moved)
        gain = correlation(tried, targets) - fits
        better = np.full(len(gain), gain.mean() > 0) if shared else gain > 0
        homographies = np.where(better[0] if shared else better[:, None, None], moved, homographies)
        seen, fits = np.where(better[:, None, None], tried, seen), fits + gain * better
        if (gain * better).mean() < _LEAST_GAIN:
            break
    return homographies, fits


def refined_simply(grid: Grid, frames: Frames, start: Floats, targets: Values, steps: int) -> tuple[Floats, Floats]:
    """As `refined`, for one homography, which has a perspective only if it needs one."""
    return with_perspective(grid, frames, refined(grid, frames, start, targets, steps, free=False), targets, steps)


def with_perspective(
    grid: Grid, frames: Frames, simple: tuple[Floats, Floats], targets: Values, steps: int
) -> tuple[Floats, Floats]:
    """A `simple` result of `refined`, or one with a perspective. Few copies have one, so it must be clearly better."""
    homography, fits = simple
    if fits.mean() > 1 - 2 * _WORTH_A_PERSPECTIVE:
        return simple
    free, free_fits = refined(grid, frames, homography, targets, steps, free=True)
    return (free, free_fits) if free_fits.mean() > fits.mean() + _WORTH_A_PERSPECTIVE else simple


def _normal_equations(seen: Values, targets: Values, cells: Values, *, shared: bool) -> tuple[Floats, Floats]:
    """For moves across and then down by each of the _TERMS: (12, 12) and (12, 1), for each pair unless `shared`.

    A product of two terms is another power of x and y, so all the sums come from a few moments of five images.
    """
    both, error = seen + targets, targets - seen
    slopes = np.zeros((2, *both.shape), np.float32)
    np.subtract(both[..., 2:], both[..., :-2], out=slopes[0, ..., 1:-1])
    np.subtract(both[:, 2:], both[:, :-2], out=slopes[1, :, 1:-1])
    across, down = slopes / (1 + error * error * (2 * cells))  # overlays and moving things count for less
    products = (across, slopes[0]), (across, slopes[1]), (down, slopes[1]), (across, error), (down, error)
    moments = np.array([_powers(both.shape[1]).T @ (a * b) @ _powers(both.shape[2]) for a, b in products], float)
    moments = moments.mean(axis=1) if shared else moments
    xx, xy, yy = moments[:3, ..., _Y_POWER[:, None] + _Y_POWER, _X_POWER[:, None] + _X_POWER] / _SLOPE**2
    pulls = moments[3:, ..., _Y_POWER, _X_POWER] / _SLOPE
    return np.block([[xx, xy], [xy, yy]]), np.concatenate(pulls, axis=-1)[..., None]


@cache
def _powers(cells: int) -> Values:
    return np.vander((np.arange(cells) + 0.5) / cells * 2 - 1, 5, increasing=True).astype(np.float32)


def _moves(height: int, width: int) -> Floats:
    """How far a cell moves across, and then down, as each entry of a homography grows: (9, 12) factors of _TERMS."""
    return np.hstack([_ACROSS * (width / 2), _DOWN * (height / 2)])


def shift_fits(seen: Values, targets: Values, reach: np.ndarray) -> Floats:
    """The correlation of each frame's detail with its target's, under every shift by up to `reach` rows and columns."""
    size = np.array(seen.shape[-2:]) + reach
    size = [cv2.getOptimalDFTSize(int(side)) for side in size]
    fits = np.fft.irfft2(np.fft.rfft2(seen, size) * np.fft.rfft2(targets, size).conj(), size)
    return fits[..., np.arange(-reach[0], reach[0] + 1)[:, None], np.arange(-reach[1], reach[1] + 1)]


def best_shifted(grid: Grid, homography: Floats, fits: Floats) -> Floats:
    """`homography` moved by the best shift of each of a stack of `shift_fits`."""
    best = np.column_stack(np.unravel_index(fits.reshape(len(fits), -1).argmax(axis=1), fits.shape[1:]))
    moves = np.tile(np.eye(3), (len(fits), 1, 1))
    moves[:, :2, 2] = ((best - np.array(fits.shape[1:]) // 2) / grid.shape)[:, ::-1]
    return homography @ grid.place @ moves @ np.linalg.inv(grid.place)
