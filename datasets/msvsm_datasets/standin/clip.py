"""Picture and sound held in memory, in the one format that stand-ins are assembled in, and their encoding."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import av
import cv2
import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 320, 240
FPS = 10
SOUND_RATE = 22050
SAMPLES_A_FRAME = SOUND_RATE // FPS

Image = NDArray[np.uint8]  # HEIGHT x WIDTH x RGB
Sound = NDArray[np.float32]  # mono, within -1..1

FORMATS = {  # the container, and the codecs of picture and sound
    ".mpg": ("mpeg", "mpeg2video", "mp2"),
    ".flv": ("flv", "flv", "libmp3lame"),
    ".avi": ("avi", "mpeg4", "mp2"),
    ".wmv": ("asf", "wmv2", "wmav2"),
    ".mp4": ("mp4", "libx264", "aac"),
}


@dataclass(frozen=True)
class Clip:
    frames: list[Image]
    sound: Sound

    def part(self, first: int, count: int) -> Clip:
        """`count` frames from frame `first`, with their sound."""
        samples = slice(first * SAMPLES_A_FRAME, (first + count) * SAMPLES_A_FRAME)
        return Clip(self.frames[first : first + count], self.sound[samples])


def joined(clips: Sequence[Clip]) -> Clip:
    return Clip([frame for clip in clips for frame in clip.frames], np.concatenate([clip.sound for clip in clips]))


@dataclass(frozen=True)
class Encoding:
    """How a file is compressed. The codecs follow from its extension."""

    kbps: int = 450
    size: tuple[int, int] = (WIDTH, HEIGHT)
    sound_kbps: int = 64


def encoded(clips: Iterable[Clip], extension: str, encoding: Encoding) -> bytes:
    """A video file that shows `clips` one after another."""
    file = io.BytesIO()
    layout, picture_codec, sound_codec = FORMATS[extension]
    with av.open(file, "w", layout, container_options={"fflags": "+bitexact"}) as container:
        # One thread, so that a seed gives the same bytes on any number of cores.
        options = {"threads": "1", "g": str(2 * FPS)} | ({"preset": "superfast"} if picture_codec == "libx264" else {})
        picture = container.add_stream(picture_codec, rate=FPS, options=options)
        sound = container.add_stream(sound_codec, rate=SOUND_RATE, layout="mono")
        assert isinstance(picture, av.VideoStream) and isinstance(sound, av.AudioStream)
        picture.codec_context.width, picture.codec_context.height = encoding.size
        picture.codec_context.bit_rate = 1000 * encoding.kbps
        sound.codec_context.bit_rate = 1000 * encoding.sound_kbps
        written = 0
        for second in (clip.part(first, FPS) for clip in clips for first in range(0, len(clip.frames), FPS)):
            for number, image in enumerate(second.frames, start=written):
                container.mux(picture.encode(_video_frame(image, number, encoding.size)))
            container.mux(sound.encode(_sound_frame(second.sound, written * SAMPLES_A_FRAME)))
            written += len(second.frames)
        container.mux(picture.encode(None))
        container.mux(sound.encode(None))
    return file.getvalue()


def _video_frame(image: Image, number: int, size: tuple[int, int]) -> av.VideoFrame:
    sized = image if size == (WIDTH, HEIGHT) else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    frame = av.VideoFrame.from_ndarray(np.asarray(cv2.cvtColor(sized, cv2.COLOR_RGB2YUV_I420), np.uint8), "yuv420p")
    frame.pts = number
    return frame


def _sound_frame(samples: Sound, first: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SOUND_RATE, first
    return frame
