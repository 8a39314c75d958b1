"""A search over settings, one at a time, that moves only for a clear gain."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Values = dict[str, float]
Merit = Callable[[Values], float | None]
"""None for values that are not allowed."""

TOLERANCE = 0.003  # a smaller gain is a second or two of one copy, and would fit the stand-in alone

_RATIO = 1.4  # between neighbouring values
_STEPS = 2  # to each side of the present value


def rounded(value: float, *, share: bool = True) -> float:
    """To two digits; for a share, two digits of its distance from 0 or 1."""
    room = min(value, 1 - value) if share else value
    return round(value, 1 - math.floor(math.log10(room))) if room else value


class Setting(NamedTuple):
    """A number to tune."""

    value: float
    share: bool  # it lies between 0 and 1
    observed: tuple[float, ...] = ()  # for a threshold of similarity: values spread over the similarities in the data

    def neighbours(self) -> list[float]:
        """The values to try: this one, and a few to each side of it."""
        return sorted({self.scaled(_RATIO**step) for step in range(-_STEPS, _STEPS + 1) if step} | {self.value})

    def scaled(self, ratio: float) -> float:
        """A share is scaled by its odds, to stay below 1."""
        if isinstance(self.value, int):
            return round(self.value * ratio)
        scaled = self.value * ratio
        return rounded(scaled / (1 + self.value * (ratio - 1)) if self.share else scaled, share=self.share)


@dataclass(frozen=True)
class Outcome:
    values: Values
    curves: dict[str, dict[float, float]]  # for each setting, the merit of the values last tried for it
    converged: bool  # the last pass changed nothing

    @property
    def flat(self) -> list[str]:
        """The settings for which every value had the same merit, so that the data says nothing of them."""
        return [key for key, curve in self.curves.items() if len(set(curve.values())) == 1]

    @property
    def settled(self) -> bool:
        """Whether the data chose these values."""
        return self.converged and (not self.curves or len(self.flat) < len(self.curves))


def climb(settings: Mapping[str, Setting], merit: Merit, passes: int) -> Outcome:
    """Raise `merit` by coordinate ascent, in at most so many `passes` over the settings."""
    values = _move_thresholds_together(settings, merit)
    curves: dict[str, dict[float, float]] = {}
    for _ in range(passes):
        before = values
        for key, setting in settings.items():
            tried = setting._replace(value=values[key]).neighbours()
            if len({merit(values | {key: value}) for value in tried} - {None}) == 1:
                tried = sorted({*tried, *setting.observed})
            curves[key] = {value: score for value in tried if (score := merit(values | {key: value})) is not None}
            values = _best(values, [values | {key: value} for value in tried], merit)
        if values == before:
            return Outcome(values, curves, converged=True)
    return Outcome(values, curves, converged=False)


def _move_thresholds_together(settings: Mapping[str, Setting], merit: Merit) -> Values:
    """Scale one detector's thresholds by a common ratio of odds, since moving one alone may change nothing."""
    values = {key: setting.value for key, setting in settings.items()}
    for observed in dict.fromkeys(setting.observed for setting in settings.values() if setting.observed):
        thresholds = {key: setting for key, setting in settings.items() if setting.observed == observed}
        highest = max(setting.value for setting in thresholds.values())
        ratios = [target * (1 - highest) / (highest * (1 - target)) for target in observed] if highest < 1 else []
        moves = [values | {key: setting.scaled(ratio) for key, setting in thresholds.items()} for ratio in ratios]
        values = _best(values, moves, merit)
    return values


def _best(present: Values, moves: Sequence[Values], merit: Merit) -> Values:
    """The middle one of the moves that are about the best, if those are clearly better than staying."""
    scored = [(move, score) for move in moves if (score := merit(move)) is not None]
    best = max((score for _, score in scored), default=-math.inf)
    if best <= (merit(present) or 0.0) + TOLERANCE:
        return present
    good = [move for move, score in scored if score >= best - TOLERANCE]
    return good[len(good) // 2]
