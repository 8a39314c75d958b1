"""How much of each other two videos show, and whether that makes them duplicates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msvsm.index.contents import IndexedFile
from msvsm.records import Match, Span, covered_seconds

# Shares of a video. Two that each have much of their own, as after a long shared intro, fail `_NEARLY_ALL`.
_MOST = 0.7
_NEARLY_ALL = 0.8
_WORTH_A_LOOK = 0.4
_HALF = 0.5


@dataclass
class Shown:
    """The stretches of one video that another has."""

    seen: list[Span] = field(default_factory=list)
    moving: list[Span] = field(default_factory=list)
    heard: list[Span] = field(default_factory=list)
    framing: list[Span] = field(default_factory=list)  # where the other is only an inset in this one


class Overlaps:
    """Accepted matches between videos, by digest. A video's match with itself shows how much of it can match at all."""

    def __init__(self, videos: Mapping[str, IndexedFile]) -> None:
        self._videos = videos
        self._shown: dict[str, dict[str, Shown]] = defaultdict(lambda: defaultdict(Shown))

    def add(self, seen: Iterable[Match], heard: Iterable[Match]) -> None:
        for match in seen:
            for shown, span in self._sides(match):
                shown.seen.append(span)
                shown.moving += [] if match.still else [span]
            if match.inset:
                self._shown[match.query_id][match.ref_id].framing.append(match.query_span)
        for match in heard:
            for shown, span in self._sides(match):
                shown.heard.append(span)

    def others(self, video: str) -> list[str]:
        return sorted(self._shown[video].keys() - {video})

    def share(self, video: str, others: Iterable[str]) -> float:
        """How much of `video` the others hold between them: of its picture, or of its sound if it has no picture."""
        return self._part(video, [span for other in others for span in self._held(video, other)])

    def may_be_alike(self, a: str, b: str) -> bool:
        same_kind = bool(self._videos[a].facts.width) == bool(self._videos[b].facts.width)
        return same_kind and min(self.share(a, [b]), self.share(b, [a])) >= _WORTH_A_LOOK

    def plainly_alike(self, a: str, b: str) -> bool:
        """Alike, whatever their matches with themselves would show."""
        return self.may_be_alike(a, b) and _enough(self.share(a, [b]), self.share(b, [a])) and not self._static(a, b)

    def alike(self, a: str, b: str) -> bool:
        if self.plainly_alike(a, b):
            return True
        if not self.may_be_alike(a, b) or (self._static(a, b) and self._sound_differs(a, b)):
            return False  # the tracks of an album share their cover, and talks their title slide
        # Black and blank stretches match nothing, so they count for neither side.
        return _enough(*(self.share(x, [y]) / (self.share(x, [x]) or 1) for x, y in ((a, b), (b, a))))

    def _held(self, video: str, other: str) -> list[Span]:
        shown = self._shown[video].get(other, Shown())
        if not self._videos[video].facts.width:
            return shown.heard
        return [] if covered_seconds(shown.framing) > _HALF * covered_seconds(shown.seen) else shown.seen

    def _static(self, a: str, b: str) -> bool:
        return bool(self._videos[a].facts.width) and self._part(a, self._shown[a][b].moving) < _HALF

    def _sound_differs(self, a: str, b: str) -> bool:
        audible = min(self._part(x, self._shown[x][x].heard) for x in (a, b))
        return audible >= _HALF and min(self._part(x, self._shown[x][y].heard) for x, y in ((a, b), (b, a))) < _HALF

    def _part(self, video: str, spans: list[Span]) -> float:
        return min(1.0, covered_seconds(spans) / self._videos[video].seconds) if spans else 0.0

    def _sides(self, match: Match) -> list[tuple[Shown, Span]]:
        query, ref = match.query_id, match.ref_id
        return [(self._shown[query][ref], match.query_span), (self._shown[ref][query], match.ref_span)]


def _enough(one: float, other: float) -> bool:
    return min(one, other) >= _MOST and max(one, other) >= _NEARLY_ALL
