"""Localisation in time, for any verifier: fitting an alignment exactly, and finding where along it a copy lies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Span
from msvsm.timing.alignment import Alignment, Speeds, hough_vote
from msvsm.timing.sampling import around, nearest, spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors, Finding, Trace
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.rivals import is_news

_MOVES = np.array([0, -1, 1, -2, 2, -3, 3]) / 3  # of an end, in units of a search's reach; of equals, the first wins
_FREE_MOVES, _STEADY_MOVES = np.array([*product(_MOVES, _MOVES)])[:, ::-1], np.column_stack([_MOVES, _MOVES])
_FEWEST_VOTERS = 2


class Pairs(NamedTuple):
    """The reference's samples along an alignment (`cols`, rising), each with the query's nearest (`rows`)."""

    rows: Indices
    cols: Indices

    def spread(self, most: int) -> Pairs:
        """At `most` so many, evenly spread."""
        chosen = np.unique(np.linspace(0, len(self.rows) - 1, most).astype(int))
        return Pairs(self.rows[chosen], self.cols[chosen])


class Comparison(ABC):
    """A stretch of a query beside a stretch of a reference, each at its finest sampling."""

    def __init__(self, query_times: Floats, ref_times: Floats) -> None:
        self.query_times, self.ref_times = query_times, ref_times
        self.query_step, self.ref_step = spacing_of(query_times, 1), spacing_of(ref_times, 1)
        self.shown = Span(query_times[0] - self.query_step / 2, query_times[-1] + self.query_step)

    @abstractmethod
    def fit(self, rows: Indices, cols: Indices) -> Floats:
        """Higher where a pair is better aligned. `rows` may have several rows, each to be paired with `cols`."""

    def pairs(self, alignment: Alignment, span: Span | None = None) -> Pairs:
        """The pairs along an alignment, in `span` of the query or else in all of it."""
        span = span.clipped(self.shown) if span else self.shown
        cols = np.flatnonzero(within(self.ref_times, alignment.ref_span(span)) & (span.seconds > 0))
        return Pairs(nearest(self.query_times, alignment.query_time(self.ref_times[cols])), cols)

    def fitted(self, alignment: Alignment, span: Span, reach: float, speeds: Speeds) -> Alignment:
        """The alignment whose ends, within `reach` seconds of these, fit `span` best. Speed 1 is preferred."""
        cols = self.pairs(alignment, span).cols
        if len(cols) < 2:
            return alignment
        ref_times = self.ref_times[cols]
        length = np.ptp(ref_times)
        along = (ref_times - ref_times[0]) / length

        def best(ends: Floats, moves: Floats) -> tuple[Floats, float]:
            step = reach
            while True:
                tried = ends + step * moves
                seconds = tried[:, 1] - tried[:, 0]
                rows = nearest(self.query_times, tried[:, :1] + seconds[:, None] * along)
                allowed = speeds.allow(length / (seconds + 1e-9))
                each = self.fit(rows, cols)
                # Without its worst pair, lest a speed be chosen only to bring one more sample inside a short shot.
                fits = np.where(allowed, each.sum(axis=1) - each.min(axis=1) * (len(cols) > 3), -np.inf)
                ends, step = tried[fits >= fits.max() - 1e-6][0], step / 3
                if step < self.query_step / 2:
                    return ends, fits.max()

        free, free_fit = best(alignment.query_time(ref_times[[0, -1]]), _FREE_MOVES)
        steady = free.mean() + np.sign(alignment.speed) * length * np.array([-0.5, 0.5])
        steady, steady_fit = best(steady, _STEADY_MOVES)
        gains = free_fit - steady_fit > CRITERIA.speed_premium * abs(free_fit) + CRITERIA.speed_toll
        can_tell = len(cols) >= CRITERIA.fewest_for_slight_speed or abs(np.ptp(free) / length - 1) > 1 / 3
        ends = free if gains and can_tell else steady
        speed = float(length / (ends[1] - ends[0]))
        return Alignment(float(ref_times[0] - speed * ends[0]), speed)

    def trace(self, alignment: Alignment, span: Span) -> Trace:
        """How well each pair of moments fits, in and around a finding."""
        rows, cols = around(self.query_times, span), around(self.ref_times, alignment.ref_span(span))
        # A fit may depend on the steps to a pair's neighbours, so each is taken along the alignment's direction.
        every = np.arange(cols[0], cols[-1] + 1)
        on_line = alignment.query_time(self.ref_times[every])
        step = np.ptp(self.query_times[rows]) / len(rows) + self.query_step
        shifts = np.arange(
            self.query_times[rows[0]] - on_line.max(), self.query_times[rows[-1]] - on_line.min() + step, step
        )
        fits = self.fit(nearest(self.query_times, on_line + shifts[:, None]), every)
        similarity = fits[nearest(shifts, self.query_times[rows, None] - on_line[cols - cols[0]]), cols - cols[0]]
        kept = self.pairs(alignment, span)
        steps = {"fine": np.column_stack([self.query_times[kept.rows], self.ref_times[kept.cols]])}
        return Trace(self.query_times[rows], self.ref_times[cols], similarity.astype(np.float32), steps)


def along_voted_alignments(
    anchors: Anchors, tolerance: float, speeds: Speeds, examine: Callable[[Alignment, Span], Sequence[Finding]]
) -> list[Finding]:
    """Examine the alignment that the most anchors vote for, and so on with the rest for as long as that finds copies.

    `examine` is given an alignment and the span of the query in which its voters lie.
    """
    query_times, ref_times, scores = anchors
    left, found, failures = np.ones(len(scores), bool), list[Finding](), 0
    while left.sum() >= _FEWEST_VOTERS and failures < CRITERIA.failed_alignments:
        alignment = hough_vote(query_times[left], ref_times[left], scores[left], tolerance / 2, speeds)
        voters = left & alignment.near(query_times, ref_times, tolerance)
        left &= ~voters
        new = examine(alignment, Span(query_times[voters].min(), query_times[voters].max()))
        copies = [one for one in new if one.strength >= 1]
        for one in copies:
            on_the_line = one.alignment.near(query_times, ref_times, 1.0)
            # Either side may repeat, so only anchors that share both sides with the copy are used up.
            inside = within(query_times, one.query_span) & within(ref_times, one.ref_span)
            left &= ~(inside | (on_the_line & within(query_times, one.query_span)))
        failures += not any(is_news(one, [old for old in found if old.strength >= 1]) for one in copies)
        found += new
    return found


def rises(gains: Floats, drop: float, least: float) -> list[tuple[int, int]]:
    """The first and last index of each stretch whose gains add up to `least`, never falling by `drop` on the way."""
    found = []
    first, last, total, best = 0, 0, 0.0, 0.0
    for n, gain in enumerate([*gains.tolist(), -np.inf]):
        total += gain
        if total > best:
            best, last = total, n
        elif total <= 0 or total < best - drop:
            if best >= least:
                found.append((first, last))
            first, total, best = n + 1, 0.0, 0.0
    return found
