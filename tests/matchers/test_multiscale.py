from itertools import combinations, pairwise, permutations
from math import dist, inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pydantic import ValidationError

from msvsm.detectors.base import Hits
from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.multiscale import Multiscale
from msvsm.matchers.published.multiscale.coarse import coarse_similarity, segment_similarity, shortlisted
from msvsm.matchers.published.multiscale.middle import densest, lams
from msvsm.records import Costs
from msvsm.support.scores import strength_of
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


@given(arrays(int, (5, 3, 2), elements=st.integers(0, 999), unique=True), st.integers(1, 5))
def test_the_shortlist_has_each_samples_best_references_and_every_sure_hit(thousandths, top):
    scores, cells = thousandths / 1000, list(np.ndindex(3, 2))
    found = {str(ref): Hits.of(*zip(*cells, strict=True), own.ravel()) for ref, own in enumerate(scores)}
    doubtful = np.where((scores > 0.1) & (scores <= 0.7), scores, 0)
    least = np.sort(doubtful.max(axis=2), axis=0)[-top] * (np.sum(scores.max(axis=(1, 2)) > 0.1) > top)
    kept = np.concatenate([[], *(hits.score for hits in shortlisted(found, top, 0.1, 0.7).values())])
    assert kept.tolist() == scores[(scores > 0.1) & (scores >= least[:, None])].tolist()


@pytest.mark.parametrize("start", [20, 20 + 2 / 3, 21])
def test_sliding_finds_a_copy_whose_samples_fall_between_the_references(start):
    query, ref, sharp = video((500, 10), (start, 20), (700, 10)), video((0, 60)), Moments(fade=0.3)
    assert_allclose(copies(Multiscale(slide=True), query, ref, sharp), [[10, 30, start, start + 20]], atol=0.4)
    assert len(copies(Multiscale(), query, ref, sharp)) == (start == 20)


@pytest.mark.parametrize("seconds", [15, 100])
def test_a_copy_is_ranked_by_the_matching_of_its_final_segments(seconds):
    """The middle samples are 2/3 s out of phase, and the fine ones 1/12 s."""
    probe = probe_of(video((20.75, seconds)), {"ref": video((0, 150))})
    [ranked], [unranked] = (Multiscale(fine=fine, slide=fine).match(probe) for fine in (True, False))
    assert 0.1 * strength_of(ranked.score) == pytest.approx(1 - 1 / 12 / 1.5, abs=0.03)
    assert 0.1 * strength_of(unranked.score) < 0.6


def test_the_threshold_grows_with_the_collection_and_stays_below_one():
    matcher = Multiscale(threshold=0.5, threshold_growth=0.5)
    assert [matcher.threshold_among(3600 * hours) for hours in (0.1, 1, 9, 81)] == pytest.approx([0.5, 0.5, 0.75, 0.9])
    faint, ref = video((20.15, 20)), video((0, 60))  # its similarity is 0.8
    for hours, accepted in (1, True), (81, False):
        others = {"long": {**video((9000, 2)), "times": np.linspace(0, 3600 * hours, 6)}}
        paths = matcher.match(probe_of(faint, {"ref": ref, **others}, Moments(fade=0.75)))
        assert [path.accepted for path in paths] == [accepted]


def test_a_copy_with_a_few_unlike_seconds_is_one_segment():
    query = video((10, 15 + 1 / 3), (500, 4 + 1 / 3), (29 + 2 / 3, 15))
    ref, sharp = video((0, 60)), Moments(fade=0.3)
    assert_allclose(copies(Multiscale(scan_window=1 / 3), query, ref, sharp), [[0, 34.7, 10, 44.7]], atol=0.4)
    assert len(copies(Multiscale(scan_window=1 / 3, tau=5), query, ref, sharp)) == 2


def test_part_of_a_copy_gets_no_second_source_in_the_same_reference():
    found = copies(Multiscale(), video((0, 40)), video((0, 40), (500, 30), (10, 15)))
    assert_allclose(found, [[0, 40, 0, 40]], atol=0.4)
