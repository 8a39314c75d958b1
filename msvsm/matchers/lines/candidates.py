"""Working through one reference's hits, a line at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from msvsm.detectors.base import Floats, Hits
from msvsm.matchers.base import Path, Probe
from msvsm.matchers.lines.voting import HitPool, Line
from msvsm.timing.alignment import Speeds
from msvsm.timing.sampling import spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors, Finding, Proposal
from msvsm.verifiers.rivals import best_and_repeats, is_news

_MARGIN = 5.0  # seconds of the query by which a copy often outlasts its hits
_FURTHEST_RIVAL = 152.0  # seconds of the reference; hits of one pose that lie further off get a line of their own


class Candidate:
    """One reference that has hits. `line` is the best that those not yet used up vote for."""

    def __init__(self, probe: Probe, ref: str, hits: Hits, speeds: Speeds, sure_votes: float, *, moving: bool) -> None:
        self._probe, self._pair, self._speeds = probe, probe.pair(ref), speeds
        self._sure_votes, self._moving = sure_votes, moving
        self._tolerance = max(0.1, spacing_of(self._pair.ref_times[:100], 1.0))
        self._pool = HitPool(hits, probe.times, self._pair.ref_times, self._tolerance, speeds)
        self._findings: list[Finding] = []
        self._voters: list[Floats] = []  # for each finding, the pairs of times that led to it
        self._verified = False
        self.line: Line | None = None
        self.failures = 0

    def vote(self) -> Line | None:
        self.line = self._pool.best_line()
        return self.line

    def follow(self, line: Line) -> bool:
        """Have a line verified, use up its hits, and say whether it led to a copy that was not known."""
        pool = self._pool
        ref_span = line.alignment.ref_span(line.query_span.padded(_MARGIN))
        rivals = line.kin[within(pool.ref_times[line.kin], ref_span.padded(_FURTHEST_RIVAL))]
        findings = self._pair.findings(self._proposal(line, rivals))
        self._verified = findings is not None
        pool.left[line.members] = False
        if findings is None:
            findings = [self._by_votes(line)]
        else:
            pool.left[rivals] = False
        known = [one for one in self._findings if one.strength >= 1]
        copies = [one for one in findings if one.strength >= 1]
        for copy in copies:
            pool.explain(line, copy.query_span, copy.ref_span)
        self._findings += findings
        self._voters += [pool.pairs(line.members)] * len(findings)
        news = any(is_news(copy, known) for copy in copies)
        self.failures += not news
        return news

    def paths(self, bar: float) -> Iterator[Path]:
        """All that was found, where a copy needs a strength of `bar`."""
        scaled = [replace(one, strength=one.strength / bar) for one in self._findings]
        voters = {id(finding): own for finding, own in zip(scaled, self._voters, strict=True)}
        for finding in best_and_repeats(scaled):
            yield Path.of(self._pair.ref, finding, {"coarse": voters[id(finding)]}, verified=self._verified)

    def _proposal(self, line: Line, rivals: np.ndarray) -> Proposal:
        pool, hits = self._pool, self._pool.hits[line.members]
        return Proposal(
            line.alignment,
            line.query_span,
            Anchors(pool.query_times[line.members], pool.ref_times[line.members], hits.score),
            self._tolerance,
            line.votes / self._sure_votes,
            self._speeds,
            self._probe.span,
            self._pair.ref_seconds,
            rival_times=pool.ref_times[rivals],
            pose=self._pair.pose(hits),
            may_move=self._moving,
        )

    def _by_votes(self, line: Line) -> Finding:
        span = line.query_span.padded(spacing_of(self._probe.times, 1.0) / 2)
        votes = self._pool.votes(line.members)
        return Finding(line.alignment, span, votes / self._sure_votes, votes / span.seconds)
