"""MUSCLE-VCD-2007's Q, QS and QF (Yang et al., 2018, equations 12 and 13). Only accepted predictions count."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

from msvsm.records import Match, Span
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.predictions import whole_pair
from msvsm_eval.metrics.boxes import time_f1_counts
from msvsm_eval.metrics.ranking import best_scores, ranked
from msvsm_eval.metrics.segments import assign, attribution, by_query
from msvsm_eval.protocols.scores import Copy, Scores, missed, ratio, recall_by_edit


def score_muscle(dataset: Muscle, predictions: Iterable[Match]) -> Scores:
    rows = by_query(predictions)
    accepted = {query: [match for match in rows[query] if match.accepted] for query in dataset.queries}
    answers = {query: _answer(accepted[query]) for query in dataset.answers}
    correct = {query: (said and said.ref_id) == dataset.answers[query] for query, said in answers.items()}
    located = [match for query in dataset.st2_queries for match in accepted[query]]
    found, false_alarms = assign(dataset.segments, located)
    tallies = {"Q": [(float(right), 1.0) for right in correct.values()], "QS": [], "QF": [], "Time F1": []}
    true_segments, alarms = by_query(dataset.segments), by_query(false_alarms)
    for query in dataset.st2_queries:
        for name, counts in _st2_counts(true_segments[query], accepted[query], alarms[query], found):
            tallies[name].append(counts)
    headline = {name: None if (rate := ratio(tally)) is None else max(0.0, rate) for name, tally in tallies.items()}

    outcomes = [(whole_pair(query, movie), correct[query]) for query, movie in dataset.answers.items() if movie]
    outcomes += [(true, true in found) for true in dataset.segments]
    copies = [(Copy(true, dataset.edit(true.query_id, true.ref_id)), was_found) for true, was_found in outcomes]
    time, all_seconds = attribution(dataset.segments, located), dataset.query_seconds(dataset.st2_queries)
    values = {name.lower().replace(" ", "_"): rate for name, rate in headline.items()} | {
        "qf_all_frames": max(0.0, 1 - time.errors / all_seconds) if all_seconds else None,
        "st1": {"queries": len(correct), "correct": sum(correct.values())},
        "st2": {
            "segments": len(dataset.segments),
            "found": len(found),
            "false_alarms": len(false_alarms),
            "copied_seconds": time.true,
            "missed_seconds": time.true - time.both,
            "wrong_seconds": time.predicted - time.both,
        },
        **recall_by_edit(copies),
    }
    wrong_answers = [said for query, said in answers.items() if said and not correct[query]]
    chief = "QF" if dataset.segments else "Q"  # QF is the finest of the benchmark's three
    return Scores(values, headline, tallies, missed(copies), wrong_answers + false_alarms, least=0.0, chief=chief)


def attempted_tasks(dataset: Muscle, predictions: Sequence[Match]) -> Muscle:
    """The data set without a task for which a file of predictions has no row, so that the task scores None."""
    answered = {match.query_id for match in predictions}
    tasks = (task for task in (dataset.answers, dataset.st2_queries) if not answered.isdisjoint(task))
    return dataset.restricted([query for task in tasks for query in task])


def _answer(accepted: Sequence[Match]) -> Match | None:
    """The best match of one query."""
    if not accepted:
        return None
    query = accepted[0].query_id
    best = ranked(query, best_scores(accepted)[query])[0]
    return max((match for match in accepted if match.ref_id == best), key=lambda match: match.score)


def _st2_counts(
    truth: list[Match], said: list[Match], false_alarms: list[Match], found: dict[Match, Match]
) -> Iterator[tuple[str, tuple[float, float]]]:
    """Three queries are too few to resample, so each true segment is a unit, with the query time nearest to it."""
    truth = sorted(truth, key=lambda true: true.query_start)
    borders = [-inf, *sorted((a.query_end + b.query_start) / 2 for a, b in pairwise(truth)), inf]
    # Time F1 is counted movie by movie, so all that concerns one movie goes to one unit: its first true segment's.
    place = {match.ref_id: sum(match.query_span) / 2 for match in reversed([*truth, *said])}
    for number, (start, end) in enumerate(pairwise(borders)):
        own = truth[number : number + 1]
        alarms = sum(start <= alarm.query_start < end for alarm in false_alarms)
        yield "QS", (sum(true in found for true in own) - alarms, len(own))
        time = attribution(truth, said, Span(start, end))
        yield "QF", (time.true - time.errors, time.true)
        here = ([match for match in side if start <= place[match.ref_id] < end] for side in (truth, said))
        yield "Time F1", time_f1_counts(*here)
