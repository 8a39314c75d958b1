"""Joining the parts of one copy across the gaps that say nothing against it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.verifiers.base import Finding
from msvsm.verifiers.criteria import CRITERIA


def bridged(
    findings: Iterable[Finding], is_unknowable: Callable[[Alignment, Span], bool] = lambda *_: False
) -> list[Finding]:
    """The findings, with the copies on one alignment made one where only a flicker or an unknowable gap parts them."""
    joined: list[Finding] = []
    for later in sorted(findings, key=lambda one: one.query_span):
        for earlier in (one for one in joined if min(one.strength, later.strength) >= 1 and _in_line(one, later)):
            gap = Span(earlier.query_span.end, later.query_span.start)
            if gap.seconds < CRITERIA.shortest_gap or (
                gap.seconds < CRITERIA.longest_gap and is_unknowable(later.alignment, gap)
            ):
                joined = [one for one in joined if one is not earlier]
                later = _spanning(earlier, later)
                break
        joined.append(later)
    return joined


def _in_line(earlier: Finding, later: Finding) -> bool:
    """Whether the longer one's alignment serves for the shorter one too."""
    ends = np.array(min(earlier.query_span, later.query_span, key=lambda span: span.seconds))
    apart = np.abs(earlier.alignment.ref_time(ends) - later.alignment.ref_time(ends)).max()
    return bool(apart < CRITERIA.shortest_jump * max(1, abs(later.alignment.speed)))


def _spanning(earlier: Finding, later: Finding) -> Finding:
    span = Span(earlier.query_span.start, max(earlier.query_span.end, later.query_span.end))
    return replace(
        max(earlier, later, key=lambda one: one.weight),
        query_span=span,
        strength=max(earlier.strength, later.strength),
        fit=(earlier.weight + later.weight) / (earlier.query_span.seconds + later.query_span.seconds),
        still=earlier.still and later.still,
    )
