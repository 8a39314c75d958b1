"""What each copy shows that the other does not: stretches of time, things in the picture, and more of the scene."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from msvsm.duplicates.inspection.marks import CELLS, Look, Mark, differences, edges, faint_differences, marks
from msvsm.duplicates.inspection.merits import FIRST, SIDES, Merit, at, lasting, of_both, runs
from msvsm.duplicates.inspection.reel import Reel
from msvsm.duplicates.inspection.registration import Image, Registration, lenses_for, moved, overlap, picture_region
from msvsm.duplicates.inspection.walk import BLANK, STEP, Step, Walk
from msvsm.media.clips import Frame, Needs
from msvsm.records import Region, Span, covered_seconds
from msvsm.timing.spans import outside

OWN_SECONDS = 1.0  # more than this of its own makes a file a version
_SHORTEST_DIFFERENCE = 2 * STEP  # a single step may be a glitch, or lie on a cut
_SHORTEST_MARK = 3 * STEP
_FROZEN = 25  # grey levels by which no part of a frame that is only held departs from the first
_LIVELY = 0.005  # the share of the frame that moves in a step of footage, as against slides or a screen
_SLIVER, _CROP = 0.04, 0.15  # shares of a picture's area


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
    constant = marks(first, second, faint_differences(first.image, second.image), lasting=True)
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
            seen[mark] = _place((maps == mark).sum(axis=0)), [runs(one, gap=2) for one in spans]
    if Mark.UNCLEAR in seen:
        place, where = seen[Mark.UNCLEAR]
        yield from of_both(f"its own picture {place}", where)
    for side, mark in enumerate((Mark.ON_FIRST, Mark.ON_SECOND)):
        if mark in seen:
            place, where = seen[mark]
            always = covered_seconds(list(where[side])) > 0.9 * STEP * len(steps)
            words = f"something drawn {place}{'' if always else at(where[side])}"
            yield Merit(1 - side, f"nothing drawn {place}", words, spans=where[1 - side])


def small_print(pairs: Sequence[tuple[Frame, Frame]], steps: Sequence[Step], registration: Registration) -> list[Merit]:
    """A changed digit is too small for the walk, but shows in the `pairs` of real frames, one from each of `steps`."""
    greys = [(_screen_sized(a), _screen_sized(b)) for a, b in pairs]
    if not greys or not np.allclose(registration.placement, np.eye(3)):
        return []  # so fine a comparison needs an exact placement
    lenses = lenses_for(greys, registration.shared[FIRST], registration.placement)
    if lenses[FIRST].size[0] < 1.5 * registration.lenses[FIRST].size[0]:
        return []
    maps = np.zeros((len(greys), CELLS, CELLS), bool)
    for found, pair in zip(maps, greys, strict=True):
        a, b = (lens.view(frame) for lens, frame in zip(lenses, pair, strict=True))
        if (mask := differences(a, b, cv2.absdiff(a, b))) is not None:
            found[:] = marks(Look(a, 0 * a), Look(b, 0 * b), mask)
    # A difference in timing, as of a moving pointer, is not in one place twice.
    maps &= maps.sum(axis=0) >= max(2, len(maps) / 3)
    marked = [step for step, one in zip(steps, maps, strict=True) if one.any()]
    spans = [step.span for step in marked[:1]], [step.other_span for step in marked[:1]]
    return of_both(f"small differences {_place(maps.sum(axis=0))}", spans) if marked else []


def view_merits(registration: Registration) -> Iterator[Merit]:
    """Who shows more of the scene, and who only has bars or padding around it."""
    padded = []
    for side in SIDES:
        frames, shared = [pair[side] for pair in registration.pairs], registration.shared[side]
        picture = picture_region(frames)
        more = 1 - _area(overlap(shared, picture)) / _area(picture)
        filling = more > _SLIVER and _has_seams(frames, shared, picture)
        if filling and _sharp_share(frames, shared) > 0.01:
            yield Merit(side, "something around the picture", "")
            yield Merit(1 - side, "the picture alone", "")
        elif more > _SLIVER and not filling:
            yield Merit(side, "wider view", f"{more:.0%} of the view cut off")
            if more > _CROP:
                yield Merit(1 - side, "closer view", "")
        padded.append(1 - _area(overlap(shared, picture) if filling else picture))
    for side in SIDES:
        # Bars that both have are in the shared region, where a plain margin may be taken for one.
        if padded[side] > padded[1 - side] + _SLIVER and _area(registration.shared[side]) < 1 - _SLIVER:
            yield Merit(1 - side, "no padding", "bars or padding", own=False)


def shared_area(registration: Registration) -> float:
    """The lesser share of a frame that the other video shows, bars aside."""
    pictures = (picture_region([pair[side] for pair in registration.pairs]) for side in SIDES)
    return min(
        _area(overlap(one, shared)) / _area(one) for one, shared in zip(pictures, registration.shared, strict=True)
    )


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


def _screen_sized(frame: Frame) -> Frame:
    size = Needs(pixels=1280 * 720).size(*frame.shape[1::-1])
    return np.asarray(cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA), np.uint8)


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


def _place(counts: Image) -> str:
    rows, columns = np.nonzero(counts >= counts.max() / 4)
    if np.ptp(rows) > 0.6 * CELLS:
        return "across the frame"
    down = ("top", "", "bottom")[int(rows.mean() * 3 / CELLS + 0.1)]
    across = ("left", "", "right")[int(columns.mean() * 3 / CELLS + 0.1)]
    return f"at the {' '.join(filter(None, (down, across)))}" if down or across else "in the middle"


def _area(region: Region) -> float:
    return max(0.0, region.right - region.left) * max(0.0, region.bottom - region.top)


def _has_seams(frames: Sequence[Frame], shared: Region, picture: Region) -> bool:
    """Whether the scene stops at each side of `shared` that has room beyond it, rather than going on."""
    stack, seams = np.array(frames, np.float32), []
    for turn in range(4):  # each side in turn is brought to the left
        turned = np.rot90(stack, turn, axes=(1, 2))
        rotation = np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]]), turn)
        inner, outer = moved(shared, rotation), moved(picture, rotation)
        _, height, width = turned.shape
        edge = round(inner.left * width)
        if inner.left - outer.left > _SLIVER / 3 and edge >= 5:
            band = turned[
                :, max(0, round(inner.top * height)) : round(inner.bottom * height), max(0, edge - 9) : edge + 3
            ]
            steps = np.abs(np.diff(band, axis=2)).mean(axis=(0, 1))
            seams.append(steps[:-4].mean() < 0.3 * steps[-4:].max() or band[..., :-4].max() < 30)
    return bool(seams) and all(seams)


def _sharp_share(frames: Sequence[Frame], shared: Region) -> float:
    """How much of what lies around `shared` has sharp edges."""
    height, width = frames[0].shape
    around = np.ones((height, width), bool)
    left, top, right, bottom = np.rint(np.multiply(shared, (width, height) * 2)).astype(int)
    around[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3] = False
    return float(np.mean([edges(frame)[around] > 12 for frame in frames])) if around.any() else 0.0
