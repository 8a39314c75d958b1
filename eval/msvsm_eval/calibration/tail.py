"""The tail of the similarities that unrelated videos reach by chance, and the threshold that it asks for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

FEWEST_FITTED = 10
_MOST_FITTED = 100


class ChanceMatch(NamedTuple):
    query_family: str
    ref_family: str
    similarity: float


@dataclass(frozen=True)
class Tail:
    """A Pareto tail in the odds of similarity: `rate` × (odds / the odds of `start`) ^ (−1 / `growth`).

    Rates are segments for each hour of queries against each hour of references.
    """

    start: float
    rate: float
    growth: float

    def rate_above(self, similarity: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.rate * np.exp((logit(self.start) - logit(similarity)) / self.growth))

    def threshold(self, rate: float) -> float:
        """The similarity that is passed at this rate."""
        return float(expit(logit(self.start) + self.growth * np.log(self.rate / rate)))


@dataclass(frozen=True)
class Chance:
    """The segments that were found between families of videos that have nothing in common."""

    matches: Sequence[ChanceMatch]
    hours: Mapping[str, float]  # of each family

    @property
    def exposure(self) -> float:
        """Hours of queries times hours of references, over all pairs of different families."""
        return sum(self.hours.values()) ** 2 - sum(hours**2 for hours in self.hours.values())

    @property
    def similarities(self) -> np.ndarray:
        """Highest first."""
        return -np.sort([-match.similarity for match in self.matches])

    def tail(self, start: float | None = None) -> Tail | None:
        """Hill's (1975) estimate from the similarities above `start`, or else from the highest. None if too few."""
        every = self.similarities
        if len(every) <= FEWEST_FITTED:
            return None
        start = float(every[min(_MOST_FITTED, len(every) // 2)]) if start is None else start
        if len(above := every[every > start]) < FEWEST_FITTED:
            return None
        return Tail(start, len(above) / self.exposure, float(np.mean(logit(above) - logit(start))))

    def halves(self) -> tuple[Chance, Chance]:
        """Two sets of families of about equal length, each with the matches among its own."""
        longest_first = sorted(self.hours, key=lambda family: (-self.hours[family], family))
        return self._among(longest_first[::2]), self._among(longest_first[1::2])

    def _among(self, families: Collection[str]) -> Chance:
        hours = {family: self.hours[family] for family in families}
        return Chance([one for one in self.matches if one.query_family in hours and one.ref_family in hours], hours)
