"""Reading a long file while decoding little of its picture. Its sound and its packets are all read as usual."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from av import Packet, VideoStream

from msvsm.media.clips import WHOLE, Clip, Needs
from msvsm.media.hashing import HashingFile
from msvsm.media.picture import PictureDecoder
from msvsm.media.sampler import PictureTrack
from msvsm.media.streams import end_of
from msvsm.media.video import VideoFile
from msvsm.records import Span, united

LONGEST_GAP = 13.0
"""The most seconds that go undecoded. By default, encoders put a key frame in every 250 or 300 frames."""
PROBE_SECONDS = 10.5  # 250 frames of a film; a probe finds nearly as much in a copy whose gaps are the longest
_KEY_SPACING, _KEY_BURST = 7.0, 8  # seconds for each key frame that is decoded, and how many may be saved up
_CLOSEST_KEYS = 1.0  # seconds
_REORDERING = 1.0  # seconds by which a frame may be stored out of its turn


class SkimmedFile(HashingFile):
    """A file that gives its key frames, and all frames for `PROBE_SECONDS` from the key frame after each of `probes`.

    So if another copy of it is skimmed too, each probe shows a moment of which that copy gives a frame.
    """

    def __init__(self, video: VideoFile, probes: Sequence[float]) -> None:
        super().__init__(video)
        self._probes = probes

    def _picture_decoder(self, stream: VideoStream, track: PictureTrack, origin: float, exact: bool) -> PictureDecoder:
        return _KeyFrameDecoder(stream, track, origin, exact=exact, probes=self._probes)


class StretchesOfFile(VideoFile):
    """A file that gives only the picture in `stretches`, which are in order. Unless `seekable`, it is read once."""

    def __init__(self, video: VideoFile, stretches: Sequence[Span], *, seekable: bool) -> None:
        super().__init__(video.path, video.name)
        self._stretches = stretches
        self._readings = united(stretches, across=LONGEST_GAP) if seekable else [Span(0.0, stretches[-1].end)]

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        for reading in (one.clipped(part) for one in self._readings if one.overlap(part)):
            for clips in super().clips(needs, reading, overlap):
                span = next(iter(clips.values())).span
                inside = [one.clipped(span) for one in self._stretches if one.overlap(span)]
                # An empty clip tells the watchdog that the reading goes on.
                for own in inside or [Span(span.end, span.end)]:
                    yield {key: _cut(clip, own) for key, clip in clips.items()}

    def _picture_decoder(self, stream: VideoStream, track: PictureTrack, origin: float, exact: bool) -> PictureDecoder:
        return _StretchDecoder(stream, track, origin, exact=exact, stretches=self._stretches)


def _cut(clip: Clip, span: Span) -> Clip:
    kept = slice(*np.searchsorted(clip.times, span))
    others = {number: _cut(one, span) for number, one in clip.other_tracks.items()}
    return replace(clip, span=span, times=clip.times[kept], frames=clip.frames[kept], other_tracks=others)


class _LazyDecoder(PictureDecoder):
    """Holds packets back. The next key frame makes them needless, unless they have been wanted before it comes."""

    def __init__(self, stream: VideoStream, track: PictureTrack, origin: float, *, exact: bool) -> None:
        super().__init__(stream, track, origin, exact=exact)
        self._held: deque[tuple[float, Packet]] = deque()
        self._time = 0.0  # of the latest packet
        self._decoded_to = track.reached
        self._running = False  # whether the codec may have frames in hand

    def feed(self, packet: Packet) -> None:
        if not packet.size:
            super().feed(packet)
            return
        ticks = packet.pts if packet.dts is None else packet.dts
        time = self._time = self._time + self._frame_seconds if ticks is None else ticks * self._tick - self._origin
        if packet.is_keyframe and self._held:
            self._start_anew(time)
        self._held.append((time, packet))
        wanted = self._wants(time, key=packet.is_keyframe)
        while self._held and (wanted or time - self._decoded_to > LONGEST_GAP):
            self._decoded_to, packet = self._held.popleft()
            self._running = True
            super().feed(packet)

    def _wants(self, time: float, *, key: bool) -> bool:
        """Whether to decode up to the packet at `time` now."""
        raise NotImplementedError

    def _start_anew(self, time: float) -> None:
        self._held.clear()
        if self._running:
            self._running = False
            super().feed(end_of(self.stream))
            self.stream.codec_context.flush_buffers()
        self._expected = time
        self.track.skip_to(time)


class _KeyFrameDecoder(_LazyDecoder):
    def __init__(
        self, stream: VideoStream, track: PictureTrack, origin: float, *, exact: bool, probes: Sequence[float]
    ) -> None:
        super().__init__(stream, track, origin, exact=exact)
        self._probes, self._probing_until = deque(probes), -math.inf
        self._latest_key = self._paid_until = -math.inf

    def _wants(self, time: float, *, key: bool) -> bool:
        if self._probes and time >= self._probes[0] + (0 if key else LONGEST_GAP):
            self._probes.popleft()
            self._probing_until = time + PROBE_SECONDS
        if time < self._probing_until:
            return True
        # Key frames that crowd together are mostly cuts, which copies share, so a short run of them is all taken.
        if not key or time < max(self._latest_key + _CLOSEST_KEYS, self._paid_until - _KEY_BURST * _KEY_SPACING):
            return False
        self._latest_key, self._paid_until = time, max(time, self._paid_until) + _KEY_SPACING
        return True


class _StretchDecoder(_LazyDecoder):
    def __init__(
        self, stream: VideoStream, track: PictureTrack, origin: float, *, exact: bool, stretches: Sequence[Span]
    ) -> None:
        super().__init__(stream, track, origin, exact=exact)
        self._stretches = deque(stretch.padded(_REORDERING) for stretch in sorted(stretches))

    def _wants(self, time: float, *, key: bool) -> bool:
        while self._stretches and time > self._stretches[0].end:
            self._stretches.popleft()
        if key:  # only the packets in hand need be kept within bounds
            self._decoded_to = time
        return bool(self._stretches) and time >= self._stretches[0].start
