"""VCSL's segment overlap, and the three measures in use on VCDB. Pairs that VCSL does not list are ignored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from msvsm.records import Match
from msvsm_datasets.vcdb import Vcdb
from msvsm_datasets.vcsl import Vcsl
from msvsm_eval.metrics.boxes import cover
from msvsm_eval.metrics.ranking import (
    average_precision,
    best_scores,
    pairwise_average_precision,
    pairwise_curve,
    ranked,
)
from msvsm_eval.metrics.segments import Pair, by_pair, meet, pair_of
from msvsm_eval.protocols.scores import Scores, Tally, false_pairs, missed, ratio, recall_by_edit, segment_outcomes


def score_vcsl(dataset: Vcsl, predictions: Iterable[Match]) -> Scores:
    accepted = [match for match in predictions if match.accepted and pair_of(match) in dataset.pairs]
    said = by_pair(accepted)
    pairs = [(truth, said[pair]) for pair, truth in dataset.pairs.items()]
    covers = {
        "Precision": {pair: cover(said[pair], truth) for pair, truth in dataset.pairs.items() if said[pair]},
        "Recall": {pair: cover(truth, said[pair]) for pair, truth in dataset.pairs.items() if truth},
    }
    tallies = {name: _by_query(dataset, shares) for name, shares in covers.items()}
    precision, recall = (ratio(tally) or 0.0 for tally in tallies.values())
    values: dict[str, Any] = {
        "f_score": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "precision": precision,
        "recall": recall,
        "frr": ratio([(not boxes, 1) for truth, boxes in pairs if truth]),
        "far": ratio([(bool(boxes), 1) for truth, boxes in pairs if not truth]),
    }
    headline = dict(zip(("F", "Precision", "Recall", "FRR", "FAR"), values.values(), strict=True))
    positives, outcomes = {pair for pair, truth in dataset.pairs.items() if truth}, segment_outcomes(dataset, accepted)
    values |= {"pairs": len(pairs), "positive_pairs": len(positives)} | recall_by_edit(outcomes)
    return Scores(values, headline, tallies, missed(outcomes), false_pairs(accepted, positives))


def _by_query(dataset: Vcsl, shares: Mapping[Pair, float]) -> Tally:
    """The pairs of one query are not independent, so they make one unit."""
    own: dict[str, list[float]] = {query: [] for query, _ in dataset.pairs}
    for (query, _), share in shares.items():
        own[query].append(share)
    return [(sum(values), len(values)) for values in own.values()]


def score_vcdb(dataset: Vcdb, predictions: Iterable[Match]) -> Scores:
    queries = set(dataset.queries)
    matches = [match for match in predictions if match.query_id in queries or match.query_id not in dataset.query_names]
    segments = _as_listed(dataset, [match for match in matches if match.accepted])
    scores = score_vcsl(dataset, segments)
    right = [any(meet(box, true) for true in dataset.pairs.get(pair_of(box), ())) for box in segments]

    positives = defaultdict(set)
    for (a, b), truth in dataset.pairs.items():
        for query, video in ((a, b), (b, a)) if truth and a != b else ():
            if query in queries:
                positives[query].add(video)
    copies = {(query, video) for query, videos in positives.items() for video in videos}
    best = best_scores(match for match in matches if match.query_id != match.ref_id and match.query_id in positives)
    ap = [(average_precision([v in own for v in ranked(q, best[q])], len(own)), 1.0) for q, own in positives.items()]
    more = {
        "segment_precision": ratio([(hit, 1) for hit in right]),
        "segment_recall": 1 - len(scores.misses) / len(dataset.segments) if dataset.segments else None,
        "map": ratio(ap),
        "uap": pairwise_average_precision(best, copies),
    }
    names = ("Segment precision", "Segment recall", "MAP", "µAP")
    return replace(
        scores,
        values=scores.values | more,
        headline=scores.headline | dict(zip(names, more.values(), strict=True)),
        tallies=scores.tallies | {"MAP": ap},
        false_alarms=false_pairs(segments, dataset.pairs),
        curve=pairwise_curve(best, copies),
    )


def _as_listed(dataset: Vcdb, matches: list[Match]) -> list[Match]:
    """VCDB lists a pair one way round. Predictions for the other way are used if there are none for that way.

    A pair that is not listed counts one way round too, so that a false alarm counts once.
    """
    said = by_pair(matches)
    listed = []
    for (query, ref), boxes in said.items():
        if (query, ref) in dataset.pairs or ((ref, query) not in dataset.pairs and query <= ref):
            listed += boxes
        elif (ref, query) not in said:
            listed += [Match(ref, query, *box.ref_span, *box.query_span, box.score) for box in boxes]
    return listed
