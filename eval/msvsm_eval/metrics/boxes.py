"""Measures that treat a segment as a box, with query time on one axis and reference time on the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import prod, sqrt

import numpy as np
from numpy.typing import NDArray

from msvsm.records import Match, Span, covered_seconds
from msvsm_eval.metrics.segments import Pair, by_pair, meet

_VCSL_EPSILON = 1e-6


def cover(boxes: Sequence[Match], others: Sequence[Match]) -> float:
    """VCSL's overlap for one pair of videos: the share of `boxes` that `others` cover, multiplied over both axes.

    cover(predictions, truth) is precision and cover(truth, predictions) is recall (He et al., 2022).
    """
    covered, lengths = [0.0, 0.0], [_VCSL_EPSILON, _VCSL_EPSILON]
    for box in boxes:
        met = [_axes(other) for other in others if meet(box, other)]
        for axis, span in enumerate(_axes(box)):
            covered[axis] += covered_seconds([spans[axis].clipped(span) for spans in met])
            lengths[axis] += span.seconds
    return prod(covered) / prod(lengths)


def time_f1_counts(truth: Sequence[Match], predictions: Sequence[Match]) -> tuple[float, float]:
    """The numerator and denominator of the two-sided time F1 = 2 (Iq + Ir) / (Gq + Gr + Lq + Lr).

    On each axis, and summed over pairs of videos, G is the true length, L the predicted length, and I the length
    that true and predicted boxes share where they meet. So the right stretch of a query, given to the wrong stretch
    of its reference, earns nothing.
    """
    true_boxes, said = by_pair(truth), by_pair(predictions)
    shared = 0.0
    for pair, boxes in said.items():
        met = [(_axes(true), _axes(box)) for true in true_boxes[pair] for box in boxes if meet(true, box)]
        shared += sum(covered_seconds([a[axis].clipped(b[axis]) for a, b in met]) for axis in (0, 1))
    return 2 * shared, float(sum(_lengths(boxes).sum() for boxes in (*true_boxes.values(), *said.values())))


def matching_average_precision(truth: Sequence[Match], predictions: Sequence[Match]) -> float:
    """VSC22's segment µAP (Pizzi et al., 2023): Σ P ΔR as predictions enter by falling score, equal scores together.

    P = √(Iq/Lq · Ir/Lr) and R = √(Iq/Gq · Ir/Gr). On each axis, L is the length predicted so far, G is the true
    length, and I is the length that the predictions share with the true boxes that they meet.
    """
    true_boxes = by_pair(truth)
    true_area = sum((_lengths(boxes) for boxes in true_boxes.values()), np.zeros(2)).prod()
    entered: dict[Pair, list[Match]] = defaultdict(list)
    met: dict[Pair, set[Match]] = defaultdict(set)
    parts: dict[Pair, NDArray[np.float64]] = {}
    totals = np.zeros((2, 2))  # L and I, by axis
    result = recall = 0.0
    for _, tied in groupby(sorted(predictions, key=lambda said: -said.score), key=lambda said: said.score):
        for pair, boxes in by_pair(tied).items():
            entered[pair] += boxes
            met[pair].update(true for true in true_boxes[pair] if any(meet(true, box) for box in boxes))
            predicted = _lengths(entered[pair])
            part = np.array([predicted, predicted + _lengths([*met[pair]]) - _lengths([*entered[pair], *met[pair]])])
            totals += part - parts.get(pair, 0)
            parts[pair] = part
        predicted_area, shared_area = totals.prod(axis=1)
        if shared_area > 0:
            before, recall = recall, sqrt(shared_area / true_area)
            result += sqrt(shared_area / predicted_area) * (recall - before)
    return result


def _axes(box: Match) -> tuple[Span, Span]:
    return box.query_span, box.ref_span


def _lengths(boxes: Sequence[Match]) -> NDArray[np.float64]:
    """The length of the boxes' union on each axis."""
    return np.array([covered_seconds([_axes(box)[axis] for box in boxes]) for axis in (0, 1)])
