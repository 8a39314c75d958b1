"""From the stretches that two cuts share to the changes between them. In a match here, the query is the new cut."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from msvsm.records import Evidence, Match, Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.spans import excerpt, outside

_TIE = 0.5  # seconds by which two matches may differ in length through their edges alone
_SHORTEST_TRIM = 0.11  # seconds
_ENDS = 0.3  # seconds by which two encodes of one cut may differ at either end
_SAME_CHANGE = 1.0  # seconds between the edges of a change in picture and one in sound
_SLIP = 0.5  # seconds by which the offset of a slow scene may be wrong
BLUR = {"picture": 0.35, "sound": 0.8}
"""Seconds that may lie between two matches of a track through the blur of their edges alone."""


@dataclass(frozen=True)
class Change:
    """One difference between two cuts. A side that has nothing starts and ends at the place of the change."""

    change: Literal["removed", "added", "replaced", "moved"]
    track: Evidence
    old_start: float
    old_end: float
    new_start: float
    new_end: float

    @property
    def old(self) -> Span:
        return Span(self.old_start, self.old_end)

    @property
    def new(self) -> Span:
        return Span(self.new_start, self.new_end)


class Lengths(NamedTuple):
    old: float
    new: float


def alignment_of(match: Match) -> Alignment:
    return Alignment.between(match.query_span, match.ref_span, backwards=False)


def unused(match: Match, taken: Sequence[Match], shortest: float) -> list[Match]:
    """The parts of `match` that lie in none of `taken`, in either cut."""
    line = alignment_of(match)
    holes = [span for one in taken for span in (one.query_span, line.query_span(one.ref_span))]
    return [excerpt(match, span) for span in outside(match.query_span, holes, shortest)]


def one_to_one(matches: Iterable[Match], taken: Sequence[Match], shortest: float) -> list[Match]:
    """`taken`, and what can be added of `matches` without using a moment of either cut twice. Long ones go first."""
    chosen, left = list(taken), [part for match in matches for part in unused(match, taken, shortest)]

    def shift(match: Match) -> float:
        """A shot that both cuts show twice is paired so that least moves."""
        offsets = [one.ref_start - one.query_start for one in chosen] or [0.0]
        return min(abs(match.ref_start - match.query_start - offset) for offset in offsets)

    while left:
        longest = max(one.query_span.seconds for one in left)
        chosen.append(min((one for one in left if one.query_span.seconds > longest - _TIE), key=shift))
        left = [part for one in left for part in unused(one, chosen[-1:], shortest)]
    return chosen


def in_order(shared: Sequence[Match], favoured: Sequence[Match] = ()) -> list[Match]:
    """The longest selection that comes in the same order in both cuts. What lies in `favoured` counts double."""
    best: list[tuple[float, list[Match]]] = [(0.0, [])]
    for match in sorted(shared, key=lambda one: one.query_start):
        worth = match.query_span.seconds + sum(match.query_span.overlap(one.query_span) for one in favoured)
        before = (pair for pair in best if not pair[1] or pair[1][-1].ref_start < match.ref_start)
        total, chain = max(before, key=lambda pair: pair[0])
        best.append((total + worth, [*chain, match]))
    return max(best, key=lambda pair: pair[0])[1]


def changes_of(
    track: Literal["picture", "sound"], shared: Sequence[Match], kept: Sequence[Match], lengths: Lengths
) -> list[Change]:
    """The changes in one track. `shared` is one to one, and `kept` is that part of it which has not moved."""
    moved = [one for one in shared if one not in kept and one.query_span.seconds > 2 * BLUR[track]]
    changes = [Change("moved", track, *one.ref_span, *one.query_span) for one in moved]
    places = [(Span(0, 0), Span(0, 0)), *((one.ref_span, one.query_span) for one in kept)]
    places.append((Span(lengths.old, lengths.old), Span(lengths.new, lengths.new)))
    for number, ((old_before, new_before), (old_after, new_after)) in enumerate(pairwise(places)):
        old, new = Span(old_before.end, old_after.start), Span(new_before.end, new_after.start)
        shortest = _ENDS if number in (0, len(kept)) else _SHORTEST_TRIM
        changes += _between(track, old, new, moved, shortest)
    return changes


def _between(
    track: Literal["picture", "sound"], old: Span, new: Span, moved: Sequence[Match], shortest: float
) -> Iterator[Change]:
    """What happened between two stretches that were kept."""
    left = [one.ref_span for one in moved if one.ref_span.overlap(old)]
    came = [one.query_span for one in moved if one.query_span.overlap(new)]
    if left or came or min(old.seconds, new.seconds) >= BLUR[track]:
        olds, news = outside(old, left, BLUR[track]), outside(new, came, BLUR[track])
    else:  # both sides have the same blur, and the difference of the offsets is exact
        blur = min(old.seconds, new.seconds) / 2
        old, new = old.padded(-blur), new.padded(-blur)
        olds, news = ([span] if span.seconds >= shortest else [] for span in (old, new))
    for gone, come in zip_longest(olds, news):
        if gone and come:
            yield Change("replaced", track, gone.start, gone.end, come.start, come.end)
        elif gone:
            yield Change("removed", track, gone.start, gone.end, new.start, new.start)
        elif come:
            yield Change("added", track, old.start, old.start, come.start, come.end)


def merged(seen: Sequence[Change], heard: Sequence[Change], sound_kept: Sequence[Match]) -> list[Change]:
    """Both tracks' changes in the order of the new cut. One that both have is listed once, with the picture's times."""
    heard, changes = list(heard), []
    for change in seen:
        if twin := next((one for one in heard if _is_the_same(change, one)), None):
            heard.remove(twin)
            changes.append(replace(change, track="picture+sound"))
        elif not _is_a_slip(change, sound_kept):
            changes.append(change)
    return sorted(changes + heard, key=lambda one: (one.new, one.old))


def _is_the_same(a: Change, b: Change) -> bool:
    near = all(abs(x - y) <= _SAME_CHANGE for x, y in zip((*a.old, *a.new), (*b.old, *b.new), strict=True))
    return near and (a.change == "moved") == (b.change == "moved")


def _is_a_slip(change: Change, sound_kept: Sequence[Match]) -> bool:
    """Whether a few frames seem to come or go in the picture, where the sound runs straight on."""
    around = change.new.padded(BLUR["picture"])
    runs_on = any(one.query_start < around.start and around.end < one.query_end for one in sound_kept)
    return runs_on and change.change in ("removed", "added") and change.old.seconds + change.new.seconds < _SLIP
