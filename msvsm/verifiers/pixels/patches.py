"""Statistics of stacks of images, taken over small square patches."""

from __future__ import annotations

from functools import cache

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.grid import Values

NOISE = 0.002  # energy, of a cell of variance 1, that the codecs add to any change
PATCH = 3  # cells along a side


def patches(images: Values) -> Values:
    """The means of a stack of images over small square patches."""
    return _pooling(images.shape[1]) @ images @ _pooling(images.shape[2]).T


@cache
def _pooling(cells: int) -> Values:
    patch = np.arange(cells) * max(1, cells // PATCH) // cells
    members = patch == np.arange(patch[-1] + 1)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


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
