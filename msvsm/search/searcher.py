"""The one searcher: it takes the windows of a query as they come, and yields matches as they are finished."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from msvsm.config import Config, SearchSettings
from msvsm.describe.windows import WINDOW_OVERLAP
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Window
from msvsm.records import Costs, Match, Span
from msvsm.search.detection import Detection, detect, trimmed
from msvsm.search.ignoring import discounted
from msvsm.search.soundtracks import Dub, split_at_dubs, with_sound_weighed
from msvsm.search.stitching import LONGEST_JUMP, stitched


@dataclass(frozen=True)
class WindowResult:
    """What one window of a query showed. It is small, so windows can be searched in other processes."""

    span: Span
    detections: list[Detection]
    ignored: list[Match] = field(default_factory=list)  # the accepted matches with clips to discount
    damage: str = ""
    dubs: list[Dub] = field(default_factory=list)


@dataclass(frozen=True)
class Searcher:
    """Searches `collection`, discounting what the clips in `ignored` explain."""

    config: Config
    collection: Collection
    ignored: Collection | None = None
    trace: bool = False

    def search(self, query_id: str, windows: Iterable[Window], costs: Costs | None = None) -> Iterator[Match]:
        """A query's matches, rejected ones included. Each comes once a window has passed its end."""
        costs = costs or Costs()
        return Assembly(self.config).matches(self.search_window(query_id, window, costs) for window in windows)

    def search_window(self, query_id: str, window: Window, costs: Costs) -> WindowResult:
        """The first half of `search`. Give the results, in order, to an `Assembly`."""
        detections = detect(query_id, window, self.collection, self.config, costs, trace=self.trace)
        with costs.timing("fuse"):
            detections, dubs = with_sound_weighed(detections, window, self.collection, self.config)
        ignored = detect(query_id, window, self.ignored, self.config, costs) if self.ignored else []
        known = [one.match for one in ignored if one.match.accepted]
        return WindowResult(window.span, detections, known, window.damage, dubs)


class Assembly:
    """Turns the results of one query's windows into matches: it stitches, fuses, discounts and decides."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._open: dict[str, list[Detection]] = {}  # by reference, while a later window may continue one of them
        self._ignored: list[Match] = []
        self._dubs: list[Dub] = []
        self.seconds = 0.0  # how much of the query has been seen

    def matches(self, results: Iterable[WindowResult]) -> Iterator[Match]:
        """The matches, each as soon as no later window can change it. Their `query_seconds` is what had been seen."""
        for result in results:
            self.seconds = max(self.seconds, result.span.end)
            self._ignored += result.ignored
            self._dubs += result.dubs
            for detection in result.detections:
                self._open.setdefault(detection.match.ref_id, []).append(detection)
            yield from self._close(before=result.span.end - WINDOW_OVERLAP - LONGEST_JUMP)
        yield from self._close(before=math.inf)

    def _close(self, before: float) -> Iterator[Match]:
        for ref, detections in list(self._open.items()):
            if max(one.match.query_end for one in detections) >= before:
                continue
            del self._open[ref]
            for fused in self._config.fusion.fuse(stitched(detections)):
                if match := trimmed(replace(fused, query_seconds=self.seconds), Span(0, self.seconds)):
                    parts = (
                        part for one in split_at_dubs(match, self._dubs) for part in discounted(one, self._ignored)
                    )
                    yield from (decided(part, self._config.search) for part in parts)
        starts = (one.match.query_start for detections in self._open.values() for one in detections)
        needed_from = min([before, *starts])
        self._ignored = [match for match in self._ignored if match.query_end > needed_from]
        self._dubs = [dub for dub in self._dubs if dub.picture.ref_id in self._open]


def decided(match: Match, settings: SearchSettings) -> Match:
    """`match`, accepted or not by the user's conditions."""
    sure = match.accepted if settings.min_score is None else match.score >= settings.min_score
    evident = settings.evidence == "any" or settings.evidence in match.evidence
    return replace(match, accepted=sure and evident and match.query_span.seconds >= settings.min_seconds)
