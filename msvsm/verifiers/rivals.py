"""Choosing among the findings in one reference that explain the same stretch of the query."""

from __future__ import annotations

from collections.abc import Iterable

from msvsm.support.scores import WHOLE_REPEAT
from msvsm.verifiers.base import Finding
from msvsm.verifiers.criteria import CRITERIA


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


def _repeats(one: Finding, better: Finding) -> bool:
    """Whether `one` is another showing of `better` in the reference, rather than a moment that is much like it."""
    apart = one.ref_span.overlap(better.ref_span) < 0.1 * one.ref_span.seconds
    whole = one.query_span.seconds > WHOLE_REPEAT * better.query_span.seconds
    as_good = one.fit >= CRITERIA.repeat_fit * better.fit and one.strength >= CRITERIA.repeat_strength * better.strength
    return apart and whole and as_good and not one.still
