"""What each copy shows that the other does not: stretches of time, and things in the picture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from msvsm.duplicates.inspection.marks import Mark, faint_differences, marks, place_of
from msvsm.duplicates.inspection.merits import FIRST, Merit, at, lasting, of_both, runs
from msvsm.duplicates.inspection.reel import Reel
from msvsm.duplicates.inspection.registration import (
    Image,
)
from msvsm.duplicates.inspection.walk import BLANK, STEP, Step, Walk
from msvsm.media.clips import Frame
from msvsm.records import Span, covered_seconds
from msvsm.timing.spans import outside

OWN_SECONDS = 1.0  # more than this of its own makes a file a version
_SHORTEST_DIFFERENCE = 2 * STEP  # a single step may be a glitch, or lie on a cut
_SHORTEST_MARK = 3 * STEP
_FROZEN = 25  # grey levels by which no part of a frame that is only held departs from the first
_LIVELY = 0.005  # the share of the frame that moves in a step of footage, as against slides or a screen


def own_time(reel: Reel, steps: Sequence[Step], side: int) -> tuple[Span, ...]:
    """The stretches in which one video shows something that the other does not."""
    spans = [(step.span, step.other_span)[side] for step in steps]
    other = (span for span, step in zip(spans, steps, strict=True) if not step.same and step.shows[side])
    unseen = outside(Span(0.0, reel.seconds), runs(spans), STEP)
    return runs([*runs(other, _SHORTEST_DIFFERENCE), *(part for span in unseen for part in _eventful(reel, span))])


def time_merits(own: Sequence[Sequence[Span]]) -> Iterator[Merit]:
    seconds = [sum(span.seconds for span in spans) for spans in own]
    for side, spans in enumerate(own):
        decisive = seconds[side] > OWN_SECONDS + 1e-6
        if decisive or seconds[side] > seconds[1 - side] + STEP:
            words = f"{lasting(spans)} of its own{at(spans)}"
            yield Merit(side, words, f"lacks {lasting(spans)}", decisive, tuple(spans))


def mark_merits(found: Walk) -> Iterator[Merit]:
    """A copy with nothing drawn on it is the better. Where each has something else, or nothing tells, neither is."""
    steps = [step for step in found.steps if step.same]
    if not steps:
        return
    first, second = found.means
    constant = marks(first, second, faint_differences(first.image, second.image, found.slack), lasting=True)
    maps = _settled(_persistent(np.array([step.marks for step in steps])), constant)
    if np.median([step.moving for step in steps]) < _LIVELY:
        # On a slide or a screen, more words are more content. Only a mark that lasts is a logo.
        maps[(maps > 0) & ((maps > 0).mean(axis=0) < 0.8)] = Mark.UNCLEAR
    seen = {}
    for mark in Mark.ON_FIRST, Mark.ON_SECOND, Mark.UNCLEAR:
        marked = [step for step, one in zip(steps, maps, strict=True) if (one == mark).any()]
        shortest = min(_SHORTEST_MARK, STEP * len(steps) / 2)
        spans = runs((step.span for step in marked), shortest), runs((step.other_span for step in marked), shortest)
        if spans[FIRST]:
            seen[mark] = place_of((maps == mark).sum(axis=0)), [runs(one, gap=2) for one in spans]
    if Mark.UNCLEAR in seen:
        place, where = seen[Mark.UNCLEAR]
        yield from of_both(f"its own picture {place}", where)
        return
    for side, mark in enumerate((Mark.ON_FIRST, Mark.ON_SECOND)):
        if mark in seen:
            place, where = seen[mark]
            always = covered_seconds(list(where[side])) > 0.9 * STEP * len(steps)
            words = f"something drawn {place}{'' if always else at(where[side])}"
            yield Merit(1 - side, f"nothing drawn {place}", words, spans=where[1 - side])


def _eventful(reel: Reel, span: Span) -> Iterator[Span]:
    """The steps of `span` that are not blank, and do not merely hold the frame just before or after it."""
    beside = Span(span.start - STEP, span.start) if span.start else Span(span.end, span.end + STEP)
    held = [_softened(shot.frame) for shot in reel.during(beside)]
    for start in np.arange(span.start, span.end, STEP).tolist():
        step = Span(start, min(start + STEP, span.end))
        for shot in reel.during(step)[-1:]:
            frame = _softened(shot.frame)
            if np.ptp(frame) > BLANK and all(cv2.norm(frame, one, cv2.NORM_INF) > _FROZEN for one in held):
                yield step


def _softened(frame: Frame) -> Image:
    return cv2.resize(frame, (128, 72), interpolation=cv2.INTER_AREA)


def _persistent(maps: Image) -> Image:
    """Only the marks that are in about one place for three steps running. A codec's slips come and go."""
    if len(maps) < 3:
        return maps
    near = np.array([cv2.dilate(one, np.ones((3, 3))) > 0 for one in maps])
    middles = np.pad(near[:-2] & near[1:-1] & near[2:], ((2, 2), (0, 0), (0, 0)))
    return maps * (middles[:-2] | middles[1:-1] | middles[2:])


def _settled(maps: Image, constant: Image) -> Image:
    """Each cell's marks by their majority over time, as a logo is plain only while the scene behind it is.

    A `constant` mark holds for all steps, and speaks for the unclear ones around it, unless only a few steps made it.
    """
    counts = [cv2.blur((maps == mark).sum(axis=0, dtype=np.float32), (3, 3)) for mark in Mark]
    first, second, unclear = counts[1:]
    seen = (maps > 0).mean(axis=0)
    throughout = (seen > 0.5) | (cv2.dilate(seen, np.ones((3, 3))) == 0)
    wins = []
    for mark, ours, theirs in (Mark.ON_FIRST, first, second), (Mark.ON_SECOND, second, first):
        stays = cv2.dilate(((constant == mark) & throughout).astype(np.uint8), np.ones((3, 3))) > 0
        wins.append((stays | (ours >= 0.5 * unclear + 1e-3)) & (theirs <= 0.2 * (ours + unclear)))
    marked = (maps > 0) | ((constant > 0) & throughout)
    return np.where(marked, np.select(wins, [Mark.ON_FIRST, Mark.ON_SECOND], Mark.UNCLEAR), 0).astype(np.uint8)
