"""Small generated media for tests: textured, moving scenes and tuneful sound, each decided by a seed."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared, which is not distributed")

FPS, RATE = 12, 11025
WIDTH, HEIGHT = 192, 108


@cache
def _canvas(seed, shot):
    rng = np.random.default_rng([seed, shot])
    canvas = cv2.resize(rng.integers(40, 216, (9, 16, 3), np.uint8), (640, 360), interpolation=cv2.INTER_CUBIC)
    for _ in range(260):
        corners = rng.uniform(0, (640, 360)) + rng.normal(0, 11, (rng.integers(3, 6), 2))
        cv2.fillPoly(canvas, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return canvas


def frame_at(seed, time):
    """The RGB frame of scene `seed` at `time`: a camera that pans over a new picture every four seconds."""
    shot, into = divmod(time, 4)
    left = 20 + 45 * into if shot % 2 else 400 - 45 * into
    move = np.array([[1, 0, -left], [0, 1, -(120 + 50 * np.sin(into + seed))]])
    return cv2.warpAffine(_canvas(seed, int(shot)), move, (WIDTH, HEIGHT))


def scene(seed, start, end, speed=1.0):
    """Frames at FPS, showing `start` to `end` of a scene."""
    return [frame_at(seed, start + n * speed / FPS) for n in range(round((end - start) / speed * FPS))]


def drifting(seed, start, end):
    """Frames of a scene whose camera drifts, and which cuts every four seconds."""
    times = np.arange(round(start * FPS), round(end * FPS)) / FPS
    return [frame_at(seed, time // 4 * 4 + time % 4 / 4) for time in times]


def speaker(seed, seconds):
    """Frames of one face before one wall. The `seed` decides how it sways and what its mouth does."""
    rng, count = np.random.default_rng(seed), round(seconds * FPS)
    sway = cv2.resize(rng.normal(0, 2, (2 * round(seconds), 2)), (2, count), interpolation=cv2.INTER_CUBIC)
    mouth = cv2.resize(rng.uniform(0, 7, (5 * round(seconds), 1)), (1, count)).ravel()
    frames = []
    for (x, y), opening in zip(sway, mouth, strict=True):
        face = frame_at(8, 0)[:56, :44].copy()
        cv2.ellipse(face, (22, 42), (9, round(opening)), 0, 0, 360, (20, 0, 0), -1, cv2.LINE_AA)
        move = np.array([[1, 0, 74 + x], [0, 1, 26 + y]])
        frames.append(cv2.warpAffine(face, move, (WIDTH, HEIGHT), frame_at(7, 0), borderMode=cv2.BORDER_TRANSPARENT))
    return frames


def tune(seed, start, end):
    """Mono sound at RATE: `start` to `end` of an endless tune."""
    times = np.arange(round(start * RATE), round(end * RATE)) / RATE
    beats = (times * 5).astype(int)
    notes = np.random.default_rng(seed).uniform(np.log(280), np.log(2100), (beats[-1] + 1, 24))
    waves = np.sin(2 * np.pi * np.exp(notes[beats]) * times[:, None])
    return (0.03 * waves.sum(axis=1) * np.exp(-2 * (times * 5 - beats))).astype(np.float32)


def numbered(count, first=0):
    """Frames that show their own number, a stripe for each bit."""
    bits = np.arange(first, first + count)[:, None] >> np.arange(16) & 1
    return [np.full((32, 128, 3), 255 * np.repeat(row, 8)[:, None], np.uint8) for row in bits]


def shown_numbers(clips):
    """What the frames in clips of a `numbered` video show."""
    return np.array([(frame[16, 4::8] > 128) @ (1 << np.arange(16)) for clip in clips for frame in clip.frames])


def write_tracks(path, *tracks, codec="pcm_s16le", frames=()):
    """A file with a sound track for each list of channels at RATE, and RGB `frames` at FPS."""
    with av.open(path, "w") as out:
        layouts = [{1: "mono", 2: "stereo", 6: "5.1"}.get(len(track), f"{len(track)} channels") for track in tracks]
        streams = [out.add_stream(codec, RATE, layout=layout) for layout in layouts]
        if len(frames):
            picture = out.add_stream("libx264", FPS, options={"preset": "ultrafast"})
            picture.codec_context.height, picture.codec_context.width = frames[0].shape[:2]
            for image in [*frames, None]:
                out.mux(picture.encode(None if image is None else av.VideoFrame.from_ndarray(image, format="rgb24")))
        for stream, layout, channels in zip(streams, layouts, tracks, strict=True):
            samples = np.array(channels, np.float32).T.reshape(1, -1).copy()
            frame = av.AudioFrame.from_ndarray(samples, format="flt", layout=layout)
            frame.sample_rate, frame.pts = RATE, 0
            out.mux(stream.encode(frame) + stream.encode(None))
    return path


def write_video(
    path,
    frames=(),
    sound=None,
    *,
    times=None,
    sound_start=0.0,
    codec="libx264",
    sound_codec="aac",
    options=None,
    rate=FPS,
    **opening,
):
    """Encode RGB `frames` (at `rate`, or at `times`) and mono `sound` (at RATE)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    options = options or ({"preset": "ultrafast", "crf": "22"} if codec == "libx264" else {})
    with path.open("wb") as file, av.open(file, "w", **opening) as out:
        packets = []
        if len(frames):
            picture = out.add_stream(codec, rate, options=options)
            picture.codec_context.height, picture.codec_context.width = frames[0].shape[:2]
            picture.codec_context.thread_count = 1
        if sound is not None:
            sound_rate, quickly = (22050, {"aac_coder": "fast"}) if sound_codec == "aac" else (48000, {})
            heard = out.add_stream(sound_codec, sound_rate, layout="mono", options=quickly)
        for n, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = n if times is None else round(times[n] * rate), Fraction(1, rate)
            packets += picture.encode(frame)
        if len(frames):
            packets += picture.encode(None)
        if sound is not None:
            frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, round(sound_start * RATE), Fraction(1, RATE)
            packets += heard.encode(frame) + heard.encode(None)
        out.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_scene(path, *cuts, sound=True):
    """A video of `(seed, start, end)` cuts, each with its scene's own tune."""
    frames = [frame for cut in cuts for frame in scene(*cut)]
    return write_video(path, frames, np.concatenate([tune(*cut) for cut in cuts]) if sound else None)
