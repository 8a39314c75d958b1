"""Each frame and each sound must be given the time at which a player presents it."""

import numpy as np
import pytest

from footage import FPS, RATE, numbered, shown_numbers, write_video
from msvsm.media import SOUND_RATE, Needs, VideoFile
from msvsm.media.clock import Clock
from msvsm.records import Span

B_FRAMES = {"preset": "veryfast", "bf": "3", "b_strategy": "0", "g": "24"}


def read(path, exact=True, part=None):
    """The samples' times and the numbers that they show."""
    source, needs = VideoFile(path), {"": Needs(3, exact=exact)}
    clips = [clip[""] for part in ([part] if part else source.parts()) for clip in source.clips(needs, part)]
    assert not any(clip.damage for clip in clips)
    return np.concatenate([clip.times for clip in clips]), shown_numbers(clips)


def onset(path):
    sound = next(VideoFile(path).clips({"": Needs(sound=True)}))[""].sound
    return np.argmax(np.abs(sound) > 0.1) / SOUND_RATE


def beep(at, seconds):
    times = np.arange(seconds * RATE) / RATE
    return (0.5 * np.sin(2 * np.pi * 700 * times) * (times >= at)).astype(np.float32)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts", "flv", "avi"])
def test_b_frames_keep_their_times(tmp_path, ending, exact):
    times, numbers = read(write_video(tmp_path / f"a.{ending}", numbered(72), options=B_FRAMES), exact)
    assert len(times) == 18
    assert times == pytest.approx(numbers / FPS, abs=0.02)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_time_counts_from_the_start_of_playback(tmp_path, ending):
    stamps = 500 + np.arange(48) / FPS
    path = write_video(tmp_path / f"a.{ending}", numbered(48), beep(2, 4), times=stamps, sound_start=500)
    times, numbers = read(path)
    assert times == pytest.approx(numbers / FPS, abs=0.1)
    assert onset(path) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_sound_that_starts_late_stays_late(tmp_path, ending):
    path = write_video(tmp_path / f"a.{ending}", numbered(72), beep(1, 3), sound_start=3)
    assert onset(path) == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_a_frame_stays_up_through_a_gap(tmp_path, ending):
    stamps = np.r_[np.arange(24) / FPS, 100 + np.arange(24) / 2]
    times, numbers = read(write_video(tmp_path / f"a.{ending}", numbered(48), times=stamps))
    assert np.diff(times).max() < 0.6
    assert (numbers == np.searchsorted(stamps, times + 0.01) - 1).all()


def test_stamps_that_wrap_around(tmp_path):
    stamps = round(2**33 / 90000) - 3 + np.arange(72) / FPS
    times, numbers = read(write_video(tmp_path / "a.ts", numbered(72), times=stamps))
    assert len(times) == 18 and times == pytest.approx(numbers / FPS, abs=0.02)


def test_recordings_joined_end_to_end_play_straight_through(tmp_path):
    halves = [write_video(tmp_path / f"{n}.ts", numbered(48, 48 * n)).read_bytes() for n in range(2)]
    (tmp_path / "joined.ts").write_bytes(b"".join(halves))
    times, numbers = read(tmp_path / "joined.ts")
    assert len(times) == 24 and times == pytest.approx(numbers / FPS, abs=0.1)


def test_streams_stay_in_step_across_a_join():
    clock = Clock(origin=1000, longest_pause=60)
    assert [clock.time(0, 1000, 1), clock.time(1, 1000.5, 1)] == [0, 0.5]
    assert [clock.time(0, 7, 1), clock.time(1, 7.25, 1)] == [1, 1.25]


def test_a_stream_that_starts_late_or_pauses_while_another_plays_is_no_join():
    clock = Clock(origin=1000, longest_pause=60)
    for second in range(200):
        assert clock.time(0, 1000 + second, 1) == second
        if second in (90, 190):
            assert clock.time(1, 1000 + second, 1) == second


def test_three_hours_in(tmp_path):
    path = write_video(tmp_path / "a.mkv", numbered(2200), times=5 * np.arange(2200))
    times, numbers = read(path, part=Span(10800, 10860))
    assert (len(times), times[0]) == (180, 10800) and (numbers == (times + 0.01) // 5).all()


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_parts_give_what_one_reading_gives(tmp_path, ending):
    path = write_video(tmp_path / f"a.{ending}", numbered(2000), times=np.arange(2000) / 4, options=B_FRAMES)
    assert len(VideoFile(path).parts()) == 2
    np.testing.assert_array_equal(read(path), read(path, part=Span(0, np.inf)))
