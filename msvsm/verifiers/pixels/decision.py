"""Deciding, from its measures, whether a moment is a copy, and then whether a run of such moments is.

Each question is answered by a few small neural networks, whose mean is a log-odds. `msvsm-eval train-verifier`
trains them on copies among their own lookalikes. They see only `measures`, so they hold nothing of any footage.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.errors import ConfigError
from msvsm.verifiers.pixels.measures import Moments
from msvsm.verifiers.pixels.runs import Run

SHIPPED = Path(__file__).with_name("decision.npz")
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
    """The networks for moments, and those for runs, whose offset puts the threshold at 0."""

    def __init__(self, moment: Networks, run: Networks) -> None:
        self.moment, self.run = moment, run

    def moment_odds(self, moments: Moments) -> Floats:
        """The log-odds that each pair is a copy: near 0 where none can tell."""
        return self.moment.odds(moments.table)

    def strength(self, run: Run, moments: Moments, pairs: slice) -> float:
        """The strength of a `run`, which was measured on these `pairs` of `moments`."""
        return strength_of_odds(float(self.run.odds(run.with_odds(self.moment.odds(run.table)))))

    def save(self, path: Path) -> None:
        parts = {"moment": self.moment, "run": self.run}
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
            return Decision(
                *(Networks(*(stored[f"{part} {name}"] for name in Networks._fields)) for part in ("moment", "run"))
            )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"{path}: not a file from `msvsm-eval train-verifier` ({error})") from error
