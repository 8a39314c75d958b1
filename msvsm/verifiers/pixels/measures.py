"""What is measured of each aligned pair of frames, and of a run of them, for `decision` to weigh.

Looking alike proves little in a series, where all frames do. So most measures ask other things. Do the two change
in the same way, above all where either changes most? Is this pair closer than each is to the other's other moments?
Is what differs spread thinly, as a codec's noise is, or gathered in one place?
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.grid import Values, blurred

LAGS = (1, 3)  # in pairs
_NOISE = 0.002  # energy, of a cell of variance 1, that the codecs add to any change
_PATCH = 3  # cells along a side of the patches in which local energies are taken
_QUERY_ENERGY, _REF_ENERGY = 4, 5  # columns of a step's measures
_CUT, _CUT_CONTRAST = 0.0, 0.7  # the log of a step's energy at a cut, and by how much it exceeds the next step's
_WRONG_OFFSETS = 24
_OTHER_MOMENT = 0.9  # seconds from which a frame is another moment, rather than a neighbour
_ACTIVE = 0.02  # the energy of a change, in the patch where it is largest, that is half way to plain


class Aligned(NamedTuple):
    """Pairs of frames along an alignment, as detail on one grid, in the order of the reference's times."""

    query_times: Floats
    ref_times: Floats
    query: Values  # (pairs, height, width)
    ref: Values
    mask: Values  # the cells that count: (height, width), or one such for each pair
    contrasts: Floats  # (2, pairs): the spread of grey levels in the query's frames, and in the reference's
    lateness: Floats  # seconds by which each of the query's frames is out of step
    moving: bool  # whether each pair was registered by itself

    @property
    def blank(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of the query's frames show nothing, and which of the reference's."""
        return np.all(self.query == 0, axis=(1, 2)), np.all(self.ref == 0, axis=(1, 2))


class Moments(NamedTuple):
    """The measures of each pair. `table` is (pairs, measures); the other fields are drawn from it."""

    aligned: Aligned
    table: Floats
    likeness: Floats  # the correlation of the two frames
    telling: Floats  # 0..1: how plainly the step to this pair changed both, and alike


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


def measure_moments(aligned: Aligned, *, by_changes: bool = True) -> Moments:
    """Without `by_changes`, every pair is measured as if nothing had changed since its neighbours."""
    count = len(aligned.query)
    masks = np.broadcast_to(aligned.mask, aligned.query.shape)
    cells = masks.sum(axis=(1, 2)).clip(1)
    scale = np.sqrt(cells, dtype=np.float32)[:, None, None]
    query, ref, weights = aligned.query * scale, aligned.ref * scale, patches(masks)
    own, theirs, shared = patches(query * query), patches(ref * ref), patches(query * ref)
    likeness = _mean(shared, weights)
    residual = own + theirs - 2 * shared
    columns = [likeness, _log(1 - likeness), *_log(_quantiles(blurred(residual, 0.7), weights))]
    columns += _quantiles(shared / np.sqrt(own * theirs + 0.05), weights * (theirs > 0.2), (0.1, 0.5, 0.9))
    columns += [_log(blurred(np.minimum(own, theirs) - shared, 0.7).max(axis=(1, 2)))]  # each has its own detail there
    telling = np.zeros(count)
    for lag in LAGS:
        steps = np.zeros((count + lag, len(_STILL_STEP)))
        steps[:], known = _STILL_STEP, np.zeros(count + lag, bool)
        if by_changes and lag < count:
            both = masks[lag:] * masks[:-lag] if aligned.mask.ndim > 2 else np.float32(1)
            changes = (query[lag:] - query[:-lag]) * both, (ref[lag:] - ref[:-lag]) * both
            steps[lag:count], known[lag:count] = _step(*changes, weights[lag:]), True
        before, after = steps[:count], steps[lag:]
        # At an edge of a copy, one of a pair's two steps leads out of it, and says nothing of the pair itself.
        # Nor does a step across a cut, which two takes of one scene share as well as two copies do.
        sizes = np.minimum(steps[:, _QUERY_ENERGY], steps[:, _REF_ENERGY])
        larger = sizes[:count] - sizes[lag:]
        has_before = known[:count] & ~(known[lag:] & (sizes[:count] > _CUT) & (larger > _CUT_CONTRAST))
        has_after = known[lag:] & ~(known[:count] & (sizes[lag:] > _CUT) & (larger < -_CUT_CONTRAST))
        first = np.where(has_before == has_after, before[:, 0] >= after[:, 0], has_before)[:, None]
        better, worse = np.where(first, before, after), np.where(first, after, before)
        columns += [*better.T, *np.where((has_before & has_after)[:, None], worse, better).T[:3]]
        telling = np.maximum(telling, before[:, -1] / lag)
    columns += _against_other_moments(aligned, likeness)
    columns += [np.log(cells), np.minimum(aligned.lateness, 0.3), np.full(count, float(aligned.moving))]
    columns += _broad(patches(query), patches(ref), patches(masks) > 0.9, by_changes=by_changes)
    columns += [*np.log(aligned.contrasts + 0.5), *(_log(_mean(patches(side) ** 2, weights)) for side in (query, ref))]
    return Moments(aligned, np.column_stack(columns), likeness, telling)


def measure_run(moments: Moments, first: int, last: int, circumstances: list[float]) -> Run:
    """The measures of the pairs from `first` to `last`. `circumstances` are further ones, of the run as a whole."""
    aligned, (query_blank, ref_blank) = moments.aligned, moments.aligned.blank
    shown = first + np.flatnonzero(~(query_blank | ref_blank)[first : last + 1])
    masks = np.broadcast_to(aligned.mask, aligned.query.shape)[shown]
    scale = np.sqrt(masks.sum(axis=(1, 2), keepdims=True))
    query, ref, seen = aligned.query[shown] * scale, aligned.ref[shown] * scale, masks.sum(axis=0).clip(1)
    usual_query, usual_ref, weights = (
        query.sum(axis=0) / seen,
        ref.sum(axis=0) / seen,
        patches(masks.mean(axis=0)[None]),
    )
    circumstances = circumstances + _beyond_chance(patches(query), patches(ref))
    # What stays is the set, with any logo. What departs from it is the action, which no other take has.
    query, ref = (query - usual_query) * masks, (ref - usual_ref) * masks
    own, theirs, shared = (patches((a * b).mean(axis=0)[None]) for a, b in ((query, query), (ref, ref), (query, ref)))
    local = shared / np.sqrt((own + _NOISE) * (theirs + _NOISE))
    action: list[Floats] = [
        _mean(shared, weights) / np.sqrt((_mean(own, weights) + _NOISE) * (_mean(theirs, weights) + _NOISE))
    ]
    action += _quantiles(
        local, weights * (np.minimum(own, theirs) >= 0.3 * _mean(np.minimum(own, theirs), weights)), (0.1, 0.5, 0.9)
    )
    action += [_log(_mean(own, weights)), _log(_mean(theirs, weights))]
    sets = _log(_quantiles(patches((usual_query - usual_ref)[None] ** 2), weights))
    return Run(moments.table[shown], moments.telling[shown], np.r_[np.concatenate([*action, *sets]), circumstances])


def _step(query: Values, ref: Values, weights: Values) -> Floats:
    """(steps, measures) of how two stacks of changes agree. The first is the plain correlation, the last `telling`."""
    own, theirs, shared = (blurred(patches(a * b), 0.7) for a, b in ((query, query), (ref, ref), (query, ref)))

    def agreement(focus: Values) -> Floats:
        return _mean(shared, focus) / np.sqrt((_mean(own, focus) + _NOISE) * (_mean(theirs, focus) + _NOISE))

    peaks = own.max(axis=(1, 2)), theirs.max(axis=(1, 2))
    by_query, by_ref = agreement(own * weights), agreement(theirs * weights)
    mutual = agreement(np.minimum(own, theirs) * weights)
    clash = (np.minimum(own, theirs) - shared.clip(0)).max(axis=(1, 2))  # both change there, in different ways
    missing = (theirs - 2 * np.sqrt(own * theirs)).max(axis=(1, 2))  # the reference changes there, and the query not
    added = (own - 2 * np.sqrt(own * theirs)).max(axis=(1, 2))
    telling = np.minimum(*peaks) / (np.minimum(*peaks) + _ACTIVE) * np.maximum(by_query, by_ref).clip(0)
    energies = _mean(own, weights), _mean(theirs, weights), *peaks, clash, missing, added
    return np.column_stack([agreement(weights), by_ref, by_query, mutual, *map(_log, energies), telling])


def _broad(query: Values, ref: Values, inside: np.ndarray, *, by_changes: bool) -> list[Floats]:
    """For each pair, how its broad shapes agree, which outlast blur and noise: as they are, and as they bend in time.

    Two takes of one pan change alike. Only a copy has the same jolts, which the second difference brings out.
    """
    columns = [_agreement(query, ref, inside)]
    for lag in LAGS:
        before, after = (np.clip(np.arange(len(query)) + step, 0, len(query) - 1) for step in (-lag, lag))
        mask = inside & inside[before] & inside[after] & by_changes
        back, forth = ([side - side[other] for side in (query, ref)] for other in (before, after))
        steps = _agreement(back[0], back[1], mask), _agreement(forth[0], forth[1], mask)
        bends = back[0] + forth[0], back[1] + forth[1]
        columns += [np.minimum(*steps), _agreement(*bends, mask), *(_log(_mean(bend**2, mask)) for bend in bends)]
    return columns


def _agreement(query: Values, ref: Values, weights: np.ndarray) -> Floats:
    own, theirs = (_mean(side * side, weights) + _NOISE / 4 for side in (query, ref))
    return _mean(query * ref, weights) / np.sqrt(own * theirs)


def _beyond_chance(query: Values, ref: Values) -> list[float]:
    """How steadily the steps of a run agree, and how much better than the same steps do at wrong offsets."""
    columns = []
    for order in 1, 2:
        ours, theirs = (np.diff(side, order, axis=0).reshape(-1, side[0].size) for side in (query, ref))
        if len(ours) < 2:
            columns += [0.0] * 4
            continue
        ours, theirs = (
            side / np.sqrt((side**2).sum(axis=1, keepdims=True) + _NOISE * side.shape[1] / 4) for side in (ours, theirs)
        )
        table, steps = ours @ theirs.T, np.arange(len(ours))
        right = np.diagonal(table)
        shifts = np.arange(order + 1, len(ours) - order)[:_WRONG_OFFSETS]
        wrong = table[steps, (steps + shifts[:, None]) % len(ours)].mean(axis=1) if len(shifts) else np.zeros(1)
        chance = np.sqrt(np.mean(wrong**2) + 0.02 / len(ours))
        steadiness = right.mean() / (right.std() + 0.05) * np.sqrt(len(ours))
        columns += [right.mean(), np.arcsinh(steadiness), np.arcsinh(right.mean() / chance), right.mean() - wrong.max()]
    return columns


def _against_other_moments(aligned: Aligned, likeness: Floats) -> list[Floats]:
    """By how much each pair beats the best other moment of each video, and by how much a perfect copy would."""
    query, ref = (side.reshape(len(side), -1) for side in (aligned.query, aligned.ref))
    others = np.abs(aligned.ref_times[:, None] - aligned.ref_times) > _OTHER_MOMENT
    across = np.where(others, query @ ref.T, 0)
    columns = []
    for rivals, side in (across.max(axis=1), ref), (across.max(axis=0), query):
        margin, perfect = likeness - rivals, 1 - np.where(others, side @ side.T, 0).max(axis=1).clip(0, 1)
        columns += [np.arcsinh(margin / 0.01), _log(perfect), np.clip(margin / (perfect + _NOISE), -1.5, 1.5)]
    return columns


def patches(images: Values) -> Values:
    """The means of a stack of images over small square patches."""
    return _pooling(images.shape[1]) @ images @ _pooling(images.shape[2]).T


@cache
def _pooling(cells: int) -> Values:
    patch = np.arange(cells) * max(1, cells // _PATCH) // cells
    members = patch == np.arange(patch[-1] + 1)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


def _mean(values: Values, weights: Values) -> Floats:
    return (values * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-9)


def _quantiles(values: Floats, weights: Floats, shares: tuple[float, ...] = (0.25, 0.6, 0.9, 1.0)) -> list[Floats]:
    """For each share, each image's quantile among the patches that lie mostly in the mask."""
    counts = (weights > 0.5).sum(axis=(1, 2))
    ordered = np.sort(np.where(weights > 0.5, values, np.inf).reshape(len(values), -1), axis=1)
    chosen = (ordered[np.arange(len(ordered)), (share * (counts - 1)).astype(int)] for share in shares)
    return [np.where(counts > 0, one, 0) for one in chosen]


def _log(energies: Floats | list[Floats]) -> Floats:
    return np.log(np.maximum(energies, 0) + _NOISE / 2)


_NOTHING = np.zeros((1, _PATCH, _PATCH), np.float32)
_STILL_STEP = _step(_NOTHING, _NOTHING, np.ones((1, 1, 1), np.float32))[0]
