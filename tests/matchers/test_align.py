"""ALIGN's program against a general solver and exhaustive search, and the matchers that its paper compares."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from msvsm.matchers.published.align import Align
from msvsm.matchers.published.align.program import NULL, Program
from msvsm.matchers.published.bipartite import Bipartite
from msvsm.matchers.published.whole_video import WholeVideo
from msvsm.matchers.published.windowed import Windowed
from msvsm.records import Costs
from toy import Moments, copies, probe_of, video

FRAMES, OTHERS = 4, 4


def program_of(seed):
    rng = np.random.default_rng(seed)
    feature = rng.random((FRAMES, OTHERS))
    feature[:, 1:][rng.random((FRAMES, OTHERS - 1)) < 0.25] = np.inf
    places = np.arange(FRAMES)[:, None]
    kernel = np.exp(-((places - places.T) ** 2) / 8) - np.eye(FRAMES)
    return Program(feature, np.arctan2(2, np.arange(OTHERS) - places), rng.uniform(0, 0.5) * kernel, seed % 3)


def least_by_simplex(program, costs):
    """The least of costs·z where each frame has one partner, and the null node (the last) has at most k."""
    allowed = np.c_[np.isfinite(program.feature), np.ones(FRAMES, bool)].ravel()
    return linprog(
        np.where(allowed, np.c_[costs, np.zeros(FRAMES)].ravel(), 0),
        A_ub=[np.tile(np.arange(OTHERS + 1) == OTHERS, FRAMES)],
        b_ub=[program.outliers],
        A_eq=np.repeat(np.eye(FRAMES), OTHERS + 1, axis=1),
        b_eq=np.ones(FRAMES),
        bounds=[(0, int(free)) for free in allowed],
    ).fun


def costs_by_matrix(program):
    """Equation 4, for every solution."""
    angles = program.angles.ravel()
    distortion = np.kron(program.kernel, np.ones((OTHERS, OTHERS))) * np.abs(angles[:, None] - angles)
    costs = {}
    for solution in product(range(NULL, OTHERS), repeat=FRAMES):
        z = (np.array(solution)[:, None] == np.arange(OTHERS)).ravel()
        if solution.count(NULL) <= program.outliers:
            costs[solution] = z @ distortion @ z + program.feature.ravel()[z].sum()
    return costs


@pytest.mark.parametrize("seed", range(9))
def test_the_closed_forms_solve_the_linear_programs(seed):
    program = program_of(seed)
    least = np.zeros((FRAMES, OTHERS))
    for (i, j), angle in np.ndenumerate(program.angles):
        least[i, j] = least_by_simplex(program, program.kernel[i, :, None] * np.abs(program.angles - angle))
    assert_allclose(program.least_distortions(), least, atol=1e-9)
    assert program.lower_bound()[1] == pytest.approx(least_by_simplex(program, program.feature + least))


def test_the_solution_is_a_local_optimum_above_the_bound_and_mostly_the_best_of_all():
    optimal = 0
    for program in map(program_of, range(60)):
        costs, solution = costs_by_matrix(program), program.solve()
        start, bound = program.lower_bound()
        cost = costs[tuple(solution)]
        assert bound - 1e-9 <= min(costs.values()) <= cost <= costs[tuple(start)]
        assert all(cost <= other + 1e-9 for near, other in costs.items() if np.sum(near != solution) == 1)
        optimal += cost == min(costs.values())
    assert optimal >= 50


def test_distortion_overrules_a_look_alike_out_of_order():
    feature = 1 - 0.6 * np.eye(10)
    feature[4, 8] = 0.2
    assert Align(distortion=0, outliers=0).aligned(feature)[4] == 8
    assert Align(distortion=0.1, outliers=0).aligned(feature).tolist() == list(range(10))


def test_a_frame_without_a_partner_goes_to_the_null_node():
    feature = 1 - 0.8 * np.eye(10)
    feature[3, 3] = 1
    assert Align(outliers=0.1).aligned(feature).tolist() == [0, 1, 2, NULL, 4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("seed", range(20))
def test_partners_keep_to_the_window_and_no_two_fragments_share_one(seed):
    partners = Align(distortion=0, outliers=0, window=1, fragment=2).aligned(
        np.random.default_rng(seed).random((12, 12))
    )
    frames = np.flatnonzero(partners != NULL)
    assert np.abs(partners[frames] - frames).max() <= 1
    assert len(set(zip(frames // 2, partners[frames], strict=True))) == len(set(partners[frames])) >= 6


@pytest.mark.parametrize(
    ("matcher", "verified"),
    [
        (Windowed(windowing=False), 20 * 24),
        (Windowed(window=1), sum(abs(i - j) <= 5 for i in range(20) for j in range(24))),
        (Bipartite(), 20),
        (Align(outliers=0.2), 16),
    ],
)
def test_verifications_are_counted_whichever_video_is_shorter(matcher, verified):
    short, long = video((4, 40), rate=0.5), video((0, 48), rate=0.5)
    for query, ref in ((short, long), (long, short)):
        costs = Costs()
        paths = list(matcher.match(probe_of(query, {"ref": ref}, costs=costs)))
        assert costs.comparisons["verify"] == verified
        assert paths
        assert all(path.accepted for path in paths)


def test_redundancy_is_the_mean_of_the_two_shares():
    probe = probe_of(video((0, 20), (500, 20), rate=0.5), {"ref": video((0, 20), rate=0.5)})
    [path] = Windowed(threshold=0.25).match(probe)
    assert path.score == pytest.approx(0.75)  # (1/2 + 1) / 2 is three times the threshold


def test_only_the_bipartite_matching_ignores_order():
    query, ref = video((58, 60, -1), rate=0.5), video((0, 60), rate=0.5)
    assert len(copies(Bipartite(threshold=0.5), query, ref)) == 1
    assert len(copies(Align(threshold=0.5), query, ref)) == 0


def test_a_reference_with_no_near_duplicate_ranks_below_one_with_any():
    refs = {"one": video((10, 2), (500, 38), rate=0.5), "faint": video((0.9, 40), rate=0.5)}
    paths = Windowed(near_duplicate=0.5).match(probe_of(video((0, 40), rate=0.5), refs, Moments(fade=1)))
    scores = {path.ref: path.score for path in paths}
    assert 0 < scores["faint"] < scores["one"] < 0.5


def test_whole_videos_are_accepted_doubted_or_dropped():
    refs = {"same": video((0, 20)), "half": video((0, 10), (500, 10)), "other": video((900, 20))}
    paths = {path.ref: path for path in WholeVideo(floor=0.2, doubt=0.01).match(probe_of(video((0, 20)), refs))}
    assert {ref: path.accepted for ref, path in paths.items()} == {"same": True, "half": False}
    assert 0 < paths["half"].score < 0.01


def test_one_key_frame_is_no_copy_of_a_long_video_but_is_one_of_itself():
    single = video((10, 2), rate=0.5)
    assert len(copies(Align(), video((0, 60), rate=0.5), single)) == 0
    assert len(copies(Align(), single, single)) == 1
