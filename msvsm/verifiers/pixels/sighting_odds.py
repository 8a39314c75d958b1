"""Deciding whether a still picture is the very frame that it was laid on, or only looks like it.

A picture has no motion to compare. What counts is how much of it fits, whether what does not is something drawn over
it, and whether it has what sets this frame apart from the reference's other moments. `benchmarks/pictures.py` fits
the weights.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.decision import Networks
from msvsm.verifiers.pixels.grid import Values, blurred
from msvsm.verifiers.pixels.sighting import Sighting
from msvsm.verifiers.pixels.thumbnails import Frames

SHIPPED = Path(__file__).with_name("sighting_odds.npz")
_NOISE = 0.01  # energy, in a cell of variance 1
_LOCAL = 2.0  # cells over which energies are pooled
_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


def measures(sighting: Sighting, other_moments: Frames, hit_score: float, *, exact: bool) -> Floats:
    """One row. `other_moments` are thumbnails from around it; `exact` says that its frames are the video's own."""
    grid, frames, at = sighting.grid, sighting.ref.frames, sighting.at
    inside, scale = grid.mask > 0, np.sqrt(grid.mask.sum())
    seen, [own] = sighting.seen()[0] * scale, grid.detail(frames[[at]]) * scale
    beside = grid.detail(frames[np.clip([at - 1, at + 1], 0, len(frames) - 1)]) * scale
    usual = grid.detail(other_moments).mean(axis=0) * scale

    def agreement(ours: Values, theirs: Values) -> tuple[Values, Values]:
        """The local correlation, and how much detail the reference has there."""
        own_energy, their_energy, shared = blurred(np.array([ours**2, theirs**2, ours * theirs]), _LOCAL)
        return (shared + _NOISE) / np.sqrt((own_energy + _NOISE) * (their_energy + _NOISE)), their_energy * grid.mask

    local, detail = agreement(seen, own)
    action, movement = agreement(seen - usual, own - usual)
    steps = np.array([agreement(one, own)[0] for one in beside])
    height, width = grid.shape
    middle = np.zeros_like(detail)
    middle[height // 5 : -height // 3, width // 10 : -width // 10] = 1  # where captions seldom are
    columns = [
        _unlikeness(sighting.registration.fit),
        *_unlikeness(_quantiles(local, detail, _SHARES)),
        *_unlikeness(_quantiles(local, detail * middle, (0.01, 0.1, 0.5))),
        *_unlikeness(_quantiles(local, movement**2, (0.2, 0.5, 0.8))),
        *_unlikeness(_quantiles(action, movement**2, (0.2, 0.5, 0.8))),
        *_unlikeness(_quantiles(steps.min(axis=0), detail, (0.1, 0.5))),
        np.log(movement[inside].mean() + _NOISE),
        np.mean((detail[inside] > 0.3) & (local[inside] > 0.8)),
        np.mean(detail[inside] > 0.3),
        np.log(inside.sum()),
        *np.take(sighting.registration.oddness(), [0, 3, 4]),
        _unlikeness(hit_score),
        exact,
    ]
    return np.array(columns, float)


def odds(row: Floats) -> float:
    """The log-odds for some `measures`, less those that are just enough to accept."""
    return float(_networks().odds(row))


@cache
def _networks() -> Networks:
    with np.load(SHIPPED) as stored:
        return Networks(**stored)


def _quantiles(values: Floats, weights: Floats, shares: tuple[float, ...]) -> Floats:
    return np.quantile(values, shares, weights=weights.astype(float) + 1e-9, method="inverted_cdf")


def _unlikeness(correlations: Floats | float) -> Floats:
    return np.log(np.maximum(1 - np.asarray(correlations), 0) + _NOISE / 2)
