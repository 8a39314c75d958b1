from itertools import combinations, product
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score

from msvsm.records import Match
from msvsm_eval.metrics.boxes import cover, matching_average_precision
from msvsm_eval.metrics.ranking import average_precision, pooled_average_precision, precision_recall_curve, ranked
from msvsm_eval.metrics.segments import assign, attribution
from msvsm_eval.statistics import confidence_interval, paired_p_value

spans = st.tuples(st.integers(0, 12), st.integers(1, 8)).map(lambda span: (span[0], sum(span)))
boxes = st.builds(
    lambda ref, q, r, score: Match("q", ref, *q, *r, score), st.sampled_from("ab"), spans, spans, st.integers(1, 3)
)


def cells(match):
    return set(
        product([match.ref_id], range(match.query_start, match.query_end), range(match.ref_start, match.ref_end))
    )


def seconds(matches, axis):
    return {(cell[0], cell[axis]) for match in matches for cell in cells(match)}


def test_average_precision_counts_positives_that_were_never_retrieved():
    assert average_precision([True, False, True], 4) == pytest.approx((1 + 2 / 3) / 4)
    assert average_precision([], 3) == average_precision([False], 0) == 0


def test_the_curve_falls_to_zero_past_the_recall_reached():
    assert precision_recall_curve([True, False, True], 4) == [1.0] * 6 + [2 / 3] * 5 + [0.0] * 10


@given(
    st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1).filter(lambda rows: any(hit for _, hit in rows))
)
def test_pooled_average_precision_agrees_with_scikit_learn(rows):
    scores, hits = zip(*rows, strict=True)
    assert pooled_average_precision(scores, hits, sum(hits)) == pytest.approx(average_precision_score(hits, scores))


def test_ties_do_not_fall_in_the_order_of_the_list():
    refs = [str(number) for number in range(1000)]
    ranking = ranked("0", dict.fromkeys(refs, 0.5))
    assert ranking == ranked("0", dict.fromkeys(reversed(refs), 0.5))
    assert average_precision([int(ref) < 100 for ref in ranking], 100) == pytest.approx(0.1, abs=0.04)


def test_a_segment_is_found_once_and_only_at_the_right_place_in_both_videos():
    true = Match("q", "r", 10, 40, 100, 130)
    half, most = Match("q", "r", 10, 20, 100, 110), Match("q", "r", 20, 40, 110, 130)
    elsewhere, touching = Match("q", "r", 10, 40, 300, 330), Match("q", "r", 40, 50, 130, 140)
    assert assign([true], [half, most, most, elsewhere, touching]) == ({true: most}, [half, most, elsewhere, touching])


@given(st.lists(boxes, max_size=4), st.lists(boxes, max_size=4))
def test_attribution_agrees_with_counting_seconds(truth, said):
    true, predicted = seconds(truth, 1), seconds(said, 1)
    time = attribution(truth, said)
    assert (*time, time.errors) == (len(true), len(predicted), len(true & predicted), len(true ^ predicted))


def test_cover_multiplies_the_shares_of_both_axes():
    true, said = Match("q", "r", 0, 10, 0, 10), Match("q", "r", 5, 10, 2, 22)
    assert cover([true], [said]) == pytest.approx(0.5 * 0.8)
    assert cover([said], [true]) == pytest.approx(1.0 * 0.4)
    assert cover([true], [Match("q", "r", 0, 10, 50, 60)]) == 0


@given(st.lists(boxes, min_size=1, max_size=3), st.lists(boxes, max_size=5))
def test_matching_average_precision_agrees_with_counting_seconds(truth, said):
    expected = recall = 0
    for floor in (3, 2, 1):
        entered = [box for box in said if box.score >= floor]
        met = [true for true in truth if any(cells(true) & cells(box) for box in entered)]
        if shared := np.prod([len(seconds(entered, axis) & seconds(met, axis)) for axis in (1, 2)]):
            before, recall = recall, sqrt(shared / len(seconds(truth, 1)) / len(seconds(truth, 2)))
            expected += sqrt(shared / len(seconds(entered, 1)) / len(seconds(entered, 2))) * (recall - before)
    assert matching_average_precision(truth, said) == pytest.approx(expected)


def test_the_interval_agrees_with_scipy():
    values = np.random.default_rng(1).beta(5, 1, 24)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=2).confidence_interval
    assert confidence_interval([(value, 1) for value in values]) == pytest.approx(expected, abs=0.003)
    assert confidence_interval([(0.5, 1), (0, 0)]) is None


@pytest.mark.parametrize(("units", "tolerance"), [(8, 1e-12), (24, 0.02)])
def test_the_paired_test_agrees_with_scipy(units, tolerance):
    runs = np.random.default_rng(3).normal([[0], [0.1], [0.8]], 0.5, (3, units))
    for a, b in combinations(runs, 2):
        expected = stats.permutation_test([a - b], np.mean, permutation_type="samples", rng=4).pvalue
        assert paired_p_value([(x, 1) for x in a], [(x, 1) for x in b]) == pytest.approx(expected, abs=tolerance)


def test_equal_runs_do_not_differ():
    assert paired_p_value([(1, 1), (0, 1)], [(1, 1), (0, 1)]) == 1
