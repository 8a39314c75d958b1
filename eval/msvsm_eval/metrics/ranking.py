"""Measures of a ranking. `positives` counts every relevant item, whether or not it was retrieved."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from msvsm.records import Match


def best_scores(matches: Iterable[Match]) -> dict[str, dict[str, float]]:
    """Each pair's best score, by query and then by reference."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for match in matches:
        refs = scores[match.query_id]
        refs[match.ref_id] = max(match.score, refs.get(match.ref_id, match.score))
    return scores


def ranked(query: str, scores: Mapping[str, float]) -> list[str]:
    """References by falling score. A hash of the ids breaks ties, because the order of a list leaks its truth."""
    return sorted(scores, key=lambda ref: (-scores[ref], hashlib.sha256(os.fsencode(f"{query}/{ref}")).digest()))


def average_precision(hits: Sequence[bool], positives: int) -> float:
    """AP = (1/N) Σ k / r_k, where r_k is the rank of the k-th hit and N is `positives`. It is 0 with no positives."""
    return float(_precision_at_hits(hits).sum() / positives) if positives else 0.0


def precision_recall_curve(hits: Sequence[bool], positives: int) -> list[float]:
    """The best precision at a recall of at least 0, 0.05, ..., 1. It starts at 1, and is 0 where never reached."""
    precision = _precision_at_hits(hits)
    recall = np.arange(1, len(precision) + 1) / max(1, positives)
    return [1.0] + [float(precision[recall >= step * 0.05].max(initial=0)) for step in range(1, 21)]


def pooled_average_precision(scores: Sequence[float], hits: Sequence[bool], positives: int) -> float:
    """µAP: the AP of all queries' results in one ranking. Results with equal scores enter together."""
    _, step = np.unique(-np.asarray(scores, float), return_inverse=True)
    found = np.bincount(step, np.asarray(hits, float))
    precision = found.cumsum() / np.bincount(step).cumsum()
    return float(found @ precision / positives) if positives else 0.0


def pairwise_average_precision(scores: Mapping[str, Mapping[str, float]], copies: set[tuple[str, str]]) -> float:
    """The µAP of `best_scores` against the true (query, reference) pairs."""
    hits = [(query, ref) in copies for query, refs in scores.items() for ref in refs]
    return pooled_average_precision([score for refs in scores.values() for score in refs.values()], hits, len(copies))


def pairwise_curve(scores: Mapping[str, Mapping[str, float]], copies: set[tuple[str, str]]) -> list[float] | None:
    """The `precision_recall_curve` of all pairs in one ranking, where among equal scores the wrong ones come first."""
    ranking = sorted((-score, (q, ref) in copies) for q, refs in scores.items() for ref, score in refs.items())
    return precision_recall_curve([hit for _, hit in ranking], len(copies)) if copies else None


def _precision_at_hits(hits: Sequence[bool]) -> NDArray[np.float64]:
    ranks = np.flatnonzero(hits) + 1
    return np.arange(1, len(ranks) + 1) / ranks
