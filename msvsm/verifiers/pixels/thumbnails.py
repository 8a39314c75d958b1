"""Tiny grey copies of a video's frames, for checking a match pixel by pixel.

A reference's are compressed as video, in blocks that decode apart. A query's stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Final, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Description, Floats
from msvsm.descriptions.ragged import starts_of
from msvsm.media.clips import Frame
from msvsm.records import Span

WIDTH, HEIGHT = 64, 48
_CODEC: Final = "mpeg4"  # part of every FFmpeg build, and quick to start
_QUANTISER = "4"
_BLOCK_FRAMES = 45
_MOST_GAIN = 4.0


class Thumbnails(NamedTuple):
    times: Floats
    frames: NDArray[np.uint8]


class Compressed(NamedTuple):
    times: Floats
    sizes: NDArray[np.uint16]
    starts_block: NDArray[np.bool_]
    packets: NDArray[np.uint8]


def shown_at(description: Description, time: float) -> Frame | None:
    times, frames = read(description, Span(time - 1, time + 1))
    return frames[np.abs(times - time).argmin()] if len(frames) else None


def plain(times: Floats, frames: Sequence[Frame]) -> Thumbnails:
    small = np.empty((len(frames), 2 * HEIGHT, 2 * WIDTH), np.uint8)
    for frame, out in zip(frames, small, strict=True):
        cv2.resize(cv2.resize(frame, (4 * WIDTH, 4 * HEIGHT)), out.shape[::-1], out, interpolation=cv2.INTER_AREA)
    return Thumbnails(np.asarray(times), small)


def compressed(times: Floats, frames: Sequence[Frame]) -> Compressed:
    small = plain(times, frames).frames
    small = np.asarray(cv2.resize(small.reshape(-1, 2 * WIDTH), None, fx=0.5, fy=0.5)) if len(small) else small
    small = small.reshape(-1, HEIGHT, WIDTH)
    blocks = [small[first : first + _BLOCK_FRAMES] for first in range(0, len(small), _BLOCK_FRAMES)]
    packets = [packet for block in blocks for packet in _encoded(block)]
    return Compressed(
        np.asarray(times),
        np.array([len(packet) for packet in packets], np.uint16),
        np.arange(len(packets)) % _BLOCK_FRAMES == 0,
        np.frombuffer(b"".join(packets), np.uint8),
    )


def read(description: Description, span: Span) -> Thumbnails:
    times = description["times"]
    first, last = np.searchsorted(times, span)
    if "frames" in description:
        return Thumbnails(times[first:last], description["frames"][first:last])
    frames = np.zeros((last - first, HEIGHT, WIDTH), np.uint8)
    if first < last:
        edges = starts_of(description["sizes"][:last])
        decoder = av.CodecContext.create(_CODEC, "r")
        decoder.thread_count = 1
        for n in range(np.flatnonzero(description["starts_block"][: first + 1])[-1], last):
            data = description["packets"][edges[n] : edges[n + 1]].tobytes()
            packet = av.Packet(len(data))  # one made from bytes lacks the zeros that a decoder reads past the end
            packet.update(data)
            for frame in decoder.decode(packet):
                if n >= first:
                    plane = frame.planes[0]
                    frames[n - first] = np.frombuffer(plane, np.uint8).reshape(HEIGHT, -1)[:, :WIDTH]  # type: ignore[call-overload]
    return Thumbnails(times[first:last], frames)


def _encoded(block: NDArray[np.uint8]) -> list[bytes]:
    encoder = av.CodecContext.create(_CODEC, "w")
    encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
    encoder.time_base, encoder.gop_size, encoder.thread_count = Fraction(1, 3), _BLOCK_FRAMES, 1
    encoder.options = {"qmin": _QUANTISER, "qmax": _QUANTISER, "flags": "+bitexact"}
    darkest, brightest = float(block.min()), float(block.max())
    gain = min(_MOST_GAIN, 255 / max(1.0, brightest - darkest))  # or a dark scene would drown in the codec's noise
    planes = np.full((len(block), HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
    planes[:, :HEIGHT] = (block - np.float32(darkest)) * gain
    frames = [av.VideoFrame.from_ndarray(picture, format="yuv420p") for picture in planes]
    return [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]
