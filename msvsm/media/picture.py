"""Decoding a picture stream into frames sampled on a fixed grid."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from msvsm.media.clips import Frame, Needs
from msvsm.media.clock import Clock
from msvsm.media.container import MAX_PIXELS, MAX_SECONDS
from msvsm.records import Span

_EARLY = 0.002  # time stamps are rounded, often to a millisecond
# Past this, decoding is most of the cost, and shrinking hides the blocks that a skipped filter leaves.
_LARGE = 640 * 480
_LONGEST_SKIP = 0.25
_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"}


@dataclass
class Sampler:
    """One reader's frames. Each tick takes the first frame before the next tick, or else the one still showing."""

    needs: Needs
    tick: int
    pixel_shape: float
    times: list[float] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    _scaler: VideoReformatter = field(default_factory=VideoReformatter)
    _showing: av.VideoFrame | None = None
    _scaled: Frame | None = None

    def show(self, frame: av.VideoFrame, time: float) -> None:
        rate = self.needs.frame_rate
        self.hold(math.floor((time + _EARLY) * rate))
        self._showing, self._scaled = frame, None
        if time + _EARLY >= self.tick / rate:
            self._keep(frame, max(time, self.tick / rate))

    def hold(self, until_tick: int) -> None:
        while self._showing is not None and self.tick < until_tick:
            self._keep(self._showing, self.tick / self.needs.frame_rate)
        self.tick = max(self.tick, until_tick)

    def take(self, span: Span, keep_from: float) -> tuple[NDArray[np.float64], list[Frame]]:
        times = np.array(self.times)
        first, last, kept = np.searchsorted(times, [*span, keep_from])
        taken = times[first:last], self.frames[first:last]
        del self.times[:kept], self.frames[:kept]
        return taken

    def _keep(self, frame: av.VideoFrame, time: float) -> None:
        if self._scaled is None:
            self._scaled = self._scale(frame)
        self.times.append(time)
        self.frames.append(self._scaled)
        self.tick += 1

    def _scale(self, frame: av.VideoFrame) -> Frame:
        width, height = self.needs.size(frame.width * self.pixel_shape, frame.height)
        if self.needs.colour or self.needs.exact or frame.format.name not in _LUMA_FIRST:
            layout = "rgb24" if self.needs.colour else "gray"
            image = self._scaler.reformat(frame, width, height, layout, interpolation="AREA", threads=1).to_ndarray()
        else:
            image = _shrunk_luma(frame, width, height)
        return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)), np.uint8)


def _shrunk_luma(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    """The brightness plane as stored, shrunk by halving, which is several times quicker than a general scaler."""
    plane = frame.planes[0]
    stored = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    image = stored.reshape(-1, plane.line_size)[: frame.height, : frame.width]
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        image = cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


class PictureTrack:
    """Feeds one stream's frames to each reader's sampler."""

    def __init__(self, stream: av.VideoStream, clock: Clock, needs: Mapping[str, Needs], start: float) -> None:
        self.stream, self._clock = stream, clock
        self.reached = start
        shape = float(stream.sample_aspect_ratio or 1)
        self.samplers = {
            key: Sampler(need, math.ceil(start * need.frame_rate - _EARLY), shape) for key, need in needs.items()
        }
        self._frame_seconds = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        # AVI stores no presentation times: frames leave the decoder in order, under shuffled stamps.
        self._by_decoding_order = stream.container.format.name == "avi"
        self._delay: float | None = None
        self._latest_stamp, self._short_run = -math.inf, False
        self._skipping = "DEFAULT"
        codec = stream.codec_context
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        if not (self._by_decoding_order or any(need.exact for need in needs.values())):
            self._skipping = "NONREF"
            if codec.width * codec.height > _LARGE:
                codec.options = {**codec.options, "skip_loop_filter": "all"}
                if codec.name == "h264":
                    self._skipping = "BIDIR"

    def feed(self, packet: av.Packet) -> None:
        self.stream.codec_context.skip_frame = self._skipping if self._may_skip(packet) else "DEFAULT"  # type: ignore[assignment]
        for frame in self.stream.decode(packet):
            seconds = frame.duration * float(frame.time_base) if frame.duration and frame.time_base else 0.0
            seconds = seconds or self._frame_seconds
            time = self._clock.time(self.stream.index, self._stamp(frame), seconds)
            self.reached = max(self.reached, time + seconds)
            if self.reached <= MAX_SECONDS:
                for sampler in self.samplers.values():
                    sampler.show(frame, time)

    def _may_skip(self, packet: av.Packet) -> bool:
        """Only frames that are shown before one already decoded, so that skipping never leaves a long gap."""
        if packet.pts is None or packet.time_base is None:
            return False
        stamp = packet.pts * float(packet.time_base)
        if stamp > self._latest_stamp or packet.is_keyframe:
            self._short_run = stamp - self._latest_stamp <= _LONGEST_SKIP
            self._latest_stamp = stamp
            return False
        return self._short_run

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        if not self._by_decoding_order:
            return frame.time
        if frame.dts is None or self.stream.time_base is None:
            return None
        stamp = float(frame.dts * self.stream.time_base)
        if self._delay is None:
            self._delay = min(stamp, self.stream.codec_context.reorder_depth * self._frame_seconds)
        return stamp - self._delay

    def finish(self) -> None:
        """The last frame stays up for as long as it lasts."""
        for sampler in self.samplers.values():
            sampler.hold(math.ceil(self.reached * sampler.needs.frame_rate - 0.5))
