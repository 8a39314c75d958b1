"""Small grey copies of a video's frames.

A reference's are compressed as video, in blocks that decode apart. A block is kept at full size where that is
cheap, which is where little moves and only fine detail tells moments apart. A query's stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from statistics import mode
from typing import Final, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Description, Floats
from msvsm.descriptions.ragged import starts_of
from msvsm.media.clips import Frame
from msvsm.media.resampling import squeezed
from msvsm.records import Span

Frames = NDArray[np.uint8]

SIZE = WIDTH, HEIGHT = 128, 96
_CODEC: Final = "mpeg4"  # part of every FFmpeg build, and quick to start
_QUANTISER = "4"
_BLOCK_FRAMES = 45
_MOST_BYTES = 800  # for a frame, on average; a block that needs more is kept at half the size
_MOST_GAIN = 4.0
_HELD = 0.4  # the share of the larger steps between frames below which a step is only noise
_HOLDS, _FEWEST_HOLDS = (0.45, 1.3), 4  # seconds for which frames are held, and how many must be


class Thumbnails(NamedTuple):
    """The description of a query, and what is read back from a reference's."""

    times: Floats
    frames: Frames  # (frames, height, width), whatever the video's own shape


class Compressed(NamedTuple):
    """The description of a reference: a row for each frame, and `sizes` of them rows of `packets`."""

    times: Floats
    sizes: NDArray[np.uint16]
    starts_block: NDArray[np.bool_]
    packets: NDArray[np.uint8]


def plain(times: Floats, frames: Sequence[Frame]) -> Thumbnails:
    """Grey frames of any size, at WIDTH by HEIGHT."""
    small = np.empty((len(frames), HEIGHT, WIDTH), np.uint8)
    for frame, out in zip(frames, small, strict=True):
        out[:] = frame if frame.shape == out.shape else squeezed(frame, SIZE)
    return Thumbnails(np.asarray(times), small)


def compressed(times: Floats, frames: Sequence[Frame]) -> Compressed:
    """Grey frames of any size, for an index."""
    small, packets = plain(times, frames).frames, list[bytes]()
    for first in range(0, len(small), _BLOCK_FRAMES):
        block = small[first : first + _BLOCK_FRAMES]
        packets += _encoded(block, _MOST_BYTES * (len(block) + 3)) or _encoded(_halved(block))
    sizes = np.array([len(packet) for packet in packets], np.uint16)
    starts_block = np.arange(len(packets)) % _BLOCK_FRAMES == 0
    return Compressed(np.asarray(times), sizes, starts_block, np.frombuffer(b"".join(packets), np.uint8))


def read(description: Description, span: Span) -> Thumbnails:
    """The thumbnails in `span`, from either kind of description, all at the size that most of them have."""
    first, last = np.searchsorted(description["times"], span)
    if description.keys() == set(Thumbnails._fields):
        every = Thumbnails(**description)
        return Thumbnails(every.times[first:last], every.frames[first:last])
    stored = Compressed(**description)
    frames = _decoded(stored, first, last) if first < last else []
    shape = mode([frame.shape for frame in frames] or [(HEIGHT, WIDTH)])
    resized = [one if one.shape == shape else cv2.resize(one, shape[::-1]) for one in frames]
    return Thumbnails(stored.times[first:last], np.array(resized, np.uint8).reshape(-1, *shape))


def without_held_frames(thumbnails: Thumbnails) -> Thumbnails:
    """For a video of a frame or two a second, each frame once: a held frame shows an earlier moment than its time.

    Any other video is returned as it is. That includes slides, which are held for longer and less evenly.
    """
    times, frames = thumbnails
    steps = np.array([cv2.norm(a, b, cv2.NORM_L2) for a, b in pairwise(frames)])
    changed = np.flatnonzero(steps > _HELD * np.quantile(steps, 0.95))
    if len(changed) < _FEWEST_HOLDS:
        return thumbnails
    holds = np.diff(times[changed + 1])
    usual, step = np.median(holds), np.median(np.diff(times))
    even = np.mean(np.abs(holds - usual) < 1.1 * step) > 0.7
    if not (even and _HOLDS[0] < usual < _HOLDS[1] and np.median(steps) < _HELD / 2 * np.median(steps[changed])):
        return thumbnails
    kept = np.r_[0, changed + 1]
    # Any other frame that was held for as long stands for the moments that it covers, as in a pause.
    kept = np.union1d(
        kept,
        [
            n
            for a, b in pairwise([*kept, len(times)])
            for n in range(a, b, round(usual / step))[: round((b - a) * step / usual)]
        ],
    )
    kept = kept.astype(np.intp)
    return Thumbnails(times[kept] + (usual - step) / 2, frames[kept])


def contrasts(frames: Frames) -> Floats:
    """The standard deviation of the grey levels in the middle of each frame, away from any bars."""
    _, height, width = frames.shape
    return frames[:, height // 4 : -height // 4 : 2, width // 4 : -width // 4 : 2].std(axis=(1, 2))


def _halved(block: Frames) -> Frames:
    halved = cv2.resize(block.reshape(-1, WIDTH), None, fx=0.5, fy=0.5)
    return np.asarray(halved, np.uint8).reshape(-1, HEIGHT // 2, WIDTH // 2)


def _encoded(block: Frames, most_bytes: float = np.inf) -> list[bytes]:
    """A packet for each frame, or none at all if they would take more than `most_bytes`."""
    count, height, width = block.shape
    encoder = av.CodecContext.create(_CODEC, "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base, encoder.gop_size, encoder.thread_count = Fraction(1, 3), _BLOCK_FRAMES, 1
    encoder.options = {"qmin": _QUANTISER, "qmax": _QUANTISER, "flags": "+bitexact"}
    darkest, brightest = float(block.min()), float(block.max())
    gain = min(_MOST_GAIN, 255 / max(1.0, brightest - darkest))  # or a dark scene would drown in the codec's noise
    pictures = np.full((count, height * 3 // 2, width), 128, np.uint8)
    levels = ((np.arange(256, dtype=np.float32) - darkest) * gain).clip(0, 255).astype(np.uint8)
    packets: list[bytes] = []
    for frame, picture in zip(block, pictures, strict=True):
        cv2.LUT(frame, levels, picture[:height])
        packets += map(bytes, encoder.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
        if sum(map(len, packets)) > most_bytes:
            return []
    return packets + [bytes(packet) for packet in encoder.encode(None)]


def _decoded(stored: Compressed, first: int, last: int) -> list[Frame]:
    edges, frames = starts_of(stored.sizes[:last]), []
    decoder = av.CodecContext.create(_CODEC, "r")
    decoder.thread_count = 1
    for n in range(np.flatnonzero(stored.starts_block[: first + 1])[-1], last):
        data = stored.packets[edges[n] : edges[n + 1]].tobytes()
        packet = av.Packet(len(data))  # one made from bytes lacks the zeros that a decoder reads past the end
        packet.update(data)
        [frame] = decoder.decode(packet)
        if n >= first:
            plane = np.frombuffer(frame.planes[0], np.uint8)  # type: ignore[call-overload]
            frames.append(plane.reshape(frame.height, -1)[:, : frame.width].copy())
    return frames
