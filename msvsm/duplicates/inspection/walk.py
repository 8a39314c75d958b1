"""Going through two videos side by side, from the first second to the last."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from msvsm.duplicates.inspection.marks import CELLS, Look, differences, marks
from msvsm.duplicates.inspection.reel import Reel, Shot, distinct
from msvsm.duplicates.inspection.registration import Image, Lens, correlation
from msvsm.duplicates.routes import Route
from msvsm.records import Span

STEP = 0.25  # seconds
BLANK = 12  # grey levels between the darkest and the brightest of a frame that shows nothing
PALETTES = {"gif"}  # codecs
_SHADE, _CONVERSION_ERROR = 8.0, 6.0  # grey levels: of a surface, and of any pixel that went through a palette or HDR
_BY_MOTION = 0.15  # the share of a change since the last step that timing and compression may account for
_EXACT = 0.25  # of its neighbours' error; a frame that fits so much better is the very one
_REACH = 0.35  # seconds by which a route may be off
_ROUGH = 3  # frames are paired at this many times fewer pixels a side
_TEXTURED, _UNLIKE = 5.0, 0.6  # frames that vary by so many grey levels must correlate by so much
_MOVES = 10.0  # grey levels by which some part of a frame changes when it is a new one
_GIVE_UP = 0.45  # of the way


@dataclass
class Step:
    """A quarter of a second that both videos should show."""

    span: Span
    other_span: Span
    times: tuple[float, float]  # of the two frames that are most alike
    same: bool = True
    shows: tuple[bool, bool] = True, True  # whether each is not blank
    marks: Image = field(default_factory=lambda: np.zeros((CELLS, CELLS), np.uint8))
    contrast: float = 0.0
    moving: float = 0.0  # the share of the frame that has changed since the step before


@dataclass
class Walk:
    """What was seen on the way."""

    steps: list[Step] = field(default_factory=list)
    means: list[Look] = field(default_factory=list)  # of each video's frames, over the steps that are the same
    new_frames: np.ndarray = field(default_factory=lambda: np.zeros(2))  # in each, while both move
    moving_seconds: float = 0.0
    slack: float = 0.0  # grey levels by which a conversion of colours may have changed any pixel


def walk(reels: tuple[Reel, Reel], lenses: tuple[Lens, Lens], route: Route) -> Walk:
    """Pair the frames of each step, and compare them. It stops early once most of the way has proved different."""
    first, second = reels
    found, sums = Walk(), np.zeros((2, 2, *lenses[0].size[::-1]))
    rough = _RoughViews(lenses[0]), _RoughViews(lenses[1])
    reach = _REACH + 1 / max(first.facts.frame_rate or 25, 0.5)
    converted = first.facts.hdr != second.facts.hdr or any(reel.facts.codec in PALETTES for reel in reels)
    slack = found.slack = _CONVERSION_ERROR * converted
    drift, different, leg, looks = 0.0, 0.0, route.legs[0], list[Look]()
    for start in np.arange(0, first.seconds, STEP).tolist():
        span = Span(start, min(start + STEP, first.seconds))
        if (now := route.leg_at(sum(span) / 2)) is not leg:
            leg, drift = now, 0.0
        other_span = Span(*(float(leg.alignment.ref_time(time)) + drift for time in span))
        if sum(span) / 2 > leg.span.end or other_span.overlap(Span(0.0, second.seconds)) < other_span.seconds / 2:
            continue
        shots = distinct(first.during(span)), distinct(second.during(other_span.padded(reach)))
        if not all(shots):
            continue
        views = rough[0].of(shots[0]), rough[1].of(shots[1])
        lags = np.subtract.outer([one.time for one in shots[1]], [one.time for one in shots[0]]).T
        lags -= other_span.start - span.start
        row, column, telling = _most_alike(*views, lags)
        images = lenses[0].view(shots[0][row].frame), lenses[1].view(shots[1][column].frame)
        looks = [Look(now, cv2.absdiff(now, looks[side].image if looks else now)) for side, now in enumerate(images)]
        step = Step(span, other_span, (shots[0][row].time, shots[1][column].time))
        _compare(step, looks, lenses[1], shots[1][max(0, column - 1) : column + 2], slack)
        found.steps.append(step)
        if step.same:
            for total, look in zip(sums, looks, strict=True):
                total[0] += look.image
                total[1] += look.motion
            drift += 0.2 * float(lags[row, column]) * telling * (first.facts.frame_rate >= 1 / STEP)
            step.moving = float(np.mean(np.minimum(*(look.motion[::3, ::3] for look in looks)) > _MOVES))
            if not step.marks.any():  # a subtitle that changes would pass for the only new frame
                _count_new_frames(found, reels, rough, step)
        elif (different := different + STEP) > _GIVE_UP * first.seconds:
            break
    count = max(1, sum(step.same for step in found.steps))
    found.means = [Look(*(total / count).astype(np.float32)) for total in sums]
    return found


class _RoughViews:
    """Remembers the latest views, as each frame is asked for in several steps."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._views: dict[float, Image] = {}

    def of(self, shots: list[Shot]) -> Image:
        if len(self._views) > 1000:
            self._views.clear()
        for time, frame in shots:
            if time not in self._views:
                self._views[time] = self._lens.view(frame, _ROUGH)
        return np.array([self._views[time] for time, _ in shots])


def _most_alike(ours: Image, theirs: Image, lags: Image) -> tuple[int, int, bool]:
    """The pair of views that differ least, and whether they do so clearly less than the pair that the route names."""
    errors = np.array([[cv2.norm(a, b, cv2.NORM_L2SQR) for b in theirs] for a in ours]) / ours[0].size + 0.05
    row, column = np.unravel_index(np.argmin(errors * (1 + 0.05 * np.abs(lags))), errors.shape)
    return int(row), int(column), bool(errors[row, column] < 0.7 * errors[row, np.abs(lags[row]).argmin()])


def _compare(step: Step, looks: list[Look], lens: Lens, neighbours: list[Shot], slack: float | Image) -> None:
    a, b = (look.image for look in looks)
    step.shows = bool(np.ptp(a) > BLANK), bool(np.ptp(b) > BLANK)
    small = a[::2, ::2], b[::2, ::2]
    step.contrast = float(small[0].std())
    mask = differences(a, b, cv2.absdiff(a, b) - slack)
    if mask is None or mask.any():  # a frame may fall between two of the other's, or be a blend of them
        slack += _BY_MOTION * cv2.blur(np.minimum(*(look.motion for look in looks)), (5, 5))
        # Converting colours, as from HDR or between standards, changes the brightness of whole surfaces a little.
        shaded = a - cv2.blur(a - b, (15, 15)).clip(-_SHADE, _SHADE)
        near = np.array([lens.view(shot.frame) for shot in neighbours])
        errors = np.sort(np.quantile(np.abs(near - a)[:, ::3, ::3], 0.7, axis=(1, 2)))
        if len(errors) > 1 and errors[0] < _EXACT * errors[1]:
            near = b[None]
        mask = differences(a, b, np.maximum(shaded - near.max(axis=0), near.min(axis=0) - shaded) - slack)
    unlike = max(step.contrast, small[1].std()) > _TEXTURED and correlation(*small) < _UNLIKE
    if mask is None or unlike:
        step.same = False
    else:
        step.marks = marks(looks[0], looks[1], mask)


def _count_new_frames(found: Walk, reels: tuple[Reel, Reel], rough: tuple[_RoughViews, ...], step: Step) -> None:
    """A frame that an encoder repeats differs a little from the one before, but far less than a new one."""
    counts = []
    for reel, views, span in zip(reels, rough, (step.span, step.other_span), strict=True):
        shots = distinct(reel.during(Span(span.start - STEP, span.end)))
        pairs = list(pairwise(views.of(shots)))
        if max((cv2.norm(a, b, cv2.NORM_INF) for a, b in pairs), default=0) < _MOVES:
            return
        changes = np.array([cv2.norm(a, b, cv2.NORM_L2) for a, b in pairs])
        changes *= np.array([cv2.norm(a, b, cv2.NORM_INF) > _MOVES / 2 for a, b in pairs])
        in_step = np.array([shot.time >= span.start for shot in shots[1:]])
        counts.append(np.sum(in_step & (changes > 0.2 * changes.max())))
    found.new_frames += counts
    found.moving_seconds += step.span.seconds
