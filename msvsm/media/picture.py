"""Decoding a picture stream, with only those shortcuts that leave the frames true."""

from __future__ import annotations

import math
from functools import partial

import av

from msvsm.media.container import MAX_PIXELS, MAX_SECONDS
from msvsm.media.rendering import Renderer
from msvsm.media.sampler import PictureTrack
from msvsm.media.streams import frame_rate

# Past this, decoding is most of the cost, and shrinking hides the blocks that a skipped filter leaves.
_LARGE = 960 * 540
_LONGEST_SKIP = 0.25  # seconds


class PictureDecoder:
    """Shows one stream's frames on a track. Its packets are stamped in playback time, counted from `origin`.

    Unless `exact`, it skips frames that no other refers to, and in large video the deblocking filter.
    """

    def __init__(self, stream: av.VideoStream, track: PictureTrack, origin: float, *, exact: bool) -> None:
        self.stream, self.track, self._origin = stream, track, origin
        self.started = False
        self._renderer = Renderer(float(stream.sample_aspect_ratio or 1))
        self._frame_seconds = 1 / frame_rate(stream)
        self._tick, self._expected = float(stream.time_base or 0), 0.0
        # AVI stores no presentation times: frames leave the decoder in order, under shuffled stamps.
        self._by_decoding_order = stream.container.format.name == "avi"
        self._delay: float | None = None
        self._held_back = -1  # packets that the decoder took in before the one that brought its first frame
        self._latest_stamp, self._short_run = -math.inf, False
        self._skips = not (exact or self._by_decoding_order)
        codec = stream.codec_context
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        if self._skips and codec.width * codec.height > _LARGE:
            codec.options = {**codec.options, "skip_loop_filter": "all"}

    def feed(self, packet: av.Packet) -> None:
        self.stream.codec_context.skip_frame = "NONREF" if self._skips and self._may_skip(packet) else "DEFAULT"
        self._held_back += not self.started and self.stream.codec_context.has_b_frames
        for frame in self.stream.decode(packet):
            seconds, stamp = (frame.duration or 0) * self._tick or self._frame_seconds, self._stamp(frame)
            time = self._expected if stamp is None else stamp - self._origin
            self._expected, self.started = time + seconds, True
            if self._expected > MAX_SECONDS:  # the reading is about to be refused, and holding a frame so long is slow
                self.track.reached = self._expected
                return
            self.track.show(partial(self._renderer.render, frame), time, seconds)

    def _may_skip(self, packet: av.Packet) -> bool:
        """Only frames that are shown before one already decoded, so that skipping never leaves a long gap."""
        if packet.pts is None or not self._tick:
            return False
        stamp = packet.pts * self._tick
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
            self._delay = min(stamp, max(0, self._held_back) * self._frame_seconds)
        return stamp - self._delay
