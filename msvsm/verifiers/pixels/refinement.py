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


def refined(
    grid: Grid, frames: Frames, start: Floats, targets: Values, steps: int, *, free: bool
) -> tuple[Floats, Floats]:
    """The homography that lays a query's `frames` on the detail of their `targets`, and each pair's correlation then.

    One homography at the `start` is fitted to all the frames; a stack of them, each to its own.
    `free` allows any perspective, and otherwise only a shift, a zoom and a turn.
    """
    kinds = _ANY_PERSPECTIVE if free else _SHIFT_ZOOM_TURN
    moves_x, moves_y = kinds @ _moves(*grid.shape)
    centred = grid.place @ np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]])
    cells, shared = grid.mask.sum(axis=(-2, -1)).reshape(-1, 1), start.ndim == 2
    homographies, seen = start, grid.detail(frames, start)
    fits = correlation(seen, targets)
    for _ in range(steps):
        down, across = (slope.reshape(len(seen), -1) for slope in np.gradient((seen + targets) / 2, axis=(1, 2)))
        error = (targets - seen).reshape(len(seen), -1)
        trust = 1 / (1 + error**2 * (2 * cells))  # overlays and moving things count for less
        products = (across, across), (across, down), (down, down), (across, error), (down, error)
        xx, xy, yy, xe, ye = ((trust * a * b).mean(axis=0) if shared else (trust * a * b)[:, None] for a, b in products)
        normal = (moves_x * xx + moves_y * xy) @ moves_x.T + (moves_x * xy + moves_y * yy) @ moves_y.T
        pull = (moves_x * xe + moves_y * ye).sum(axis=-1, keepdims=True)
        change = _STRIDE * np.linalg.solve(normal + _DAMPING * np.eye(len(kinds)), pull)[..., 0] @ kinds
        moved = homographies @ centred @ (np.eye(3) + change.reshape(homographies.shape)) @ np.linalg.inv(centred)
        tried = grid.detail(frames, moved)
        gain = correlation(tried, targets) - fits
        better = np.full(len(gain), gain.mean() > 0) if shared else gain > 0
        homographies = np.where(better[0] if shared else better[:, None, None], moved, homographies)
        seen, fits = np.where(better[:, None, None], tried, seen), fits + gain * better
        if (gain * better).mean() < _LEAST_GAIN:
            break
    return homographies, fits


def refined_simply(grid: Grid, frames: Frames, start: Floats, targets: Values, steps: int) -> tuple[Floats, Floats]:
    """As `refined`, for one homography. Few copies have a perspective, so one must be clearly better."""
    simple, fits = refined(grid, frames, start, targets, steps, free=False)
    if fits.mean() > 1 - 2 * _WORTH_A_PERSPECTIVE:
        return simple, fits
    free, free_fits = refined(grid, frames, simple, targets, steps, free=True)
    return (free, free_fits) if free_fits.mean() > fits.mean() + _WORTH_A_PERSPECTIVE else (simple, fits)


@cache
def _moves(height: int, width: int) -> Values:
    """How far each cell moves across and down as each entry of a homography grows."""
    x, y = np.meshgrid(*((np.arange(n) + 0.5) / n * 2 - 1 for n in (width, height)))
    point = np.array([x, y, np.ones_like(x)]).reshape(3, -1)
    across = np.vstack([point, 0 * point, -point * point[0]]) * (width / 2)
    down = np.vstack([0 * point, point, -point * point[1]]) * (height / 2)
    return np.array([across, down], np.float32)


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
