"""Frames come out upright with square pixels, and sound as one channel, however they were stored."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from footage import SHARED, frame_at, needs_shared, write_video
from msvsm.media import SOUND_RATE, Needs, VideoFile

IMAGE = frame_at(1, 0)


def stored(path, image=IMAGE, codec="libx264", layout="yuv420p", prepare=lambda stream: None, options=None):
    with av.open(path, "w") as out:
        stream = out.add_stream(codec, 6, options=options or {})
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *image.shape[:2], layout
        prepare(stream)
        for _ in range(6):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
        out.mux(stream.encode(None))
    return path


def clip_of(path, exact=False):
    return next(VideoFile(path).clips({"": Needs(3, exact=exact, sound=True)}))[""]


def assert_shows_the_image(frame):
    assert frame.shape[1] / frame.shape[0] == pytest.approx(16 / 9, rel=0.02)
    grey = cv2.resize(cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY), frame.shape[::-1])
    assert np.corrcoef(frame.ravel(), grey.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_flag(tmp_path, turns, exact):
    path = stored(tmp_path / "a.mp4", np.rot90(IMAGE, -turns), prepare=lambda s: s.set_display_rotation(90 * turns))
    assert_shows_the_image(clip_of(path, exact).frames[0])


def test_pixels_that_are_not_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert_shows_the_image(clip_of(stored(tmp_path / "a.mp4", cv2.resize(IMAGE, (96, 108)), prepare=widen)).frames[0])


@pytest.mark.parametrize(
    ("codec", "layout", "size", "options"),
    [
        ("libx264", "yuv420p10le", (192, 108), {"x264-params": "transfer=smpte2084:colorprim=bt2020"}),
        ("libx264", "yuv420p", (192, 108), {"flags": "+ildct+ilme"}),
        ("libx264", "yuv444p", (191, 107), {}),
        ("libx264", "yuv420p", (1280, 720), {"preset": "ultrafast"}),
        ("ffv1", "bgr0", (191, 107), {}),
        ("ffv1", "gray16le", (192, 108), {}),
    ],
)
def test_other_ways_to_store_pixels(tmp_path, codec, layout, size, options):
    path = stored(tmp_path / "a.mkv", cv2.resize(IMAGE, size), codec, layout, options=options)
    assert_shows_the_image(clip_of(path).frames[0])


def test_a_change_of_size_midway(tmp_path):
    sizes = (192, 108), (320, 180)
    halves = [write_video(tmp_path / f"{size[0]}.ts", [cv2.resize(IMAGE, size)] * 24) for size in sizes]
    (tmp_path / "joined.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    frames = clip_of(tmp_path / "joined.ts").frames
    assert {frame.shape[::-1] for frame in frames} == set(sizes) and len(frames) == 12
    assert_shows_the_image(frames[-1])


def test_every_sound_track_and_channel_is_heard(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as out:
        streams = [out.add_stream("flac", 16000, layout=layout) for layout in ("stereo", "5.1")]
        for stream, pitch, channel in zip(streams, (500, 900), (1, 4), strict=True):
            sound = np.zeros((stream.codec_context.layout.nb_channels, 16000), np.float32)
            sound[channel] = 0.5 * np.sin(2 * np.pi * pitch * np.arange(16000) / 16000)
            frame = av.AudioFrame.from_ndarray(sound, format="fltp", layout=stream.codec_context.layout.name)
            frame.sample_rate, frame.pts = 16000, 0
            out.mux(stream.encode(frame) + stream.encode(None))
    clip = clip_of(tmp_path / "a.mkv")
    assert not clip.frames
    assert sorted(np.argsort(-np.abs(np.fft.rfft(clip.sound, SOUND_RATE)))[:2]) == [500, 900]


@needs_shared
def test_the_awkward_formats_in_the_shared_footage():
    clips = {path.name: clip_of(path) for path in (SHARED / "footage" / "odd").iterdir()}
    assert clips and not [name for name, clip in clips.items() if not (clip.frames or clip.sound.any())]
