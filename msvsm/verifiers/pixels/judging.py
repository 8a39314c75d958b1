"""Judging an alignment moment by moment: where the copy is present, where it is absent, and where none can tell."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Finding, Proposal
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.localisation import rises
from msvsm.verifiers.pixels.decision import Decision
from msvsm.verifiers.pixels.grid import correlation
from msvsm.verifiers.pixels.measures import Aligned, Moments, measure_moments
from msvsm.verifiers.pixels.presence import presence
from msvsm.verifiers.pixels.registration import Registration
from msvsm.verifiers.pixels.runs import measure_run
from msvsm.verifiers.rivals import strongest

MOTION = 8  # measures
_LEAST_ODDS = 1.0  # that a run must gather to be weighed at all
_FEWEST_PAIRS = 2
_POOR_COPY, _CLEAN_COPY = 0.5, 0.85  # correlations
_CUT_LIKENESS = 0.5  # the correlation of two samples of a reference below which a cut may lie between them
_LEAST_CUT, _PLAIN_CUT, _CUT_CONTRAST = 0.25, 0.7, 1.5  # unlikeness of two frames; and its ratio to those around
_UNLIKE = 0.3  # the share of a run's likeness below which a pair shows something else
_STILL_ALIKE = 0.5  # and that from which a pair beside a run is of the same shot
_NEAR_THE_END = 0.5  # seconds


@dataclass(frozen=True)
class Judge:
    """Judges alignments in one stretch of a query. `cuts` has each frame's unlikeness to the one before, 0..1."""

    decision: Decision
    proposal: Proposal
    registration: Registration
    query_times: Floats
    cuts: Floats
    by_changes: bool
    setting: Callable[[Alignment, Span], list[float]]  # a run's prominence, and then MOTION measures of its framing

    def findings(self, aligned: Aligned, alignment: Alignment, span: Span) -> list[Finding]:
        """The runs of moments in `span` at which the copy is not absent. Pairs outside it only serve as rivals."""
        if len(aligned.query) < _FEWEST_PAIRS:
            return []
        found = self._runs(aligned, alignment, span)
        if CRITERIA.doubtful[0] <= strongest(found) < CRITERIA.doubtful[1]:
            # The networks expect the query to be the edited one of the two, and it may be the reference.
            swapped = aligned._replace(query=aligned.ref, ref=aligned.query, contrasts=aligned.contrasts[::-1])
            found = max(found, self._runs(swapped, alignment, span), key=_merit)
        return found

    def _runs(self, aligned: Aligned, alignment: Alignment, span: Span) -> list[Finding]:
        moments = measure_moments(aligned, by_changes=self.by_changes)
        odds, judged = self.decision.moment_odds(moments), within(alignment.query_time(aligned.ref_times), span)
        gains = presence(moments, odds, judged, abs(alignment.speed))
        # The worse a copy fits at its best, the longer it may seem absent without being so.
        quality = np.quantile(moments.likeness[judged], 0.75) if judged.any() else 1
        patience = np.interp(quality, (_POOR_COPY, _CLEAN_COPY), (CRITERIA.absence_if_poor, CRITERIA.absence))
        found = []
        for first, last in rises(gains, float(patience), _LEAST_ODDS):
            if (run := self._run(moments, alignment, first, last)) and run.strength >= 1:
                trimmed = self._without_doubtful_ends(moments, odds, alignment, first, last)
                whole, run = run, run if trimmed == (first, last) else self._run(moments, alignment, *trimmed)
                # The core was picked for its odds, so they are no further evidence unless its fit is sharp.
                if run and (run.strength < whole.strength or run.fit < CRITERIA.sharp_fit):
                    run = replace(run, strength=whole.strength)
            found += [run] if run else []
        return found

    def _without_doubtful_ends(
        self, moments: Moments, odds: Floats, alignment: Alignment, first: int, last: int
    ) -> tuple[int, int]:
        """A sure copy does not speak for an end that is much less sure, least of all if that is another shot."""
        blank = moments.aligned.either_blank
        own = np.where(blank, 0, odds)[first : last + 1]
        gains = own - min(CRITERIA.surest_moment, CRITERIA.end_share * np.quantile(own, 0.9))
        if not (cores := rises(gains, np.inf, _LEAST_ODDS)):
            return first, last
        core_first, core_last = first + cores[0][0], first + cores[-1][1]
        steps = correlation(moments.aligned.ref[1:], moments.aligned.ref[:-1])
        # A few lucky moments must not carry the core over a cut, into a shot that is much less sure.
        shots = np.split(np.arange(first, last + 1), 1 + np.flatnonzero(steps[first:last] < _CUT_LIKENESS))
        shots = [shot for shot in shots if shot[-1] >= core_first and shot[0] <= core_last]
        least = CRITERIA.shot_share * np.quantile(own, 0.9)
        if len(shots) > 1 and odds[shots[0]].mean() < least:
            core_first = shots.pop(0)[-1] + 1
        if len(shots) > 1 and odds[shots[-1]].mean() < least:
            core_last = shots[-1][0] - 1
        unlike = (moments.likeness < _UNLIKE * np.median(moments.likeness[core_first : core_last + 1])) & ~blank

        def stands(start: int, end: int, step: int) -> bool:
            if end - start < _FEWEST_PAIRS or not (run := self._run(moments, alignment, start, end)):
                return not (unlike & (odds < CRITERIA.surest_moment / 2))[start : end + 1].any()
            is_cut = steps[step] < _CUT_LIKENESS < np.median(steps[start:end])
            return run.strength >= (CRITERIA.own_shot if is_cut else CRITERIA.own_end)

        return (
            first if stands(first, core_first - 1, core_first - 1) else core_first,
            last if stands(core_last + 1, last, core_last) else core_last,
        )

    def _run(self, moments: Moments, alignment: Alignment, first: int, last: int) -> Finding | None:
        """The finding that some consecutive pairs make. None if too few of them show anything."""
        aligned, pairs = moments.aligned, slice(first, last + 1)
        if (shown := int(np.count_nonzero(~aligned.either_blank[pairs]))) < _FEWEST_PAIRS:
            return None
        times, step = alignment.query_time(aligned.ref_times), spacing_of(aligned.ref_times, 1 / 3) / alignment.speed
        # The reference starts at its first sample, and its last sample lasts a step.
        beyond = np.r_[times[0] - step, times, times[-1] + step]
        edges = np.r_[times[0], (times[:-1] + times[1:]) / 2, beyond[-1]]
        cuts = [self._cut_between(beyond[n], beyond[n + 1]) for n in (first, last + 1)]
        ends = (edges[n] if cut is None else cut for n, cut in zip((first, last + 1), cuts, strict=True))
        span = self.proposal.clipped(alignment, Span(*sorted(map(float, ends))))
        bounded = min(2, sum(cut is not None for cut in cuts) + self._ends_of_videos(alignment, span))
        run = measure_run(moments, first, last, self._circumstances(alignment, span, bounded))
        fit, beside = moments.fit(pairs), moments.beside(first, last)
        open_ends = max(2 - bounded, int(np.sum(beside > _STILL_ALIKE)))
        strength = self.decision.strength(run, moments, pairs) * _plausibility(alignment, fit, shown, open_ends)
        strength *= float(np.clip(fit * (last + 1 - first) / CRITERIA.least_total_fit, 0, 1))
        strength *= _distinctness(moments, pairs)
        if aligned.moving and shown >= CRITERIA.long_tracked:
            strength *= CRITERIA.long_tracked_gain
        still = self.by_changes and moments.telling[first + 1 : last + 1].sum() < CRITERIA.telling_changes
        if still:  # a reference's two samples may show the query's one frame
            shortest = min(CRITERIA.shortest_still, self.proposal.window.seconds, self.proposal.ref_seconds)
            strength *= min(1.0, span.seconds / shortest)
        pose = self.registration
        return Finding(
            alignment,
            span,
            strength,
            fit,
            bool(still),
            pose.mirrored,
            pose.inset,
            pose.shared(),
            contested=self.by_changes,
        )

    def _ends_of_videos(self, alignment: Alignment, span: Span) -> int:
        """Whether a query or a reference ends with a run depends on how it was cut, so both count as cuts do."""
        ref_span, window = alignment.ref_span(span), self.proposal.window
        query_ends = span.start < window.start + _NEAR_THE_END, span.end > window.end - _NEAR_THE_END
        ref_ends = ref_span.start < _NEAR_THE_END, ref_span.end > self.proposal.ref_seconds - _NEAR_THE_END
        return int(sum(query_ends) + sum(ref_ends))

    def _circumstances(self, alignment: Alignment, span: Span, bounded: int) -> list[float]:
        odd_speed = abs(math.log(abs(alignment.speed)))
        return [
            bounded,
            odd_speed > 1e-6,
            odd_speed,
            alignment.speed < 0,
            self.registration.mirrored,
            *self.setting(alignment, span),
            *self.registration.oddness(),
        ]

    def _cut_between(self, one: float, other: float) -> float | None:
        """The time of the query's cut between two times, if it has one there."""
        step = spacing_of(self.query_times, 1)
        span, between = Span(*sorted((one, other))).padded(step), self.query_times - step / 2
        cuts = self.cuts * within(between, span)
        if cuts.max() < _LEAST_CUT:
            return None
        usual = np.median(self.cuts[within(between, span.padded(1))])
        return float(between[cuts.argmax()]) if cuts.max() >= min(_PLAIN_CUT, _CUT_CONTRAST * usual) else None


def _merit(runs: list[Finding]) -> tuple[float, float]:
    """How much the copies among some runs explain, and then the greatest strength."""
    return sum(one.weight for one in runs if one.strength >= 1), strongest(runs)


def _plausibility(alignment: Alignment, fit: float, pairs: int, open_ends: int) -> float:
    """A copy starts and ends at cuts, at a usual speed. A chance alignment of two takes fades in and out, at any.

    The networks underrate this, since they also learn from parts of copies, and from many at odd speeds.
    """
    share = CRITERIA.open_at_both_ends if open_ends > 1 else 1.0
    if open_ends and fit < CRITERIA.sharp_fit:
        share *= min(1.0, pairs / CRITERIA.fewest_in_mid_shot)
    if alignment.speed != 1:
        share *= min(1.0, pairs / CRITERIA.fewest_at_odd_speed)
        share *= CRITERIA.loose_at_odd_speed if fit < CRITERIA.loose_fit else 1
    return share


def _distinctness(moments: Moments, pairs: slice) -> float:
    """The share of its strength that a run keeps, if its pictures are such that others might fit them too.

    Given a homography for each pair, stripes follow any other stripes, and any two pictures fit a little.
    """
    two_dimensional = moments.two_dimensional(pairs)
    if not moments.aligned.moving:
        return float(np.interp(two_dimensional, CRITERIA.one_edge, (CRITERIA.one_edge_share, 1)))
    likeness = moments.likeness[pairs][~moments.aligned.either_blank[pairs]].mean()
    return float(
        np.interp(two_dimensional, CRITERIA.one_edge, (0, 1)) * np.interp(likeness, CRITERIA.tracked_likeness, (0, 1))
    )
