"""Recall against the strength of each edit. A copy is found by an accepted match that meets it in both videos."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msvsm.errors import DataError
from msvsm.records import Match
from msvsm_datasets.robustness import Robustness
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols.scores import (
    Copy,
    Scores,
    Tally,
    false_pairs,
    missed,
    ratio,
    recall_by_edit,
    segment_outcomes,
)

_Outcome = tuple[Copy, bool]


def score_robustness(dataset: Robustness, predictions: Iterable[Match]) -> Scores:
    accepted = [match for match in predictions if match.accepted]
    outcomes = segment_outcomes(dataset, accepted)
    by_label = defaultdict(list)
    for copy, found in outcomes:
        by_label[copy.edit].append((copy, found))
    values: dict[str, Any] = {"recall": defaultdict(list), "recall_interval": defaultdict(list)}
    edited: dict[str, list[_Outcome]] = {"picture": [], "sound": []}
    for edit, scale in dataset.scales.items():
        for strength, label in zip(scale.strengths, scale.labels, strict=True):
            hits, copies = sum(found for _, found in by_label[label]), len(by_label[label])
            if not copies:
                raise DataError(f"{dataset.root}: no query has the edit {label!r}, and a curve needs every strength")
            values["recall"][edit].append([strength, hits / copies])
            values["recall_interval"][edit].append([strength, *_wilson_interval(hits, copies)])
        edited[scale.track] += [(Copy(c.true, edit), hit) for label in scale.labels[1:] for c, hit in by_label[label]]
    tallies = {f"Recall by {track}": _by_reference(own) for track, own in edited.items()}
    wrong = false_pairs(accepted, set(map(pair_of, dataset.segments)))
    values |= {"false_pairs": len(wrong)} | recall_by_edit([*edited["picture"], *edited["sound"]])
    headline = {name: ratio(tally) for name, tally in tallies.items()} | {"False pairs": len(wrong)}
    return Scores(values, headline, tallies, missed(outcomes), wrong)


def _wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike a bootstrap interval, it keeps a width when every trial succeeds."""
    from scipy.stats import binomtest  # slow to import, and no other protocol needs it

    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def _by_reference(outcomes: Sequence[_Outcome]) -> Tally:
    """The copies of one reference are not independent, so they make one unit."""
    found = defaultdict(list)
    for copy, was_found in outcomes:
        found[copy.true.ref_id].append(was_found)
    return [(sum(own), len(own)) for own in found.values()]
