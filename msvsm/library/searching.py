"""Searching an index for many queries at once: workers search windows, and this process assembles the matches."""

from __future__ import annotations

from collections.abc import Collection as Names
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from msvsm.describe.reading import Reader, Survey
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Window, first_damage
from msvsm.errors import MediaError
from msvsm.index.snapshot import Snapshot, SnapshotHandle
from msvsm.library.adding import weight
from msvsm.library.results import Examination
from msvsm.media import Source, VideoFile
from msvsm.media.clips import Frame
from msvsm.media.excerpts import frames_in
from msvsm.media.files import Selection, full_name, identity, stamp_of
from msvsm.records import Costs, Match, Problem, Span
from msvsm.search import Assembly, Searcher, WindowResult
from msvsm.search.best import best
from msvsm.search.versions import Clues, gather_clues
from msvsm.work.jobs import Failure, Job, NotMedia, Shared, Step, Workers
from msvsm.work.watchdog import deadline

MOST_TRACES = 4000  # about 100 kB each
_LONGEST_READ_THROUGH = 30.0  # seconds of a file that does not seek, for a closer look at a picture's frame
_FRAME_PIXELS = 320 * 180

Among = Mapping[str, Names[str]]
"""For some queries, by name, the only references that they may be found in."""


@dataclass(frozen=True)
class Search:
    """What the tasks of one search have in common."""

    reader: Shared[Reader]
    index: SnapshotHandle
    ignored: SnapshotHandle | None = None  # an index of clips to discount
    trace: bool = False
    itself: bool = True  # whether a query that is in the index may match its own file
    best: bool = False  # whether each stretch of a query keeps only one accepted match


def examine_sources(selection: Selection, search: Search, workers: Workers, among: Among) -> Examination:
    """Read each source, and search for it."""
    queries = [
        (_PictureQuery if isinstance(one, VideoFile) and one.is_picture else _Query)(
            search, one.name, _allowed(among, one.name), one
        )
        for one in selection.sources
    ]
    weights = [weight(stamp_of(source)) for source in selection.sources]
    whole = _run(list(zip(weights, queries, strict=True)), workers, selection.guesses)
    whole.problems[:0] = selection.problems
    return whole


@dataclass
class _Searched:
    """What a task brings back from some windows of a query."""

    results: list[WindowResult]
    names: dict[str, list[str]]  # of the references detected, by digest
    costs: Costs
    clues: Clues = field(default_factory=Clues)


@dataclass(frozen=True)
class _Query:
    """One query. Those of its methods that are no jobs run in workers."""

    search: Search
    name: str
    among: frozenset[str] | None
    source: Source

    def job(self) -> Job[Examination]:
        [survey] = yield Step([self.survey], share=0.02)
        if self.search.reader.value.config.search.windowed or len(survey.parts) == 1:
            return _assembled(self, (yield Step([partial(self.search_part, survey, part) for part in survey.parts])))
        pieces = yield Step([partial(self.describe_part, survey, part) for part in survey.parts], share=0.8)
        [searched] = yield Step([partial(self.search_windows, [Window.joined([one for one, _ in pieces])], Costs())])
        for _, costs in pieces:
            searched.costs.add(costs)
        return _assembled(self, [searched])

    def survey(self) -> Survey:
        self.search.index.open()  # a damaged index is refused before any decoding
        return self.search.reader.value.survey(self.source, hashed=False)

    def describe_part(self, survey: Survey, part: Span) -> tuple[Window, Costs]:
        costs = Costs()
        [window] = self.search.reader.value.query(self.source, survey, part, costs)
        return window, costs

    def search_part(self, survey: Survey, part: Span) -> _Searched:
        costs = Costs()
        return self.search_windows(self.search.reader.value.query(self.source, survey, part, costs), costs)

    def search_windows(self, windows: Iterable[Window], costs: Costs) -> _Searched:
        search, snapshot = self.search, self.search.index.open()
        config, collection = search.reader.value.config, self._collection(snapshot)
        ignored = search.ignored.open().collection if search.ignored else None
        searcher, results, clues = Searcher(config, collection, ignored, search.trace), [], []
        for window in windows:
            results.append(searcher.search_window(self.name, window, costs))
            clues += [gather_clues(window, results[-1].detections, collection, config)] if search.best else []
        digests = {one.match.ref_id for result in results for one in result.detections}
        return _Searched(
            results, {digest: self._names(snapshot, digest) for digest in digests}, costs, Clues.joined(clues)
        )

    def _collection(self, snapshot: Snapshot) -> Collection:
        collection = snapshot.collection
        if self.among is not None:
            collection = collection.only(snapshot.digests[ref] for ref in self.among if ref in snapshot.digests)
        own = self._own_digest(snapshot)
        if own and not self._names(snapshot, own):  # spares the dearest match of all, which would be dropped
            collection = collection.without(own)
        return collection

    def _own_digest(self, snapshot: Snapshot) -> str | None:
        return snapshot.digests.get(full_name(self.source.path)) if isinstance(self.source, VideoFile) else None

    def _names(self, snapshot: Snapshot, digest: str) -> list[str]:
        """The names of a content that this query may be said to copy."""
        names = [name for name in snapshot.names[digest] if self.among is None or name in self.among]
        if self.search.itself or not isinstance(self.source, VideoFile):
            return names
        return [name for name in names if identity(name) != identity(self.source.path)]


class _PictureQuery(_Query):
    source: VideoFile

    def job(self) -> Job[Examination]:
        [found] = yield Step([self.search_picture])
        return found

    def search_picture(self) -> Examination:
        from msvsm.media import pictures  # these are slow to load, and most searches have no picture
        from msvsm.search.pictures import PIXELS, PictureSearcher

        snapshot, reader, found = self.search.index.open(), self.search.reader.value, Examination()
        with deadline(reader.patience), found.costs.timing("decode"):
            picture = pictures.read(self.source.path, self.name, PIXELS, colour=True)
        own_frames = partial(_own_frames, snapshot, reader.patience)
        searcher = PictureSearcher(reader.config, self._collection(snapshot), own_frames, found.costs)
        matches = searcher.search(self.name, picture)
        if self.search.ignored:
            clips = self.search.ignored.open()
            known = replace(
                searcher, collection=clips.collection, own_frames=partial(_own_frames, clips, reader.patience)
            )
            matches = [] if any(one.accepted for one in known.search(self.name, picture)) else matches
        if self.search.best:
            matches = [one for one in matches if one.accepted][:1] + [one for one in matches if not one.accepted]
        names = {one.ref_id: self._names(snapshot, one.ref_id) for one in matches}
        found.matches, found.seconds[self.name] = _named(matches, names, once=self.search.best), 0.0
        return found


def _own_frames(snapshot: Snapshot, patience: float, digest: str, spans: Sequence[Span]) -> list[tuple[float, Frame]]:
    """The frames of an indexed video in some spans, if its file is at hand and they are quick to reach."""
    with suppress(MediaError), deadline(patience):
        if (video := snapshot.online(digest)) and (max(spans).end < _LONGEST_READ_THROUGH or video.facts().seekable):
            return list(frames_in(video, spans, _FRAME_PIXELS))
    return []


def _allowed(among: Among, name: str) -> frozenset[str] | None:
    return frozenset(among[name]) if name in among else None


def _run(queries: Sequence[tuple[float, _Query]], workers: Workers, guesses: set[str]) -> Examination:
    whole, results = Examination(), {query.name: Examination() for _, query in queries}

    def job(query: _Query) -> Job[None]:
        try:
            results[query.name] = own = yield from query.job()
        except Failure as failure:
            if not (isinstance(failure, NotMedia) and query.name in guesses):
                results[query.name].problems.append(Problem(query.name, str(failure)))
            return
        if own.traces:
            ranked = sorted(whole.traces + own.traces, key=lambda one: (-one.match.score, one.match.query_id))
            whole.traces, own.traces = ranked[:MOST_TRACES], []

    workers.run("Searching", [(work, job(query)) for work, query in queries])
    for result in results.values():
        whole.extend(result)
    return whole


def _assembled(query: _Query, parts: Sequence[_Searched]) -> Examination:
    found, assembly = Examination(), Assembly(query.search.reader.value.config)
    results = [result for part in parts for result in part.results]
    names = {digest: own for part in parts for digest, own in part.names.items()}
    for part in parts:
        found.costs.add(part.costs)
    with found.costs.timing("fuse"):
        by_digest = list(assembly.matches(results))
        if query.search.best:
            chosen = best((one for one in by_digest if one.accepted), Clues.joined(part.clues for part in parts))
            by_digest = chosen + [one for one in by_digest if not one.accepted]
    seconds = found.seconds[query.name] = assembly.seconds
    found.matches = sorted(
        _named((replace(match, query_seconds=seconds) for match in by_digest), names, once=query.search.best),
        key=lambda one: (not one.accepted, one.query_start, -one.score, one.ref_id, one.ref_start),
    )
    if damage := first_damage(result.damage for result in results):
        found.problems.append(Problem(query.name, damage, partly_read=True))
    accepted = (one for result in results for one in result.detections if one.match.accepted)
    named = [
        replace(one, match=replace(one.match, ref_id=name)) for one in accepted for name in names[one.match.ref_id]
    ]
    found.traces = [one for one in named if one.trace]
    found.heard = [one.match for one in named if one.match.evidence == "sound"]
    return found


def _named(matches: Iterable[Match], names: Mapping[str, list[str]], *, once: bool) -> list[Match]:
    """Each match with a content, under each of that content's names or, with `once`, under the first."""
    every = ((one, name) for one in matches for name in sorted(names[one.ref_id])[: 1 if once else None])
    return [replace(one, ref_id=name, ref_path=name) for one, name in every]
