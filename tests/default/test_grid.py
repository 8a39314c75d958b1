"""The quick arithmetic of the pixel verifier, against plain ways of working out the same."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from footage import frame_at
from msvsm.verifiers.pixels.grid import Grid, blurred, carried
from msvsm.verifiers.pixels.measures import Aligned, measure_moments
from msvsm.verifiers.pixels.refinement import _moves, _normal_equations

PLACE = np.array([[0.8, 0, 0.1], [0, 0.8, 0.1], [0, 0, 1]])
GRID = Grid(PLACE, np.ones((36, 48), np.float32))


def thumbnails(count):
    return np.array([cv2.resize(frame_at(seed, 0)[..., 0], (128, 96)) for seed in range(count)])


def near_identity(seed, spread):
    return np.eye(3) + np.random.default_rng(seed).normal(0, spread, (3, 3))


@pytest.mark.parametrize("sigma", [0.7, 1.5, 3.0, 6.0])
def test_a_blur_is_gaussian_away_from_the_edges(sigma):
    images = np.random.default_rng(0).normal(size=(2, 72, 96)).astype(np.float32)
    exact, inner = gaussian_filter(images, (0, sigma, sigma)), np.s_[:, 20:-20, 20:-20]
    assert (blurred(images, sigma) - exact)[inner].std() < 0.03 * exact[inner].std()


@pytest.mark.parametrize("seed", range(5))
def test_the_cells_inside_a_box_are_those_whose_centres_land_there(seed):
    homography, box = near_identity(seed, 0.15), np.array([0.2, 0.1, 0.9, 0.7])
    centres = (np.mgrid[:36, :48][::-1].reshape(2, -1).T + 0.5) / [48, 36]
    landed = carried(homography @ PLACE, centres)
    expected = ((landed > box[:2]) & (landed < box[2:])).all(axis=1)
    assert np.array_equal(GRID.inside(homography, box).mask.ravel(), expected)


@pytest.mark.parametrize("count", [1, 4, 6, 29])
def test_frames_that_are_warped_together_come_out_as_each_does_alone(count):
    frames, homography = thumbnails(count), near_identity(count, 0.02)
    alone = GRID.detail(frames, np.tile(homography, (count, 1, 1)))
    assert GRID.detail(frames, homography) == pytest.approx(alone, abs=1e-3)


def test_normal_equations_from_moments_equal_those_from_the_jacobian():
    seen, targets = np.random.default_rng(0).normal(0, 0.03, (2, 3, 20, 30)).astype(np.float32)
    normal, pull = _normal_equations(seen, targets, np.float32([600]), shared=False)
    moves = _moves(20, 30)
    x, y = np.meshgrid((np.arange(30) + 0.5) / 15 - 1, (np.arange(20) + 0.5) / 10 - 1)
    cells = np.column_stack([x.ravel(), y.ravel()])
    nudged = carried(np.eye(3) + 1e-6 * np.eye(9).reshape(9, 3, 3), cells)
    flow = (nudged - cells) / 1e-6 * [15, 10]
    for n, (ours, theirs) in enumerate(zip(seen, targets, strict=True)):
        down, across = np.gradient((ours + theirs) / 2)
        down[[0, -1]], across[:, [0, -1]] = 0, 0
        jacobian, error = flow[..., 0] * across.ravel() + flow[..., 1] * down.ravel(), (theirs - ours).ravel()
        trusted = jacobian / (1 + error**2 * 1200)
        assert moves @ normal[n] @ moves.T == pytest.approx(trusted @ jacobian.T, abs=1e-3)
        assert (moves @ pull[n])[:, 0] == pytest.approx(trusted @ error, abs=1e-4)


@pytest.mark.parametrize("angle", [0, 20, 90])
def test_a_horizon_is_one_edge_at_any_angle_and_a_scene_is_not(angle):
    def shared(frames):
        times, detail = np.arange(len(frames)) / 3, GRID.detail(frames)
        aligned = Aligned(times, times, detail, detail, GRID.mask, np.ones((2, len(frames))), 0 * times, moving=False)
        return measure_moments(aligned).two_dimensional(slice(None))

    y, x = np.mgrid[-48:48, -64:64]
    horizon = (128 + 40 * (y * np.cos(np.radians(angle)) + x * np.sin(np.radians(angle))).clip(-2, 2)).astype(np.uint8)
    assert shared(np.array([horizon] * 4)) < 0.04 and shared(thumbnails(4)) > 0.4
