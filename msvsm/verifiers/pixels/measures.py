"""What is measured of each aligned pair of frames, for `decision` to weigh.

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
from msvsm.verifiers.pixels.patches import NOISE, PATCH, log_energy, patch_mean, patch_quantiles, patches

LAGS = (1, 3)  # in pairs
_QUERY_ENERGY, _REF_ENERGY = 4, 5  # columns of a step's measures
_CUT, _CUT_CONTRAST = 0.0, 0.7  # the log of a step's energy at a cut, and by how much it exceeds the next step's
_OTHER_MOMENT = 0.9  # seconds from which a frame is another moment, rather than a neighbour
_EDGE_PAIRS = 6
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

    @property
    def either_blank(self) -> np.ndarray:
        return np.logical_or(*self.blank)


class Moments(NamedTuple):
    """The measures of each pair. `table` is (pairs, measures); the other fields are drawn from it."""

    aligned: Aligned
    table: Floats
    likeness: Floats  # the correlation of the two frames
    telling: Floats  # 0..1: how plainly the step to this pair changed both, and alike

    def fit(self, pairs: slice) -> float:
        """The mean likeness of some pairs, which counts up to double where their changes agree too."""
        return float(np.mean((self.likeness * (1 + self.telling))[pairs]))

    def two_dimensional(self, pairs: slice) -> float:
        """The slope that some pairs share across their main direction, as a share of that along it. 0 for one edge."""
        few = slice(None, None, 1 + len(self.likeness[pairs]) // _EDGE_PAIRS)
        ours, theirs = (
            np.reshape(np.gradient(side[pairs][few], axis=(1, 2)), (2, -1))
            for side in (self.aligned.query, self.aligned.ref)
        )
        least, most = np.linalg.eigvalsh(ours @ theirs.T + theirs @ ours.T)
        return float(least / (abs(most) + 1e-9))

    def beside(self, first: int, last: int) -> Floats:
        """The likeness of the two pairs just outside a run, as shares of its own, the lower first. 0 for none."""
        outside = self.likeness[[n for n in (first - 1, last + 1) if 0 <= n < len(self.likeness)]]
        shares = np.clip(outside / (abs(np.median(self.likeness[first : last + 1])) + 0.05), 0, 1.2)
        return np.sort(np.r_[shares, 0, 0])[-2:]


def measure_moments(aligned: Aligned, *, by_changes: bool = True) -> Moments:
    """Without `by_changes`, every pair is measured as if nothing had changed since its neighbours."""
    count = len(aligned.query)
    masks = np.broadcast_to(aligned.mask, aligned.query.shape)
    cells = masks.sum(axis=(1, 2)).clip(1)
    scale = np.sqrt(cells, dtype=np.float32)[:, None, None]
    query, ref, weights = aligned.query * scale, aligned.ref * scale, patches(masks)
    own, theirs, shared = patches(query, query), patches(ref, ref), patches(query, ref)
    likeness = patch_mean(shared, weights)
    residual = own + theirs - 2 * shared
    columns = [likeness, log_energy(1 - likeness), *log_energy(patch_quantiles(blurred(residual, 0.7), weights))]
    columns += patch_quantiles(shared / np.sqrt(own * theirs + 0.05), weights * (theirs > 0.2), (0.1, 0.5, 0.9))
    each_its_own = np.minimum(own, theirs) - shared
    columns += [log_energy(blurred(each_its_own, 0.7).max(axis=(1, 2)))]
    telling = np.zeros(count)
    for lag in LAGS:
        steps = np.zeros((count + lag, len(_still_step())))
        steps[:], known = _still_step(), np.zeros(count + lag, bool)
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
    broad = patches(query), patches(ref)
    columns += _broad(*broad, weights > 0.9, by_changes=by_changes)
    columns += [
        *np.log(aligned.contrasts + 0.5),
        *(log_energy(patch_mean(side**2, weights)) for side in broad),
    ]
    return Moments(aligned, np.column_stack(columns), likeness, telling)


def _step(query: Values, ref: Values, weights: Values) -> Floats:
    """(steps, measures) of how two stacks of changes agree. The first is the plain correlation, the last `telling`."""
    own, theirs, shared = (blurred(patches(a, b), 0.7) for a, b in ((query, query), (ref, ref), (query, ref)))

    def agreement(focus: Values) -> Floats:
        return patch_mean(shared, focus) / np.sqrt(
            (patch_mean(own, focus) + NOISE) * (patch_mean(theirs, focus) + NOISE)
        )

    peaks = own.max(axis=(1, 2)), theirs.max(axis=(1, 2))
    by_query, by_ref = agreement(own * weights), agreement(theirs * weights)
    mutual = agreement(np.minimum(own, theirs) * weights)
    clash = (np.minimum(own, theirs) - shared.clip(0)).max(axis=(1, 2))  # both change there, in different ways
    missing = (theirs - 2 * np.sqrt(own * theirs)).max(axis=(1, 2))  # the reference changes there, and the query not
    added = (own - 2 * np.sqrt(own * theirs)).max(axis=(1, 2))
    telling = np.minimum(*peaks) / (np.minimum(*peaks) + _ACTIVE) * np.maximum(by_query, by_ref).clip(0)
    energies = patch_mean(own, weights), patch_mean(theirs, weights), *peaks, clash, missing, added
    return np.column_stack([agreement(weights), by_ref, by_query, mutual, *map(log_energy, energies), telling])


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
        columns += [
            np.minimum(*steps),
            _agreement(*bends, mask),
            *(log_energy(patch_mean(bend**2, mask)) for bend in bends),
        ]
    return columns


def _agreement(query: Values, ref: Values, weights: np.ndarray) -> Floats:
    own, theirs = (patch_mean(side * side, weights) + NOISE / 4 for side in (query, ref))
    return patch_mean(query * ref, weights) / np.sqrt(own * theirs)


def _against_other_moments(aligned: Aligned, likeness: Floats) -> list[Floats]:
    """By how much each pair beats the best other moment of each video, and by how much a perfect copy would."""
    query, ref = (side.reshape(len(side), -1) for side in (aligned.query, aligned.ref))
    others = np.abs(aligned.ref_times[:, None] - aligned.ref_times) > _OTHER_MOMENT
    across = np.where(others, query @ ref.T, 0)
    columns = []
    for rivals, side in (across.max(axis=1), ref), (across.max(axis=0), query):
        margin, perfect = likeness - rivals, 1 - np.where(others, side @ side.T, 0).max(axis=1).clip(0, 1)
        columns += [np.arcsinh(margin / 0.01), log_energy(perfect), np.clip(margin / (perfect + NOISE), -1.5, 1.5)]
    return columns


@cache
def _still_step() -> Floats:
    nothing = np.zeros((1, PATCH, PATCH), np.float32)
    return _step(nothing, nothing, np.ones((1, 1, 1), np.float32))[0]
