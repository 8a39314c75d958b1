"""Which moment of one video should show each moment of another, if they are the same video."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from msvsm.records import Match, Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.spans import outside

IN_STEP = Alignment(0.0, 1.0)
_SAME_LINE = 0.25  # seconds by which two alignments may differ and be one
_SHORTEST_LEG = 0.5
_SAME_LENGTH = 1.0


class Leg(NamedTuple):
    span: Span
    alignment: Alignment


@dataclass(frozen=True)
class Route:
    """Legs in the order of the first video. They may lead outside the second, and skip what it surely lacks."""

    legs: tuple[Leg, ...]

    def leg_at(self, time: float) -> Leg:
        return self.legs[max(0, bisect_right(self.legs, time, key=lambda leg: leg.span.start) - 1)]

    def other_time(self, time: float) -> float:
        return float(self.leg_at(time).alignment.ref_time(time))

    @property
    def speed(self) -> float:
        """Seconds of the second video for each of the first, over most of the way."""
        return max(self.legs, key=lambda leg: leg.span.seconds).alignment.speed


def routes(matches: Sequence[Match], seconds: float, other_seconds: float) -> list[Route]:
    """The routes worth trying between the query and the reference of `matches`, the likeliest first.

    A search leaves out what is blank, and cannot time what is still or looped. So its matches are stretched over the
    gaps between them, and two videos of one length are also tried simply side by side.
    """
    side_by_side = Route((Leg(Span(0.0, seconds), IN_STEP),))
    legs = _legs(match for match in matches if match.speed > 0 and (not match.still or "sound" in match.evidence))
    if not legs:
        return [side_by_side]
    gaps = [(0.0, 0.0), *(_meeting(a, b) for a, b in pairwise(legs)), (seconds, seconds)]
    spans = (Span(before[1], after[0]) for before, after in pairwise(gaps))
    found = Route(tuple(Leg(span, leg.alignment) for span, leg in zip(spans, legs, strict=True)))
    if all(_continues(leg, IN_STEP) for leg in found.legs):
        return [found]
    return [found, side_by_side] if abs(seconds - other_seconds) < _SAME_LENGTH else [found]


def _legs(matches: Iterable[Match]) -> list[Leg]:
    """The longest matches first claim their stretches of both videos."""
    legs: list[Leg] = []
    for match in sorted(matches, key=lambda one: (-one.query_span.seconds, one.query_start, one.ref_start)):
        alignment = Alignment.between(match.query_span, match.ref_span, backwards=False)
        if _continues(Leg(match.query_span, alignment), steady := _at_speed_one(match)):
            alignment = steady
        own = Leg(match.query_span, alignment)
        alignment = next((leg.alignment for leg in legs if _continues(own, leg.alignment)), alignment)
        taken = [leg.span for leg in legs] + [alignment.query_span(leg.alignment.ref_span(leg.span)) for leg in legs]
        legs += [Leg(part, alignment) for part in outside(match.query_span, taken, _SHORTEST_LEG)]
    joined: list[Leg] = []
    for leg in sorted(legs):
        if joined and joined[-1].alignment == leg.alignment:
            leg = Leg(Span(joined.pop().span.start, leg.span.end), leg.alignment)
        joined.append(leg)
    return joined


def _meeting(a: Leg, b: Leg) -> tuple[float, float]:
    """Where `a` ends and `b` starts, once they have shared out as much of the gap between them as both videos have."""
    gap, other_gap = b.span.start - a.span.end, b.alignment.ref_time(b.span.start) - a.alignment.ref_time(a.span.end)
    half = float(np.clip(other_gap, 0, gap)) / 2
    return a.span.end + half, b.span.start - half


def _at_speed_one(match: Match) -> Alignment:
    return Alignment((sum(match.ref_span) - sum(match.query_span)) / 2, 1.0)


def _continues(leg: Leg, alignment: Alignment) -> bool:
    return all(abs(leg.alignment.ref_time(time) - alignment.ref_time(time)) <= _SAME_LINE for time in leg.span)
