"""A search over settings, one at a time, that moves only for a clear gain."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

Values = dict[str, float]

TOLERANCE = 0.003  # a smaller gain is a second or two of one copy, and would fit the stand-in alone

_RATIO = 1.4
_RUNGS = 2


class Setting(NamedTuple):
    value: float
    share: bool  # it lies between 0 and 1

    def neighbours(self) -> list[float]:
        """The value among those a few equal ratios to each side. A share is scaled by its odds, to stay below 1."""
        return sorted({self._scaled(_RATIO**rung) for rung in range(-_RUNGS, _RUNGS + 1) if rung} | {self.value})

    def _scaled(self, ratio: float) -> float:
        if isinstance(self.value, int):
            return round(self.value * ratio)
        value = self.value * ratio / (1 + self.share * self.value * (ratio - 1))
        room = min(value, 1 - value) if self.share else value
        return round(value, 1 - math.floor(math.log10(room))) if room else value


@dataclass(frozen=True)
class Outcome:
    values: Values
    curves: dict[str, dict[float, float]]  # for each setting, the merit of the values last tried for it
    settled: bool  # the last pass changed nothing


def climb(settings: Mapping[str, Setting], merit: Callable[[Values], float | None], passes: int) -> Outcome:
    """Raise `merit`, which is None for values that are not allowed."""
    values = {key: setting.value for key, setting in settings.items()}
    curves: dict[str, dict[float, float]] = {}
    for _ in range(passes):
        before = dict(values)
        for key, setting in settings.items():
            tried = {value: merit(values | {key: value}) for value in Setting(values[key], setting.share).neighbours()}
            curve = curves[key] = {value: score for value, score in tried.items() if score is not None}
            if (best := max(curve.values())) > curve[values[key]] + TOLERANCE:
                good = [value for value, score in curve.items() if score >= best - TOLERANCE]
                values[key] = good[len(good) // 2]
        if values == before:
            return Outcome(values, curves, settled=True)
    return Outcome(values, curves, settled=False)
