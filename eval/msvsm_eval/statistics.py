"""How far a score can be trusted. Benchmarks have few queries, so queries are what is resampled."""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.typing import NDArray

from msvsm_eval.protocols.scores import Tally

RESAMPLES = 10_000
_AT_ONCE = 250  # resamples; bounds the memory that thousands of queries take


def confidence_interval(tally: Tally, *, seed: int = 0) -> tuple[float, float] | None:
    """The 95% percentile bootstrap interval of the rate Σ numerators / Σ denominators; None under two units."""
    counts = np.array(tally, float).reshape(-1, 2)
    if np.count_nonzero(counts[:, 1]) < 2:
        return None
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(counts), size=(_AT_ONCE, len(counts))) for _ in range(RESAMPLES // _AT_ONCE))
    rates = np.concatenate([_rates(counts[drawn].sum(axis=1)) for drawn in draws])
    low, high = np.nanquantile(rates, (0.025, 0.975))
    return float(low), float(high)


def paired_p_value(first: Tally, second: Tally, *, seed: int = 0) -> float:
    """The two-sided paired randomisation test: how often swapping two runs' results, unit by unit, parts them as far.

    It is exact where few units differ, and otherwise draws `RESAMPLES` swaps.
    """
    a, b = np.array(first, float), np.array(second, float)
    changes = (b - a)[(a != b).any(axis=1)]
    exact = 2 ** len(changes) <= RESAMPLES
    if exact:
        moved = np.array(list(product((0, 1), repeat=len(changes)))) @ changes
    else:
        rng = np.random.default_rng(seed)
        swaps = (rng.integers(2, size=(_AT_ONCE, len(changes))) for _ in range(RESAMPLES // _AT_ONCE))
        moved = np.concatenate([np.zeros((1, 2)), *(swapped @ changes for swapped in swaps)])
    gaps = np.abs(_rates(a.sum(axis=0) + moved) - _rates(b.sum(axis=0) - moved))
    return float(np.mean(~(gaps < gaps[0] - 1e-12)))  # the first swaps nothing


def _rates(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(totals[:, 0], totals[:, 1], out=np.full(len(totals), np.nan), where=totals[:, 1] > 0)
