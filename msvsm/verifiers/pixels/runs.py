"""What is measured of a run of aligned pairs as a whole, for `decision` to weigh."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.grid import Values
from msvsm.verifiers.pixels.measures import Moments
from msvsm.verifiers.pixels.patches import NOISE, log_energy, patch_mean, patch_quantiles, patches
from msvsm.verifiers.pixels.residuals import WRONG_OFFSETS, measure_residuals

_CLOSELY_MEASURED = 48  # pairs, from the middle of a run


class Run(NamedTuple):
    """The measures of consecutive pairs: of each that shows something, and of all together."""

    table: Floats
    telling: Floats
    overall: Floats

    def with_odds(self, odds: Floats) -> Floats:
        """One row of measures, given each pair's log-odds of being a copy."""
        sure, told = np.sum(odds * self.telling), self.telling.sum()
        summary = [np.log(len(odds)), odds.mean(), *np.quantile(odds, (0.1, 0.5, 0.9)), np.arcsinh(odds.sum())]
        summary += [np.log1p(told), np.arcsinh(sure), sure / (1 + told)]
        return np.r_[summary, self.table.mean(axis=0), self.overall]


def measure_run(moments: Moments, first: int, last: int, circumstances: list[float]) -> Run:
    """The measures of the pairs from `first` to `last`. `circumstances` are further ones, of the run as a whole."""
    aligned = moments.aligned
    shown = first + np.flatnonzero(~aligned.either_blank[first : last + 1])
    masks = np.broadcast_to(aligned.mask, aligned.query.shape)[shown]
    scale = np.sqrt(masks.sum(axis=(1, 2), keepdims=True))
    query, ref = aligned.query[shown] * scale, aligned.ref[shown] * scale
    skipped = max(0, (len(shown) - _CLOSELY_MEASURED) // 2)
    middle = slice(skipped, skipped + _CLOSELY_MEASURED)
    fit = moments.fit(slice(first, last + 1))
    overall = [
        *_set_and_action(query, ref, masks),
        *circumstances,
        *_beyond_chance(patches(query), patches(ref)),
        *measure_residuals(query[middle], ref[middle], masks[middle]),
        *moments.beside(first, last),
        fit,
        np.log(max(fit, 0) * len(shown) + 0.1),
    ]
    return Run(moments.table[shown], moments.telling[shown], np.array(overall))


def _set_and_action(query: Values, ref: Values, masks: Values) -> Floats:
    """What stays is the set, with any logo. What departs from it is the action, which no other take has."""
    seen, weights = masks.sum(axis=0).clip(1), patches(masks.mean(axis=0)[None])
    usual_query, usual_ref = query.sum(axis=0) / seen, ref.sum(axis=0) / seen
    query, ref = (query - usual_query) * masks, (ref - usual_ref) * masks
    own, theirs, shared = (patches((a * b).mean(axis=0)[None]) for a, b in ((query, query), (ref, ref), (query, ref)))
    local = shared / np.sqrt((own + NOISE) * (theirs + NOISE))
    action: list[Floats] = [
        patch_mean(shared, weights)
        / np.sqrt((patch_mean(own, weights) + NOISE) * (patch_mean(theirs, weights) + NOISE))
    ]
    action += patch_quantiles(
        local,
        weights * (np.minimum(own, theirs) >= 0.3 * patch_mean(np.minimum(own, theirs), weights)),
        (0.1, 0.5, 0.9),
    )
    action += [log_energy(patch_mean(own, weights)), log_energy(patch_mean(theirs, weights))]
    sets = log_energy(patch_quantiles(patches((usual_query - usual_ref)[None] ** 2), weights))
    return np.concatenate([*action, *sets])


def _beyond_chance(query: Values, ref: Values) -> list[float]:
    """How steadily the steps of a run agree, and how much better than the same steps do at wrong offsets."""
    columns = []
    for order in 1, 2:
        ours, theirs = (np.diff(side, order, axis=0).reshape(-1, side[0].size) for side in (query, ref))
        if len(ours) < 2:
            columns += [0.0] * 4
            continue
        ours, theirs = (
            side / np.sqrt((side**2).sum(axis=1, keepdims=True) + NOISE * side.shape[1] / 4) for side in (ours, theirs)
        )
        table, steps = ours @ theirs.T, np.arange(len(ours))
        right = np.diagonal(table)
        shifts = np.arange(order + 1, len(ours) - order)[:WRONG_OFFSETS]
        wrong = table[steps, (steps + shifts[:, None]) % len(ours)].mean(axis=1) if len(shifts) else np.zeros(1)
        chance = np.sqrt(np.mean(wrong**2) + 0.02 / len(ours))
        steadiness = right.mean() / (right.std() + 0.05) * np.sqrt(len(ours))
        columns += [right.mean(), np.arcsinh(steadiness), np.arcsinh(right.mean() / chance), right.mean() - wrong.max()]
    return columns
