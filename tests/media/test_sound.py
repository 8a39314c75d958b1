"""Every channel is heard, and every track that says something of its own is kept apart."""

import av
import numpy as np
import pytest

from footage import RATE, tune, write_tracks
from msvsm.descriptions import fingerprint
from msvsm.media import SOUND_RATE, Clip, Needs, VideoFile
from msvsm.records import Span

SPEECH, DUB, MUSIC = (tune(seed, 0, 8) for seed in (1, 2, 3))
QUIET = np.zeros_like(SPEECH)


def clip_of(path):
    return next(VideoFile(path).clips({"": Needs(sound=True)}))[""]


def likeness(sound, true):
    """The correlation of two spectra, which no delay or inversion changes."""
    ours, theirs = (np.abs(np.fft.rfft(one, 8 * rate))[:16000] for one, rate in ((sound, SOUND_RATE), (true, RATE)))
    return np.corrcoef(ours, theirs)[0, 1]


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_u8", "pcm_f32le", "pcm_s24le"])
@pytest.mark.parametrize(("channels", "loud"), [(1, 0), (2, 1), (3, 1), (6, 4), (8, 7), (9, 8), (16, 15), (64, 40)])
def test_any_one_of_any_number_of_channels_is_heard(tmp_path, channels, loud, codec):
    path = write_tracks(tmp_path / "a.mkv", [SPEECH if n == loud else QUIET for n in range(channels)], codec=codec)
    assert likeness(clip_of(path).sound, SPEECH) > 0.97


def test_an_inverted_channel_cancels_nothing(tmp_path):
    plain, opposed = (write_tracks(tmp_path / f"{sign}.mkv", [SPEECH, sign * SPEECH]) for sign in (1, -1))
    assert clip_of(opposed).sound == pytest.approx(clip_of(plain).sound, abs=1e-3)


def test_each_of_many_tracks_is_kept_apart(tmp_path):
    sounds = [tune(seed, 0, 8) for seed in range(7)]
    tracks = clip_of(write_tracks(tmp_path / "a.mkv", *([sound] for sound in sounds))).tracks
    assert list(tracks) == [1, 2, 3, 4, 5, 6, 7]
    assert min(likeness(tracks[n].sound, sound) for n, sound in enumerate(sounds, 1)) > 0.97


def test_a_stereo_mix_of_the_surround_track_is_dropped_but_a_dub_over_the_same_music_is_not(tmp_path):
    surround = [MUSIC, MUSIC, SPEECH, QUIET, MUSIC / 4, MUSIC / 4]
    stereo = [np.roll(MUSIC + 0.7 * SPEECH, 100) / 2] * 2
    last_words = np.r_[SPEECH[: 5 * RATE], DUB[5 * RATE :]]
    tracks = surround, stereo, [MUSIC + DUB], [QUIET], [MUSIC + 0.7 * last_words]
    assert list(clip_of(write_tracks(tmp_path / "a.mkv", *tracks)).tracks) == [1, 3, 5]


def test_a_track_without_a_decoder_is_named_and_the_others_are_used(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", [SPEECH], [DUB])
    path.write_bytes(path.read_bytes().replace(b"A_PCM/INT/LIT", b"A_NOT/A/CODEC", 1))
    with av.open(path) as container:
        assert container.streams.audio[0].codec_context is None
    clip = clip_of(path)
    assert clip.damage == "sound track 1 was left out: msvsm has no decoder for it"
    assert likeness(clip.tracks[2].sound, DUB) > 0.97


@pytest.mark.parametrize("start", [0.0, 1.37])
def test_interpolated_frames_give_nearly_the_bits_of_transformed_ones(start):
    sound = tune(1, 0, 3) + np.random.default_rng(0).normal(0, 0.01, 3 * RATE).astype(np.float32)
    clip = Clip("", Span(start, 5), sound=sound)
    (times, exact), (same, quick) = (
        fingerprint.differences(clip, fingerprint.quick_spectrum, stride=n) for n in (1, 2)
    )
    assert (times == same).all()
    assert np.mean((exact > 0) != (quick > 0)) < 0.005
