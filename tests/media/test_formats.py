"""Frames come out upright with square pixels, and sound as one channel, however they were stored."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from footage import SHARED, frame_at, needs_shared, numbered, shown_numbers, write_scene, write_video
from msvsm.media import Needs, VideoFile
from msvsm.media.files import find

IMAGE = frame_at(1, 0)


def stored(
    path,
    image=IMAGE,
    codec="libx264",
    layout="yuv420p",
    prepare=lambda stream: None,
    options=None,
    container=None,
    rate=6,
):
    with av.open(path, "w", container) as out:
        stream = out.add_stream(codec, rate, options=options or {})
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *image.shape[:2], layout
        prepare(stream)
        for _ in range(rate):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
        out.mux(stream.encode(None))
    return path


def clip_of(path, exact=False):
    return next(VideoFile(path).clips({"": Needs(3, exact=exact, sound=True)}))[""]


def assert_shows_the_image(frame):
    assert frame.shape[1] / frame.shape[0] == pytest.approx(16 / 9, rel=0.02)
    grey = cv2.resize(cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY), frame.shape[::-1])
    assert np.corrcoef(frame.ravel(), grey.ravel())[0, 1] > 0.9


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


def with_display_matrix(path, a, b, c, d):
    def packed(*turn):
        return struct.pack(">9i", *(n << 16 for n in (*turn[:2], 0, *turn[2:], 0, 0, 0)), 1 << 30)

    head, _, tail = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(head + packed(a, b, c, d) + tail)
    return path


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("matrix", "as_stored"),
    [
        ((0, -1, 1, 0), np.rot90(IMAGE, -1)),
        ((-1, 0, 0, -1), np.rot90(IMAGE, 2)),
        ((0, 1, -1, 0), np.rot90(IMAGE)),
        ((-1, 0, 0, 1), IMAGE[:, ::-1]),
        ((1, 0, 0, -1), IMAGE[::-1]),
        ((0, 1, 1, 0), IMAGE.transpose(1, 0, 2)),
        ((0, -1, -1, 0), IMAGE[::-1, ::-1].transpose(1, 0, 2)),
    ],
)
def test_a_display_matrix_that_turns_or_flips(tmp_path, matrix, as_stored, exact):
    path = with_display_matrix(stored(tmp_path / "a.mp4", as_stored), *matrix)
    assert_shows_the_image(clip_of(path, exact).frames[0])


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "smpte2085", "chroma-derived-nc", "ICtCp"])
def test_ten_bits_with_any_colour_matrix(tmp_path, matrix, colour):
    path = stored(tmp_path / "a.mp4", layout="yuv420p10le", options={"x264-params": f"colormatrix={matrix}"})
    frame = next(VideoFile(path).clips({"": Needs(3, colour=colour)}))[""].frames[0]
    assert_shows_the_image(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if colour else frame)


@pytest.mark.parametrize(
    ("name", "container", "codec", "layout", "size", "options"),
    [
        ("a.mjpeg", "mjpeg", "mjpeg", "yuvj420p", (192, 108), {}),
        ("a.mjpg", "mpjpeg", "mjpeg", "yuvj420p", (192, 108), {}),
        ("a.avi", "avi", "amv", "yuvj420p", (256, 144), {}),  # its rows are stored from the bottom up
        ("a.dnxhd", "dnxhd", "dnxhd", "yuv422p", (512, 288), {"profile": "dnxhr_lb"}),
        ("a.gxf", "gxf", "mpeg2video", "yuv420p", (1024, 576), {}),
    ],
)
def test_rarer_formats(tmp_path, name, container, codec, layout, size, options):
    path = stored(
        tmp_path / name, cv2.resize(IMAGE, size), codec, layout, options=options, container=container, rate=25
    )
    clip = clip_of(path)
    assert clip.damage == ""
    assert_shows_the_image(clip.frames[0])


def test_an_animated_webp_is_found_and_timed_but_a_still_one_is_passed_over(tmp_path):
    frames = [Image.fromarray(frame) for frame in numbered(20)]
    frames[0].save(tmp_path / "moving.webp", append_images=frames[1:], save_all=True, duration=250, lossless=True)
    frames[0].save(tmp_path / "still.webp")
    [source] = find(tmp_path).sources
    clip = clip_of(source.path)
    assert clip.span.end == 5 and (shown_numbers([clip]) / 4).tolist() == clip.times.tolist()


@pytest.mark.parametrize("ending", ["mkv", "mp4"])
@pytest.mark.parametrize(("codec", "layout", "count"), [("mjpeg", "yuvj420p", 1), ("libx264", "yuv420p", 4)])
def test_a_larger_poster_or_extra_that_comes_first_is_not_the_film(tmp_path, codec, layout, count, ending):
    with av.open(tmp_path / f"a.{ending}", "w") as out:
        extra = out.add_stream(codec, 6, width=400, height=600, pix_fmt=layout)
        film = out.add_stream("libx264", 6, width=192, height=108)
        for stream, image, frames in (extra, frame_at(2, 0), count), (film, IMAGE, 18):
            for frame in [*(av.VideoFrame.from_ndarray(image, format="rgb24") for _ in range(frames)), None]:
                out.mux(stream.encode(frame))
    clip = clip_of(tmp_path / f"a.{ending}")
    assert len(clip.frames) == 9
    assert_shows_the_image(clip.frames[0])


def test_a_picture_without_a_decoder_is_named_and_the_sound_is_used(tmp_path):
    path = write_scene(tmp_path / "a.mkv", (1, 0, 2))
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/ISO/???"))
    clip = clip_of(path)
    assert clip.damage == "the picture was left out: msvsm has no decoder for it" and clip.sound.any()


@needs_shared
def test_the_awkward_formats_in_the_shared_footage():
    clips = {path.name: clip_of(path) for path in (SHARED / "footage" / "odd").iterdir()}
    assert clips and not [name for name, clip in clips.items() if not (clip.frames or clip.sound.any())]
