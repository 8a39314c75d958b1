"""Comparing two copies of a video by what is in them: every second of picture and sound, and their tracks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

import cv2
import numpy as np

from msvsm.duplicates.inspection import close_look, content, quality, sound, view
from msvsm.duplicates.inspection.comparison import Comparison
from msvsm.duplicates.inspection.merits import FIRST, SECOND, SIDES, Merit, of_both
from msvsm.duplicates.inspection.reel import Reel, distinct
from msvsm.duplicates.inspection.registration import Registration, Sample, register
from msvsm.duplicates.inspection.tracks import track_merits
from msvsm.duplicates.inspection.walk import BLANK, STEP, Step, Walk, walk
from msvsm.duplicates.routes import Route, routes
from msvsm.media import Source
from msvsm.media.container import MAX_PIXELS
from msvsm.media.extras import Extras
from msvsm.media.frames import frames_at
from msvsm.records import Match, Span

__all__ = ["MOSTLY", "Comparison", "inspect"]

MOSTLY = 0.6  # the share of each that the other shows, from which two files are mostly the same video
_SAMPLES = 6  # moments at which frames are registered, and at which quality is judged
_OTHER_SPEED = 1.1  # films are sped up by 4% for television, and GIFs round each frame's time
_INSET = 0.4  # of a frame's area


def inspect(sources: Sequence[Source], extras: Sequence[Extras], matches: Sequence[Match]) -> Comparison:
    """Read two copies to their ends. They are the query and the reference of `matches`, of which there is at least one.

    It is surest if the first has the lower frame rate, as each of its frames is then among the second's.
    """
    seconds = matches[0].query_seconds, matches[0].ref_seconds
    facts = [source.facts() for source in sources]
    candidates = routes(matches, *seconds)
    if facts[FIRST].width:
        reels = Reel(sources[FIRST], seconds[FIRST]), Reel(sources[SECOND], seconds[SECOND])
        seen = _likeliest(reels, candidates, matches)
        found, route, own_time = _by_picture(reels, seen), seen.route, seen.own_time
        if min(found.shares) < MOSTLY:
            return found
    heard = [sound.listen(source) for source in sources]
    if not facts[FIRST].width:
        route, own_time = candidates[0], [(), ()]
        found = Comparison((), _heard_shares(heard, route, seconds), np.array([[0, route.other_time(0)]]))
    merits = [
        *found.merits,
        *sound.sound_merits(heard, facts, route, own_time),
        *track_merits(facts, extras, both_heard=all(heard)),
    ]
    merits += _speed_merits(route.speed, merits)
    return replace(found, merits=tuple(sorted(merits, key=lambda merit: not merit.own)))


@dataclass
class _Seen:
    """What one route showed."""

    route: Route
    registration: Registration | None = None
    walk: Walk = field(default_factory=Walk)
    own_time: Sequence[Sequence[Span]] = ((), ())

    @property
    def same(self) -> list[Step]:
        return [step for step in self.walk.steps if step.same and all(step.shows)]

    @property
    def flaws(self) -> int:
        """Steps that differ."""
        own = sum(span.seconds for spans in self.own_time for span in spans) / STEP
        return round(own) + sum(bool(step.marks.any()) for step in self.walk.steps) if self.registration else 10**9


def _likeliest(reels: tuple[Reel, Reel], candidates: Sequence[Route], matches: Sequence[Match]) -> _Seen:
    longest, tried = max(matches, key=lambda match: match.query_span.seconds), list[_Seen]()
    for route in candidates:
        seen = _Seen(route)
        if samples := list(_samples(reels, route, matches)):
            seen.registration = register(samples, (longest.query_box, longest.ref_box), mirrored=longest.mirrored)
        if seen.registration:
            seen.walk = walk(reels, seen.registration.lenses, route)
            seen.own_time = [content.own_time(reels[side], seen.walk.steps, side) for side in SIDES]
        tried.append(seen)
        if seen.flaws <= 2:
            break
    return min(tried, key=lambda one: one.flaws)


def _samples(reels: tuple[Reel, Reel], route: Route, matches: Sequence[Match]) -> Iterator[Sample]:
    """From all over the stretches that the search matched."""
    matched = np.unique(np.concatenate([np.arange(one.query_start, one.query_end, STEP) // STEP for one in matches]))
    reach = 0.3 + 1 / max(reels[FIRST].facts.frame_rate or 25, 0.5)
    for share in (np.arange(_SAMPLES) + 0.5) / _SAMPLES:
        time = float(matched[int(share * len(matched))] * STEP)
        ours = reels[FIRST].during(Span(time, time + STEP))
        there = route.other_time(time)
        theirs = distinct(reels[SECOND].during(Span(there, there).padded(reach)))
        if ours and theirs and np.ptp(ours[0].frame) > BLANK:
            yield Sample(ours[0].frame, [shot.frame for shot in theirs])


def _by_picture(reels: tuple[Reel, Reel], seen: _Seen) -> Comparison:
    if not (seen.registration and (same := seen.same)):
        return Comparison(tuple(of_both("its own picture")), (0.0, 0.0))
    shown = sum(step.span.seconds for step in same), sum(step.other_span.seconds for step in same)
    first, second = (shown[side] / (shown[side] + sum(one.seconds for one in seen.own_time[side])) for side in SIDES)
    times = np.array([step.times for step in same], np.float32)
    if min(first, second) < MOSTLY:
        return Comparison(tuple(content.time_merits(seen.own_time)), (first, second), times, (same[0].times,))
    facts = [reel.facts for reel in reels]
    parts = [same[n * len(same) // _SAMPLES : (n + 1) * len(same) // _SAMPLES] for n in range(_SAMPLES)]
    chosen = [_typical(part) for part in parts if part]
    frames = [frames_at(reels[side].source, [step.times[side] for step in chosen], MAX_PIXELS) for side in SIDES]
    taken = [step for step in chosen if all(step.times[side] in frames[side] for side in SIDES)]
    pairs = [(frames[FIRST][step.times[FIRST]], frames[SECOND][step.times[SECOND]]) for step in taken]
    marked = cv2.dilate(np.any([step.marks for step in chosen], axis=0).astype(np.uint8), np.ones((3, 3)))
    fidelity = quality.fidelity(pairs, seen.registration, marked * (marked.mean() < 0.8))
    extents = [*content.time_merits(seen.own_time), *view.view_merits(seen.registration)]
    marks, colours = list(content.mark_merits(seen.walk)), list(quality.colour_merits(pairs, seen.registration, facts))
    finish = list(quality.fidelity_merits(fidelity, facts))
    if not (marks or colours or any(merit.own for merit in finish)):  # a plainly worse copy has smeared its colours
        marks = close_look.coloured_marks(pairs, taken, seen.registration)
    if not (marks or seen.walk.slack):
        marks = close_look.small_print(pairs, taken, seen.registration)
    merits = [*extents, *marks, *colours, *finish, *quality.motion_merits(seen.walk, facts)]
    telling = max(same, key=lambda step: (np.count_nonzero(step.marks), step.contrast))
    moments = dict.fromkeys(step.times for step in [telling, *chosen[1::3], *chosen])
    inset = view.shared_area(seen.registration) < _INSET and any(merit.own and not merit.lack for merit in merits)
    # To be longer, or to have no bars, weighs more than any quality that is too slight to matter.
    lead = fidelity.lead + sum(1 if merit.side == FIRST else -1 for merit in extents if not merit.own)
    return Comparison(tuple(merits), (first, second), times, tuple(moments), seen.registration.placement, inset, lead)


def _typical(steps: Sequence[Step]) -> Step:
    """The middle one of the steps that are not dull. The very clearest would often be a key frame."""
    usual = median(step.contrast for step in steps)
    clear = [step for step in steps if step.contrast >= 0.9 * usual]
    return clear[len(clear) // 2]


def _heard_shares(
    heard: Sequence[dict[int, sound.Bands]], route: Route, seconds: Sequence[float]
) -> tuple[float, float]:
    own = [0.0, 0.0]
    for side in SIDES:
        for bands in list(heard[side].values())[:1]:
            spans, _ = sound.own_sound(
                bands, list(heard[1 - side].values()), sound.other_times(len(bands), route, side)
            )
            own[side] = sum(span.seconds for span in spans)
    return 1 - own[FIRST] / seconds[FIRST], 1 - own[SECOND] / seconds[SECOND]


def _speed_merits(speed: float, others: Sequence[Merit]) -> list[Merit]:
    """Another speed is an edit of its own, unless it came with a plainly worse picture, as in many a GIF."""
    if 1 / _OTHER_SPEED < speed < _OTHER_SPEED:
        return []
    better = {merit.side for merit in others if merit.words in ("sharper", "full colour")}
    words = {side: "faster" if (speed > 1) != side else "slower" for side in SIDES}
    return [Merit(side, words[side], words[1 - side]) for side in (better if len(better) == 1 else SIDES)]
