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
from msvsm.verifiers.pixels.measures import Aligned, Moments, measure_moments, measure_run
from msvsm.verifiers.pixels.overlays import has_rival_overlays
from msvsm.verifiers.pixels.registration import Registration

MOTION = 8
_BOTH_BLANK = 0.02  # log-odds: a blank frame bridges a match, and carries one on to the video's own end
_LEAST_ODDS = 1.0  # that a run must gather to be weighed at all
_FEWEST_PAIRS = 2
_LEVEL_PAIRS = 6  # a copy is as sure as its best so many pairs
_FAINT = 4.0  # grey levels of contrast, below which a frame may be all noise
_TOO_FAST, _UNKNOWABLE = 0.6, -0.4  # a reachable correlation, and the least that a pair under it counts for
_FRAME_JITTER = 0.02  # seconds by which a change of frame rate moves a frame
_UNLIKE_MARGIN = 0.15  # of correlation: the spread among unrelated frames
_LEAST_CUT, _PLAIN_CUT, _CUT_CONTRAST = 0.25, 0.7, 1.5  # unlikeness of two frames; and its ratio to those around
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
        moments, (query_blank, ref_blank) = measure_moments(aligned, by_changes=self.by_changes), aligned.blank
        times = alignment.query_time(aligned.ref_times)
        gains = self._gains(moments, within(times, span), abs(alignment.speed))
        step = spacing_of(aligned.ref_times, 1 / 3) / alignment.speed
        # The reference starts at its first sample, and its last sample lasts a step.
        beyond = np.r_[times[0] - step, times, times[-1] + step]
        edges = np.r_[times[0], (times[:-1] + times[1:]) / 2, beyond[-1]]
        found = []
        for first, last in rises(gains, CRITERIA.absence, _LEAST_ODDS):
            if np.count_nonzero(~(query_blank | ref_blank)[first : last + 1]) < _FEWEST_PAIRS:
                continue
            cuts = [self._cut_between(beyond[n], beyond[n + 1]) for n in (first, last + 1)]
            ends = (edges[n] if cut is None else cut for n, cut in zip((first, last + 1), cuts, strict=True))
            run = Span(*sorted(map(float, ends)))
            circumstances = self._circumstances(alignment, run, sum(cut is not None for cut in cuts))
            measured = measure_run(moments, first, last, circumstances)
            strength = self.decision.strength(measured, moments, slice(first, last + 1))
            still = self.by_changes and moments.telling[first + 1 : last + 1].sum() < CRITERIA.telling_changes
            fit = float(np.mean((moments.likeness * (1 + moments.telling))[first : last + 1]))
            found.append(
                Finding(alignment, run, strength, fit, bool(still), self.registration.mirrored, self.registration.inset)
            )
        return _bridged(found)

    def _gains(self, moments: Moments, judged: np.ndarray, speed: float) -> Floats:
        """What each pair adds to a run. A badly damaged copy is sure nowhere, so it is not ended by mere doubt."""
        surest, (query_blank, ref_blank) = CRITERIA.surest_moment, moments.aligned.blank
        odds = self.decision.moment_odds(moments)
        shown = judged & ~query_blank & ~ref_blank
        best = (
            np.convolve(odds.clip(-surest, surest)[shown] + surest, np.ones(_LEVEL_PAIRS))
            if shown.any()
            else np.zeros(1)
        )
        level = best.max() / np.clip(shown.sum(), 1, _LEVEL_PAIRS) - surest
        gains = odds + min(CRITERIA.benefit_of_doubt, (surest - level) / 2)
        gains = np.where(query_blank | ref_blank, _BOTH_BLANK, gains)
        reachable = _reachable(moments.aligned, speed)
        gains = np.where(reachable < _TOO_FAST, np.maximum(gains, _UNKNOWABLE), gains)
        gains[_plainly_absent(moments, shown, reachable)] = -surest
        if gains[judged].clip(0).sum() > CRITERIA.absence:
            gains[has_rival_overlays(moments.aligned)] = -surest
        return np.where(judged, gains.clip(-surest, surest) / max(1, speed), -np.inf)

    def _circumstances(self, alignment: Alignment, span: Span, cuts: int) -> list[float]:
        """A copy starts and ends at cuts, at a usual speed. A chance alignment of two takes fades in and out."""
        ref_span, window = alignment.ref_span(span), self.proposal.window
        query_ends = span.start < window.start + _NEAR_THE_END, span.end > window.end - _NEAR_THE_END
        ref_ends = ref_span.start < _NEAR_THE_END, ref_span.end > self.proposal.ref_seconds - _NEAR_THE_END
        odd_speed = abs(math.log(abs(alignment.speed)))
        # Whether a query or a reference ends there depends on how it was cut, so those count as one.
        bounded = min(2, cuts + sum(query_ends) + sum(ref_ends))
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


def _bridged(findings: list[Finding]) -> list[Finding]:
    """With copies made one that only a flicker parts, such as a transition that the two caught at other moments."""
    joined: list[Finding] = []
    for one in sorted(findings, key=lambda one: one.query_span):
        last = joined[-1] if joined else None
        if (
            last
            and min(last.strength, one.strength) >= 1
            and one.query_span.start - last.query_span.end < CRITERIA.shortest_gap
        ):
            span, surer = (
                Span(last.query_span.start, one.query_span.end),
                max(joined.pop(), one, key=lambda one: one.strength),
            )
            one = replace(
                surer, query_span=span, fit=(last.weight + one.weight) / span.seconds, still=last.still and one.still
            )
        joined.append(one)
    return joined


def _reachable(aligned: Aligned, speed: float) -> Floats:
    """The correlation that a perfect copy's pair would have. It falls where frames are out of step in fast motion."""
    steps = np.r_[0, correlation(aligned.ref[1:], aligned.ref[:-1]), 0]
    out_of_step = (aligned.lateness * speed + _FRAME_JITTER) / spacing_of(aligned.ref_times, 1)
    return 1 - 2 * (1 - np.maximum(steps[1:], steps[:-1])) * out_of_step


def _plainly_absent(moments: Moments, shown: np.ndarray, reachable: Floats) -> np.ndarray:
    """Which pairs are blacked out, or nothing alike though both have detail and neither moves too fast to tell."""
    aligned = moments.aligned
    if not shown.any():
        return np.zeros(len(shown), bool)
    query, ref = aligned.contrasts
    expected = ref * np.median(query[shown] / (ref[shown] + 0.5))  # a dark copy of a dark scene is blank by right
    query_blank, ref_blank = aligned.blank
    blacked_out = (query_blank & ~ref_blank & (expected > _FAINT)) | (ref_blank & ~query_blank & (query > _FAINT))
    reachable = np.minimum(reachable, np.quantile(moments.likeness[shown], 0.75))
    unlike = moments.likeness < CRITERIA.unlike_share * reachable - _UNLIKE_MARGIN
    return blacked_out | (unlike & ~query_blank & ~ref_blank & (np.maximum(query, expected) > _FAINT))
