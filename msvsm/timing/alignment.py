"""Alignments, each one offset and one speed, and the Hough vote that finds the best among pairs of times."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.comparing import bound_votes
from msvsm.records import Span

Floats = NDArray[np.floating]

_MOST_VOTERS = 600
_MOST_SPEEDS = 120
_OTHER_SPEED = 0.85  # the worth of a vote for any speed but 1
_BY_ODDNESS, _BACKWARDS = 0.05, 0.03  # and the shares of that which break ties between other speeds
_WIDTH = 1.5  # of a bin, in tolerances


class Alignment(NamedTuple):
    """reference time = offset + speed * query time"""

    offset: float
    speed: float

    @classmethod
    def between(cls, query_span: Span, ref_span: Span, *, backwards: bool) -> Alignment:
        """The alignment that lays one span on the other."""
        speed = ref_span.seconds / query_span.seconds * (-1 if backwards else 1)
        return cls((ref_span.end if backwards else ref_span.start) - speed * query_span.start, speed)

    def ref_time(self, query_time: Floats | float) -> Floats:
        return self.offset + self.speed * np.asarray(query_time)

    def query_time(self, ref_time: Floats | float) -> Floats:
        return (np.asarray(ref_time) - self.offset) / self.speed

    def ref_span(self, query_span: Span) -> Span:
        return Span(*sorted(self.ref_time(np.array(query_span)).tolist()))

    def query_span(self, ref_span: Span) -> Span:
        return Span(*sorted(self.query_time(np.array(ref_span)).tolist()))

    def near(self, query_times: Floats, ref_times: Floats, tolerance: float) -> np.ndarray:
        """Which pairs of times lie within `tolerance` seconds of the reference from it."""
        return np.abs(ref_times - self.ref_time(query_times)) <= tolerance


class Speeds(NamedTuple):
    """The speeds that a copy may have."""

    fastest: float
    backwards: bool
    slow_motion: float = 1.0  # the slowest is the inverse of the fastest, and this many times slower again

    def grid(self, resolution: float) -> Floats:
        """The speeds to try, each about `resolution` (a share) from the next. Slow motion needs fewer."""
        return _grid(self, min(_MOST_SPEEDS // 2, math.ceil(math.log(self.fastest) / resolution)))

    def allow(self, speed: Floats) -> np.ndarray:
        """Which of these speeds are in range, with a little room for the error of a fit."""
        logs, room = np.log(np.abs(speed) + 1e-12), 1.05 * math.log(self.fastest) + 1e-6
        return (logs <= room) & (logs >= -room - math.log(self.slow_motion))


@cache
def _grid(speeds: Speeds, steps: int) -> Floats:
    usual = speeds.fastest ** np.linspace(-1, 1, 2 * steps + 1) if steps else np.ones(1)
    slow_steps = round(steps * (1 - 1 / speeds.slow_motion) / 1.5)
    slow = np.linspace(1 / speeds.slow_motion, 1, 1 + slow_steps)[:-1] / speeds.fastest
    return np.r_[usual, slow, -usual] if speeds.backwards else np.r_[usual, slow]


def hough_vote(query_times: Floats, ref_times: Floats, weights: Floats, tolerance: float, speeds: Speeds) -> Alignment:
    """The alignment that has the most weight within `tolerance` seconds of it. The arrays have one row a pair."""
    voters = np.argsort(-weights, kind="stable")[:_MOST_VOTERS]
    query_times, ref_times, weights = query_times[voters], ref_times[voters], weights[voters]
    centre = query_times @ weights / weights.sum()
    grid = speeds.grid(tolerance / max(float(np.ptp(query_times)), 4 * tolerance))
    worth = np.where(
        grid == 1, 1, _OTHER_SPEED * (1 - _BY_ODDNESS * np.abs(np.log(np.abs(grid))) - _BACKWARDS * (grid < 0))
    )
    window = _WIDTH * tolerance
    voting = (query_times - centre) / window, ref_times / window, weights
    bounds = np.empty(len(grid))
    bound_votes(*(np.asarray(one, float) for one in voting), grid, np.empty(len(weights), np.int64), bounds)
    # Only a few speeds could beat the most promising one, and need counting exactly.
    first = [int(np.argmax(bounds * worth))]
    votes, speed, members = _fullest(*voting, grid[first], worth[first])
    if (rivals := bounds * worth >= votes - 1e-9).sum() > 1:
        _, speed, members = _fullest(*voting, grid[rivals], worth[rivals])
    offsets = ref_times[members] - speed * query_times[members]
    return Alignment(float(offsets @ weights[members] / weights[members].sum()), speed)


def _fullest(
    query_times: Floats, ref_times: Floats, weights: Floats, speeds: Floats, worth: Floats
) -> tuple[float, float, np.ndarray]:
    """The votes, the speed and the voters of the best window of offsets, which is 1 wide."""
    places = ref_times - speeds[:, None] * query_times
    places -= places.min()
    # Sorting finds the fullest stretch in time that depends on the voters alone, however far apart they lie.
    order = np.argsort(places, axis=1)
    flat = (np.sort(places, axis=1) + np.arange(len(speeds))[:, None] * (places.max() + 4)).ravel()
    running, ends = np.cumsum(np.append(0, weights[order])), np.searchsorted(flat, flat + 1, "right")
    votes = (running[ends] - running[:-1]) * np.repeat(worth, len(weights))
    best = int(votes.argmax())
    return votes[best], float(speeds[best // len(weights)]), order.ravel()[best : ends[best]]
