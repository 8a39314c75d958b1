"""What scoring one set of predictions gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from msvsm.records import Match

Tally = list[tuple[float, float]]  # a numerator and a denominator for each independent unit, such as a query


def ratio(tally: Tally) -> float | None:
    """The rate that the counts add up to; None where nothing was counted."""
    total = sum(denominator for _, denominator in tally)
    return sum(numerator for numerator, _ in tally) / total if total else None


class Copy(NamedTuple):
    """A true match, and what was done to it."""

    true: Match
    edit: str


@dataclass
class Scores:
    values: dict[str, Any]  # as written to JSON
    headline: dict[str, float | None]  # by the name that tables give them; the first ranks configurations
    tallies: dict[str, Tally] = field(default_factory=dict)  # behind those headline rates that can be resampled
    misses: list[Copy] = field(default_factory=list)
    false_alarms: list[Match] = field(default_factory=list)
    curve: list[float] | None = None  # precision at a recall of 0, 0.05, ..., 1
    least: float = -inf  # a rate that comes out below this is reported as this


def recall_by_edit(outcomes: Iterable[tuple[Copy, bool]]) -> dict[str, dict[str, float]]:
    """From each true copy and whether it was found. A copy with the edits `crop+blur` counts under both."""
    found = defaultdict(list)
    for copy, was_found in outcomes:
        for edit in filter(None, map(str.strip, copy.edit.split("+"))):
            found[edit].append(was_found)
    return {
        "by_edit": {edit: fmean(found[edit]) for edit in sorted(found)},
        "copies_by_edit": {edit: len(found[edit]) for edit in sorted(found)},
    }
