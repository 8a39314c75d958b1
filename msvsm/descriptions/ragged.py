"""Rows of unequal length, kept as counts beside one flat array."""

from __future__ import annotations

import numpy as np

from msvsm.descriptions.base import Indices


def ranges(starts: np.ndarray, counts: np.ndarray) -> Indices:
    """`arange(start, start + count)` for each pair, joined."""
    counts = counts.astype(np.intp)
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def starts_of(counts: np.ndarray) -> Indices:
    """Where each row starts in the flat array, and then its length."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.intp)])


def members(counts: np.ndarray, rows: Indices) -> Indices:
    """The places in the flat array of everything in `rows`."""
    return ranges(starts_of(counts)[rows], counts[rows])
