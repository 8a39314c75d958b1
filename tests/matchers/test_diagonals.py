import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from msvsm import load_config
from msvsm.descriptions.base import View
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Described, Window
from msvsm.matchers.diagonals import heaviest_diagonal
from msvsm.records import Costs, Span
from msvsm.search.searcher import Searcher


def take(scene, seed, seconds):
    """Vectors, one a second, of one take of a scene. Any two moments of the scene have a cosine of about 0.7."""
    setting = np.random.default_rng([scene]).normal(size=1024)
    return setting + np.random.default_rng([scene, seed, 1]).normal(0, 0.65, (seconds, 1024))


def described(vectors):
    features = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return {"times": np.arange(float(len(vectors))), "features": features.astype(np.float16)}


def copies(query, refs, costs=None):
    config = load_config("dinov2")
    videos = {name: Described.of([("picture", 1, described(ref))], len(ref), "") for name, ref in refs.items()}
    window = Window(Span(0, len(query)), {"picture": [View(described(query))]})
    found = Searcher(config, Collection.of(config.describers, videos)).search("query", [window], costs)
    return sorted((match for match in found if match.accepted), key=lambda match: match.query_start)


def spans(matches):
    return [[*match.query_span, *match.ref_span] for match in matches]


@given(seed=st.integers(0, 999), rows=st.integers(1, 6), cols=st.integers(1, 6), speed=st.sampled_from([1, 2, -1]))
def test_the_heaviest_diagonal_is_that_of_brute_force(seed, rows, cols, speed):
    gains = np.random.default_rng(seed).uniform(-0.5, 0.5, (rows, cols))
    sums = [
        sum(gains[row + n, col + speed * n] for n in range(length))
        for row, col in np.ndindex(rows, cols)
        for length in range(1, rows - row + 1)
        if 0 <= col + speed * (length - 1) < cols
    ]
    alignment, i, j = heaviest_diagonal(gains, 10.0 + np.arange(rows), 3.0 + np.arange(cols), speed, 1.0)
    assert gains[i, j].sum() == pytest.approx(max(sums))
    assert_allclose(alignment.ref_time(10 + i), 3 + j)


@pytest.mark.parametrize(("chosen", "speed"), [(np.s_[20:40], 1), (np.s_[20:40:2], 2), (np.s_[39:19:-1], -1)])
def test_a_copy_is_found_at_its_speed_and_a_take_that_is_as_similar_is_not(chosen, speed):
    ref = take(1, 0, 60)
    edited = ref + np.random.default_rng(0).normal(0, 1.2, ref.shape)  # each has a cosine of 0.7 with its original
    [match] = copies(np.r_[take(2, 0, 5), edited[chosen], take(3, 0, 5)], {"ref": ref})
    assert not copies(take(1, 1, 20), {"ref": ref})
    assert (match.ref_id, match.speed, match.still) == ("ref", pytest.approx(speed), False)
    assert_allclose(spans([match]), [[5, 5 + len(ref[chosen]), 20, 40]], atol=1)


def test_a_long_copy_is_one_match_and_costs_in_proportion():
    def comparisons(seconds):
        ref, costs = take(1, 0, seconds + 20), Costs()
        assert_allclose(spans(copies(ref[10:-10], {"ref": ref}, costs)), [[0, seconds, 10, seconds + 10]], atol=0.5)
        return costs.comparisons["aligned"]

    assert comparisons(600) < 4 * comparisons(150)


def test_a_match_does_not_bridge_what_was_put_in_its_middle():
    ref = take(1, 0, 40)
    found = copies(np.r_[ref[:18], take(2, 0, 3), ref[21:]], {"ref": ref})
    assert_allclose(spans(found), [[0, 18, 0, 18], [21, 40, 21, 40]], atol=0.5)


def test_every_one_of_many_duplicates_is_found():
    ref = take(1, 0, 8)
    assert len(copies(ref, {str(n): ref + 0.1 * take(2 + n, 0, 8) for n in range(50)})) == 50


def test_a_frozen_picture_is_marked_still():
    frozen = np.repeat(take(1, 0, 1), 10, axis=0)
    assert [match.still for match in copies(frozen, {"ref": frozen})] == [True]


def test_a_slip_of_one_sample_is_no_change_of_speed():
    ref = take(1, 0, 40)
    [match] = copies(np.r_[ref[10:16], ref[17:23]], {"ref": ref})
    assert match.speed == pytest.approx(1)
