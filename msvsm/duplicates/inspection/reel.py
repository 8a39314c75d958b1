"""All of a video's frames, small and grey, with only a few seconds of them in memory."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from msvsm.media import Clip, Needs, Source
from msvsm.media.clips import Frame
from msvsm.records import Span

_PIXELS = 400 * 225  # a changed word on a recorded screen still shows
_RATES = 12.0, 60.0
_CLIP_SECONDS = 5
_MOST_FRAMES = 900  # behind the latest one asked for, so that a short video is decoded once
_WORTH_A_SEEK = 10.0  # seconds


class Shot(NamedTuple):
    """A frame, and a time at which it shows."""

    time: float
    frame: Frame


class Reel:
    """Quickest when it is read forwards."""

    def __init__(self, source: Source, seconds: float) -> None:
        self.source, self.seconds, self.facts = source, seconds, source.facts()
        rate = min(max(self.facts.frame_rate, _RATES[0]), _RATES[1])
        # A reader that is not exact gets the quick scaler, and the other keeps the decoder from skipping frames.
        self._needs = {
            "frames": Needs(rate, _PIXELS, exact=False, clip_seconds=_CLIP_SECONDS),
            "every frame": Needs(rate, moments=(math.inf,)),
        }
        self._shots: list[Shot] = []
        self._held = Span(math.inf, math.inf)
        self._reading: Iterator[dict[str, Clip]] = iter(())

    def during(self, span: Span) -> list[Shot]:
        """The frames in `span`. One that is held comes several times, as the same array."""
        start = max(0.0, span.start)
        if start < self._held.start or (self.facts.seekable and start > self._held.end + _WORTH_A_SEEK):
            begin = float(math.floor(start)) if start > _WORTH_A_SEEK else 0.0
            self._reading = self.source.clips(self._needs, Span(begin, math.inf))
            self._shots, self._held = [], Span(begin, begin)
        while self._held.end < span.end:
            self._read_on(start)
        return self._shots[self._place(start) : self._place(span.end)]

    def _read_on(self, needed_from: float) -> None:
        clip = next(self._reading, {}).get("frames")
        self._held = Span(self._held.start, clip.span.end if clip else math.inf)
        if clip:
            self._shots += map(Shot, clip.times.tolist(), clip.frames)
        if (spare := self._place(needed_from) - _MOST_FRAMES) > 0:
            del self._shots[:spare]
            self._held = Span(self._shots[0].time, self._held.end)

    def _place(self, time: float) -> int:
        return bisect_left(self._shots, time, key=lambda shot: shot.time)


def distinct(shots: list[Shot]) -> list[Shot]:
    """Each held frame once."""
    return [shot for n, shot in enumerate(shots) if not n or shot.frame is not shots[n - 1].frame]
