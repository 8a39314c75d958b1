"""What every matcher that returns segments must do, and the dynamic programmes against their textbook forms."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from msvsm.matchers.published.hough import Hough
from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.multiscale import Multiscale
from msvsm.matchers.published.smith_waterman import SmithWaterman
from msvsm.matchers.published.temporal_network import TemporalNetwork
from toy import copies, video

every_matcher = pytest.mark.parametrize(
    "matcher", [Multiscale(), Hough(), TemporalNetwork(), SmithWaterman()], ids=type
)
REF = video((0, 120))


def tables(side):
    entries = st.just(0.0) | st.integers(1, 16).map(lambda sixteenths: sixteenths / 16)
    return arrays(float, (side, side), elements=entries, fill=st.just(0.0)).filter(np.any)


def matchings_of(table):
    rows, cols = np.nonzero(table)
    return Matchings(rows, cols, np.c_[rows, cols].astype(float), table[rows, cols])


@every_matcher
def test_segments_in_another_order_all_return(matcher):
    query = video((80, 20), (500, 10), (10, 15), (600, 10), (45, 20))
    assert_allclose(copies(matcher, query, REF), [[0, 20, 80, 100], [30, 45, 10, 25], [55, 75, 45, 65]], atol=1.7)


@every_matcher
def test_either_side_may_repeat(matcher):
    thrice = video((10, 15), (500, 15), (10, 15), (600, 15), (10, 15))
    expected = np.array([[start, start + 15, 0, 15] for start in (0, 30, 60)])
    assert_allclose(copies(matcher, thrice, video((10, 15))), expected, atol=1.7)
    assert_allclose(copies(matcher, video((10, 15)), thrice), expected[:, [2, 3, 0, 1]], atol=1.7)


@every_matcher
def test_a_still_scene_gives_one_match(matcher):
    found = copies(matcher, video((500, 10), (7, 15, 0.001), (600, 10)), video((7, 100, 0.001)))
    assert_allclose(found[:, :2], [[10, 25]], atol=1.7)


@every_matcher
@pytest.mark.parametrize(("query_rate", "ref_rate"), [(4, 1), (0.7, 3), (30, 30)])
def test_rates_may_differ(matcher, query_rate, ref_rate):
    query, ref = video((500, 10), (30, 25), (600, 10), rate=query_rate), video((0, 90), rate=ref_rate)
    assert_allclose(copies(matcher, query, ref), [[10, 35, 30, 55]], atol=1.7)


@every_matcher
def test_the_same_moments_in_reverse_are_no_copy(matcher):
    assert len(copies(matcher, video((60, 30, -1)), REF)) == 0


@pytest.mark.parametrize("matcher", [Multiscale(), TemporalNetwork(), SmithWaterman()], ids=type)
def test_a_faster_copy_is_one_segment(matcher):
    assert_allclose(copies(matcher, video((10, 60, 1.25)), REF), [[0, 60, 10, 85]], atol=2)


@given(tables(9))
def test_smith_waterman_equals_the_full_table(table):
    best = np.zeros((10, 10))
    for (row, col), weight in np.ndenumerate(table):
        passing = max(best[row, col + 1], best[row + 1, col]) - 0.25
        best[row + 1, col + 1] = max(0, best[row, col] + (weight or -0.25), passing)
    matchings = matchings_of(table)
    path = matchings[SmithWaterman(threshold=0.25)._best_run(matchings)[0]]
    passed = np.diff(path.times, axis=0).max(axis=1) - 1
    assert path.weights.sum() - 0.25 * passed.sum() == pytest.approx(best.max())


@given(tables(4))
def test_the_temporal_network_equals_brute_force(table):
    def linked(path):
        return all(0 < b[0] - a[0] <= 2 and 0 < b[1] - a[1] <= 2 for a, b in pairwise(path))

    nodes = list(zip(*np.nonzero(table), strict=True))
    paths = (path for size in range(1, 5) for path in combinations(nodes, size) if linked(path))
    matchings = matchings_of(table)
    found = matchings[TemporalNetwork(gap_seconds=2)._best_run(matchings)[0]]
    assert linked(found.times)
    assert found.weights.sum() == max(sum(table[node] for node in path) for path in paths)


@given(tables(8))
def test_hough_takes_the_heaviest_diagonal(table):
    matchings = matchings_of(table)
    line = matchings[Hough(bin_seconds=0.5)._best_run(matchings)[0]]
    assert line.weights.sum() == max(np.trace(table, offset) for offset in range(-7, 8))
