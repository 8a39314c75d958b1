"""Which stretches of each other some videos show, as searches found them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from msvsm.index.contents import IndexedFile
from msvsm.records import WHOLE_FRAME, Match, Span, covered_seconds, united
from msvsm.timing.spans import excerpt

WORTH_A_LOOK = 0.4  # the share of each video that the other must show; black and blank stretches match nothing
_CROWD = 3  # videos that must share a stretch with one that was searched for, for it to stand in for them there


class Overlaps:
    """Accepted matches between videos, by digest: of picture, or of sound between two that have no picture.

    Where many videos share a stretch, one of them is searched for, and the others are known to each other through it.
    """

    def __init__(self, videos: Mapping[str, IndexedFile]) -> None:
        self._videos = videos
        self._matches: dict[str, dict[str, list[Match]]] = defaultdict(dict)
        self._heard: dict[tuple[str, str], list[Span]] = defaultdict(list)
        self._matched: dict[str, list[Span]] = defaultdict(list)
        self._framing: dict[tuple[str, str], list[Span]] = defaultdict(list)  # where the second is an inset
        self._stand_ins: dict[str, set[str]] = defaultdict(set)  # for each video
        self._crowded: dict[str, list[Span]] = defaultdict(list)

    def add(self, query: str, matches: Iterable[Match]) -> None:
        """Take in all that the search for one video found."""
        shown = []
        for match in matches:
            match = replace(match, query_seconds=self._videos[query].seconds)
            if self._same_kind(query, match.ref_id):
                self._matched[query].append(match.query_span)
                self._matched[match.ref_id].append(match.ref_span)
            if "sound" in match.evidence:
                self._heard[query, match.ref_id].append(match.query_span)
                self._heard[match.ref_id, query].append(match.ref_span)
            if "picture" in match.evidence or not self._videos[query].facts.width:
                self._matches[query].setdefault(match.ref_id, []).append(match)
                shown += [match] if self._same_kind(query, match.ref_id) and not match.inset else []
            if "picture" in match.evidence or not self._videos[match.ref_id].facts.width:
                self._matches[match.ref_id].setdefault(query, []).append(turned(match))
            if match.inset:
                self._framing[query, match.ref_id].append(match.query_span)
        for match in shown if len({match.ref_id for match in shown}) >= _CROWD else ():
            if _is_crowded(sum(match.query_span) / 2, shown):
                self._crowded[match.ref_id].append(match.ref_span)
                self._stand_ins[match.ref_id].add(query)

    def crowded(self, video: str) -> list[Span]:
        """The stretches of `video` that need no search, as one for a stand-in has found who shares them."""
        return self._crowded[video]

    def others(self, video: str) -> list[str]:
        """The videos that show some of `video`, less those that only share a little of it through a stand-in."""
        through = (one for one in self._stand_ins[video] if self.share(video, [one]) >= WORTH_A_LOOK)
        known = {other for one in through for other in self._matches[one] if one in self._stand_ins[other]}
        return sorted((known | self._matches[video].keys()) - {video})

    def between(self, video: str, other: str) -> list[Match]:
        """The matches, with `video` as their query."""
        matches = list(self._matches[video].get(other, ()))
        for stand_in in sorted(self._stand_ins[video] & self._stand_ins[other])[:2]:
            ours, theirs = self._matches[video].get(stand_in, ()), self._matches[stand_in].get(other, ())
            matches += filter(None, (_chained(first, second) for first in ours for second in theirs))
        return matches

    def heard(self, video: str, other: str) -> list[Span]:
        """The stretches of `video` whose sound the other was found to have."""
        return self._heard[video, other]

    def matched(self, video: str) -> list[Span]:
        """The stretches of `video` whose picture or sound was found in any other that has a picture."""
        return united(self._matched[video])

    def share(self, video: str, others: Iterable[str]) -> float:
        """How much of `video` the others hold between them. To show one in an inset is not to be held by it."""
        spans = []
        for other in others:
            shown = [match.query_span for match in self.between(video, other)]
            spans += [] if covered_seconds(self._framing[video, other]) > covered_seconds(shown) / 2 else shown
        return min(1.0, covered_seconds(spans) / self._videos[video].seconds) if spans else 0.0

    def likeness(self, a: str, b: str) -> float:
        """The lesser share of its time that either has in the other, insets included."""
        if not self._same_kind(a, b) or not (matches := self.between(a, b)):
            return 0.0
        ours, theirs = [match.query_span for match in matches], [match.ref_span for match in matches]
        return min(covered_seconds(ours) / self._videos[a].seconds, covered_seconds(theirs) / self._videos[b].seconds)

    def _same_kind(self, a: str, b: str) -> bool:
        return bool(self._videos[a].facts.width) == bool(self._videos[b].facts.width)


def turned(match: Match) -> Match:
    """`match`, with its reference as the query."""
    return replace(
        match,
        query_id=match.ref_id, query_start=match.ref_start, query_end=match.ref_end,
        ref_id=match.query_id, ref_start=match.query_start, ref_end=match.query_end,
        query_seconds=match.ref_seconds, ref_seconds=match.query_seconds,
        query_box=match.ref_box, ref_box=match.query_box,
        speed=1 / match.speed, inset=False,
    )  # fmt: skip


def _is_crowded(time: float, matches: Iterable[Match]) -> bool:
    sharing = set()
    for match in matches:
        if match.query_start <= time <= match.query_end:
            sharing.add(match.ref_id)
        if len(sharing) >= _CROWD:
            return True
    return False


def _chained(first: Match, second: Match) -> Match | None:
    """What the query of `first` shares with the reference of `second`, through the video between them."""
    both = first.ref_span.clipped(second.query_span)
    if both.seconds <= 0:
        return None
    ours, theirs = excerpt(turned(first), both).ref_span, excerpt(second, both)
    return replace(
        theirs,
        query_id=first.query_id, query_start=ours.start, query_end=ours.end, query_seconds=first.query_seconds,
        query_box=WHOLE_FRAME, ref_box=WHOLE_FRAME,
        speed=first.speed * second.speed, mirrored=first.mirrored != second.mirrored, still=first.still or second.still,
    )  # fmt: skip
