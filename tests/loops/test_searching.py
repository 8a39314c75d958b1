"""The loops that look up, vote and compare, against brute force."""

from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from msvsm.detectors import hamming_index
from msvsm.detectors.keypoints import poses
from msvsm.detectors.keypoints.points import Geometry
from msvsm.loops.matching import count_bursts, find_owners
from msvsm.timing.alignment import Speeds, hough_vote
from msvsm.verifiers.pixels.comparison import FrameComparison
from msvsm.verifiers.pixels.grid import Grid, blurred, carried
from msvsm.verifiers.pixels.patches import patches
from msvsm.verifiers.pixels.thumbnails import Thumbnails

seeds = st.integers(0, 999)
PLACE = np.array([[0.8, 0, 0.1], [0, 0.8, 0.1], [0, 0, 1]])


def frames_of(rng, count):
    noise = ndimage.gaussian_filter(rng.normal(size=(count, 48, 64)), (1, 1.5, 1.5))
    return (128 + 400 * noise).clip(0, 255).astype(np.uint8)


@given(seeds, st.sampled_from(["codes", "entries", "bitmap", "ranks", "starts"]), st.integers(6, 30))
def test_whatever_an_index_holds_no_run_leads_outside_its_codes(seed, damaged, length):
    rng = np.random.default_rng(seed)
    codes = rng.integers(1 << 64, size=300, dtype=np.uint64)
    table = hamming_index.build(codes, np.arange(300))
    table[damaged] = np.frombuffer(rng.bytes(8 * rng.integers(1, 50)), table[damaged].dtype)
    runs = hamming_index.runs_in(table, codes, length)
    assert (runs.firsts.astype(int) + runs.counts).max() <= len(table["codes"])
    assert len(hamming_index.scan(table, codes, np.arange(300), runs, 14)) <= runs.counts.sum()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40), seeds)
def test_an_entry_belongs_to_the_sample_whose_points_hold_it(counts, seed):
    every = np.repeat(np.arange(len(counts)), counts)
    entries = np.flatnonzero(np.random.default_rng(seed).random(len(every)) < 0.3).repeat(2)
    find_owners(np.cumsum([0, *counts]), entries, owners := np.empty_like(entries))
    assert np.array_equal(owners, every[entries])


@given(st.lists(st.lists(st.integers(0, 3), max_size=6), max_size=4))
def test_a_burst_is_counted_within_its_own_video(videos):
    asked, edges = np.array([one for own in videos for one in own], int), np.cumsum([0, *map(len, videos)])
    count_bursts(asked, edges, np.zeros(4, int), bursts := np.empty(len(asked), np.float32))
    assert bursts.tolist() == [Counter(own)[one] for own in videos for one in own]


@given(seeds)
def test_a_hit_weighs_the_matches_that_another_of_its_frames_agrees_with(seed):
    rng, count = np.random.default_rng(seed), 18  # three pairs of frames
    source, noise = rng.normal(0, 0.3, (2, count, 2)) @ [1, 1j]
    target, zoom = 0.5 * source + 0.1 + noise * rng.choice([0.01, 1], count), rng.normal(0.5, 0.05, count)
    weight, cols, noughts = rng.permutation(count) / 20 + 0.1, np.arange(count) // 6, np.zeros(count, int)
    query, ref = (
        Geometry(place.astype(np.complex64), np.float32(size), np.float32(noughts))
        for place, size in ((target, zoom), (source, noughts + 1))
    )
    matches = poses.PointMatches.of(noughts, cols, noughts, noughts, np.float32(weight), query, np.arange(count), ref)
    agreeing = np.zeros(count, bool)
    for a, b in combinations(np.argsort(-weight), 2):
        expected = (source[b] - source[a]) * (zoom[a] + zoom[b]) / 2
        near = abs(target[b] - target[a] - expected) < 0.3 * abs(expected) and abs(zoom[a] - zoom[b]) < 0.35 * zoom[a]
        agreeing[[a, b]] |= cols[a] == cols[b] and abs(source[b] - source[a]) > 0.04 and near
    totals, hits = np.bincount(cols, weight * agreeing), poses.frame_hits(matches, geometry=True)
    assert hits.cols.tolist() == np.flatnonzero(totals).tolist()
    assert hits.score == pytest.approx(1 - np.exp(-totals[totals > 0] / 6), abs=1e-5)


@settings(max_examples=40)
@given(seeds, st.integers(1, 40), st.sampled_from([5, 40, 5000]))
def test_no_speed_that_a_vote_passes_over_would_have_won(seed, count, seconds):
    rng, speeds = np.random.default_rng(seed), Speeds(2, backwards=True)
    times, ref_times, weights = rng.random((3, count)) * [[8], [seconds], [1]]

    def votes(speed):
        offsets = ref_times - speed * times
        most = (((offsets >= offsets[:, None]) & (offsets <= offsets[:, None] + 0.75)) @ weights).max()
        return most * (1 if speed == 1 else 0.85 * (1 - 0.05 * abs(np.log(abs(speed))) - 0.03 * (speed < 0)))

    best = max(map(votes, speeds.grid(0.5 / max(np.ptp(times), 2))))
    assert votes(hough_vote(times, ref_times, weights, 0.5, speeds).speed) == pytest.approx(best)


def plain_detail(frame, homography, mask, moving):
    height, width = mask.shape
    finer = 2 if max(mask.shape) <= 48 else 1
    centres = (np.indices((finer * height, finer * width))[::-1].reshape(2, -1).T + 0.5) / finer / [width, height]
    x, y = (carried(homography @ PLACE, centres) * frame.shape[::-1] - 0.5).T
    cells = ndimage.map_coordinates(frame / 1.0, [y, x], order=1, mode="nearest")
    cells = cells.reshape(height, finer, width, finer).mean(axis=(1, 3))
    image = cv2.GaussianBlur(cells, (5, 5), np.sqrt(0.49 - (1 - finer**-2) / 12), borderType=cv2.BORDER_REFLECT)
    image = mask * (image - (blurred(image * mask, 3) / (blurred(mask, 3) + 1e-6) if moving else blurred(image, 3)))
    energy = blurred(image**2, 3)
    image /= np.sqrt(energy + 0.15 * energy.mean() + 0.05)
    return image / np.linalg.norm(image)


@settings(max_examples=30)
@given(seeds, st.integers(1, 18), st.integers(7, 40), st.integers(7, 60), st.booleans())
def test_detail_is_what_each_frame_gives_alone_by_plain_arithmetic(seed, count, height, width, moving):
    rng, each = np.random.default_rng(seed), (count,) * moving
    frames, homographies = frames_of(rng, count), np.eye(3) + rng.normal(0, 0.05, (*each, 3, 3))
    masks = (rng.random((*each, height, width)) < 0.9).astype(np.float32)
    own = zip(frames, np.resize(homographies, (count, 3, 3)), np.resize(masks, (count, height, width)), strict=True)
    expected = np.array([plain_detail(*one, moving) for one in own])
    assert np.abs(Grid(PLACE, masks).detail(frames, homographies) - expected).max() < 2e-4


@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e30])
def test_a_homography_that_leads_nowhere_reads_only_the_frame(wild):
    frames, grid = np.full((2, 48, 64), 77, np.uint8), Grid(PLACE, np.ones((9, 12), np.float32))
    with np.errstate(invalid="ignore"):
        assert not grid.detail(frames, np.diag([wild, -wild, 0])).any()


@given(seeds, st.integers(1, 20), st.integers(1, 20))
def test_patches_are_means_over_cells_as_even_in_number_as_can_be(seed, height, width):
    ours, theirs = np.random.default_rng(seed).normal(size=(2, 2, height, width)).astype(np.float32)
    rows, columns = (np.arange(cells) * max(1, cells // 3) // cells for cells in (height, width))
    labels = rows[:, None] * (columns[-1] + 1) + columns
    expected = [ndimage.mean(image, labels, np.unique(labels)) for image in ours * theirs]
    assert patches(ours, theirs).reshape(2, -1) == pytest.approx(np.array(expected), abs=1e-5)


def test_a_fit_is_the_correlation_of_two_frames_raised_by_that_of_their_changes():
    rng, grid = np.random.default_rng(0), Grid(PLACE, np.ones((18, 24), np.float32))
    frames, rows, cols = frames_of(rng, 12), np.array([[1, 2, 3, 4, 5, 6], [1, 1, 4, 4, 9, 6]]), np.arange(1, 7)
    video = Thumbnails(np.arange(12) / 3, frames)
    detail = grid.detail(frames).reshape(12, -1)
    seen, known, bonus = detail[rows], detail[cols], np.ones(rows.shape)
    for lag in 1, 3:
        ours, theirs = seen[:, lag:] - seen[:, :-lag], known[lag:] - known[:-lag]
        energies = (np.vecdot(ours, ours) + 0.003) * (np.vecdot(theirs, theirs) + 0.003)
        bonus[:, lag:] += np.vecdot(ours, theirs) / np.sqrt(energies) / 2
    for by_changes in False, True:
        fits = FrameComparison(video, video, grid, np.eye(3), by_changes=by_changes).fit(rows, cols)
        assert fits == pytest.approx(np.vecdot(seen, known).clip(0) * bonus**by_changes, abs=1e-4)
