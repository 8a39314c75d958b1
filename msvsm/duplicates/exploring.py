"""Searching an index for its own videos, at a cost that grows gently however many of them share a stretch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from msvsm.config import Config
from msvsm.describe.windows import stored_windows
from msvsm.descriptions.described import Window
from msvsm.duplicates.overlaps import WORTH_A_LOOK, Overlaps
from msvsm.duplicates.screening import Screen
from msvsm.index.contents import IndexedFile
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library import Index
from msvsm.records import Costs, Match, Span, covered_seconds
from msvsm.search import Assembly, Searcher, WindowResult
from msvsm.timing.spans import outside
from msvsm.work.jobs import Failure, Job, Shared, Step

_FIRST_ROUND, _GROWTH = 2, 3  # videos, and how many times more each round has than the last
_FEW_WINDOWS, _REPEATS, _MOST = 4, 3, 0.8
_SHORTEST = 1.0  # seconds that are worth a search


class Explorer:
    """Searches in rounds of growing size, so that what one round finds crowded is spared in the next.

    The rounds follow the order of the digests, which is as good as random and does not depend on the workers.
    """

    def __init__(
        self, index: Index, videos: Mapping[str, IndexedFile], ignored: SnapshotHandle | None, min_score: float | None
    ) -> None:
        config = index.config if min_score is None else index.config.with_search(min_score=min_score)
        self._index, self._config, self._ignored, self._videos = index, Shared(config), ignored, videos
        self.overlaps = Overlaps(videos)
        self.failures: dict[str, str] = {}

    def explore(self, asked: Collection[str]) -> set[str]:
        """Learn enough to group the digests `asked` about. Returns them and all that they overlap."""
        overlaps, screen = self.overlaps, Screen(self._index, self._videos)
        self._in_rounds("Searching", {*asked, *screen.follow_leads(asked)})
        while gained := screen.follow_matches(overlaps, asked):
            self._in_rounds("Searching again", gained)
        self.failures |= screen.failures
        pairs = ((one, other) for one in asked for other in overlaps.others(one) if other not in asked)
        near = {other for one, other in pairs if overlaps.likeness(one, other) >= WORTH_A_LOOK}
        self._in_rounds("Searching the rest of the index", near)
        return {*asked, *(other for one in asked for other in overlaps.others(one))}

    def _in_rounds(self, stage: str, digests: Collection[str]) -> None:
        rounds, waiting = list[list[str]](), sorted(digests)
        while waiting:
            size = _FIRST_ROUND * _GROWTH ** len(rounds)
            rounds.append(waiting[:size])
            del waiting[:size]
        search = partial(_search, self._config, self._index.snapshot_handle(), self._ignored)
        for number, own in enumerate(rounds, 1):
            found: dict[str, list[Match]] = {}
            wanted = {digest: self._unexplored(digest) for digest in own}
            jobs = [
                (1 + sum(span.seconds for span in spans), self._job(digest, partial(search, digest, spans), found))
                for digest, spans in wanted.items()
                if spans
            ]
            self._index.workers.run(f"{stage}, round {number} of {len(rounds)}", jobs)
            for digest, matches in sorted(found.items()):
                self.overlaps.add(digest, matches)

    def _unexplored(self, digest: str) -> list[Span]:
        crowded = self.overlaps.crowded(digest)
        return outside(Span(0.0, self._videos[digest].seconds), crowded, _SHORTEST if crowded else 1e-6)

    def _job(self, digest: str, search: Callable[[], list[Match]], found: dict[str, list[Match]]) -> Job[None]:
        try:
            [matches] = yield Step([search])
        except Failure as failure:
            self.failures[digest] = str(failure)
        else:  # less any with a file that another process has added meanwhile
            found[digest] = [match for match in matches if match.ref_id in self._videos]


def _search(
    config: Shared[Config], index: SnapshotHandle, ignored: SnapshotHandle | None, digest: str, spans: Sequence[Span]
) -> list[Match]:
    """The accepted matches of some stretches of an indexed video, with digests for ids."""
    collection = index.open().collection
    if digest not in collection:  # another process has just removed it
        return []
    searcher = Searcher(config.value, collection.without(digest), ignored.open().collection if ignored else None)
    whole, matches = list(stored_windows(collection.described(digest), config.value)), list[Match]()
    for span in spans:
        windows = [replace(one, span=one.span.clipped(span)) for one in whole if one.span.overlap(span)]
        matches += _search_windows(searcher, digest, windows)
    return matches


def _search_windows(searcher: Searcher, digest: str, windows: Sequence[Window]) -> list[Match]:
    """Each minute of a still or a loop matches every minute of its copy, which would cost the square of its length.

    So three windows go first. A reference that is such a copy in all three is taken to be one throughout, which reading
    the two will test, and is left out of the other windows.
    """
    probes = {0, len(windows) // 2, len(windows) - 2} if len(windows) > _FEW_WINDOWS else set()
    results = {number: searcher.search_window(digest, windows[number], Costs()) for number in sorted(probes)}
    found = [_monotonous(result) for result in results.values()]
    span = Span(windows[0].span.start, windows[-1].span.end)
    assumed = [_throughout(found[0][ref], span) for ref in sorted(set.intersection(*map(set, found or [{}])))]
    assumed = [match for match in assumed if match.query_span.seconds > _MOST * span.seconds]
    for match in assumed:
        searcher = replace(searcher, collection=searcher.collection.without(match.ref_id))
    every = (results.get(number) or searcher.search_window(digest, one, Costs()) for number, one in enumerate(windows))
    return [*assumed, *(match for match in Assembly(searcher.config).matches(every) if match.accepted)]


def _monotonous(result: WindowResult) -> dict[str, Match]:
    """By reference, for those that show a whole window as a still or several times over: the match most in step."""
    by_ref = defaultdict(list)
    for match in (one.match for one in result.detections):
        if match.accepted and match.evidence == "picture" and not match.inset:
            by_ref[match.ref_id].append(match)
    found, enough = {}, _MOST * result.span.seconds
    for ref, matches in by_ref.items():
        still = covered_seconds([match.query_span for match in matches if match.still]) > enough
        looped = sum(match.query_span.seconds for match in matches) > _REPEATS * enough
        if still or (looped and covered_seconds([match.query_span for match in matches]) > enough):
            found[ref] = min(matches, key=lambda match: abs(match.ref_start - match.query_start))
    return {} if result.ignored else found


def _throughout(match: Match, span: Span) -> Match:
    """`match`, carried on for as long as both videos last."""
    offset = 0.0 if match.still else match.ref_start - match.query_start
    start, end = span.clipped(Span(-offset, match.ref_seconds - offset))
    return replace(match, query_start=start, query_end=end, ref_start=start + offset, ref_end=end + offset, speed=1.0)
