from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from footage import frame_at
from msvsm.media import Clip
from msvsm.media.insets import Box, find_insets
from msvsm.media.shots import find_cuts, key_frames
from msvsm.records import Span
from msvsm.timing.sampling import by_shots, on_grid


def grey(seed, times):
    return [cv2.cvtColor(frame_at(seed, time), cv2.COLOR_RGB2GRAY) for time in times]


def clip_of(frames, rate=5):
    return Clip("clip", Span(0, len(frames) / rate), np.arange(len(frames)) / rate, frames)


def shots(*lengths):
    return [frame for seed, length in enumerate(lengths) for frame in grey(seed, np.arange(length) / 25)]


def pasted(behind, picture, box):
    frame = behind.copy()
    frame[box.top : box.bottom, box.left : box.right] = cv2.resize(
        picture, (box.right - box.left, box.bottom - box.top)
    )
    return frame


def test_cuts_are_found_in_a_dim_copy_too():
    frames = shots(7, 20, 3, 9)
    for copy in (frames, [frame // 3 + 20 for frame in frames]):
        assert np.flatnonzero(find_cuts(clip_of(copy))).tolist() == [7, 27, 30]


def test_a_fast_pan_and_a_noisy_blank_have_no_cuts():
    assert not find_cuts(clip_of(grey(1, np.arange(12) / 3))).any()
    assert not find_cuts(clip_of(list(np.random.default_rng(0).integers(0, 6, (12, 90, 120), np.uint8)))).any()


def test_key_frames_are_the_middles_of_shots_and_of_every_two_seconds():
    assert key_frames(clip_of(shots(7, 27, 3)), 2.0).tolist() == [3, 11, 20, 29, 35]


@pytest.mark.parametrize("count", [0, 1, 4])
def test_frames_that_are_key_frames_already_are_all_kept(count):
    assert key_frames(replace(clip_of(grey(1, [0] * count)), key_frames=True), 2.0).tolist() == list(range(count))


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_every_shot_has_a_key_frame_and_none_is_far_from_one(cuts):
    times, shot = np.arange(len(cuts)) / 5, np.cumsum(cuts)
    chosen = by_shots(times, np.array(cuts), 2.0)
    assert set(shot[chosen]) == set(shot)
    assert np.abs(times[:, None] - times[chosen]).min(axis=1).max() <= 1.01


def test_a_minute_has_the_papers_180_36_and_12_samples():
    times = np.ceil(np.arange(180) / 3 * 25) / 25
    assert [len(on_grid(times, step)) for step in (1 / 3, 5 / 3, 5)] == [180, 36, 12]
    assert on_grid(times, 5).tolist() == list(range(0, 180, 15))


@pytest.mark.parametrize("box", [Box(30, 20, 126, 74), Box(120, 8, 184, 44), Box(0, 50, 90, 108)])
def test_an_inset_is_found_while_it_shows(box):
    times = np.arange(60) / 3
    frames = grey(1, times)
    frames[17:46] = [pasted(*pair, box) for pair in zip(frames[17:46], grey(2, times[17:46]), strict=True)]
    found = find_insets(frames)
    assert not any(found[:16] + found[47:])
    shown = [one for one in found[17:46] if one]
    assert len(shown) >= 26
    assert_allclose(shown, [box] * len(shown), atol=2)


def test_bars_tiny_frames_and_a_change_of_size_make_no_inset():
    barred = [np.pad(frame, ((20, 20), (0, 0))) for frame in grey(1, np.arange(24) / 3)]
    frames = [*barred, *grey(2, np.arange(12) / 3), *np.zeros((3, 2, 2), np.uint8)]
    assert find_insets(frames) == [None] * len(frames)
