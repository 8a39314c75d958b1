"""VSC22's two tracks: predictions without times enter the descriptor track, and those with times the matching one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msvsm.records import Match
from msvsm_datasets.predictions import is_timed, whole_pair
from msvsm_datasets.vsc22 import Vsc22
from msvsm_eval.metrics.boxes import matching_average_precision
from msvsm_eval.metrics.ranking import best_scores, pairwise_average_precision, pairwise_curve
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols.scores import Scores, false_pairs, missed, recall_by_edit, segment_outcomes


def score_vsc22(dataset: Vsc22, predictions: Iterable[Match]) -> Scores:
    matches = [match for match in predictions if dataset.counts(match.query_id)]
    segments, pairs = [m for m in matches if is_timed(m)], [m for m in matches if not is_timed(m)]
    copies = set(map(pair_of, dataset.segments))
    describes, locates = pairs or not matches, segments or not matches  # finding nothing scores 0 on both
    values = {
        "descriptor_uap": pairwise_average_precision(best_scores(pairs), copies) if describes else None,
        "matching_uap": matching_average_precision(dataset.segments, segments) if locates else None,
        "matching_pairwise_uap": pairwise_average_precision(best_scores(segments), copies) if locates else None,
    }
    accepted = [match for match in segments if match.accepted]
    outcomes = segment_outcomes(dataset, accepted) if locates else []
    return Scores(
        values | recall_by_edit(outcomes),
        dict(zip(("Descriptor µAP", "Matching µAP", "Matching µAP by pair"), values.values(), strict=True)),
        misses=missed(outcomes),
        false_alarms=false_pairs(accepted, copies),
        curve=pairwise_curve(best_scores(pairs or segments), copies),
        chief="Matching µAP",
    )


def with_pairs(segments: Sequence[Match]) -> list[Match]:
    """A run's segments, and for the descriptor track each pair with its best segment's score."""
    best = best_scores(segments)
    return [*segments, *(whole_pair(query, ref, score) for query in best for ref, score in best[query].items())]
