"""CC_WEB_VIDEO's four protocols. The seed stays in its own ranking; a query with no results scores 0."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from msvsm.records import Match
from msvsm_datasets.ccweb import MISSING, CcWeb, Topic
from msvsm_datasets.predictions import whole_pair
from msvsm_eval.metrics.ranking import average_precision, best_scores, precision_recall_curve, ranked
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols.scores import Copy, Scores, missed, ratio, recall_by_edit


class Protocol(NamedTuple):
    all_videos: bool  # rank every video, not only those judged for this query
    cleaned: bool

    def ranks(self, topic: Topic, video: str) -> bool:
        judged = topic.labels.get(video, MISSING) != MISSING
        return (self.all_videos or judged) and not (self.cleaned and video in topic.excluded)


PROTOCOLS = {
    "cc_web": Protocol(all_videos=False, cleaned=False),
    "cc_web*": Protocol(all_videos=True, cleaned=False),
    "cc_web_c": Protocol(all_videos=False, cleaned=True),
    "cc_web_c*": Protocol(all_videos=True, cleaned=True),
}
_KEYS = ("map", "precision", "recall", "ap_by_query", "pr_curve_21", "pr_curve_21_of_all_positives")


def score_ccweb(dataset: CcWeb, predictions: Iterable[Match]) -> Scores:
    matches = list(predictions)
    scores = best_scores(matches)
    accepted = {pair_of(match): match for match in sorted(matches, key=lambda match: match.score) if match.accepted}
    rankings = {topic.number: ranked(topic.seed, scores[topic.seed]) for topic in dataset.topics}
    results = {
        name: _figures_under(protocol, dataset.topics, rankings, accepted)
        for name, protocol in PROTOCOLS.items()
        if (dataset.cleaned or not protocol.cleaned) and (dataset.across_topics or not protocol.all_videos)
    }
    values = {key: {name: results[name][key] if name in results else None for name in PROTOCOLS} for key in _KEYS}
    copies = [
        (Copy(whole_pair(topic.seed, video), dataset.edit(topic.seed, video)), (topic.seed, video) in accepted)
        for topic in dataset.topics
        for video in sorted(topic.positives - {topic.seed})
    ]
    positives = {topic.seed: topic.positives for topic in dataset.topics}
    return Scores(
        values | {"unanswered_queries": sum(not found for found in rankings.values())} | recall_by_edit(copies),
        {f"MAP {name}": value for name, value in values["map"].items()}
        | {"Precision": values["precision"]["cc_web"], "Recall": values["recall"]["cc_web"]},
        {f"MAP {name}": [(ap, 1.0) for ap in result["ap_by_query"].values()] for name, result in results.items()},
        missed(copies),
        [match for (seed, video), match in accepted.items() if seed in positives and video not in positives[seed]],
        values["pr_curve_21_of_all_positives"]["cc_web"],
        curve_scope="under cc_web, averaged over the queries",
    )


def _figures_under(
    protocol: Protocol, topics: Sequence[Topic], rankings: dict[str, list[str]], accepted: dict[tuple[str, str], Match]
) -> dict[str, Any]:
    ap, curves, full_curves, precision, recall = {}, [], [], [], []
    for topic in topics:
        positives = {video for video in topic.positives if protocol.ranks(topic, video)}
        ranking = [video for video in rankings[topic.number] if protocol.ranks(topic, video)]
        hits = [video in positives for video in ranking]
        ap[topic.number] = average_precision(hits, len(positives))
        # The field's scorer measures the curve's recall against the positives that were retrieved.
        curves.append(precision_recall_curve(hits, sum(hits)))
        full_curves.append(precision_recall_curve(hits, len(positives)))
        said = {video for video in ranking if (topic.seed, video) in accepted}
        precision.append((float(len(said & positives)), float(len(said))))
        recall.append((float(len(said & positives)), float(len(positives))))
    mean_curves = np.mean(curves, axis=0).tolist(), np.mean(full_curves, axis=0).tolist()
    return dict(zip(_KEYS, (fmean(ap.values()), ratio(precision), ratio(recall), ap, *mean_curves), strict=True))
