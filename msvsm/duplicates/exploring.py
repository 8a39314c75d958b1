"""Searching an index for its own videos, at a cost that grows gently however many of them share a stretch."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from msvsm.config import Config
from msvsm.describe.windows import stored_windows
from msvsm.duplicates.overlaps import WORTH_A_LOOK, Overlaps
from msvsm.index.contents import IndexedFile
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library import Index
from msvsm.records import Match, Span
from msvsm.search import Searcher
from msvsm.timing.spans import outside
from msvsm.work.jobs import Failure, Job, Shared, Step

_FIRST_ROUND, _GROWTH = 2, 3  # videos, and how many times more each round has than the last
_SHORTEST = 1.0  # seconds that are worth a search


class Explorer:
    """Searches in rounds of growing size, so that what one round finds crowded is spared in the next.

    The rounds follow the order of the digests, which is as good as random and does not depend on the workers.
    """

    def __init__(
        self, index: Index, videos: Mapping[str, IndexedFile], ignored: SnapshotHandle | None, min_score: float | None
    ) -> None:
        config = index.config if min_score is None else index.config.with_search(min_score=min_score)
        self._search = partial(_search, Shared(config), index.snapshot_handle(), ignored)
        self._workers, self._videos = index.workers, videos
        self.overlaps = Overlaps(videos)
        self.failures: dict[str, str] = {}

    def explore(self, asked: Collection[str]) -> set[str]:
        """Learn enough to group the digests `asked` about. Returns them and all that they overlap."""
        overlaps = self.overlaps
        self._in_rounds("Searching", asked)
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
        for number, own in enumerate(rounds, 1):
            found: dict[str, list[Match]] = {}
            wanted = {digest: self._unexplored(digest) for digest in own}
            jobs = [
                (1 + sum(span.seconds for span in spans), self._job(digest, spans, found))
                for digest, spans in wanted.items()
                if spans
            ]
            self._workers.run(f"{stage}, round {number} of {len(rounds)}", jobs)
            for digest, matches in sorted(found.items()):
                self.overlaps.add(digest, matches)

    def _unexplored(self, digest: str) -> list[Span]:
        crowded = self.overlaps.crowded(digest)
        return outside(Span(0.0, self._videos[digest].seconds), crowded, _SHORTEST if crowded else 1e-6)

    def _job(self, digest: str, spans: Sequence[Span], found: dict[str, list[Match]]) -> Job[None]:
        try:
            [matches] = yield Step([partial(self._search, digest, spans)])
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
        windows = (replace(one, span=one.span.clipped(span)) for one in whole if one.span.overlap(span))
        matches += (match for match in searcher.search(digest, windows) if match.accepted)
    return matches
