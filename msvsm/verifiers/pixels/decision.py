"""Judging a run of paired frames: whether they look alike, and whether they change alike.

Looks alone cannot tell a copy from another moment before the same fixed camera. What changes can. So a run is
a copy if its changes agree beyond chance, or if it looks all but the same and no change speaks against it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.localisation import Verdict

LAGS = (1, 3, 9)  # in samples; slow changes show only over the longer ones
_NOISE = 0.003  # a change with less energy than this, between frames of length 1, is mostly the codecs'
_FULL_CELLS = 700
_SIGMAS = 6.0


class Changes(NamedTuple):
    """For each step, the energy of the change on each side, and the product of the two changes."""

    query: Floats
    ref: Floats
    shared: Floats

    @property
    def agreement(self) -> Floats:
        return self.shared / np.sqrt((self.query + _NOISE) * (self.ref + _NOISE))


def activity(energy: Floats) -> Floats:
    """Near 1 for a change far above noise."""
    return energy**2 / (energy**2 + (6 * _NOISE) ** 2)


class Lagged(NamedTuple):
    lag: int
    steps: Changes
    chance: float  # the usual mean agreement of these steps at wrong offsets


def judge(looks: Floats, changes: Sequence[Lagged], cells: float) -> Verdict:
    """With no `changes`, looks alone decide."""
    look, count = float(np.median(looks)), len(looks)
    moving = max((max(_plainly(one, look), _beyond_chance(one)) for one in changes), default=0.0)
    moving *= min(1.0, max(look, 0) / (0.4 + 1.4 / count)) ** 2  # a few frames of anything may be half alike
    same = (
        max(0.0, look - 0.6) / 0.27 * min(1.0, count / 5) * math.prod(1 - _unshared(one.steps) for one in changes[-2:])
    )
    strength = math.hypot(max(moving, 0), same) * min(1.0, cells / _FULL_CELLS) ** 0.4
    return Verdict(strength, still=moving < 0.4)


def _plainly(lagged: Lagged, look: float) -> float:
    """Agreement too close for chance in any footage. Before one camera, cars and heads often move much alike."""
    lag, steps, _ = lagged
    active = np.sqrt(activity(steps.ref) * activity(steps.query))
    excess = steps.agreement - active * (0.1 + 0.3 * look**4)
    return float(excess.sum() / math.sqrt(1.5 + active.sum() + 0.15 * len(active)) / lag**0.3)


def _beyond_chance(lagged: Lagged) -> float:
    """Agreement that is faint, as after heavy compression, but far above this footage's own at other offsets."""
    lag, steps, chance = lagged
    count = len(steps.ref) / lag
    return float(steps.agreement.mean() / math.sqrt(chance**2 + 0.18**2 / count + (0.6 / count) ** 2) / _SIGMAS)


def _unshared(steps: Changes) -> float:
    """How much goes on in one video alone. In the query, that may be only noise or an overlay."""
    lacking = activity(steps.ref) * np.clip(1 - 1.4 * steps.shared / (steps.ref + 1e-9), 0, 1)
    added = activity(steps.query / 2) * np.clip(1 - 2 * steps.agreement, 0, 1)
    return min(1.0, float(1.5 * lacking.mean() + 0.3 * added.mean()))
