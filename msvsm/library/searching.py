"""Searching an index for many queries at once: workers search windows, and this process assembles the matches."""

from __future__ import annotations

from collections.abc import Collection as Names
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from msvsm.describe.reading import Reader, Survey
from msvsm.describe.windows import stored_windows
from msvsm.descriptions.described import Window, first_damage
from msvsm.index.snapshot import Snapshot, SnapshotHandle
from msvsm.library.adding import weight
from msvsm.media import Source, VideoFile
from msvsm.media.files import Selection, full_name, identity, stamp_of
from msvsm.records import Costs, Match, Problem, Span
from msvsm.search import Assembly, Detection, Searcher, WindowResult
from msvsm.work.jobs import Failure, Job, NotMedia, Shared, Step, Workers

MOST_TRACES = 4000  # about 100 kB each

Among = Mapping[str, Names[str]]
"""For some queries, by name, the only references that they may be found in."""


class Matches(list[Match]):
    """A list of matches. Its `problems` name the files that were skipped or only partly read."""

    def __init__(self, matches: Iterable[Match] = (), problems: Iterable[Problem] = ()) -> None:
        super().__init__(matches)
        self.problems = list(problems)


@dataclass
class Examination:
    """All that a search learnt."""

    matches: list[Match] = field(default_factory=list)  # rejected ones too, in the order of the queries
    problems: list[Problem] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)
    seconds: dict[str, float] = field(default_factory=dict)  # the length of each query that could be read
    traces: list[Detection] = field(default_factory=list)  # if asked for: the detectors' best accepted matches
    heard: list[Match] = field(default_factory=list)  # of stored queries: sound's own matches, before fusion

    def accepted(self) -> Matches:
        return Matches((match for match in self.matches if match.accepted), self.problems)

    def extend(self, other: Examination) -> None:
        self.matches += other.matches
        self.problems += other.problems
        self.heard += other.heard
        self.seconds |= other.seconds
        self.costs.add(other.costs)


@dataclass(frozen=True)
class Search:
    """What the tasks of one search have in common."""

    reader: Shared[Reader]
    index: SnapshotHandle
    ignored: SnapshotHandle | None = None  # an index of clips to discount
    trace: bool = False
    itself: bool = True  # whether a query that is in the index may match its own file


def examine_sources(selection: Selection, search: Search, workers: Workers, among: Among) -> Examination:
    """Read each source, and search for it."""
    queries = [_SourceQuery(search, source.name, _allowed(among, source.name), source) for source in selection.sources]
    weights = [weight(stamp_of(source)) for source in selection.sources]
    whole = _run("Searching", list(zip(weights, queries, strict=True)), workers, selection.guesses)
    whole.problems[:0] = selection.problems
    return whole


def examine_stored(
    seconds: Mapping[str, float], search: Search, workers: Workers, among: Among, stage: str
) -> Examination:
    """Search for indexed files by their stored descriptions. `seconds` has each one's length, by name."""
    queries = [(1 + length, _StoredQuery(search, name, _allowed(among, name))) for name, length in seconds.items()]
    return _run(stage, queries, workers, set())


@dataclass
class _Searched:
    """What a task brings back from some windows of a query."""

    results: list[WindowResult]
    names: dict[str, list[str]]  # of the references detected, by digest
    costs: Costs


@dataclass(frozen=True)
class _Query:
    """One query. Those of its methods that are no jobs run in workers."""

    search: Search
    name: str
    among: frozenset[str] | None

    def job(self) -> Job[list[_Searched]]:
        raise NotImplementedError

    def search_windows(self, windows: Iterable[Window], costs: Costs) -> _Searched:
        search, snapshot = self.search, self.search.index.open()
        collection = snapshot.collection
        if self.among is not None:
            collection = collection.only(snapshot.digests[ref] for ref in self.among if ref in snapshot.digests)
        own = self._own_digest(snapshot)
        if own and not self._names(snapshot, own):  # spares the dearest match of all, which would be dropped
            collection = collection.without(own)
        ignored = search.ignored.open().collection if search.ignored else None
        searcher = Searcher(search.reader.value.config, collection, ignored, search.trace)
        results = [searcher.search_window(self.name, window, costs) for window in windows]
        digests = {one.match.ref_id for result in results for one in result.detections}
        return _Searched(results, {digest: self._names(snapshot, digest) for digest in digests}, costs)

    def _own_digest(self, snapshot: Snapshot) -> str | None:
        raise NotImplementedError

    def _names(self, snapshot: Snapshot, digest: str) -> list[str]:
        """The names of a content that this query may be said to copy."""
        return [name for name in snapshot.names[digest] if self.among is None or name in self.among]


@dataclass(frozen=True)
class _SourceQuery(_Query):
    source: Source

    def job(self) -> Job[list[_Searched]]:
        [survey] = yield Step([self.survey], share=0.02)
        if self.search.reader.value.config.search.windowed or len(survey.parts) == 1:
            return (yield Step([partial(self.search_part, survey, part) for part in survey.parts]))
        pieces = yield Step([partial(self.describe_part, survey, part) for part in survey.parts], share=0.8)
        [searched] = yield Step([partial(self.search_windows, [Window.joined([one for one, _ in pieces])], Costs())])
        for _, costs in pieces:
            searched.costs.add(costs)
        return [searched]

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

    def _own_digest(self, snapshot: Snapshot) -> str | None:
        return snapshot.digests.get(full_name(self.source.path)) if isinstance(self.source, VideoFile) else None

    def _names(self, snapshot: Snapshot, digest: str) -> list[str]:
        names = super()._names(snapshot, digest)
        if self.search.itself or not isinstance(self.source, VideoFile):
            return names
        return [name for name in names if identity(name) != identity(self.source.path)]


class _StoredQuery(_Query):
    """Each content that it matches is given under just one of its names."""

    def job(self) -> Job[list[_Searched]]:
        return (yield Step([self.search_stored]))

    def search_stored(self) -> _Searched:
        snapshot = self.search.index.open()
        digest = self._own_digest(snapshot)  # None if another process has just removed it
        windows = (
            stored_windows(snapshot.collection.described(digest), self.search.reader.value.config) if digest else []
        )
        return self.search_windows(windows, Costs())

    def _own_digest(self, snapshot: Snapshot) -> str | None:
        return snapshot.digests.get(self.name)

    def _names(self, snapshot: Snapshot, digest: str) -> list[str]:
        return (
            super()._names(snapshot, digest)[:1] if self.search.itself or digest != self._own_digest(snapshot) else []
        )


def _allowed(among: Among, name: str) -> frozenset[str] | None:
    return frozenset(among[name]) if name in among else None


def _run(stage: str, queries: Sequence[tuple[float, _Query]], workers: Workers, guesses: set[str]) -> Examination:
    whole, results = Examination(), {query.name: Examination() for _, query in queries}

    def job(query: _Query) -> Job[None]:
        try:
            parts = yield from query.job()
        except Failure as failure:
            if not (isinstance(failure, NotMedia) and query.name in guesses):
                results[query.name].problems.append(Problem(query.name, str(failure)))
            return
        results[query.name] = own = _assembled(query, parts)
        if own.traces:
            ranked = sorted(whole.traces + own.traces, key=lambda one: (-one.match.score, one.match.query_id))
            whole.traces, own.traces = ranked[:MOST_TRACES], []

    workers.run(stage, [(work, job(query)) for work, query in queries])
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
    seconds = found.seconds[query.name] = assembly.seconds
    found.matches = sorted(
        (replace(match, ref_id=name, query_seconds=seconds) for match in by_digest for name in names[match.ref_id]),
        key=lambda one: (not one.accepted, one.query_start, -one.score, one.ref_id, one.ref_start),
    )
    if damage := first_damage(result.damage for result in results):
        found.problems.append(Problem(query.name, damage, partly_read=True))
    accepted = (one for result in results for one in result.detections if one.match.accepted)
    named = [
        replace(one, match=replace(one.match, ref_id=name)) for one in accepted for name in names[one.match.ref_id]
    ]
    found.traces = [one for one in named if one.trace]
    if isinstance(query, _StoredQuery):
        found.heard = [one.match for one in named if one.match.evidence == "sound"]
    return found
