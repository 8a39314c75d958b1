"""VSC22's two tracks: predictions without times enter the descriptor track, and those with times the matching one."""

from __future__ import annotations

from collections.abc import Iterable

from msvsm.records import Match
from msvsm_datasets.predictions import is_timed
from msvsm_datasets.vsc22 import Vsc22
from msvsm_eval.metrics.boxes import matching_average_precision
from msvsm_eval.metrics.ranking import best_scores, pairwise_average_precision
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols.scores import Scores


def score_vsc22(dataset: Vsc22, predictions: Iterable[Match]) -> Scores:
    matches = list(predictions)
    segments, pairs = [m for m in matches if is_timed(m)], [m for m in matches if not is_timed(m)]
    copies = set(map(pair_of, dataset.segments))
    values = {
        "descriptor_uap": pairwise_average_precision(best_scores(pairs), copies) if pairs else None,
        "matching_uap": matching_average_precision(dataset.segments, segments) if segments else None,
        "matching_pairwise_uap": pairwise_average_precision(best_scores(segments), copies) if segments else None,
    }
    return Scores(
        values, dict(zip(("Descriptor µAP", "Matching µAP", "Matching µAP by pair"), values.values(), strict=True))
    )
