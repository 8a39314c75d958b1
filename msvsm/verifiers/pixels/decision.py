"""Deciding from measures whether a proposal deserves a close look, whether a moment is a copy, and whether a run is.

Each question is answered by a few small neural networks, whose mean is a log-odds. `msvsm-eval train-verifier`
trains them on copies among their own lookalikes. They see only `measures`, so they hold nothing of any footage.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.errors import ConfigError
from msvsm.verifiers.base import Finding
from msvsm.verifiers.pixels.measures import Moments
from msvsm.verifiers.pixels.runs import Run

SHIPPED = Path(__file__).with_name("decision.npz")
Look = Callable[[], list[Finding]]
Stage = Literal["hits", "glance"]
STAGES: tuple[Stage, ...] = get_args(Stage)
_ODDS_A_STRENGTH = 3.0  # log-odds; sets how fast scores rise past 0.5


class Networks(NamedTuple):
    """Several networks with one hidden layer of rectifiers, side by side. Inputs are clipped to what they have seen."""

    lowest: Floats  # (measures,)
    highest: Floats
    weights: Floats  # (measures, hidden)
    biases: Floats  # (hidden,)
    output: Floats  # (hidden,)
    offset: Floats  # ()

    def odds(self, measures: Floats) -> Floats:
        """The log-odds for each row of `measures`."""
        hidden = np.clip(measures, self.lowest, self.highest) @ self.weights + self.biases
        return np.maximum(hidden, 0) @ self.output + self.offset


class Decision:
    """The networks for each stage of `triage`, for moments and for runs. Their offsets put the thresholds at 0."""

    def __init__(self, triage: Mapping[Stage, Networks], moment: Networks, run: Networks) -> None:
        self.triage, self.moment, self.run = triage, moment, run

    def if_promising(self, stage: Stage, measures: Floats, prior: float, look: Look) -> list[Finding]:
        """What a closer `look` finds, or nothing if this stage's `measures` and `prior` log-odds leave no hope."""
        return [] if stage in self.triage and self.triage[stage].odds(measures) + prior < 0 else look()

    def moment_odds(self, moments: Moments) -> Floats:
        """The log-odds that each pair is a copy: near 0 where none can tell."""
        return self.moment.odds(moments.table)

    def strength(self, run: Run, moments: Moments, pairs: slice) -> float:
        """The strength of a `run`, which was measured on these `pairs` of `moments`."""
        return strength_of_odds(float(self.run.odds(run.with_odds(self.moment.odds(run.table)))))

    def save(self, path: Path) -> None:
        parts = {"moment": self.moment, "run": self.run} | {str(stage): own for stage, own in self.triage.items()}
        arrays = {f"{part} {name}": array for part, own in parts.items() for name, array in own._asdict().items()}
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **{name: np.asarray(one, np.float32) for name, one in arrays.items()})


def strength_of_odds(odds: float) -> float:
    """The strength for some log-odds that are 0 at the threshold, where it is 1."""
    return float(np.logaddexp(0, odds / _ODDS_A_STRENGTH) / np.log(2))


@cache
def load_decision(path: str | None) -> Decision:
    """The weights in a file from `msvsm-eval train-verifier`, or else the shipped ones."""
    try:
        with np.load(path or SHIPPED) as stored:
            names = (*STAGES, "moment", "run")
            parts = {part: Networks(*(stored[f"{part} {name}"] for name in Networks._fields)) for part in names}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"{path}: not a file from `msvsm-eval train-verifier` ({error})") from error
    return Decision({stage: parts[stage] for stage in STAGES}, parts["moment"], parts["run"])
