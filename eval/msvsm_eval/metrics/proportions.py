"""How far a share of successes can be trusted."""

from __future__ import annotations

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's (1927) 95% interval. Unlike a bootstrap interval, it keeps a width when every trial succeeds."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)
