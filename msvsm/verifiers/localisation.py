"""The fine scale: following lines through a comparison to the edges of each copy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Span
from msvsm.timing.alignment import Alignment, Speeds, hough_vote
from msvsm.timing.sampling import around, nearest, spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors, Finding, Proposal, Trace

_LONGEST_ABSENCE = 1.5  # seconds; after more, what follows is another segment
_MOST_LINES = 12
_REFITS = 2
_BETWEEN_CUTS, _FADED_EDGE, _ODD_SPEED = 1.15, 0.4, 0.5
_SHARP_FIT = 1.3
_SHORTEST_SHAKY = 8.0
_SHAKY_WORTH = 0.85
_SPEED_PREMIUM = 0.02  # the share by which another speed must fit better than 1
_SEARCH = np.array([0, -1, 1, -2, 2, -3, 3]) / 3


class Verdict(NamedTuple):
    strength: float
    still: bool = False


class Comparison(ABC):
    query_times: Floats
    ref_times: Floats
    reach: float
    cuts: Floats | None = None
    may_be_still: bool = False
    mirrored: bool = False
    inset: bool = False

    def anchors(self) -> Anchors:
        return Anchors(np.empty(0), np.empty(0), np.empty(0))

    @abstractmethod
    def fit(self, rows: Indices, cols: Indices) -> Floats: ...

    @abstractmethod
    def presence(self, rows: Indices, cols: Indices) -> Floats: ...

    @abstractmethod
    def verdict(self, rows: Indices, cols: Indices) -> Verdict: ...

    def refitted(self, rows: Indices, cols: Indices) -> Self | None:
        return None

    def steadied(self, cols: Indices) -> Self | None:
        return None


def localised(compare: Callable[[Span, Span], Comparison | None], proposal: Proposal) -> list[Finding]:
    query_span, window, whole = proposal.query_span.padded(5), proposal.window, Span(0, proposal.ref_seconds)
    while True:
        ref_span = proposal.alignment.ref_span(query_span).padded(2)
        times = np.r_[proposal.rival_times - 5, proposal.rival_times + 5, ref_span]
        ref_span, query_span = Span(times.min(), times.max()), query_span.clipped(window)
        if (comparison := compare(query_span, ref_span)) is None:
            return []
        may_shake = proposal.may_move and proposal.support >= 1.5
        found = _trace(comparison, proposal, proposal.speeds, whole.seconds, may_shake=may_shake)
        wider = query_span.padded(max(10, query_span.seconds))
        if wider.overlap(window) > query_span.seconds + 0.5 and any(
            _runs_out(one.query_span, query_span, window) or _runs_out(one.ref_span, ref_span, whole)
            for one in found
            if one.verdict.strength >= 0.7
        ):
            query_span = wider
            continue
        return [
            Finding(
                one.line,
                one.query_span,
                one.verdict.strength,
                one.fit,
                one.verdict.still,
                comparison.mirrored,
                comparison.inset,
                _evidence(comparison, one) if proposal.traced else None,
            )
            for one in found
        ]


def _evidence(comparison: Comparison, one: Traced) -> Trace:
    rows, cols = around(comparison.query_times, one.query_span), around(comparison.ref_times, one.ref_span)
    fits = comparison.fit(np.repeat(rows[:, None], len(cols), axis=1), cols)
    return Trace(comparison.query_times[rows], comparison.ref_times[cols], fits, {"fine": one.pairs})


def _runs_out(segment: Span, looked_at: Span, whole: Span) -> bool:
    at_start = looked_at.start > max(whole.start + 0.5, segment.start - 1)
    return at_start or looked_at.end < min(whole.end - 0.5, segment.end + 1)


class Run(NamedTuple):
    """The reference's samples along a line, each with the query's nearest."""

    rows: Indices
    cols: Indices


@dataclass(frozen=True)
class Traced:
    line: Alignment
    query_span: Span
    verdict: Verdict
    fit: float  # on average, for choosing between lines that explain the same stretch
    pairs: Floats
    run: Run | None = None

    @property
    def weight(self) -> float:
        return self.fit * self.query_span.seconds

    @property
    def ref_span(self) -> Span:
        return self.line.ref_span(self.query_span)


def _trace(
    comparison: Comparison, proposal: Proposal, speeds: Speeds, ref_seconds: float, *, may_shake: bool
) -> list[Traced]:
    """The segments in a comparison. The best one's pairs sharpen the pose, which may sharpen the line in turn."""
    found = _Localiser(comparison, speeds, ref_seconds).segments(proposal.alignment, proposal.query_span)
    for _ in range(_REFITS):
        best = max(found, key=lambda one: one.weight, default=None)
        if not (best and best.run and best.weight >= 1 and (sharper := comparison.refitted(*best.run))):
            break
        comparison, found = sharper, _Localiser(sharper, speeds, ref_seconds).segments(best.line, best.query_span)
    sure = sum(one.query_span.overlap(proposal.query_span) for one in found if one.verdict.strength >= 1)
    seconds = proposal.query_span.seconds
    if may_shake and sure < seconds / 2 and seconds >= 0.7 * _SHORTEST_SHAKY:
        expected = nearest(comparison.ref_times, proposal.alignment.ref_time(comparison.query_times))
        if steadied := comparison.steadied(expected):
            for one in _Localiser(steadied, speeds, ref_seconds).segments(proposal.alignment, proposal.query_span):
                # With a pose to spare for every sample, any view of the same place fits for a while.
                if (
                    one.query_span.seconds >= _SHORTEST_SHAKY
                    and abs(one.line.speed - 1) < 0.1
                    and not one.verdict.still
                ):
                    found.append(replace(one, verdict=Verdict(one.verdict.strength * _SHAKY_WORTH)))
    return found


class _Localiser:
    def __init__(self, comparison: Comparison, speeds: Speeds, ref_seconds: float) -> None:
        self._comparison, self._speeds, self._ref_seconds = comparison, speeds, ref_seconds
        self._query_times, self._ref_times = comparison.query_times, comparison.ref_times
        self._query_step, self._ref_step = spacing_of(self._query_times, 1), spacing_of(self._ref_times, 1)
        self._shown = Span(self._query_times[0] - self._query_step / 2, self._query_times[-1] + self._query_step)

    def segments(self, proposed: Alignment, near: Span) -> list[Traced]:
        """The segments along the proposed line and along those that the comparison's own hits vote for."""
        query_times, ref_times, scores = self._comparison.anchors()
        left = np.ones(len(scores), bool)
        found: list[Traced] = []
        failures = 0
        for _ in range(_MOST_LINES):
            if left.sum() < 3 or failures == 2:
                break
            line = hough_vote(query_times[left], ref_times[left], scores[left], self._ref_step / 2, self._speeds)
            voters = left & line.near(query_times, ref_times, self._ref_step)
            left &= ~voters
            traced = list(self._along(line, Span(query_times[voters].min(), query_times[voters].max())))
            sure = [one for one in traced if one.verdict.strength >= 1]
            for one in sure:
                on_the_line = one.line.near(query_times, ref_times, 1.0)
                # Either side may repeat, so only hits that share both sides with the segment are used up.
                inside = within(query_times, one.query_span) & within(ref_times, one.ref_span)
                left &= ~(inside | (on_the_line & within(query_times, one.query_span.padded(1))))
            failures += not sure
            found += traced
        if not any(one.verdict.strength >= 1 and one.fit > _SHARP_FIT for one in found):
            found += self._along(proposed, near)
            if self._comparison.may_be_still:
                found += self._along(self._longest_fit(), None)
        return found

    def _along(self, line: Alignment, near: Span | None) -> Iterator[Traced]:
        """With `near`, the line is first fitted there, and again to each segment that it then shows."""
        if near is not None:
            line = self._polished(line, near, self._comparison.reach)
        for span in self._stretches(line):
            fitted = line
            for _ in range(3 if near is not None else 0):
                fitted = self._polished(fitted, span, self._comparison.reach / 2)
                before, span = span, max(self._stretches(fitted), key=span.overlap, default=span)
                if span.seconds < 1.2 * before.seconds:
                    break
            run = self._run(fitted, span)
            if len(run.cols) > 1:
                pairs = np.column_stack([self._query_times[run.rows], self._ref_times[run.cols]])
                strength, still = self._comparison.verdict(*run)
                yield Traced(
                    fitted,
                    span,
                    Verdict(strength * self._credit(fitted, span), still),
                    float(self._comparison.fit(*run).mean()),
                    pairs,
                    run,
                )

    def _run(self, line: Alignment, span: Span) -> Run:
        span = Span(max(span.start, self._shown.start), min(span.end, self._shown.end))
        cols = np.flatnonzero(within(self._ref_times, line.ref_span(span)) & (span.seconds > 0))
        return Run(nearest(self._query_times, line.query_time(self._ref_times[cols])), cols)

    def _polished(self, line: Alignment, span: Span, reach: float) -> Alignment:
        """Move the line's two ends to where the pairs fit best. A speed of 1 stays unless another is clearly better."""
        cols = self._run(line, span).cols
        if len(cols) < 3:
            return line
        ref_times = self._ref_times[cols]
        along = (ref_times - ref_times[0]) / np.ptp(ref_times)

        def best(ends: Floats, moves: Floats) -> tuple[Floats, float]:
            step = reach
            while True:
                tried = ends + step * moves
                rows = nearest(self._query_times, tried[:, :1] + np.diff(tried) * along)
                allowed = self._speeds.allow(np.diff(tried)[:, 0] / np.ptp(ref_times))
                fits = np.where(allowed, self._comparison.fit(rows, cols).sum(axis=1), -np.inf)
                ends, step = tried[fits >= fits.max() - 1e-6][0], step / 3
                if step < self._query_step / 2:
                    return ends, fits.max()

        both = np.stack(np.meshgrid(_SEARCH, _SEARCH), axis=2).reshape(-1, 2)
        free, free_fit = best(line.query_time(ref_times[[0, -1]]), both)
        steady = free.mean() + np.sign(line.speed) * np.ptp(ref_times) * np.array([-0.5, 0.5])
        steady, steady_fit = best(steady, np.column_stack([_SEARCH, _SEARCH]))
        ends = free if free_fit - steady_fit > _SPEED_PREMIUM * abs(free_fit) + 0.3 else steady
        speed = float(np.ptp(ref_times) / (ends[1] - ends[0]))
        return Alignment(float(ref_times[0] - speed * ends[0]), speed)

    def _longest_fit(self) -> Alignment:
        """For a still scene: the offset at which most of the two looks alike, the nearest to zero among equals."""
        cols = np.arange(0, len(self._ref_times), 1 + len(self._ref_times) // 100)
        first, last = self._ref_times[0] - self._shown.end, self._ref_times[-1] - self._shown.start
        offsets = np.arange(np.floor(first / self._ref_step), last / self._ref_step) * self._ref_step
        wanted = self._ref_times[cols] - offsets[:, None]
        fits = (self._comparison.fit(nearest(self._query_times, wanted), cols) * within(wanted, self._shown)).sum(
            axis=1
        )
        return Alignment(float(min(offsets[fits >= 0.98 * fits.max()], key=abs)), 1.0)

    def _stretches(self, line: Alignment) -> list[Span]:
        """Where along the line the copy is present."""
        rows, cols = self._run(line, self._shown)
        if len(cols) < 2:
            return []
        times = line.query_time(self._ref_times[cols])
        step = self._ref_step / abs(line.speed)
        gains = self._comparison.presence(rows, cols) * step
        gains[np.abs(self._query_times[rows] - times) > 1] = 0  # the query has no samples here
        if line.speed < 0:
            times, gains = times[::-1], gains[::-1]
        times = np.r_[times[0] - step, times, times[-1] + step]
        edges = (times[:-1] + times[1:]) / 2
        # The reference starts at its first sample, and its last sample lasts a step.
        edges[[0, -1]] += np.sign(line.speed) * step / 2
        return [
            Span(*(self._edge(times[n], times[n + 1], edges[n]) for n in (first, last + 1)))
            for first, last in rises(gains, _LONGEST_ABSENCE, least=0.4)
        ]

    def _edge(self, early: float, late: float, otherwise: float) -> float:
        """An edge between two times: at the query's cut if it has one there."""
        cut = self._cut_in(Span(early, late).padded(self._query_step))
        return float(otherwise) if cut is None else cut

    def _cut_in(self, span: Span) -> float | None:
        if self._comparison.cuts is None:
            return None
        between = self._query_times - self._query_step / 2
        cuts = self._comparison.cuts * within(between, span)
        if cuts.max() < 0.25 or cuts.max() < min(
            0.7, 1.5 * np.median(self._comparison.cuts[within(between, span.padded(1))])
        ):
            return None
        return float(between[cuts.argmax()])

    def _credit(self, line: Alignment, span: Span) -> float:
        """A copy starts and ends at cuts. A chance alignment of two takes of one scene fades in and out."""
        if self._comparison.cuts is None or line.ref_span(span).seconds > 0.8 * self._ref_seconds:
            return 1.0
        at_ends = span.start < self._shown.start + 0.5, span.end > self._shown.end - 0.5
        cuts = [self._cut_in(Span(edge, edge).padded(self._query_step)) is not None for edge in span]
        faded = sum(not (cut or end) for cut, end in zip(cuts, at_ends, strict=True))
        brevity = max(0.0, 1 - span.seconds / 25)
        doubt = brevity * (faded * _FADED_EDGE + _ODD_SPEED * brevity**4 * (abs(line.speed - 1) > 0.1))
        return _BETWEEN_CUTS if all(cuts) else max(0.1, 1 - doubt)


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
