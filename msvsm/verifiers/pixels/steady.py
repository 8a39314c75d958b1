"""Verifying a copy whose framing holds still: one homography serves all its frames."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from msvsm.records import Span, covered_seconds
from msvsm.timing.alignment import Alignment
from msvsm.verifiers.base import Finding, Proposal
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.gaps import bridged
from msvsm.verifiers.jumps import split_at_jumps
from msvsm.verifiers.localisation import Pairs, along_voted_alignments
from msvsm.verifiers.pixels.comparison import FrameComparison
from msvsm.verifiers.pixels.decision import Decision
from msvsm.verifiers.pixels.grid import FINE, Grid, correlation
from msvsm.verifiers.pixels.judging import MOTION, Judge
from msvsm.verifiers.pixels.pairing import FinePairing
from msvsm.verifiers.pixels.registration import Registration, register_along
from msvsm.verifiers.pixels.thumbnails import Thumbnails
from msvsm.verifiers.pixels.triage import Triage, measure_glance
from msvsm.verifiers.rivals import best_and_repeats

_REACH = 0.6  # seconds by which an alignment of anchors may be off
_REFITS = 2
_CONTEXT = 1.5  # seconds to either side of a stretch that are judged with it
_SAME_ALIGNMENT = 0.12  # seconds
_GROWN = 1.2  # a stretch that grows by this factor is worth fitting again
_SHRUNK = 0.7  # and so is a run that is only this share of its stretch
_PROMISING = 0.3  # the strength from which a run is worth that
_UNMISTAKABLE = 1.3  # a copy that fits so well leaves no doubt about its alignment
_PEAK_PAIRS = 6
_DRIFT, _PAN_PAIRS = 2.0, 10  # seconds between the offsets of pieces that may be one pan, and pairs that decide
_PAN_PACE = 0.25  # by which the speed of such a piece may seem to differ from 1
_AS_GOOD = 0.01  # of correlation
_FAST = 0.75  # the unlikeness of two samples in a row
_FLASHING = 0.6  # and that of two of the query's, which are four times as close
_LIKENESS_SPREAD = 0.05  # between two samples of the pairs of one copy


class _Tried(NamedTuple):
    """An alignment that was judged, with its coarse fit on average and over its best few pairs."""

    alignment: Alignment
    span: Span
    fit: float
    peak: float
    hopeless: bool = False


class SteadySearch:
    """Searches a stretch of a query and one of a reference, under a registration that it may sharpen."""

    def __init__(
        self, query: Thumbnails, ref: Thumbnails, registration: Registration, grid: Grid, proposal: Proposal,
        decision: Decision, *, by_changes: bool,
    ) -> None:  # fmt: skip
        self._query, self._ref, self._proposal, self._decision = query, ref, proposal, decision
        self._by_changes, self._refits, self._triage = by_changes, 0, Triage(decision, proposal)
        self._tried: list[_Tried] = []
        self._copies: list[tuple[Span, float]] = []  # with each one's coarse fit
        self._register(registration, grid)

    def findings(self) -> list[Finding]:
        """Along the alignments that the frames themselves vote for, and along the proposed one."""
        proposal, comparison = self._proposal, self._comparison
        found = along_voted_alignments(comparison.anchors(), comparison.ref_step, proposal.speeds, self._examine)
        sharp = (span.overlap(proposal.query_span) for span, fit in self._copies if fit > _UNMISTAKABLE)
        if sum(sharp) <= proposal.query_span.seconds / 2:
            seen = proposal.query_span.padded(self._comparison.ref_step)
            found += self._examine(self._comparison.best_at_normal_speed(seen), seen)
            found += self._examine(proposal.alignment, proposal.query_span)
            still = self._comparison.longest_fit()
            found += [one for span in self._comparison.stretches(still) for one in self._judge(still, span)]
        found = bridged(self._as_one_pan(found), self._is_too_fast_to_tell)
        found = [self._centred(one) if one.still else one for one in found]
        if proposal.traced:
            found = [replace(one, trace=self._comparison.trace(one.alignment, one.query_span)) for one in found]
        return found

    def _register(self, registration: Registration, grid: Grid) -> None:
        self._registration, self._grid = registration, grid
        self._pairing: FinePairing | None = None
        self._paired_at = -1.0
        self._comparison = FrameComparison(
            self._query, self._ref, grid, registration.homography, by_changes=self._by_changes
        )

    def _examine(self, alignment: Alignment, seen: Span) -> list[Finding]:
        found = []
        for fitted, stretch in self._stretches(alignment, seen):
            for piece in split_at_jumps(self._comparison, fitted, stretch):
                runs = self._judge(*piece, context=_CONTEXT if piece[1] == stretch else 0.0)
                # What is no copy may have pulled the alignment aside, as a talk does that follows an intro.
                short = [one for one in runs if one.query_span.seconds < _SHRUNK * piece[1].seconds]
                for run in (one for one in short if one.strength >= _PROMISING):
                    runs += self._judge_alone(run)
                found += runs
        return found

    def _as_one_pan(self, found: list[Finding]) -> list[Finding]:
        """Under a homography that is a little off, one pan seems to jump whenever its pace changes."""
        copies = [one for one in best_and_repeats(found) if one.strength >= 1]
        paced = [one for one in copies if abs(one.alignment.speed - 1) < _PAN_PACE]
        if len(paced) < 2:
            return found
        longest = max(paced, key=lambda one: one.weight)
        pieces = [one for one in paced if abs(_lead(one) - _lead(longest)) < _DRIFT]
        if np.ptp(leads := [_lead(one) for one in pieces]) < CRITERIA.shortest_jump:
            return found
        own = [self._comparison.pairs(one.alignment, one.query_span) for one in pieces]
        pairs = Pairs(*map(np.concatenate, zip(*own, strict=True))).spread(_PAN_PAIRS)
        middle = Alignment(float(np.mean(leads)), 1.0)
        straight = register_along(self._registration, self._query, self._ref, middle, pairs.cols)
        if not straight or straight[0].fit < self._comparison.likeness(pairs) - _AS_GOOD:
            return found
        self._register(straight[0], straight[0].grid(self._query, self._ref) or self._grid)
        self._tried, self._copies, self._refits = [], [], _REFITS + 1
        span = Span(min(one.query_span.start for one in pieces), max(one.query_span.end for one in pieces))
        again = self._examine(straight[1], span)
        covered = covered_seconds([one.query_span for one in again if one.strength >= 1])
        if covered < _SHRUNK * covered_seconds([one.query_span for one in pieces]):
            return found
        return again + [
            one for one in found if not one.query_span.overlap(span) or (one in copies and one not in pieces)
        ]

    def _centred(self, still: Finding) -> Finding:
        """One that reaches an end of what was looked at may go on, and stays where there is room for that."""
        shown, span = self._comparison.shown, still.query_span
        if min(span.start - shown.start, shown.end - span.end) < _CONTEXT:
            return still
        return replace(still, alignment=self._comparison.centred(still.alignment, span))

    def _is_too_fast_to_tell(self, alignment: Alignment, gap: Span) -> bool:
        """Whether both change so fast in a gap that no two frames are one moment, and yet may be the same shots."""
        rows, cols = self._comparison.pairs(alignment, gap)
        if len(cols) < 2 or np.median(self._comparison.ref_steps[cols[1:]]) < _FAST:
            return False
        if np.median(self._comparison.cuts[rows.min() : rows.max() + 1]) > _FLASHING:  # then outlines change too
            return True
        seen = self._grid.outlines(self._query.frames[rows], self._registration.homography)
        return bool(correlation(seen, self._grid.outlines(self._ref.frames[cols])).mean() > CRITERIA.same_outlines)

    def _judge_alone(self, run: Finding) -> list[Finding]:
        """With the alignment fitted to this run only, and the homography too if no copy has been found under it."""
        pairs = self._comparison.pairs(run.alignment, run.query_span)
        may_refit = not self._copies and self._refits <= _REFITS and len(pairs.cols) > 1
        if may_refit and (better := self._comparison.better_homography(pairs, self._registration.fit)):
            self._register(self._registration._replace(homography=better[0], fit=better[1]), self._grid)
            self._refits, self._tried = _REFITS + 1, []
        again = self._comparison.fitted(run.alignment, run.query_span, _REACH / 2, self._proposal.speeds)
        return self._judge(again, run.query_span)

    def _stretches(self, alignment: Alignment, seen: Span) -> list[tuple[Alignment, Span]]:
        """Each stretch that looks alike along an alignment, with its own best fit. The first may sharpen the pose."""
        comparison, speeds, found = self._comparison, self._proposal.speeds, []
        alignment = comparison.fitted(alignment, seen.padded(comparison.ref_step / 2), _REACH, speeds)
        for span in comparison.stretches(alignment):
            fitted = alignment
            for _ in range(3):
                fitted = comparison.fitted(fitted, span, _REACH / 2, speeds)
                before, span = span, max(comparison.stretches(fitted), key=span.overlap, default=span)
                if span.seconds < _GROWN * before.seconds:
                    break
            found.append((fitted, span))
        if found and self._refits < _REFITS and not self._copies:
            longest = max(found, key=lambda one: one[1].seconds)
            pairs, self._refits = comparison.pairs(*longest), self._refits + 1
            # Other moments of a moving camera fit under other homographies, but less well than the anchors did.
            least = self._registration.fit - _LIKENESS_SPREAD
            if len(pairs.cols) > 1 and (better := comparison.better_homography(pairs, least)):
                self._register(self._registration._replace(homography=better[0], fit=better[1]), self._grid)
                return self._stretches(*longest)
            self._refits = _REFITS
        return found

    def _judge(self, alignment: Alignment, span: Span, context: float = _CONTEXT) -> list[Finding]:
        comparison = self._comparison
        if len((pairs := comparison.pairs(alignment, span)).cols) < 2:
            return []
        fits = comparison.fit(*pairs)
        tried = _Tried(alignment, span, float(fits.mean()), np.convolve(fits, np.ones(_PEAK_PAIRS)).max())
        if self._is_settled(tried):
            return []
        glance = measure_glance(comparison, self._registration, alignment, span)
        found = self._triage.at_a_glance(glance, lambda: self._look_closely(alignment, span, context))
        self._tried.append(tried._replace(hopeless=all(one.strength < _PROMISING for one in found)))
        for one in (one for one in found if one.strength >= 1):
            own = comparison.pairs(alignment, one.query_span)
            self._copies.append((one.query_span, float(comparison.fit(*own).sum() / max(1, len(own.cols)))))
        return found

    def _look_closely(self, alignment: Alignment, span: Span, context: float) -> list[Finding]:
        if not (pairing := self._pairing_for(self._comparison.pairs(alignment, span))):
            return []
        judge = Judge(
            self._decision,
            self._proposal,
            self._registration,
            self._query.times,
            self._comparison.cuts,
            self._by_changes,
            self._setting,
        )
        return judge.findings(pairing.aligned(alignment, span.padded(_CONTEXT)), alignment, span.padded(context))

    def _setting(self, alignment: Alignment, span: Span) -> list[float]:
        return [*self._comparison.prominence(alignment, span), *[0.0] * MOTION]

    def _pairing_for(self, pairs: Pairs) -> FinePairing | None:
        """Its homography is exact for the most alike pairs so far."""
        likeness = self._comparison.likeness(pairs)
        if likeness > self._paired_at + _LIKENESS_SPREAD and (
            grid := self._registration.grid(self._query, self._ref, FINE)
        ):
            self._paired_at = likeness
            self._pairing = FinePairing(
                self._query, self._ref, self._comparison, grid, self._registration.homography, pairs
            )
        return self._pairing

    def _is_settled(self, new: _Tried) -> bool:
        """Whether this was judged already, fits worse than what proved no copy, or much worse than a copy."""
        ends, most = np.array(new.span), _SHRUNK * new.span.seconds
        for old in self._tried:
            same = np.abs(old.alignment.ref_time(ends) - new.alignment.ref_time(ends)).max() < _SAME_ALIGNMENT
            if same and old.span.padded(_CONTEXT).overlap(new.span) > 0.99 * new.span.seconds:
                return True
            if old.hopeless and old.span.overlap(new.span) > most and old.fit >= new.fit and old.peak >= new.peak:
                return True
        return sum(copy.overlap(new.span) for copy, fit in self._copies if new.fit < CRITERIA.repeat_fit * fit) > most


def _lead(finding: Finding) -> float:
    """By how many seconds the reference is ahead of the query, in the middle of a finding."""
    return (sum(finding.ref_span) - sum(finding.query_span)) / 2
