"""What scoring one set of predictions gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from msvsm.records import Match
from msvsm_datasets.base import VideoDataset
from msvsm_datasets.predictions import is_timed
from msvsm_eval.metrics.segments import Pair, by_pair, meet, pair_of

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
    headline: dict[str, float | None]  # by the name that tables give them
    tallies: dict[str, Tally] = field(default_factory=dict)  # behind those headline rates that can be resampled
    misses: list[Copy] = field(default_factory=list)
    false_alarms: list[Match] = field(default_factory=list)
    curve: list[float] | None = None  # precision at a recall of 0, 0.05, ..., 1
    least: float = -inf  # a rate that comes out below this is reported as this
    curve_scope: str = "of all pairs in one ranking"  # for a caption
    chief: str = ""  # the headline metric that stands for the rest in figures and summaries; by default the first

    def __post_init__(self) -> None:
        self.chief = self.chief or next((name for name, value in self.headline.items() if value is not None), "")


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


def false_pairs(accepted: Iterable[Match], true_pairs: Container[Pair]) -> list[Match]:
    """The best of the `accepted` matches of each pair that is not a true one."""
    wrong = (said for pair, said in by_pair(accepted).items() if pair not in true_pairs)
    return [max(said, key=lambda match: match.score) for said in wrong]


def segment_outcomes(dataset: VideoDataset, accepted: Iterable[Match]) -> list[tuple[Copy, bool]]:
    """Each true segment, and whether any of the `accepted` matches meets it."""
    said = by_pair(filter(is_timed, accepted))
    return [
        (Copy(true, dataset.edit(*pair_of(true))), any(meet(true, match) for match in said[pair_of(true)]))
        for true in dataset.segments
    ]


def missed(outcomes: Iterable[tuple[Copy, bool]]) -> list[Copy]:
    return [copy for copy, was_found in outcomes if not was_found]
