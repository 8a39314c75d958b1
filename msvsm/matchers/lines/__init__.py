"""The matcher of `default`. A copy is a line: one offset and one speed, under one pose.

Hits vote for poses and lines, and the best lines go to the verifier. What it finds uses up the hits.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator

from pydantic import Field

from msvsm.matchers.base import Matcher, Path, Probe
from msvsm.matchers.lines.candidates import Candidate, Refuted
from msvsm.matchers.lines.voting import votes_of
from msvsm.timing.alignment import Speeds
from msvsm.verifiers.rivals import weighed_against_rivals

_FAILURES_A_REFERENCE = 3
_SECONDS_A_DRIFT = 6.0  # of a query, for each line whose pose moves that is verified
_TEN_HOURS = 36000
_CHANCE_GROWTH = 20  # the log of the number of alignments in ten hours


class Lines(Matcher):
    """Votes for lines, and has the best of them verified."""

    fastest: float = Field(2.1, ge=1, le=4)
    """Copies may run this much faster or slower. 1 finds only those at the reference's own speed."""
    slow_motion: float = Field(2.0, ge=1, le=4)
    """Replays may be this many times slower again, unless `fastest` is 1."""
    backwards: bool = True
    """Find copies that are played backwards."""
    shaky: bool = True
    """Let the pose change along a line: a screen filmed by hand, a stabilised copy, or a crop that pans."""
    least_votes: float = Field(0.7, gt=0)
    """The votes, each a query sample's best score, that a line needs to be looked at."""
    sure_votes: float = Field(3.0, gt=0)
    """The votes from which a line is always looked at. They accept it, if there is no verifier."""
    patience: int = Field(6, ge=0)
    """How many lines below `sure_votes` may come to nothing in a minute of a query before the rest are dropped."""
    adaptive: bool = True
    """Ask for more evidence in a larger collection, so that false alarms do not grow with it."""

    def match(self, probe: Probe) -> Iterator[Path]:
        speeds = Speeds(self.fastest, self.backwards, self.slow_motion if self.fastest > 1 else 1)
        found = probe.look_up(probe.rows)
        candidates: dict[str, Candidate] = {}
        refuted: list[Refuted] = []
        # A line's votes are at most those of all its reference's hits, so most references need no vote at all.
        queue = [(-votes_of(hits.rows, hits.score), ref) for ref, hits in found.items()]
        heapq.heapify(queue)
        patience = math.ceil(self.patience * math.sqrt(probe.span.seconds / 60))
        while queue and -queue[0][0] >= (self.least_votes if patience > 0 else self.sure_votes):
            _, ref = heapq.heappop(queue)
            if ref not in candidates:
                candidates[ref] = Candidate(probe, ref, found[ref], speeds, self.sure_votes, refuted)
            candidate = candidates[ref]
            if candidate.line and not candidate.follow(candidate.line):
                patience -= candidate.line.votes < self.sure_votes
            if candidate.failures < _FAILURES_A_REFERENCE and (line := candidate.vote()):
                heapq.heappush(queue, (-line.votes, ref))
        if self.shaky:
            drifting = [(line.votes, ref, line) for ref, one in candidates.items() if (line := one.drifting_line())]
            for _, ref, line in sorted(drifting, key=lambda one: (-one[0], one[1]))[
                : math.ceil(probe.span.seconds / _SECONDS_A_DRIFT)
            ]:
                candidates[ref].follow(line, may_move=True)
        bar = _bar(probe.collection_seconds) if self.adaptive else 1.0
        for ref, weighed in weighed_against_rivals({ref: one.findings for ref, one in candidates.items()}).items():
            yield from candidates[ref].paths(weighed, bar)


def _bar(collection_seconds: float) -> float:
    """The strength that a copy needs: 1 up to ten hours. The best of n chance alignments grows as the root of log n."""
    return math.sqrt(1 + math.log(max(collection_seconds / _TEN_HOURS, 1)) / _CHANCE_GROWTH)
