"""The tail of the similarities that unrelated videos reach by chance, and the threshold that it asks for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from msvsm_eval.calibration.search import rounded

FOLDS = 4
_FEWEST_FITTED, _MOST_FITTED = 10, 100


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
    exposure: float  # hours of queries times hours of references, over the pairs of families that were searched

    @classmethod
    def among(cls, hours: Mapping[str, float], matches: Sequence[ChanceMatch]) -> Chance:
        """Those of `matches` that are between two of these families."""
        own = [one for one in matches if one.query_family in hours and one.ref_family in hours]
        return cls(own, hours, sum(hours.values()) ** 2 - sum(length**2 for length in hours.values()))

    @property
    def similarities(self) -> np.ndarray:
        """Highest first."""
        return np.sort([match.similarity for match in self.matches])[::-1]

    def tail(self) -> Tail | None:
        """Hill's (1975) estimate from the highest half of the similarities, or the highest 100. None if too few."""
        every = self.similarities
        fitted = min(_MOST_FITTED, len(every) // 2)
        if fitted < _FEWEST_FITTED or every[0] == every[fitted]:
            return None
        growth = np.mean(logit(every[:fitted]) - logit(every[fitted]))
        return Tail(float(every[fitted]), fitted / self.exposure, float(growth))

    def folds(self) -> Iterator[tuple[Tail | None, Chance]]:
        """For each quarter of the families: the tail of the others, and the matches that involve that quarter."""
        longest_first = sorted(self.hours, key=lambda family: (-self.hours[family], family))
        for fold in range(min(FOLDS, len(longest_first))):
            unseen = set(longest_first[fold::FOLDS])
            seen = Chance.among({one: self.hours[one] for one in longest_first if one not in unseen}, self.matches)
            matches = [one for one in self.matches if {one.query_family, one.ref_family} & unseen]
            yield seen.tail(), Chance(matches, self.hours, self.exposure - seen.exposure)


@dataclass(frozen=True)
class Fit:
    """A threshold at which an hour of queries meets `false_alarms` chance matches, however large the collection."""

    chance: Chance
    tail: Tail
    false_alarms: float

    def threshold(self, hours: float) -> float:
        return self.tail.threshold(self.false_alarms / hours)

    @property
    def settings(self) -> dict[str, float]:
        """The matcher's settings that give those thresholds."""
        return {"threshold": rounded(self.threshold(1)), "threshold_growth": min(1.0, round(self.tail.growth, 2))}

    def checks(self) -> Iterator[dict[str, float]]:
        """For each fold and a few similarities: the segments that the other families' tail expects, and those found."""
        for fold, (tail, unseen) in enumerate(self.chance.folds(), start=1):
            if tail is None:
                continue
            for expected in 10, 1:
                similarity = tail.threshold(expected / unseen.exposure)
                found = int(np.sum(unseen.similarities > similarity))
                yield {"fold": fold, "similarity": round(similarity, 4), "expected": expected, "found": found}
