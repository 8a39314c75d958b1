"""Each run's worst misses and false alarms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msvsm.records import Match
from msvsm_datasets.predictions import is_timed
from msvsm_eval.harness.runs import Run
from msvsm_eval.metrics.segments import by_pair, meet, pair_of
from msvsm_eval.report.stills import Moment

SHOWN = 6  # of each kind, for each run


class Mistake(NamedTuple):
    match: Match  # the truth for a miss, and the prediction for a false alarm
    score: float | None  # the best that the run gave it
    note: str

    @property
    def moments(self) -> tuple[Moment, Moment]:
        match = self.match
        times = (sum(match.query_span) / 2, sum(match.ref_span) / 2) if is_timed(match) else (None, None)
        return Moment("query", match.query_id, times[0]), Moment("ref", match.ref_id, times[1])


def worst_misses(run: Run) -> list[Mistake]:
    """The misses that the run gave the lowest scores, or none at all."""
    said = by_pair(run.predictions)
    misses = [_miss(true, edit, said[pair_of(true)]) for true, edit in run.scores.misses]
    return sorted(misses, key=lambda miss: miss.score or 0)[:SHOWN]


def worst_false_alarms(run: Run) -> list[Mistake]:
    alarms = sorted(run.scores.false_alarms, key=lambda match: -match.score)[:SHOWN]
    return [Mistake(match, match.score, f"by {match.evidence}") for match in alarms]


def _miss(true: Match, edit: str, said: Sequence[Match]) -> Mistake:
    """Where the truth has no times, the run's best guess says where to look."""
    near = (match for match in said if not is_timed(true) or (is_timed(match) and meet(true, match)))
    best = max(near, key=lambda match: match.score, default=None)
    return Mistake(true if is_timed(true) else best or true, best.score if best else None, edit.replace("+", ", "))
