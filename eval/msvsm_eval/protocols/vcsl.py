"""VCSL's segment overlap, and the three measures in use on VCDB. Pairs that VCSL does not list are ignored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msvsm.records import Match
from msvsm_datasets.vcdb import Vcdb
from msvsm_datasets.vcsl import Vcsl
from msvsm_eval.metrics.boxes import cover
from msvsm_eval.metrics.ranking import average_precision, best_scores, pairwise_average_precision, ranked
from msvsm_eval.metrics.segments import by_pair, meet, pair_of
from msvsm_eval.protocols.scores import Scores, ratio


def score_vcsl(dataset: Vcsl, predictions: Iterable[Match]) -> Scores:
    said = by_pair(match for match in predictions if match.accepted)
    pairs = [(truth, said[pair]) for pair, truth in dataset.pairs.items()]
    precision = ratio([(cover(boxes, truth), 1) for truth, boxes in pairs if boxes]) or 0.0
    recall = ratio([(cover(truth, boxes), 1) for truth, boxes in pairs if truth]) or 0.0
    values = {
        "f_score": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "precision": precision,
        "recall": recall,
        "frr": ratio([(not boxes, 1) for truth, boxes in pairs if truth]),
        "far": ratio([(bool(boxes), 1) for truth, boxes in pairs if not truth]),
    }
    headline = dict(zip(("F", "Precision", "Recall", "FRR", "FAR"), values.values(), strict=True))
    return Scores(values | {"pairs": len(pairs), "positive_pairs": sum(bool(truth) for truth, _ in pairs)}, headline)


def score_vcdb(dataset: Vcdb, predictions: Iterable[Match]) -> Scores:
    matches = list(predictions)
    segments = _as_listed(dataset, [match for match in matches if match.accepted])
    scores = score_vcsl(dataset, segments)
    said = by_pair(segments)
    right = [any(meet(box, true) for true in dataset.pairs.get(pair_of(box), ())) for box in segments]
    found = [any(meet(box, true) for box in said[pair]) for pair, truth in dataset.pairs.items() for true in truth]

    positives = defaultdict(set)
    for a, b in dataset.pairs:
        if a != b and dataset.pairs[a, b]:
            positives[a].add(b)
            positives[b].add(a)
    best = best_scores(match for match in matches if match.query_id != match.ref_id and match.query_id in positives)
    ap = [average_precision([v in videos for v in ranked(q, best[q])], len(videos)) for q, videos in positives.items()]
    more = {
        "segment_precision": ratio([(hit, 1) for hit in right]),
        "segment_recall": ratio([(hit, 1) for hit in found]),
        "map": ratio([(value, 1) for value in ap]),
        "uap": pairwise_average_precision(best, {(q, video) for q in positives for video in positives[q]}),
    }
    names = ("Segment precision", "Segment recall", "MAP", "µAP")
    return Scores(scores.values | more, scores.headline | dict(zip(names, more.values(), strict=True)))


def _as_listed(dataset: Vcdb, matches: list[Match]) -> list[Match]:
    """VCDB lists a pair one way round. Predictions for the other way stand in where there are none for that one."""
    said = by_pair(matches)
    listed = []
    for (query, ref), boxes in said.items():
        if (query, ref) in dataset.pairs or (ref, query) not in dataset.pairs:
            listed += boxes
        elif (ref, query) not in said:
            listed += [Match(ref, query, *box.ref_span, *box.query_span, box.score) for box in boxes]
    return listed
