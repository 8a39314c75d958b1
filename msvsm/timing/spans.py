"""Arithmetic on stretches of time, and on the matches that join them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from msvsm.records import Match, Span


def within(times: NDArray[np.floating], span: Span) -> NDArray[np.bool_]:
    """Which of `times` lie in `span`, its ends included."""
    return (times >= span.start) & (times <= span.end)


def outside(span: Span, holes: Iterable[Span], shortest: float) -> list[Span]:
    """The parts of `span` that no hole covers and that last at least `shortest` seconds."""
    parts, reached = [], span.start
    for hole in [*sorted(holes), Span(span.end, span.end)]:
        if (end := min(hole.start, span.end)) - reached >= shortest:
            parts.append(Span(reached, end))
        reached = max(reached, hole.end)
    return parts


def excerpt(match: Match, span: Span) -> Match:
    """The part of `match`, or of its continuation, that lies in `span` of the query."""
    ref_start, ref_end = sorted(map(match.ref_time, span))
    return replace(match, query_start=span.start, query_end=span.end, ref_start=ref_start, ref_end=ref_end)


def agree(a: Match, b: Match, tolerance: float) -> bool:
    """Whether two matches overlap in the query, and there point at the same moments of the reference."""
    shared = a.query_span.clipped(b.query_span)
    if shared.seconds <= 0:
        return False
    middle = sum(shared) / 2
    return a.speed * b.speed > 0 and abs(a.ref_time(middle) - b.ref_time(middle)) <= tolerance


def coincide(a: Match, b: Match) -> bool:
    """Whether two matches are mostly the same stretch of both videos. In a still scene their offsets may differ."""
    sides = (a.query_span, b.query_span), (a.ref_span, b.ref_span)
    return a.speed * b.speed > 0 and all(x.overlap(y) > min(x.seconds, y.seconds) / 2 for x, y in sides)
