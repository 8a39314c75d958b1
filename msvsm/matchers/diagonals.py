"""A matcher for whole-frame descriptors, under which every moment of a scene is much like every other.

A copy is a diagonal of the similarity matrix: a straight run, at any speed. What tells it from another take of the
scene is its contrast, which is how much better its samples agree in step than out of step.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.matchers.base import Matcher, Pair, Path, Probe
from msvsm.records import Span
from msvsm.timing.alignment import Alignment, Speeds
from msvsm.timing.sampling import nearest, on_grid, spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors, Finding, Proposal
from msvsm.verifiers.localisation import rises

_REACH = 32  # samples of the query, to either side of a hit, among which a diagonal is sought
_SPEED_STEP = 0.06  # the share by which each speed that is tried differs from the next
_OTHER_SPEED = 0.9  # the worth of a run at any speed but 1
_ON_THE_LINE = 0.75  # samples from a diagonal
_EDGE = 0.25  # a sample that is this much less similar than its run's median counts against the run
_DROP = 0.9  # the sum of such shortfalls that ends a run: about two unrelated samples
_ENOUGH_FOR_LEVEL, _ENOUGH_FOR_CONTRAST = 2, 20  # samples, from which more add no evidence
_CONTRAST_WEIGHT = 1.5
_NOISE = 0.005  # of similarity; it keeps the contrast of a frozen picture near 0
_STILL = 0.02  # the contrast below which a run's offset is a guess
_FAILURES_A_REFERENCE = 2  # in a minute of a query
_WORTH_VERIFYING = 0.5  # a strength


class Diagonals(Matcher):
    """Finds straight runs in the similarity matrix, and judges them by their level and their contrast.

    It is made for embeddings. A run's evidence is `level + 1.5 * contrast * sqrt(samples - 1)`, where the level is
    its mean similarity above `floor`, and the contrast is (in step - out of step) / (1 - out of step).
    """

    floor: float = Field(0.45, ge=0, lt=1)
    """The similarity that unrelated pictures seldom pass. It depends on the network."""
    threshold: float = Field(0.44, gt=0, le=10)
    """The evidence that a copy needs. Higher accepts fewer lookalikes, and fewer copies."""
    fastest: float = Field(2.0, ge=1, le=4)
    """Copies may run this much faster or slower."""
    backwards: bool = True
    """Find copies that are played backwards, at the reference's own speed."""
    step_seconds: float = Field(0.5, gt=0, le=60)
    """Samples that lie much closer together than this are thinned."""
    patience: int = Field(30, ge=1)
    """How many references may come to nothing, for a minute of a query, before those with weaker hits are dropped."""

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = probe.rows[on_grid(probe.times[probe.rows], self.step_seconds)]
        found = {ref: hits[hits.score > self.floor] for ref, hits in probe.look_up(rows).items()}
        patience = self.patience * _minutes(probe)
        for ref in sorted((ref for ref in found if len(found[ref])), key=lambda ref: -found[ref].score.max()):
            paths = list(_Matrix(self, probe, probe.pair(ref), rows).paths(found[ref]))
            yield from paths
            patience -= not any(path.accepted for path in paths)
            if patience <= 0:
                return


class _Run(NamedTuple):
    """Samples of the query (`rows`), each with the reference's that the alignment pairs it with (`cols`)."""

    alignment: Alignment
    rows: Indices
    cols: Indices
    similarities: Floats


class _Matrix:
    """The similarities of a query and one reference. Only the parts around hits are ever computed."""

    def __init__(self, settings: Diagonals, probe: Probe, pair: Pair, rows: Indices) -> None:
        self._settings, self._probe, self._pair = settings, probe, pair
        self._rows, self._cols = rows, on_grid(pair.ref_times, settings.step_seconds)
        self._times, self._ref_times = probe.times[rows], pair.ref_times[self._cols]
        self._step, self._ref_step = spacing_of(self._times, 1.0), spacing_of(self._ref_times, 1.0)
        self._speeds = np.r_[Speeds(settings.fastest, False).grid(_SPEED_STEP), [-1.0] * settings.backwards]
        self._ref_reach = _REACH * self._step * settings.fastest + self._ref_step
        self._used: list[tuple[Span, Span]] = []  # of the query and of the reference

    def paths(self, hits: Hits) -> Iterator[Path]:
        """The runs that `hits` lead to, from the best hit down, until too many have come to nothing."""
        times, ref_times = self._probe.times[hits.rows], self._pair.ref_times[hits.cols]
        left, patience = np.ones(len(hits), bool), _FAILURES_A_REFERENCE * _minutes(self._probe)
        while left.any() and patience > 0:
            seed = int(np.argmax(np.where(left, hits.score, -1)))
            left[seed] = False
            run = self._best_near(times[seed], ref_times[seed])
            if not run or not (run := self._followed(run)):
                patience -= 1
                continue
            spread = np.unique(np.linspace(0, len(run.rows) - 1, 2 * _REACH).astype(int))
            finding = self._judged(run, self._similarity(run.rows[spread], run.cols[spread]))
            yield from self._paths(run, finding)
            # A copy uses up its stretch of the query. After a failure, the reference may still have it elsewhere.
            ref_span = finding.ref_span.padded(math.inf if finding.strength >= 1 else self._ref_reach)
            self._used.append((finding.query_span, ref_span))
            left &= ~(within(times, finding.query_span) & within(ref_times, ref_span))
            patience -= finding.strength < 1

    def _best_near(self, time: float, ref_time: float) -> _Run | None:
        """Of each speed's heaviest run around a hit, the one with the most evidence."""
        floor = self._settings.floor
        rows = np.arange(*self._times.searchsorted(Span(time, time).padded(_REACH * self._step)))
        cols = np.arange(*self._ref_times.searchsorted(Span(ref_time, ref_time).padded(self._ref_reach)))
        block = self._similarity(rows, cols) * self._unused(rows[:, None], cols)
        if not len(above := np.flatnonzero(block.max(axis=1, initial=0) > floor)):
            return None
        rows, block = rows[above[0] : above[-1] + 1], block[above[0] : above[-1] + 1]
        gains, times, ref_times = block - floor, self._times[rows], self._ref_times[cols]
        runs = []
        for speed in self._speeds.tolist():
            alignment, i, j = heaviest_diagonal(gains, times, ref_times, speed, self._ref_step)
            run = _Run(alignment, rows[i], cols[j], block[i, j])
            runs.append((self._judged(run, block[np.ix_(i, j)]).strength, run))
        return max(runs, key=lambda one: one[0])[1]

    def _followed(self, run: _Run) -> _Run | None:
        """The stretch of a run's diagonal that keeps up its level, however far that goes."""
        bar = max(self._settings.floor, float(np.median(run.similarities)) - _EDGE)
        found, reach = run, _REACH // 8
        while True:
            looked_at = np.arange(max(0, found.rows[0] - reach), min(len(self._rows), found.rows[-1] + reach + 1))
            cols, on_the_line = _along(self._ref_times, run.alignment.ref_time(self._times[looked_at]), self._ref_step)
            scores = self._pair.verify(self._rows[looked_at], self._cols[cols], "aligned").score
            scores = scores * on_the_line * self._unused(looked_at, cols)
            if not (stretches := [slice(first, last + 1) for first, last in rises(scores - bar, _DROP, 1e-6)]):
                return None
            best = max(stretches, key=lambda stretch: (scores[stretch] - bar).sum())
            known, found = found, _Run(run.alignment, looked_at[best], cols[best], scores[best])
            if len(found.rows) <= len(known.rows):
                return found
            reach *= 2

    def _judged(self, run: _Run, block: Floats) -> Finding:
        """`block` has the similarities among the run's samples, or among some of them."""
        in_step, out_of_step = float(block.diagonal().mean()), float(block.mean())
        contrast = (in_step - out_of_step) / (1 + _NOISE - out_of_step)
        samples = min(len(run.rows), abs(run.cols[-1] - run.cols[0]) + 1)
        enough = min(_ENOUGH_FOR_LEVEL, len(self._cols), max(1.0, self._probe.span.seconds / self._step))
        level = (in_step - self._settings.floor) * math.sqrt(min(1, samples / enough))
        evidence = level + _CONTRAST_WEIGHT * contrast * math.sqrt(min(samples, _ENOUGH_FOR_CONTRAST) - 1)
        strength = evidence / self._settings.threshold * (1 if run.alignment.speed == 1 else _OTHER_SPEED)
        return Finding(*self._placed(run), strength, still=contrast < _STILL)

    def _placed(self, run: _Run) -> tuple[Alignment, Span]:
        """A run's alignment and span. A slip of one sample is rounding, and no change of speed."""
        offsets = self._ref_times[run.cols] - self._times[run.rows]
        is_steady = np.ptp(offsets) < 1.5 * self._ref_step
        alignment = Alignment(float(offsets.mean()), 1.0) if is_steady else run.alignment
        span = Span(*self._times[run.rows[[0, -1]]].tolist()).padded(self._step / 2)
        shown = span.clipped(self._probe.span).clipped(alignment.query_span(Span(0, self._pair.ref_seconds)))
        return alignment, shown if shown.seconds > 0 else span

    def _paths(self, run: _Run, finding: Finding) -> list[Path]:
        """The searcher has paths verified, but with no pose. So a run that has one goes to the verifier from here."""
        anchors = Anchors(self._times[run.rows], self._ref_times[run.cols], run.similarities)
        found = None
        pose = self._pair.pose(Hits.of(self._rows[run.rows], self._cols[run.cols], run.similarities))
        if pose and finding.strength >= _WORTH_VERIFYING:
            speeds = Speeds(self._settings.fastest, finding.alignment.speed < 0)
            limits = self._ref_step, speeds, self._probe.span, self._pair.ref_seconds
            found = self._pair.findings(Proposal(finding.alignment, finding.query_span, anchors, *limits, pose=pose))
        steps = {"aligned": np.column_stack(anchors[:2])}
        return [Path.of(self._pair.ref, one, steps, verified=bool(found)) for one in found or [finding]]

    def _similarity(self, rows: Indices, cols: Indices) -> Floats:
        return self._pair.similarity(self._rows[rows], self._cols[cols], "aligned").score

    def _unused(self, rows: Indices, cols: Indices) -> np.ndarray:
        times, ref_times = self._times[rows], self._ref_times[cols]
        unused = np.ones(np.broadcast_shapes(rows.shape, cols.shape), bool)
        for span, ref_span in self._used:
            unused &= ~(within(times, span) & within(ref_times, ref_span))
        return unused


def heaviest_diagonal(
    gains: Floats, times: Floats, ref_times: Floats, speed: float, step: float
) -> tuple[Alignment, Indices, Indices]:
    """The run at `speed` through the matrix `gains` that has the largest sum: its alignment, rows and columns.

    Offsets are tried `step` seconds apart.
    """
    along = speed * (times - times[0])
    first, last = math.floor(-along.max() / step), math.ceil((np.ptp(ref_times) - along.min()) / step)
    starts = ref_times[0] + step * np.arange(first, last + 1)
    cols, on_the_line = _along(ref_times, along[:, None] + starts, step)
    totals = np.zeros((len(times) + 1, len(starts)))
    np.cumsum(np.where(on_the_line, np.take_along_axis(gains, cols, 1), -len(times)), axis=0, out=totals[1:])
    sums = totals[1:] - np.minimum.accumulate(totals[:-1])
    end, line = np.unravel_index(sums.argmax(), sums.shape)
    rows = np.arange(totals[: end + 1, line].argmin(), end + 1)
    return Alignment(float(starts[line] - speed * times[0]), speed), rows, cols[rows, line]


def _along(ref_times: Floats, wanted: Floats, step: float) -> tuple[Indices, np.ndarray]:
    """The sample nearest to each wanted time, and whether it is near enough to stand for it."""
    cols = nearest(ref_times, wanted)
    return cols, np.abs(ref_times[cols] - wanted) < _ON_THE_LINE * step


def _minutes(probe: Probe) -> float:
    return max(1.0, probe.span.seconds / 60)
