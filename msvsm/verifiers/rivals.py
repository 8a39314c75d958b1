"""Weighing and choosing among the findings that explain the same stretch of the query."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from msvsm.records import covered_seconds
from msvsm.support.scores import WHOLE_REPEAT
from msvsm.verifiers.base import Finding
from msvsm.verifiers.criteria import CRITERIA

_ANOTHER_MOMENT = 0.4  # seconds between two alignments
_SURER, _PART, _ALL = 1.25, 0.8, 0.9  # times a strength, and shares of a stretch
_MOST_RIVALS, _MOST_LOOKALIKES = 2, 100
_TWIN_EDGES, _TWIN_SPEED, _TWIN_FIT = 0.7, 0.03, 0.2  # seconds, and shares


def weighed_against_rivals(findings: Mapping[str, Sequence[Finding]]) -> dict[str, list[Finding]]:
    """The same findings of each reference, with the contested ones weakened by their doubtful rivals.

    A damaged copy nearly fits one reference, along one alignment. A take from a series nearly fits many.
    """
    least, full, sure = CRITERIA.rival_limits
    doubtful = {ref: [one for one in own if one.contested and one.strength > least] for ref, own in findings.items()}

    def weighed(ref: str, one: Finding) -> Finding:
        if not (one.contested and least < one.strength < sure + _MOST_RIVALS * CRITERIA.rival_cost):
            return one
        rivals = (
            max((other.strength for other in others if _is_rival(one, other, elsewhere=where != ref)), default=0)
            for where, others in doubtful.items()
        )
        count = sum(np.interp(rival, (least, full), (0, 1)) for rival in rivals if rival < sure)
        cost = CRITERIA.rival_cost * min(_MOST_RIVALS, float(count))
        return replace(one, strength=one.strength - cost * min(1.0, one.strength))

    return {ref: [weighed(ref, one) for one in own] for ref, own in findings.items()}


def weighed_in_a_series(finding: Finding, lookalikes: int) -> Finding:
    """A finding, weakened for the number of other references that looked like its stretch and were no copy.

    Each take of a series is one more chance for a lookalike to pass as a copy.
    """
    cost = CRITERIA.series_cost * math.log1p(min(lookalikes, _MOST_LOOKALIKES)) * finding.contested
    return replace(finding, strength=finding.strength - cost * min(1.0, finding.strength)) if cost else finding


def best_and_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """The best finding for each stretch of the query, and the reference's true repeats of it."""
    kept: list[Finding] = []
    ranked = sorted(findings, key=lambda one: (one.strength < 1, -one.weight))
    for finding in ranked:
        if finding.strength > 0 and is_news(finding, kept) and not _straddles(finding, ranked):
            kept.append(finding)
    return kept


def is_news(finding: Finding, known: Iterable[Finding]) -> bool:
    """Whether a finding explains a stretch that none of `known` does, or is a copy that repeats those that do."""
    return all(finding.strength >= 1 and _repeats(finding, one) for one in known if _same_stretch(finding, one))


def _straddles(copy: Finding, others: Sequence[Finding]) -> bool:
    """Whether a copy only runs across shots that are each a surer copy of another moment."""
    if copy.strength < 1:
        return False
    span = copy.query_span
    surer = (one for one in others if one.strength > _SURER * copy.strength and one.query_span.overlap(span))
    shots = [one.query_span.clipped(span) for one in surer if _differ(copy, one)]
    return covered_seconds([shot for shot in shots if shot.seconds < _PART * span.seconds]) > _ALL * span.seconds


def _is_rival(one: Finding, other: Finding, *, elsewhere: bool) -> bool:
    if not _same_stretch(one, other):
        return False
    if elsewhere:
        return not _twins(one, other)
    # Among all speeds, some stretch of a take fits closely by chance.
    is_doubtful = one.fit < CRITERIA.loose_fit or one.alignment.speed != 1
    return is_doubtful and not one.still and _differ(one, other)


def _twins(a: Finding, b: Finding) -> bool:
    """Whether two findings are as alike as those in two encodes of one video, which must not cancel each other."""
    return bool(
        np.abs(np.subtract(a.query_span, b.query_span)).max() < _TWIN_EDGES
        and abs(a.alignment.speed / b.alignment.speed - 1) < _TWIN_SPEED
        and abs(a.fit - b.fit) < _TWIN_FIT * max(a.fit, b.fit)
    )


def _same_stretch(a: Finding, b: Finding) -> bool:
    return a.query_span.overlap(b.query_span) > 0.5 * min(a.query_span.seconds, b.query_span.seconds)


def _differ(a: Finding, b: Finding) -> bool:
    shared = a.query_span.clipped(b.query_span)
    return any(abs(a.alignment.ref_time(time) - b.alignment.ref_time(time)) > _ANOTHER_MOMENT for time in shared)


def _repeats(one: Finding, better: Finding) -> bool:
    """Whether `one` is another showing of `better` in the reference, rather than a moment that is much like it."""
    apart = one.ref_span.overlap(better.ref_span) < 0.1 * one.ref_span.seconds
    whole = one.query_span.seconds > WHOLE_REPEAT * better.query_span.seconds
    as_good = one.fit >= CRITERIA.repeat_fit * better.fit and one.strength >= CRITERIA.repeat_strength * better.strength
    return apart and whole and as_good and not one.still


def strongest(findings: Sequence[Finding]) -> float:
    return max((one.strength for one in findings), default=0.0)
