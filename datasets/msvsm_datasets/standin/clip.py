"""Picture and sound held in memory, in the one format that stand-ins are assembled in, and their encoding."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.container import OutputContainer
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

    def played(self, speed: float) -> Clip:
        """Faster or slower, as a tape would be: the pitch changes too."""
        if speed == 1:
            return self
        count = round(len(self.frames) / speed)
        shown = np.minimum(np.arange(count) * speed + 0.5, len(self.frames) - 1).astype(int)
        return Clip([self.frames[number] for number in shown], resampled(self.sound, speed, count * SAMPLES_A_FRAME))


def resampled(sound: Sound, step: float, samples: int) -> Sound:
    """So many samples, read `step` apart. Past its end, `sound` is silent."""
    return np.interp(np.arange(samples) * step, np.arange(len(sound)), sound, right=0).astype(np.float32)


def joined(clips: Sequence[Clip]) -> Clip:
    return Clip([frame for clip in clips for frame in clip.frames], np.concatenate([clip.sound for clip in clips]))


@dataclass(frozen=True)
class Encoding:
    """How a file is compressed. The codecs follow from its extension."""

    kbps: int = 450  # 0 leaves the picture out
    size: tuple[int, int] = (WIDTH, HEIGHT)
    sound_kbps: int = 64  # 0 leaves the sound out
    crf: float | None = None  # H.264 at this constant quality, in place of `kbps`


def encoded(clips: Iterable[Clip], extension: str, encoding: Encoding) -> bytes:
    """A video file that shows `clips` one after another."""
    file = io.BytesIO()
    layout, picture_codec, sound_codec = FORMATS[extension]
    with av.open(file, "w", layout, container_options={"fflags": "+bitexact"}) as container:
        picture = _picture_stream(container, picture_codec, encoding) if encoding.kbps else None
        sound = _sound_stream(container, sound_codec, encoding) if encoding.sound_kbps else None
        written = 0
        for second in (clip.part(first, FPS) for clip in clips for first in range(0, len(clip.frames), FPS)):
            if picture:
                for number, image in enumerate(second.frames, start=written):
                    container.mux(picture.encode(_video_frame(image, number, encoding.size)))
            if sound:
                container.mux(sound.encode(_sound_frame(second.sound, written * SAMPLES_A_FRAME)))
            written += len(second.frames)
        for stream in (picture, sound):
            if stream:
                container.mux(stream.encode(None))
    return file.getvalue()


def _picture_stream(container: OutputContainer, codec: str, encoding: Encoding) -> av.VideoStream:
    # One thread, so that a seed gives the same bytes on any number of cores.
    options = {"threads": "1", "g": str(2 * FPS)} | ({"preset": "superfast"} if codec == "libx264" else {})
    if encoding.crf:
        options["crf"] = str(encoding.crf)
    stream = container.add_stream(codec, rate=FPS, options=options)
    assert isinstance(stream, av.VideoStream)
    stream.codec_context.width, stream.codec_context.height = encoding.size
    stream.codec_context.bit_rate = 0 if encoding.crf else 1000 * encoding.kbps
    return stream


def _sound_stream(container: OutputContainer, codec: str, encoding: Encoding) -> av.AudioStream:
    stream = container.add_stream(codec, rate=SOUND_RATE, layout="mono")
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = 1000 * encoding.sound_kbps
    return stream


def _video_frame(image: Image, number: int, size: tuple[int, int]) -> av.VideoFrame:
    sized = image if size == (WIDTH, HEIGHT) else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    frame = av.VideoFrame.from_ndarray(np.asarray(cv2.cvtColor(sized, cv2.COLOR_RGB2YUV_I420), np.uint8), "yuv420p")
    frame.pts = number
    return frame


def _sound_frame(samples: Sound, first: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SOUND_RATE, first
    return frame
