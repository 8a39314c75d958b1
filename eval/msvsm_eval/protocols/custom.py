"""Scoring a user's own data set: which pairs were found, and how exactly. Only µAP sees rejected predictions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import median

from msvsm.records import Match
from msvsm_datasets.custom import Custom
from msvsm_datasets.predictions import is_timed
from msvsm_eval.metrics.boxes import time_f1_counts
from msvsm_eval.metrics.ranking import best_scores, pairwise_average_precision, pairwise_curve
from msvsm_eval.metrics.segments import assign, by_pair, by_query, edge_errors, pair_of
from msvsm_eval.protocols.scores import Copy, Scores, Tally, false_pairs, missed, ratio, recall_by_edit


def score_custom(dataset: Custom, predictions: Iterable[Match]) -> Scores:
    """A query that the truth does not name has no copies."""
    chosen = set(dataset.queries)
    matches = [match for match in predictions if match.query_id in chosen or match.query_id not in dataset.query_names]
    queries = list(dict.fromkeys([*dataset.queries, *(match.query_id for match in matches)]))
    accepted = [match for match in matches if match.accepted]
    true_pairs, reported = set(by_pair(dataset.segments)), by_pair(accepted)
    wrong = false_pairs(accepted, true_pairs)
    copies = [(Copy(true, dataset.edit(*pair_of(true))), pair_of(true) in reported) for true in dataset.segments]
    best, true_refs = best_scores(matches), best_scores(dataset.segments)
    recall: Tally = [(sum((q, ref) in reported for ref in true_refs[q]), len(true_refs[q])) for q in queries]

    # A true pair without times says nothing about where a prediction for it belongs.
    unplaced = {pair_of(true) for true in dataset.segments if not is_timed(true)}
    timed = [match for match in accepted if is_timed(match) and pair_of(match) not in unplaced]
    truth = [true for true in dataset.segments if pair_of(true) not in unplaced]
    untimed_run = bool(accepted) and not any(map(is_timed, accepted))
    qs, time_f1, errors = _localisation([] if untimed_run or not truth else queries, truth, timed)
    seconds = dataset.query_seconds(queries)
    values = {
        "micro_ap": pairwise_average_precision(best, true_pairs) if true_pairs else None,
        "recall": ratio(recall),
        "false_pairs": len(wrong),
        "false_alarms_per_hour": 3600 * len(wrong) / seconds if seconds else None,
        "qs": ratio(qs),
        "time_f1": ratio(time_f1),
        "median_edge_error_s": median(errors) if errors else None,
    }
    names = ("µAP", "Recall", "False pairs", "False alarms an hour", "QS", "Time F1", "Edge error (s)")
    return Scores(
        values | {"copies": len(true_pairs)} | recall_by_edit(copies),
        dict(zip(names, values.values(), strict=True)),
        {"Recall": recall, "QS": qs, "Time F1": time_f1},
        missed(copies),
        wrong,
        pairwise_curve(best, true_pairs),
    )


def _localisation(
    queries: Sequence[str], truth: Sequence[Match], predictions: Sequence[Match]
) -> tuple[Tally, Tally, list[float]]:
    """Each query's counts for QS and for time F1, and the edge errors of the segments found."""
    true_segments, said = by_query(truth), by_query(predictions)
    qs: Tally = []
    time_f1: Tally = []
    errors = []
    for query in queries:
        found, false_alarms = assign(true_segments[query], said[query])
        qs.append((len(found) - len(false_alarms), len(true_segments[query])))
        time_f1.append(time_f1_counts(true_segments[query], said[query]))
        errors += [error for true, match in found.items() for error in edge_errors(true, match)]
    return qs, time_f1, errors
