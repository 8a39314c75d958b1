"""The loops that describe frames and sound, against OpenCV, scipy and numpy."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from msvsm.detectors import hamming_index
from msvsm.detectors.keypoints.features import descriptors
from msvsm.detectors.keypoints.scale_space import ScaleSpace
from msvsm.loops.choosing import PERSISTS, SPOTS, flag_persisting
from msvsm.loops.scale_space import SIGMAS
from msvsm.media.borders import content_box
from msvsm.media.resampling import squeezed

seeds, sides = st.integers(0, 999), st.integers(8, 70)


def texture(seed, height, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 1.5)
    return (128 + 300 * noise).clip(0, 255).astype(np.uint8)


def octaves_of(frame):
    image = cv2.GaussianBlur(frame.astype(np.float32), (5, 5), 0.95)
    while min(image.shape) >= 8:
        levels = [image]
        for step in np.diff(SIGMAS**2) ** 0.5:
            levels.append(cv2.GaussianBlur(levels[-1], (2 * round(2.7 * step) + 1,) * 2, step))
        yield np.array(levels, float)
        image = levels[2][::2, ::2]


def peaks_of(frame):
    for octave, levels in enumerate(octaves_of(frame)):
        xx, yy = (ndimage.correlate1d(levels, [1, -2, 1], axis) for axis in (2, 1))
        xy = np.gradient(np.gradient(levels, axis=1), axis=2)
        response = np.abs(xx * yy - xy**2) * SIGMAS[:, None, None] ** 4
        response[:, [0, -1]] = response[:, :, [0, -1]] = 0
        highest = np.maximum(ndimage.maximum_filter(response, (1, 3, 3)), ndimage.maximum_filter(response, (3, 1, 1)))
        for at in np.argwhere(((response == highest) & (response >= 0.1))[1:-1]) + np.array([1, 0, 0]):
            threes = ([response[tuple(at + n * step)] for n in (-1, 0, 1)] for step in np.eye(3, dtype=int))
            level, y, x = at + [np.roots(np.polyder(np.polyfit([-1, 0, 1], three, 2)))[0] for three in threes]
            yield x * 2**octave, y * 2**octave, 1.1 * 2 ** (octave + level / 2), response[tuple(at)]


@settings(max_examples=15)
@given(seeds, sides, sides)
def test_points_are_the_hessians_peaks_by_merit_shared_out_among_cells(seed, height, width):
    frame = texture(seed, height, width)
    x, y, scale, response = np.reshape([*peaks_of(frame)], (-1, 4)).T
    inside = np.min([x, y, width - 1 - x, height - 1 - y], axis=0) / scale
    merit, side = np.log(response * scale) + 2 * np.minimum(inside - 3, 0), np.sqrt(height * width / 40)
    cell = x // side + 1j * (y // side)
    merit -= 2 * np.log(np.sum((cell[:, None] == cell) & (merit[:, None] <= merit), axis=1))
    best = [n for n in np.argsort(-merit) if inside[n] > 1.6][:12]
    assert ScaleSpace(frame).points(12) == pytest.approx(np.column_stack([x, y, scale])[best], abs=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (40, 40)])
def test_a_tiny_or_flat_frame_has_no_points(shape):
    space = ScaleSpace(np.full(shape, 90, np.uint8))
    assert space.patches(space.points(10)).shape == (0, 16, 16)


@pytest.mark.parametrize(("scale", "octave", "level"), [(1.5, 0, 0), (3.1, 0, 1), (4.4, 1, 0), (40, 2, 2)])
def test_a_patch_is_read_turned_from_the_blur_that_suits_its_scale(scale, octave, level):
    frame, line = texture(0, 50, 61), np.linspace(-4.5, 4.5, 16)
    places = (55 + 20j + scale * np.exp(0.4j) * (line + 1j * line[:, None])) / 2**octave
    image = [*octaves_of(frame)][octave][level]
    expected = ndimage.map_coordinates(image, [places.imag, places.real], order=1, mode="nearest")
    assert ScaleSpace(frame).patches(np.float32([[55, 20, scale]]), 0.4)[0] == pytest.approx(expected, abs=0.1)


def test_a_descriptor_has_the_roots_of_the_shares_of_the_pooled_slopes():
    patches, line = np.random.default_rng(0).normal(size=(5, 16, 16)).astype(np.float32), np.linspace(-1, 1, 15)
    one, other = patches[:, 1:, 1:] - patches[:, :-1, :-1], patches[:, :-1, 1:] - patches[:, 1:, :-1]
    axes = one, other, (one + other) / 2**0.5, (one - other) / 2**0.5
    cells = np.exp(-0.5 * ((line - np.linspace(-0.72, 0.72, 4)[:, None]) / 0.21) ** 2 - 0.4 * line**2)
    pooled = np.einsum("dnyx,ry,cx->ndrc", [(sign * a).clip(0) for a in axes for sign in (1, -1)], cells, cells)
    shares = pooled.reshape(5, -1) / pooled.sum(axis=(1, 2, 3))[:, None]
    assert descriptors(patches) == pytest.approx(np.sqrt(shares), abs=1e-5)


@pytest.mark.parametrize("count", [0, 1, 64, 150])
def test_the_weakest_bits_are_the_leading_values_nearest_zero(count):
    values = np.random.default_rng(count).normal(size=(count, 2, 32)).astype(np.float32)
    assert np.array_equal(hamming_index.weakest(values), np.argsort(np.abs(values[..., :24]))[..., :6])


def test_a_point_persists_only_in_its_spot_and_with_nearly_its_signature():
    old = np.uint8([[40, 40, 100, 0]])
    places = np.uint8([[43, 41, 110, 1], [40, 40, 100, 0], [44, 40, 100, 0], [40, 40, 112, 0]])
    values = np.where(np.arange(64) < np.array([[10], [11], [0], [0]]), -1, 1).astype(np.float32)
    flag_persisting(places, values, old, np.ones((1, 64), np.float32), np.zeros(SPOTS, np.int16))
    assert places[:, 3].tolist() == [1 + PERSISTS, 0, 0, 0]


@given(seeds, st.integers(1, 40), st.integers(1, 40), st.tuples(*[st.integers(0, 9)] * 4))
def test_bars_are_peeled_with_their_blended_edge_unless_too_little_is_left(seed, height, width, bars):
    left, top, right, bottom = bars
    checks = np.indices((height, width)).sum(axis=0) % 2 * 100 + np.random.default_rng(seed).integers(50, 99)
    frame = np.pad(checks.astype(np.uint8), ((top, bottom), (left, right)))
    inner = left + (left > 0), top + (top > 0), left + width - (right > 0), top + height - (bottom > 0)
    assert content_box(frame) == (inner if min(height, width) >= 12 else (0, 0, *frame.shape[::-1]))


@given(seeds, st.integers(1, 300), st.integers(1, 300), st.integers(0, 20), st.none() | st.tuples(sides, sides))
def test_a_squeezed_frame_is_what_resizing_step_by_step_gives(seed, height, width, padding, by_way_of):
    rows = texture(seed, height, width + padding)
    expected = rows[:, :width].astype(np.float32)
    for size in filter(None, [by_way_of, (32, 24), (16, 12)]):
        expected = cv2.resize(expected, size)
    assert squeezed(rows, (16, 12), by_way_of=by_way_of, width=width) == pytest.approx(expected, abs=0.51)
