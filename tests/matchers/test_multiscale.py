from itertools import combinations, pairwise, permutations
from math import dist, inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pydantic import ValidationError

from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.multiscale import Multiscale
from msvsm.matchers.published.multiscale.coarse import coarse_similarity, segment_similarity
from msvsm.matchers.published.multiscale.middle import densest, lams
from msvsm.records import Costs
from toy import Moments, copies, probe_of, video

weights = st.integers(1, 16).map(lambda sixteenths: sixteenths / 16)
WIDE = Moments(fade=3)  # coarse samples can be 2.5 s out of phase


def cells(side, most):
    return st.dictionaries(st.tuples(*[st.integers(0, side)] * 2), weights, min_size=1, max_size=most)


def chain_of(matchings):
    rows, cols = np.array(list(matchings)).T
    return [(rows[n], cols[n]) for n in lams(rows, cols, np.array(list(matchings.values())))]


def rises(chain):
    return all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(chain))


@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=weights | st.just(0.0)))
def test_mwm_equals_brute_force(matrix):
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    best = max(sum(wide[range(len(wide)), cols]) for cols in permutations(range(wide.shape[1]), len(wide)))
    assert segment_similarity(matrix) == pytest.approx(best / len(wide))


def test_coarse_similarity_is_one_to_one_and_divides_by_the_shorter_span():
    rows, cols = np.array([0, 0, 1, 4]), np.array([0, 2, 0, 2])
    hits = Matchings(rows, cols, 5.0 * np.c_[rows, cols], np.array([0.9, 0.2, 0.8, 0.5]))
    similarity, paired = coarse_similarity(hits, 5.0)
    assert similarity == pytest.approx((0.9 + 0.5) / 3)
    assert paired.times.tolist() == [[0, 0], [20, 10]]


@given(cells(5, 10))
def test_lams_equals_brute_force(matchings):
    def merit(chain):
        return len(chain), sum(matchings[cell] for cell in chain)

    every = (chain for size in range(1, 7) for chain in combinations(sorted(matchings), size) if rises(chain))
    assert rises(chain := chain_of(matchings))
    assert merit(chain) == max(map(merit, every))


@given(cells(25, 150))
def test_lams_equals_the_papers_quadratic_algorithm(matchings):
    best = {}
    for cell in sorted(matchings):
        length, weight = max((merit for before, merit in best.items() if rises([before, cell])), default=(0, 0))
        best[cell] = length + 1, weight + matchings[cell]
    chain = chain_of(matchings)
    assert (len(chain), sum(map(matchings.get, chain))) == max(best.values())


@given(cells(25, 60), st.integers(2, 8))
def test_clams_equals_the_papers_scan(matchings, tau):
    chain, run, best = chain_of(matchings), [], []
    gaps = [inf, *(dist(a, b) for a, b in pairwise(chain)), inf]
    for cell, (behind, ahead) in zip(chain, pairwise(gaps), strict=True):
        run = [*run, cell] if behind <= tau else [cell] if ahead <= tau else []
        if behind <= tau < ahead and len(run) > len(best):
            best = run
    assert [chain[n] for n in densest(np.array(chain, float), tau)] == (best or chain[:1])


@pytest.mark.parametrize("start", np.arange(20, 25, 0.7))
def test_the_fine_scale_finds_the_edges_at_any_phase(start):
    query, ref = video((500, 11.2), (start, 21.4), (700, 9)), video((0, 60))
    found = copies(Multiscale(), query, ref, WIDE)
    assert_allclose(found[:, :2], [[11.2, 32.6]], atol=0.35)
    assert_allclose(found[:, 2:], [[start, start + 21.4]], atol=1.7)


@pytest.mark.parametrize(
    ("off", "steps"),
    [
        ({}, ["coarse", "middle", "fine"]),
        ({"coarse": False}, ["middle", "fine"]),
        ({"middle": False}, ["coarse", "fine"]),
        ({"fine": False}, ["coarse", "middle"]),
    ],
)
def test_a_scale_that_is_off_compares_nothing(off, steps):
    costs = Costs()
    probe = probe_of(video((500, 10), (20, 25), (700, 10)), {"ref": video((0, 60))}, costs=costs)
    [path] = Multiscale(**off).match(probe)
    assert path.accepted
    assert path.query_span == pytest.approx((10, 35), abs=2.6)
    assert list(path.steps) == list(costs.comparisons) == steps


def test_something_must_judge():
    with pytest.raises(ValidationError, match="cannot both be off"):
        Multiscale(coarse=False, middle=False)


def test_six_matchings_make_a_copy_and_five_only_a_candidate():
    ref, matcher = video((0, 60)), Multiscale(fine=False)
    assert len(copies(matcher, video((500, 10), (20, 10), (700, 10)), ref)) == 1
    [path] = matcher.match(probe_of(video((500, 10), (20, 8), (700, 10)), {"ref": ref}))
    assert 0.4 < path.score < 0.5


def test_a_video_too_short_for_six_matchings_must_match_throughout():
    assert len(copies(Multiscale(), video((20, 6)), video((0, 60)))) == 1
    assert len(copies(Multiscale(), video((20, 3), (500, 3)), video((0, 60)))) == 0


def test_stray_hits_far_away_do_not_dilute_a_copy():
    query = video((40, 1), (5000, 1799), (20, 15), (9000, 1785), (3000, 1))
    assert_allclose(copies(Multiscale(coarse_threshold=0.5), query, video((0, 3100))), [[1800, 1815, 20, 35]], atol=0.4)


def test_comparisons_grow_with_a_copys_length_and_not_its_square():
    def middle(seconds):
        costs = Costs()
        [path] = Multiscale().match(probe_of(video((0, seconds)), {"ref": video((0, seconds))}, costs=costs))
        assert path.query_span.seconds == pytest.approx(seconds, abs=2)
        return costs.comparisons["middle"]

    assert middle(2400) < 4.6 * middle(600)


def test_shots_keep_their_samples_in_phase_where_a_grid_does_not():
    shots = [(100 * n, 4) for n in range(8)]
    query, ref, sharp = video((5000, 7 / 3), *shots), video(*shots), Moments(fade=0.3)
    assert len(copies(Multiscale(coarse=False), query, ref, sharp)) == 0
    found = copies(Multiscale(coarse=False, sampling="shots"), query, ref, sharp)
    assert_allclose(found, [[7 / 3, 32 + 7 / 3, 0, 32]], atol=0.4)


def test_retrieval_needs_only_the_middle_samples():
    assert Multiscale().finest_step() == pytest.approx(1 / 3)
    assert Multiscale().for_retrieval().finest_step() == pytest.approx(5 / 3)
