"""Measures of where copies were found, segment by segment and second by second. Every match must have times."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msvsm.records import Match, Span, covered_seconds

Pair = tuple[str, str]
ALL_TIME = Span(float("-inf"), float("inf"))


def pair_of(match: Match) -> Pair:
    return match.query_id, match.ref_id


def by_pair(matches: Iterable[Match]) -> defaultdict[Pair, list[Match]]:
    pairs = defaultdict(list)
    for match in matches:
        pairs[pair_of(match)].append(match)
    return pairs


def by_query(matches: Iterable[Match]) -> defaultdict[str, list[Match]]:
    queries = defaultdict(list)
    for match in matches:
        queries[match.query_id].append(match)
    return queries


def meet(a: Match, b: Match) -> bool:
    """Whether two segments of one pair of videos overlap in both."""
    return a.query_span.overlap(b.query_span) > 0 and a.ref_span.overlap(b.ref_span) > 0


class Assignment(NamedTuple):
    found: dict[Match, Match]  # the prediction for each true segment that has one
    false_alarms: list[Match]


def assign(truth: Sequence[Match], predictions: Sequence[Match]) -> Assignment:
    """Pair true segments one to one with predictions that meet them, the longest overlaps first.

    Every other prediction is a false alarm, a second one for the same segment included.
    """
    true_segments = by_pair(truth)
    meetings = [
        (true, number)
        for number, said in enumerate(predictions)
        for true in true_segments[pair_of(said)]
        if meet(true, said)
    ]
    meetings.sort(key=lambda meeting: -meeting[0].query_span.overlap(predictions[meeting[1]].query_span))
    found, unused = {}, dict(enumerate(predictions))
    for true, number in meetings:
        if true not in found and number in unused:
            found[true] = unused.pop(number)
    return Assignment(found, list(unused.values()))


class Attribution(NamedTuple):
    """Seconds of query time, counted once for each reference that they are attributed to."""

    true: float
    predicted: float
    both: float

    @property
    def errors(self) -> float:
        """Missed plus wrongly attributed time."""
        return self.true + self.predicted - 2 * self.both


def attribution(truth: Sequence[Match], predictions: Sequence[Match], window: Span = ALL_TIME) -> Attribution:
    """How much of the query time within `window` is given to the right reference."""

    def seconds(matches: Sequence[Match]) -> float:
        pairs = by_pair(matches).values()
        return sum(covered_seconds([match.query_span.clipped(window) for match in pair]) for pair in pairs)

    true, predicted = seconds(truth), seconds(predictions)
    return Attribution(true, predicted, true + predicted - seconds([*truth, *predictions]))


def edge_errors(true: Match, said: Match) -> list[float]:
    """How far off the start and the end are, in the query and in the reference."""
    true_edges, said_edges = (*true.query_span, *true.ref_span), (*said.query_span, *said.ref_span)
    return [abs(a - b) for a, b in zip(true_edges, said_edges, strict=True)]
