"""64-bit signatures of descriptors, steadiest bit first.

Each bit's direction is either unchanged or negated when the patch is mirrored or turned upside down, so those
versions of a signature are one XOR away and need no second description.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from msvsm.detectors.base import Arrays
from msvsm.detectors.keypoints.features import Values, descriptors
from msvsm.loops.descriptors import DIMENSIONS

SHIPPED = Path(__file__).with_name("projection.npz")
BITS = 64
_SYMMETRIES = [(1, 1), (-1, 1), (1, -1), (-1, -1)]


def project(patches: Values, model: Arrays) -> Values:
    """Values whose signs are the bits, in units of the noise that edits add to them."""
    return (descriptors(patches) - model["centre"]) @ model["directions"]


def learn(original: Values, edited: Values) -> dict[str, np.ndarray]:
    """Directions that tell patches apart best for the noise they carry, from pairs of patches of the same point."""
    mirror, upend = _permutation(axis=2), _permutation(axis=1)
    first, second = descriptors(original).astype(float), descriptors(edited).astype(float)
    spaces = [(a, b, (np.eye(DIMENSIONS) + a * mirror) @ (np.eye(DIMENSIONS) + b * upend) / 4) for a, b in _SYMMETRIES]
    centre = first.mean(axis=0) @ spaces[0][2]
    found = [_discriminants(first - centre, first - second, space) for _, _, space in spaces]
    merit, directions = np.concatenate([one[0] for one in found]), np.hstack([one[1] for one in found])
    kind = np.repeat(np.arange(len(found)), [len(one[0]) for one in found])
    best = np.argsort(-merit)[:BITS]
    negated = np.array(_SYMMETRIES)[kind[best]].T < 0
    mirrored, upended = pack(negated)
    return {
        "centre": centre.astype(np.float32),
        "directions": directions[:, best].astype(np.float32),
        "flips": np.array([0, mirrored, mirrored ^ upended, upended], np.uint64),  # plain, mirror, half turn, both
    }


def pack(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view(">u8")[..., 0].astype(np.uint64)


def _permutation(axis: int) -> NDArray[np.float64]:
    """The matrix that takes a patch's descriptor to that of the patch flipped along `axis`."""
    patches = np.random.default_rng(0).normal(size=(400, 16, 16)).astype(np.float32)
    likeness = np.corrcoef(descriptors(patches).T, descriptors(np.flip(patches, axis)).T)[:DIMENSIONS, DIMENSIONS:]
    return np.eye(DIMENSIONS)[likeness.argmax(axis=1)]


def _discriminants(spread: np.ndarray, noise: np.ndarray, space: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inside, axes = np.linalg.eigh(space)
    basis = axes[:, inside > 0.5]
    size, axes = np.linalg.eigh(np.cov((noise @ basis).T))
    whitening = basis @ axes / np.sqrt(size + 0.02 * size.mean())
    merit, axes = np.linalg.eigh(np.cov((spread @ whitening).T))
    return merit, whitening @ axes
