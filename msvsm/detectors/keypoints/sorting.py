"""Sorting and grouping the many point matches of a lookup."""

from __future__ import annotations

import numpy as np

from msvsm.detectors.base import Indices


def order_of(keys: Indices) -> Indices:
    """The stable order of keys that are not negative.

    Numpy sorts values ten times as fast as it sorts positions stably, so each key carries its position where it fits.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys << bits | np.arange(len(keys))
    packed.sort()
    return packed & (1 << bits) - 1


def are_new(values: np.ndarray) -> np.ndarray:
    """Whether each value starts a run of equal ones."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new
