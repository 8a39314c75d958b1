"""Working through one reference's hits, a line at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from msvsm.detectors.base import Floats, Hits
from msvsm.matchers.base import Path, Probe
from msvsm.matchers.lines.voting import HitPool, Line
from msvsm.records import Span, covered_seconds
from msvsm.timing.alignment import Speeds
from msvsm.timing.sampling import spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Finding, Proposal
from msvsm.verifiers.rivals import best_and_repeats, is_news, weighed_in_a_series

_MARGIN = 5.0  # seconds of the query by which a copy often outlasts its hits
_SHORTEST_DRIFT, _DRIFT_VOTES = 3.0, 0.7  # seconds, and the share of the sure votes, that a moving pose needs
_LONGEST_PAUSE = 8.0  # seconds; a copy that holds its pose for longer is no part of one that moves
_MOSTLY = 0.8
_FURTHEST_RIVAL = 152.0  # seconds of the reference; hits of one pose that lie further off get a line of their own


class Refuted(NamedTuple):
    """A line that showed no copy."""

    ref: str
    query_span: Span
    votes: float


class Candidate:
    """One reference that has hits. `line` is the best that those not yet used up vote for.

    All candidates of a query share `refuted`, and add to it each line that shows no copy.
    """

    def __init__(
        self, probe: Probe, ref: str, hits: Hits, speeds: Speeds, sure_votes: float, refuted: list[Refuted]
    ) -> None:
        self._probe, self._pair, self._speeds = probe, probe.pair(ref), speeds
        self._sure_votes, self._refuted = sure_votes, refuted
        self._tolerance = max(0.1, spacing_of(self._pair.ref_times[:100], 1.0))
        self._pool = HitPool(hits, probe.times, self._pair.ref_times, self._tolerance, speeds)
        self.findings: list[Finding] = []
        self._voters: list[Floats] = []  # for each finding, the pairs of times that led to it
        self._verified = False
        self.line: Line | None = None
        self.failures = 0

    def vote(self) -> Line | None:
        self.line = self._pool.best_line()
        return self.line

    def drifting_line(self) -> Line | None:
        """A line that has the votes only if its pose may move, and that no copy so far explains."""
        pool = self._pool
        if not (self._verified and pool.hits.pose.size):
            return None
        copies = [one.query_span for one in self.findings if one.strength >= 1]
        among = np.ones(len(pool.hits), bool)
        for span in (span for span in copies if span.seconds > _LONGEST_PAUSE):
            among &= ~within(pool.query_times, span)
        if not among.any():
            return None
        line = pool.line_of_any_pose(np.flatnonzero(among))
        explained = covered_seconds([span.clipped(line.query_span) for span in copies])
        left_to_explain = explained < _MOSTLY * line.query_span.seconds and line.query_span.seconds >= _SHORTEST_DRIFT
        return line if left_to_explain and line.votes >= _DRIFT_VOTES * self._sure_votes else None

    def follow(self, line: Line, *, may_move: bool = False) -> bool:
        """Have a line verified, use up its hits, and say whether it led to a copy that was not known."""
        pool = self._pool
        ref_span = line.alignment.ref_span(line.query_span.padded(_MARGIN))
        rivals = line.kin[within(pool.ref_times[line.kin], ref_span.padded(_FURTHEST_RIVAL))]
        findings = self._pair.findings(self._proposal(line, rivals[:0] if may_move else rivals, may_move))
        self._verified = findings is not None
        pool.left[line.members] = False
        if findings is None:
            findings = [self._by_votes(line)]
        else:
            pool.left[rivals] = False
        known = [one for one in self.findings if one.strength >= 1]
        if may_move:  # a pose for each frame fits a little better than any steady one, and so proves nothing more
            findings = [one for one in findings if not any(_mostly_within(one, copy) for copy in known)]
        copies = [one for one in findings if one.strength >= 1]
        if not copies:
            self._refuted.append(Refuted(self._pair.ref, line.query_span.padded(self._tolerance / 2), line.votes))
        for copy in copies:
            pool.explain(line, copy.query_span, copy.ref_span)
        self.findings += findings
        self._voters += [pool.pairs(line.members)] * len(findings)
        news = any(is_news(copy, known) for copy in copies)
        self.failures += not news
        return news

    def paths(self, weighed: list[Finding], bar: float) -> Iterator[Path]:
        """All that was found, given its `findings` as they were `weighed`, where a copy needs a strength of `bar`."""
        weighed = [weighed_in_a_series(one, self._lookalikes_of(one.query_span)) for one in weighed]
        scaled = [replace(one, strength=one.strength / bar) for one in weighed]
        voters = {id(finding): own for finding, own in zip(scaled, self._voters, strict=True)}
        for finding in best_and_repeats(scaled):
            yield Path.of(self._pair.ref, finding, {"coarse": voters[id(finding)]}, verified=self._verified)

    def _refuted_in(self, span: Span) -> list[Refuted]:
        return [one for one in self._refuted if one.query_span.overlap(span) > span.seconds / 2]

    def _lookalikes_of(self, span: Span) -> int:
        """How many other references had the votes of a copy of `span`, and showed none."""
        return len({one.ref for one in self._refuted_in(span) if one.votes >= self._sure_votes} - {self._pair.ref})

    def _proposal(self, line: Line, rivals: np.ndarray, may_move: bool) -> Proposal:
        pool, hits = self._pool, self._pool.hits[line.members]
        seen = line.query_span.padded(self._tolerance / 2)
        return Proposal(
            line.alignment,
            line.query_span,
            pool.anchors(line.members),
            self._tolerance,
            self._speeds,
            self._probe.span,
            self._pair.ref_seconds,
            rivals=pool.anchors(rivals),
            pose=self._pair.pose(hits),
            may_move=may_move,
            refuted=len(self._refuted_in(seen)),
        )

    def _by_votes(self, line: Line) -> Finding:
        span = line.query_span.padded(spacing_of(self._probe.times, 1.0) / 2)
        votes = self._pool.votes(line.members)
        return Finding(line.alignment, span, votes / self._sure_votes, votes / span.seconds)


def _mostly_within(one: Finding, other: Finding) -> bool:
    return one.query_span.overlap(other.query_span) > _MOSTLY * one.query_span.seconds
