"""From pairs of stretches that are the same to items, each with all its occurrences."""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from msvsm.records import Span
from msvsm.timing.spans import outside

_BLUR = 1.0  # seconds by which two edges or two offsets may differ and be the same
_LONGEST_GAP = 3.0  # seconds of an occurrence that may go unmatched, as under an episode's own title
_LEAST_SUPPORT = 0.25  # the share of the occurrences at a moment that must start or end there, for an item to


class Place(NamedTuple):
    video: str
    span: Span


class _Link(NamedTuple):
    """A span of some video shows the same as another `video`, or the same one, does `shift` seconds later."""

    span: Span
    video: str
    shift: float


_Way = tuple[str, float]  # a video, and a shift


class Likenesses:
    """Sets of stretches that are the same. It is a union-find: each stretch leads to its first occurrence."""

    def __init__(self) -> None:
        self._links: dict[str, list[_Link]] = defaultdict(list)
        self._firsts: dict[str, list[Span]] = defaultdict(list)  # the stretches that links lead to

    def join(self, place: Place, video: str, shift: float) -> None:
        """Note that `place` shows the same as `video` does `shift` seconds later."""
        for span, (first, first_shift), (later, later_shift) in self._ends(place, video, shift):
            if first != later or later_shift - first_shift > _BLUR:
                for part in outside(_moved(span, later_shift), (one.span for one in self._links[later]), _BLUR / 2):
                    insort(self._links[later], _Link(part, first, first_shift - later_shift))
                    self._firsts[first].append(_moved(part, first_shift - later_shift))

    def knows(self, place: Place, video: str, shift: float) -> bool:
        """Whether some of what `join` would note is known already."""
        return any(a[0] == b[0] and b[1] - a[1] <= _BLUR for _, a, b in self._ends(place, video, shift))

    def is_a_loop(self, place: Place, video: str, shift: float) -> bool:
        """Whether `join` would only note that one part of a known item is like another part of it."""
        for span, (first, first_shift), (later, later_shift) in self._ends(place, video, shift):
            both = Span(span.start + first_shift, span.end + later_shift).padded(-_BLUR)
            folds = first == later and later_shift - first_shift > _BLUR
            if folds and any(item.start <= both.start and both.end <= item.end for item in self._firsts[first]):
                return True
        return False

    def items(self, shortest: float) -> list[list[Place]]:
        """Each stretch of at least `shortest` seconds that occurs twice or more, as its occurrences in order."""
        copies: dict[str, list[_Link]] = defaultdict(list)  # by the video of their first occurrence
        for video, links in list(self._links.items()):
            for origin in (origin for link in links for origin in self._origins(Place(video, link.span))):
                copies[origin.video].append(_Link(_moved(origin.span, origin.shift), video, -origin.shift))
        groups = ((video, group) for video, own in copies.items() for group in _overlapping(_unbroken(own)))
        return sorted(item for video, group in groups for item in _cut_into_items(video, group, shortest))

    def _ends(self, place: Place, video: str, shift: float) -> Iterator[tuple[Span, _Way, _Way]]:
        """Each part of a place, with the ways to its first occurrence and to its partner's, the earlier first."""
        for ours in list(self._origins(place)):
            for theirs in list(self._origins(Place(video, _moved(ours.span, shift)))):
                earlier, later = sorted([(ours.video, ours.shift), (theirs.video, shift + theirs.shift)])
                yield _moved(theirs.span, -shift), earlier, later

    def _origins(self, place: Place) -> Iterator[_Link]:
        """The parts of a place, each with the way to its first occurrence."""
        waiting = [_Link(place.span, place.video, 0.0)]
        while waiting:
            span, video, shift = waiting.pop()
            there = _moved(span, shift)
            links = [link for link in self._links[video] if link.span.overlap(there) > _BLUR / 2]
            yield from (
                _Link(_moved(part, -shift), video, shift)
                for part in outside(there, [one.span for one in links], _BLUR / 2)
            )
            waiting += [_Link(_moved(one.span.clipped(there), -shift), one.video, shift + one.shift) for one in links]


def _moved(span: Span, shift: float) -> Span:
    return Span(span.start + shift, span.end + shift)


def _unbroken(copies: Iterable[_Link]) -> list[_Link]:
    """With the pieces of each one copy joined."""
    joined: list[_Link] = []
    for copy in sorted(copies, key=lambda one: (one.video, one.span.start + one.shift)):
        last = joined[-1] if joined and joined[-1].video == copy.video else None
        if last and abs(last.shift - copy.shift) < _BLUR and copy.span.start - last.span.end < _LONGEST_GAP:
            joined[-1] = last._replace(span=Span(last.span.start, max(last.span.end, copy.span.end)))
        else:
            joined.append(copy)
    return joined


def _overlapping(copies: Iterable[_Link]) -> list[list[_Link]]:
    groups, reached = list[list[_Link]](), float("-inf")
    for copy in sorted(copies):
        if copy.span.start > reached - _BLUR:
            groups.append([])
        groups[-1].append(copy)
        reached = max(reached, copy.span.end)
    return groups


def _cut_into_items(video: str, copies: Sequence[_Link], shortest: float) -> Iterator[list[Place]]:
    """Two adverts that once aired in a row are two items. One that was once cut short is still one, if it is common."""
    edges = [edge for copy in copies for edge in copy.span]
    near = {edge: [other for other in edges if abs(other - edge) < _BLUR] for edge in {round(one, 1) for one in edges}}
    cuts = [min(edges), max(edges)]
    for edge in sorted(near, key=lambda edge: (-len(near[edge]), edge)):
        present = sum(copy.span.start - _BLUR < edge < copy.span.end + _BLUR for copy in copies)
        if len(near[edge]) >= _LEAST_SUPPORT * present and min(abs(edge - cut) for cut in cuts) >= max(shortest, _BLUR):
            insort(cuts, median(near[edge]))
    for whole in map(Span, cuts, cuts[1:]):
        least = max(shortest - _BLUR / 2, min(_BLUR, whole.seconds / 2))
        parts = [copy._replace(span=copy.span.clipped(whole)) for copy in copies if copy.span.overlap(whole) >= least]
        if parts:
            starts, ends = zip(*(part.span for part in parts), strict=True)
            first = Span(_agreed(min(starts), starts), _agreed(max(ends), ends))
            spans = (Span(*(_snapped(*pair) for pair in zip(part.span, first, strict=True))) for part in parts)
            others = (Place(part.video, _moved(span, part.shift)) for part, span in zip(parts, spans, strict=True))
            yield sorted([Place(video, first), *others])


def _agreed(edge: float, edges: Sequence[float]) -> float:
    return median(other for other in edges if abs(other - edge) < _BLUR)


def _snapped(edge: float, agreed: float) -> float:
    return agreed if abs(edge - agreed) < _BLUR else edge
