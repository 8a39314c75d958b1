"""Statistics of stacks of images, taken over small square patches."""

from __future__ import annotations

from functools import cache

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.loops.pooling import pool_products
from msvsm.verifiers.pixels.grid import Values

NOISE = 0.002  # energy, of a cell of variance 1, that the codecs add to any change
PATCH = 3  # cells along a side


def patches(images: Values, factors: Values | None = None) -> Values:
    """The means of a stack of images over small square patches; or those of their products with as many `factors`."""
    count, height, width = images.shape
    factors = np.ones((1, height, width), np.float32) if factors is None else factors
    tops, lefts = _edges(height), _edges(width)
    means = np.empty((count, len(tops) - 1, len(lefts) - 1), np.float32)
    sides = (np.ascontiguousarray(side, np.float32) for side in (images, factors))
    pool_products(*sides, tops, lefts, np.empty(width), means)
    return means


@cache
def _edges(cells: int) -> Indices:
    count = max(1, cells // PATCH)
    return np.searchsorted(np.arange(cells) * count // cells, np.arange(count + 1))


def patch_mean(values: Floats, weights: Floats) -> Floats:
    return (values * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-9)


def patch_quantiles(values: Floats, weights: Floats, shares: tuple[float, ...] = (0.25, 0.6, 0.9, 1.0)) -> list[Floats]:
    """For each share, each image's quantile among the patches that lie mostly in the mask."""
    counts = (weights > 0.5).sum(axis=(1, 2))
    ordered = np.sort(np.where(weights > 0.5, values, np.inf).reshape(len(values), -1), axis=1)
    chosen = (ordered[np.arange(len(ordered)), (share * (counts - 1)).astype(int)] for share in shares)
    return [np.where(counts > 0, one, 0) for one in chosen]


def log_energy(energies: Floats | list[Floats]) -> Floats:
    return np.log(np.maximum(energies, 0) + NOISE / 2)
