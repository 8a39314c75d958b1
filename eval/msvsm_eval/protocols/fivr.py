"""FIVR's three retrieval tasks. A query with no results scores 0; one with no positives is left out of the task."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from msvsm.records import Match
from msvsm_datasets.fivr import TASKS, Fivr
from msvsm_datasets.predictions import is_timed, whole_pair
from msvsm_eval.metrics.ranking import (
    average_precision,
    best_scores,
    pairwise_average_precision,
    precision_recall_curve,
    ranked,
)
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols.scores import Copy, Scores, false_pairs, missed, ratio, recall_by_edit


def score_fivr(dataset: Fivr, predictions: Iterable[Match]) -> Scores:
    """Misses are of duplicate scenes and near-duplicates, and false alarms are of videos with no label at all."""
    accepted: list[Match] = []
    scores = best_scores(_counted(dataset, predictions, accepted))
    rankings = {query: ranked(query, scores[query]) for query in dataset.queries}
    values: dict[str, Any] = {"map": {}, "uap": {}, "ap_by_query": {}}
    tallies, pairs, curves = {}, {}, {}
    for task in TASKS:
        positives = {query: videos for query in dataset.queries if (videos := dataset.positives(query, task))}
        hits = {query: ([v in videos for v in rankings[query]], len(videos)) for query, videos in positives.items()}
        pairs[task] = {(query, video) for query, videos in positives.items() for video in videos}
        curves[task] = [precision_recall_curve(*own) for own in hits.values()]
        values["ap_by_query"][task] = {query: average_precision(*own) for query, own in hits.items()}
        tallies[f"MAP {task}"] = [(value, 1.0) for value in values["ap_by_query"][task].values()]
        values["map"][task] = ratio(tallies[f"MAP {task}"])
        values["uap"][task] = pairwise_average_precision(scores, pairs[task])
    values["unanswered_queries"] = sum(not ranking for ranking in rankings.values())
    headline = {f"{name} {task}": values[key][task] for name, key in (("MAP", "map"), ("µAP", "uap")) for task in TASKS}
    said = set(map(pair_of, accepted))
    outcomes = {pair: (Copy(whole_pair(*pair), dataset.edit(*pair)), pair in said) for pair in sorted(pairs["ISVR"])}
    return Scores(
        values | recall_by_edit(outcomes.values()),
        headline,
        tallies,
        missed(outcomes[pair] for pair in sorted(pairs["DSVR"])),
        false_pairs(accepted, pairs["ISVR"]),
        np.mean(curves["DSVR"], axis=0).tolist() if curves["DSVR"] else None,
        curve_scope="on DSVR, averaged over the queries",
    )


def _counted(dataset: Fivr, predictions: Iterable[Match], accepted: list[Match]) -> Iterator[Match]:
    """The predictions that count. The accepted ones go into `accepted` too.

    A ranking with no times may list every video, in 22 million rows, so a row is no claim that a video is a copy.
    Such a row goes into `accepted` only if its video has a label.
    """
    labelled = {query: dataset.positives(query, "ISVR") for query in dataset.queries}
    for match in predictions:
        if match.query_id in labelled and dataset.counts(match.query_id, match.ref_id):
            if match.accepted and (is_timed(match) or match.ref_id in labelled[match.query_id]):
                accepted.append(match)
            yield match
