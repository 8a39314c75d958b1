"""Refining a homography by Gauss-Newton steps on the frames' detail, with robust weights."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.loops.comparing import POWERS, PRODUCTS, sum_moments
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
# Where the entries of the normal equations lie among the moments, which are by product, power of y and power of x.
_BY_TERM = _Y_POWER * POWERS + _X_POWER
_IN_NORMAL = np.block(
    [[product * POWERS**2 + _BY_TERM[:, None] + _BY_TERM for product in row] for row in ((0, 1), (1, 2))]
)
_IN_PULL = np.concatenate([product * POWERS**2 + _BY_TERM for product in (3, 4)])[:, None]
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
    cells, shared = grid.mask.sum(axis=(-2, -1)).reshape(-1), start.ndim == 2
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
        tried[~better] = seen[~better]
        seen, fits = tried, fits + gain * better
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
    count, height, width = seen.shape
    by_column = np.zeros((1 if shared else count, PRODUCTS, POWERS, width), np.float32)
    sum_moments(seen, targets, cells, _powers(height), np.empty((PRODUCTS, width), np.float32), by_column)
    moments = (by_column.reshape(-1, width) @ _powers(width)).reshape(len(by_column), -1).astype(float)
    moments = moments[0] / count if shared else moments
    return moments[..., _IN_NORMAL] / _SLOPE**2, moments[..., _IN_PULL] / _SLOPE


@cache
def _powers(cells: int) -> Values:
    return np.vander((np.arange(cells) + 0.5) / cells * 2 - 1, POWERS, increasing=True).astype(np.float32)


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
