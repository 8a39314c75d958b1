"""Choosing among the findings in one reference that explain the same stretch of the query."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msvsm.support.scores import WHOLE_REPEAT
from msvsm.verifiers.base import Finding
from msvsm.verifiers.criteria import CRITERIA

_ANOTHER_MOMENT = 0.4  # seconds between two alignments


def weighed_against_rivals(findings: Sequence[Finding]) -> list[Finding]:
    """The same findings, with the loose ones weakened by the best other alignment of their stretch.

    A damaged copy fits along one alignment alone. Two takes of one camera move fit about as well along many.
    """

    def weighed(one: Finding) -> Finding:
        rivals = (other.strength for other in findings if _same_stretch(one, other) and _differ(one, other))
        if (rival := max(rivals, default=0)) < CRITERIA.least_rival:
            return one
        share = CRITERIA.rival_cost * min(1.0, rival) / max(1.0, one.strength)
        return replace(one, strength=one.strength * (1 - share))

    return [weighed(one) if one.loose else one for one in findings]


def best_and_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """The best finding for each stretch of the query, and the reference's true repeats of it."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda one: (one.strength < 1, -one.weight)):
        if finding.strength > 0 and is_news(finding, kept):
            kept.append(finding)
    return kept


def is_news(finding: Finding, known: Iterable[Finding]) -> bool:
    """Whether a finding explains a stretch that none of `known` does, or is a copy that repeats those that do."""
    return all(finding.strength >= 1 and _repeats(finding, one) for one in known if _same_stretch(finding, one))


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
