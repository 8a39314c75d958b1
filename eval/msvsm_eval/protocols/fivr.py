"""FIVR's three retrieval tasks. A query with no results scores 0; one with no positives is left out of the task."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msvsm.records import Match
from msvsm_datasets.fivr import TASKS, Fivr
from msvsm_eval.metrics.ranking import average_precision, best_scores, pairwise_average_precision, ranked
from msvsm_eval.protocols.scores import Scores, ratio


def score_fivr(dataset: Fivr, predictions: Iterable[Match]) -> Scores:
    queries = set(dataset.queries)
    scores = best_scores(m for m in predictions if m.query_id in queries and dataset.counts(m.query_id, m.ref_id))
    rankings = {query: ranked(query, scores[query]) for query in dataset.queries}
    values: dict[str, Any] = {"map": {}, "uap": {}, "ap_by_query": {}}
    tallies = {}
    for task in TASKS:
        positives = {query: videos for query in dataset.queries if (videos := dataset.positives(query, task))}
        ap = {q: average_precision([v in videos for v in rankings[q]], len(videos)) for q, videos in positives.items()}
        tallies[f"MAP {task}"] = [(value, 1.0) for value in ap.values()]
        values["map"][task] = ratio(tallies[f"MAP {task}"])
        values["uap"][task] = pairwise_average_precision(scores, {(q, v) for q in positives for v in positives[q]})
        values["ap_by_query"][task] = ap
    values["unanswered_queries"] = sum(not ranking for ranking in rankings.values())
    headline = {f"{name} {task}": values[key][task] for name, key in (("MAP", "map"), ("µAP", "uap")) for task in TASKS}
    return Scores(values, headline, tallies)
