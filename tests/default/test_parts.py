"""The pieces of `default`, each against brute force or a second way of getting the answer."""

from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import frame_at, scene, speaker, tune
from msvsm.descriptions import fingerprint
from msvsm.descriptions.base import as_arrays
from msvsm.detectors.keypoints import Keypoints, signatures
from msvsm.detectors.keypoints.scale_space import ScaleSpace
from msvsm.media import SOUND_RATE, Clip
from msvsm.records import Span
from msvsm.timing.alignment import Speeds, hough_vote
from msvsm.timing.spans import outside
from msvsm.verifiers.jumps import best_path
from msvsm.verifiers.localisation import rises
from msvsm.verifiers.pixels import thumbnails

seeds = st.integers(0, 999)


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize(("flip", "axes"), [(1, 2), (2, (1, 2)), (3, 1)])
def test_a_flipped_patch_is_one_xor_away(flip, axes):
    space, model = ScaleSpace(grey(frame_at(1, 0))), Keypoints().model
    patches = space.patches(space.points(64))
    plain, flipped = (signatures.pack(signatures.project(p, model) > 0) for p in (patches, np.flip(patches, axes)))
    assert len(plain) == 64 and np.bitwise_count(plain ^ model["flips"][flip] ^ flipped).mean() < 0.1


@pytest.mark.parametrize("sigma", [2.5, 4, 7])
def test_a_blob_is_found_at_its_place_and_scale(sigma):
    y, x = np.mgrid[:90, :160]
    frame = (40 + 150 * np.exp(-((x - 70.3) ** 2 + (y - 41.6) ** 2) / (2 * sigma**2))).astype(np.uint8)
    [point] = ScaleSpace(frame).points(1)
    assert point == pytest.approx([70.3, 41.6, sigma], abs=0.15 * sigma)


def test_any_stretch_of_the_thumbnails_comes_back():
    frames = [grey(frame) for frame in scene(1, 0, 10)]
    stored = as_arrays(thumbnails.compressed(np.arange(120.0), frames))
    times, read = thumbnails.read(stored, Span(50, 100))
    assert times.tolist() == list(range(50, 100))
    for frame, back in zip(frames[50:100], read, strict=True):
        small = cv2.resize(frame, back.shape[::-1], interpolation=cv2.INTER_AREA)
        assert np.corrcoef(small.ravel(), back.ravel())[0, 1] > 0.97


def test_the_quick_spectrum_gives_librosas_bits():
    sound = tune(1, 0, 4) + np.random.default_rng(0).normal(0, 0.01, 44100).astype(np.float32)
    clip = Clip("", Span(0, len(sound) / SOUND_RATE), sound=sound)
    spectra = fingerprint.quick_spectrum, fingerprint.librosa_spectrum
    quick, slow = (fingerprint.sub_fingerprints(fingerprint.differences(clip, one)[1]) for one in spectra)
    assert quick.all() and (quick == slow).all()


@given(seeds, st.sampled_from([0.5, 0.8, 1, 1.3, 2, -1]))
def test_a_vote_finds_a_line_among_twice_as_much_noise(seed, speed):
    rng = np.random.default_rng(seed)
    times = rng.uniform(0, 20, 90)
    ref_times = np.r_[100 + speed * times[:30] + rng.uniform(-0.2, 0.2, 30), rng.uniform(0, 300, 60)]
    line = hough_vote(times, ref_times, np.ones(90), 0.5, Speeds(2.1, backwards=True))
    assert line.ref_time(times[:30]) == pytest.approx(100 + speed * times[:30], abs=1)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=20))
def test_the_best_rise_is_the_heaviest_stretch(gains):
    heaviest = max(sum(gains[first:end]) for end in range(len(gains) + 1) for first in range(end + 1))
    found = rises(np.array(gains), drop=99, least=1)
    assert max((sum(gains[first : last + 1]) for first, last in found), default=0) == heaviest


@given(seeds, st.sampled_from([0.1, 0.5, 2.0]))
def test_the_viterbi_path_is_the_best_of_all_paths(seed, toll):
    fits = np.random.default_rng(seed).random((3, 6))

    def worth(path):
        return fits[path, np.arange(6)].sum() - toll * np.count_nonzero(np.diff(path))

    assert worth(best_path(fits, toll)) == pytest.approx(max(map(worth, np.array([*product(range(3), repeat=6)]))))


@given(st.lists(st.tuples(st.integers(-3, 22), st.integers(0, 6)), max_size=5))
def test_what_lies_outside_some_holes_is_what_no_hole_covers(holes):
    holes = [Span(start, start + length) for start, length in holes]
    parts = outside(Span(0, 20), holes, shortest=1)
    for moment in np.arange(-1, 21) + 0.5:
        free = 0 < moment < 20 and not any(hole.start < moment < hole.end for hole in holes)
        assert free == any(part.start < moment < part.end for part in parts)


def test_thumbnails_are_finer_where_little_moves_and_fit_their_budget():
    rng = np.random.default_rng(0)
    calm, busy = speaker(1, 15)[::4], [frame_at(1, time) for time in rng.uniform(0, 99, 45)]
    stored = as_arrays(thumbnails.compressed(np.arange(90.0), [grey(frame) for frame in calm + busy]))
    shapes = [thumbnails.read(stored, span).frames.shape for span in (Span(0, 45), Span(45, 90), Span(20, 55))]
    assert shapes == [(45, 96, 128), (45, 48, 64), (35, 96, 128)]
    assert stored["sizes"][:45].mean() < 860
