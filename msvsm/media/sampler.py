"""Sampling a run of pictures on each reader's grid of times."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from msvsm.media.clips import Frame, Needs
from msvsm.records import Span

Render = Callable[[Needs], Frame]
"""Makes a frame of one picture."""

_EARLY = 0.002  # time stamps are rounded, often to a millisecond


class PictureTrack:
    """One moving picture, from `start` on. A picture is rendered only if it is sampled."""

    def __init__(self, needs: Iterable[Needs], start: float) -> None:
        self.reached = start
        self._samplers = {
            need: _Picker(need) if need.moments else _Sampler(need, math.ceil(start * need.frame_rate - _EARLY))
            for need in needs
        }

    def show(self, render: Render, time: float, seconds: float) -> None:
        self.reached = max(self.reached, time + seconds)
        for sampler in self._samplers.values():
            sampler.show(render, time)

    def skip_to(self, time: float) -> None:
        """Nothing is known of the frames before `time` that have not been shown, so the last is not held until then."""
        self.reached = max(self.reached, time)
        for sampler in self._samplers.values():
            sampler.blank()

    def finish(self) -> None:
        """The last frame stays up for as long as it lasts."""
        for sampler in self._samplers.values():
            sampler.finish(self.reached)

    def frames(self, needs: Needs, span: Span) -> tuple[NDArray[np.float64], list[Frame]]:
        """The times and frames that were sampled for `needs` in `span`."""
        sampler = self._samplers[needs]
        times = np.array(sampler.times)
        first, last = np.searchsorted(times, span)
        return times[first:last], sampler.frames[first:last]

    def forget(self, before: float) -> None:
        for sampler in self._samplers.values():
            count = np.searchsorted(sampler.times, before)
            del sampler.times[:count], sampler.frames[:count]


@dataclass
class _Sampler:
    """Each tick takes the first frame before the next tick, or else the one still showing."""

    needs: Needs
    tick: int = 0
    times: list[float] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    _showing: Render | None = None
    _rendered: Frame | None = None

    def show(self, render: Render, time: float) -> None:
        rate = self.needs.frame_rate
        self.hold(math.floor((time + _EARLY) * rate))
        self._showing, self._rendered = render, None
        if time + _EARLY >= self.tick / rate:
            self._keep(render, max(time, self.tick / rate))

    def finish(self, end: float) -> None:
        self.hold(math.ceil(end * self.needs.frame_rate - 0.5))

    def blank(self) -> None:
        self._showing = None

    def hold(self, until_tick: int) -> None:
        while self._showing is not None and self.tick < until_tick:
            self._keep(self._showing, self.tick / self.needs.frame_rate)
        self.tick = max(self.tick, until_tick)

    def _keep(self, render: Render, time: float) -> None:
        if self._rendered is None:
            self._rendered = render(self.needs)
        self.times.append(time)
        self.frames.append(self._rendered)
        self.tick += 1


class _Picker(_Sampler):
    """Each of some moments, which `tick` counts, takes the frame that is showing then, or else the very first."""

    def show(self, render: Render, time: float) -> None:
        self._showing = self._showing or render
        self.finish(time - _EARLY)
        self._showing, self._rendered = render, None

    def finish(self, end: float) -> None:
        moments = self.needs.moments
        while self._showing is not None and self.tick < len(moments) and moments[self.tick] < end:
            self._keep(self._showing, moments[self.tick])
