"""Verifying a copy whose framing moves: a crop that pans, a screen filmed by hand, a stabilised copy.

Each pair of frames is registered by itself, first by the best shift anywhere and then by Gauss-Newton steps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import nearest, spacing_of
from msvsm.timing.spans import within
from msvsm.verifiers.base import Finding, Framing, Proposal, Trace
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.gaps import bridged
from msvsm.verifiers.pixels.comparison import PROMINENCE
from msvsm.verifiers.pixels.decision import Decision
from msvsm.verifiers.pixels.grid import COARSE, Grid, carried, corners_of, correlation
from msvsm.verifiers.pixels.judging import MOTION, Judge
from msvsm.verifiers.pixels.measures import Aligned
from msvsm.verifiers.pixels.refinement import best_shifted, refined, shift_fits
from msvsm.verifiers.pixels.registration import Registration, boxes_of, spread
from msvsm.verifiers.pixels.thumbnails import Thumbnails, contrasts

_PAIRS = 10  # on which the offset is chosen
_ROUGH_DELAYS, _FINE_DELAYS = np.array([0, -4, 4, -8, 8, -13, 13]) / 12, np.array([0, -1, 1, -2, 2]) / 12  # seconds
_FEWEST_PAIRS, _PLAINLY_BETTER = 12, 0.05  # from which the action may move the offset, and the correlation it must gain
_CUTS, _CUT = 2, 0.6  # how many of them help, and their least unlikeness
_LEAST_TRAVEL = 0.02  # of the frame; a framing that moves less is steady
_LEAST_SEEN = 0.12  # of the reference's picture; a smaller part fits almost anything, given a homography a frame
_INSET = 0.01  # of the frame, kept clear of the pictures' edges


def track(
    query: Thumbnails, ref: Thumbnails, proposal: Proposal, decision: Decision, *, by_changes: bool
) -> list[Finding]:
    """What lies along a proposal's alignment, if the framing moves there."""
    if not isinstance(pose := proposal.pose, Framing):
        return []
    chosen = spread(proposal.anchors, _PAIRS)
    query_box, ref_box = (box + _INSET * np.array([1, 1, -1, -1]) for box in boxes_of(pose, chosen))
    size = ref_box[2:] - ref_box[:2]
    place = np.array([[size[0], 0, ref_box[0]], [0, size[1], ref_box[1]], [0, 0, 1]])
    tracker = _Tracker(query, ref, Grid(place, np.ones(COARSE[::-1], np.float32)), pose.homography, query_box)
    if tracker.grid.inside(pose.homography, query_box).mask.mean() < _LEAST_SEEN:
        return []
    alignment, cols = proposal.alignment, np.unique(nearest(ref.times, proposal.anchors.ref_times[chosen]))
    # Where the camera pans too, each pair's own shift hides a wrong offset everywhere but at a cut.
    cuts = _cuts(ref) * within(ref.times, alignment.ref_span(proposal.query_span))
    after_cuts = np.array([col for col in np.argsort(-cuts)[:_CUTS] if cuts[col] > _CUT], np.intp)
    for delays in _ROUGH_DELAYS, _FINE_DELAYS:
        alignment, good = tracker.best_delayed(alignment, np.r_[cols, after_cuts - 1, after_cuts], delays)
        if len(good) < max(2, len(cols) / 2) or tracker.travel(good) < _LEAST_TRAVEL:
            return []
        tracker = replace(tracker, start=_typical(good))
    shown = Span(query.times[0], query.times[-1])
    aligned, homographies = tracker.aligned(alignment, shown)
    if delay := _delay_of_the_action(aligned, proposal.query_span):
        alignment = alignment._replace(offset=alignment.offset + delay)
        alignment, _ = tracker.best_delayed(alignment, nearest(ref.times, ref.times[cols] + delay), _FINE_DELAYS)
        aligned, homographies = tracker.aligned(alignment, shown)

    def setting(_: Alignment, span: Span) -> list[float]:
        return [*[0.0] * PROMINENCE, *tracker.motion(aligned, homographies, span)]

    registration = Registration(tracker.start, (query_box, ref_box), False)
    judge = Judge(decision, proposal, registration, query.times, _cuts(query), by_changes, setting)
    found = bridged(judge.findings(aligned, alignment, shown))
    return [replace(one, trace=_trace(aligned, one)) for one in found] if proposal.traced else found


@dataclass(frozen=True)
class _Tracker:
    query: Thumbnails
    ref: Thumbnails
    grid: Grid  # over all of the reference's picture
    start: Floats  # a homography with about the right zoom and turn
    query_box: Floats

    def rows(self, alignment: Alignment, cols: Indices) -> Indices:
        return nearest(self.query.times, alignment.query_time(self.ref.times[cols]))

    def registered(self, rows: Indices, cols: Indices) -> tuple[Floats, Floats]:
        """Each pair's own homography, and its correlation under that."""
        frames, targets = self.query.frames[rows], self.ref.frames[cols]
        seen = self.grid.inside(self.start, self.query_box).detail(frames, self.start)
        fits = shift_fits(seen, self.grid.detail(targets), 2 * np.array(self.grid.shape) // 3)
        homographies = best_shifted(self.grid, self.start, fits)
        for grid, steps, free in (self.grid.halved(), 3, False), (self.grid, 4, True):
            grid = grid.inside(homographies, self.query_box).without_black(frames, homographies)
            homographies, fits = refined(grid, frames, homographies, grid.detail(targets), steps, free=free)
        return homographies, fits

    def best_delayed(self, alignment: Alignment, cols: Indices, delays: Floats) -> tuple[Alignment, Floats]:
        """The best of some offsets for the frames `cols`, and the homographies of those that fit at it."""
        tried = [alignment._replace(offset=alignment.offset + delay) for delay in delays]
        rows = np.concatenate([self.rows(one, cols) for one in tried])
        homographies, fits = self.registered(rows, np.tile(cols, len(tried)))
        best = int(fits.reshape(len(tried), -1).mean(axis=1).argmax())
        own = slice(best * len(cols), (best + 1) * len(cols))
        return tried[best], homographies[own][fits[own] >= CRITERIA.least_registered_fit]

    def travel(self, homographies: Floats) -> float:
        """How far the middle of the query's picture strays in the reference's."""
        middles = self._middles(homographies)
        return float(np.median(np.linalg.norm(middles - np.median(middles, axis=0), axis=1)))

    def aligned(self, alignment: Alignment, span: Span) -> tuple[Aligned, Floats]:
        """The pairs along an alignment in a span of the query, and each one's homography."""
        cols = np.flatnonzero(within(alignment.query_time(self.ref.times), span))
        rows = self.rows(alignment, cols)
        homographies, _ = self.registered(rows, cols)
        grid, frames = self.grid.inside(homographies, self.query_box), (self.query.frames[rows], self.ref.frames[cols])
        grid = grid.without_black(frames[0], homographies)
        details, spreads = (
            (grid.detail(frames[0], homographies), grid.detail(frames[1])),
            np.array([*map(contrasts, frames)]),
        )
        times = self.query.times[rows], self.ref.times[cols]
        lateness = np.abs(times[0] - alignment.query_time(times[1]))
        return Aligned(*times, *details, grid.mask, spreads, lateness, moving=True), homographies

    def motion(self, aligned: Aligned, homographies: Floats, span: Span) -> list[float]:
        """How the framing moves in `span`: how far, how jerkily, and how much undoing it calms the query."""
        inside = within(aligned.query_times, span)
        if inside.sum() < 3:
            return [0.0] * MOTION
        middles, steadied = self._middles(homographies[inside]), aligned.query[inside]
        raw = self.query.frames[nearest(self.query.times, aligned.query_times[inside])]
        unsteadied = self.grid.inside(self.start, self.query_box).detail(raw, self.start)
        calm = [np.median(correlation(side[1:], side[:-1])) for side in (steadied, unsteadied, aligned.ref[inside])]
        jerks = np.median(np.abs(np.diff(middles, 2, axis=0)), axis=0)
        zooms = np.log(np.abs(np.linalg.det(homographies[inside, :2, :2] / homographies[inside, 2:, 2:])) + 1e-9)
        return [*map(float, calm), *np.log(jerks + 0.002), *np.log(middles.std(axis=0) + 0.002), min(1.0, zooms.std())]

    def _middles(self, homographies: Floats) -> Floats:
        return carried(np.linalg.inv(homographies), corners_of(self.query_box).mean(axis=0, keepdims=True))[:, 0]


def _delay_of_the_action(aligned: Aligned, span: Span) -> float:
    """Before a fixed camera the set fits at any offset. This is by how much what moves in it is out of step, or 0."""
    if (inside := within(aligned.query_times, span)).sum() < _FEWEST_PAIRS:
        return 0.0
    masks, actions = aligned.mask[inside], []
    for side in aligned.query[inside], aligned.ref[inside]:
        action = ((side - side.sum(axis=0) / masks.sum(axis=0).clip(1)) * masks).reshape(len(side), -1)
        actions.append(action / np.sqrt((action**2).sum(axis=1).mean() + 1e-9))
    table, shifts = actions[0] @ actions[1].T, np.arange(-(len(masks) // 3), len(masks) // 3 + 1)
    fits = np.array([np.diagonal(table, shift).mean() for shift in shifts])
    is_better = fits.max() > np.diagonal(table).mean() + _PLAINLY_BETTER
    return float(shifts[fits.argmax()] * spacing_of(aligned.ref_times, 0) * is_better)


def _typical(homographies: Floats) -> Floats:
    """The homography that puts the reference's middle where these mostly do."""
    corners = corners_of(np.array([0.25, 0.25, 0.75, 0.75]))
    landed = carried(homographies, corners)
    middles = landed.mean(axis=1, keepdims=True)
    typical = np.median(landed - middles, axis=0) + np.median(middles, axis=0)
    return np.asarray(cv2.getPerspectiveTransform(corners.astype(np.float32), typical.astype(np.float32)), float)


def _cuts(video: Thumbnails) -> Floats:
    """On so coarse a grid that a shake is no cut."""
    detail = Grid(np.eye(3), np.ones((9, 12), np.float32)).detail(video.frames)
    return np.r_[0, 1 - correlation(detail[1:], detail[:-1])].clip(0, 1)


def _trace(aligned: Aligned, finding: Finding) -> Trace:
    query, ref = (side.reshape(len(side), -1) for side in (aligned.query, aligned.ref))
    pairs = np.column_stack([aligned.query_times, aligned.ref_times])
    order = np.argsort(aligned.query_times)
    steps = {"fine": pairs[within(aligned.query_times, finding.query_span)]}
    return Trace(aligned.query_times[order], aligned.ref_times, (query @ ref.T)[order], steps)
