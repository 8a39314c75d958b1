"""Working through one reference's hits, a proposal at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from msvsm.detectors.base import Floats, Hits, Verdict
from msvsm.fusion import WHOLE_REPEAT, score_of
from msvsm.matchers.base import Path, Probe
from msvsm.matchers.lines.proposals import Pool, Proposal, within
from msvsm.matchers.lines.tracing import Traced, trace
from msvsm.matchers.lines.voting import Speeds
from msvsm.records import Span
from msvsm.sampling import spacing_of

_MARGIN = 5.0  # seconds of the query looked at beyond a proposal
_WIDEST = 150.0  # seconds of the reference looked at on each side, where its hits leave the time open
_SHAKY_VOTES = 1.5  # times the sure votes


class _Found(NamedTuple):
    traced: Traced
    coarse: Floats
    mirrored: bool = False
    inset: bool = False


class Pursuit:
    def __init__(self, probe: Probe, ref: str, hits: Hits, speeds: Speeds, sure_votes: float, *, shaky: bool) -> None:
        self._probe, self._pair, self._speeds = probe, probe.pair(ref), speeds
        self._sure_votes, self._shaky = sure_votes, shaky
        tolerance = max(0.1, spacing_of(self._pair.ref_times[:100], 1.0))
        self._pool = Pool(hits, probe.times, self._pair.ref_times, tolerance, speeds)
        self._found: list[_Found] = []
        self.proposal: Proposal | None = None
        self.failures = 0

    def propose(self) -> Proposal | None:
        self.proposal = self._pool.propose()
        return self.proposal

    def follow(self, proposal: Proposal) -> bool:
        """Look at a proposal, use up its hits, and say whether it led to a copy that was not known."""
        self._pool.left[proposal.members] = False
        closely = self._probe.has_closeups
        found = self._closely(proposal, proposal.query_span.padded(_MARGIN)) if closely else self._by_votes(proposal)
        known = [one.traced for one in self._found if one.traced.verdict.strength >= 1]
        copies = [one.traced for one in found if one.traced.verdict.strength >= 1]
        for copy in copies:
            self._pool.explain(proposal, copy.query_span, copy.ref_span)
        self._found += found
        news = any(all(not _same_stretch(copy, old) or _repeats(copy, old) for old in known) for copy in copies)
        self.failures += not news
        return news

    def paths(self, bar: float) -> Iterator[Path]:
        """The best line for each stretch of the query, and the reference's true repeats of it."""
        kept: list[Traced] = []
        ranked = sorted(self._found, key=lambda one: (one.traced.verdict.strength < bar, -one.traced.weight))
        for traced, coarse, mirrored, inset in ranked:
            strength = traced.verdict.strength / bar
            rivals = [better for better in kept if _same_stretch(traced, better)]
            if strength > 0 and all(strength >= 1 and _repeats(traced, better) for better in rivals):
                kept.append(traced)
                yield Path(
                    self._pair.ref,
                    traced.query_span,
                    traced.ref_span,
                    score_of(strength),
                    accepted=strength >= 1,
                    backwards=traced.line.speed < 0,
                    mirrored=mirrored,
                    inset=inset,
                    still=traced.verdict.still,
                    steps={"coarse": coarse, "fine": traced.pairs},
                )

    def _by_votes(self, proposal: Proposal) -> list[_Found]:
        span = proposal.query_span.padded(spacing_of(self._probe.times, 1.0) / 2)
        votes, pairs = self._pool.votes(proposal.members), self._pool.pairs(proposal.members)
        traced = Traced(proposal.line, span, Verdict(votes / self._sure_votes), votes / span.seconds, pairs)
        return [_Found(traced, pairs)]

    def _closely(self, proposal: Proposal, query_span: Span) -> list[_Found]:
        pool, window, whole = self._pool, self._probe.span, Span(0, self._pair.ref_seconds)
        ref_span = proposal.line.ref_span(query_span).padded(2)
        rivals = proposal.kin[within(pool.ref_times[proposal.kin], ref_span.padded(_WIDEST))]
        pool.left[rivals] = False
        times = np.r_[pool.ref_times[rivals] - _MARGIN, pool.ref_times[rivals] + _MARGIN, ref_span]
        ref_span = Span(times.min(), times.max())
        query_span = Span(max(query_span.start, window.start), min(query_span.end, window.end))
        closeup = self._pair.closeup(pool.hits[proposal.members], query_span, ref_span)
        if closeup is None:
            return []
        may_shake = self._shaky and proposal.votes >= _SHAKY_VOTES * self._sure_votes
        found = trace(closeup, proposal, self._speeds, whole.seconds, may_shake=may_shake)
        wider = query_span.padded(max(10, query_span.seconds))
        if wider.overlap(window) > query_span.seconds + 0.5 and any(
            _runs_out(one.query_span, query_span, window) or _runs_out(one.ref_span, ref_span, whole)
            for one in found
            if one.verdict.strength >= 0.7
        ):
            return self._closely(proposal, wider)
        return [_Found(one, pool.pairs(proposal.members), closeup.mirrored, closeup.inset) for one in found]


def _runs_out(segment: Span, looked_at: Span, whole: Span) -> bool:
    """Whether a segment reaches an edge of what was looked at, with more of the video beyond."""
    at_start = looked_at.start > max(whole.start + 0.5, segment.start - 1)
    return at_start or looked_at.end < min(whole.end - 0.5, segment.end + 1)


def _same_stretch(a: Traced, b: Traced) -> bool:
    return a.query_span.overlap(b.query_span) > 0.5 * min(a.query_span.seconds, b.query_span.seconds)


def _repeats(one: Traced, better: Traced) -> bool:
    """Whether `one` is another showing of `better` in the reference, rather than a moment that is much like it."""
    apart = one.ref_span.overlap(better.ref_span) < 0.1 * one.ref_span.seconds
    whole = one.query_span.seconds > WHOLE_REPEAT * better.query_span.seconds
    as_good = one.fit >= 0.95 * better.fit and one.verdict.strength >= 0.85 * better.verdict.strength
    return apart and whole and as_good and not one.verdict.still
