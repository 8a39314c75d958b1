"""Searching an index for many queries at once."""

from __future__ import annotations

from collections.abc import Collection as Names
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from msvsm.describe import Query
from msvsm.files import Finding, full_name, identity, stamp_of
from msvsm.ignoring import discounted
from msvsm.index.adding import weight
from msvsm.index.snapshot import Snapshot, Ticket, redeem
from msvsm.media import Source, VideoFile
from msvsm.records import Costs, Match, Problem, Span
from msvsm.search import Sighting, conclude, sight
from msvsm.work.jobs import Failure, Job, NotMedia, Shared, Step, Workers
from msvsm.work.reading import Reader, Survey

MOST_TRACES = 4000  # about 100 kB each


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
    traces: list[Sighting] = field(default_factory=list)  # if asked for: the detectors' best accepted matches

    def accepted(self) -> Matches:
        return Matches((match for match in self.matches if match.accepted), self.problems)


@dataclass(frozen=True)
class Plan:
    """What the tasks of one search have in common."""

    reader: Shared[Reader]
    index: Ticket
    ignored: Ticket | None = None  # an index of clips to discount
    trace: bool = False
    itself: bool = True  # whether a query that is in the index may match its own file


@dataclass
class _Seen:
    """What was found in a part of a query."""

    sightings: list[Sighting] = field(default_factory=list)
    ignored: list[Sighting] = field(default_factory=list)
    names: dict[str, list[str]] = field(default_factory=dict)  # of the references sighted, by digest
    end: float = 0.0
    damage: str = ""
    costs: Costs = field(default_factory=Costs)


def examine(finding: Finding, plan: Plan, workers: Workers, among: Mapping[str, Names[str]] | None) -> Examination:
    results = {source.name: Examination() for source in finding.sources}
    whole, jobs = Examination(problems=list(finding.problems)), []
    for source in finding.sources:
        allowed = None if among is None or source.name not in among else frozenset(among[source.name])
        job = _job(
            _Asking(plan, source, allowed), results[source.name], whole.traces, guess=source.name in finding.guesses
        )
        jobs.append((weight(stamp_of(source)), job))
    workers.run("Searching", jobs)
    for result in results.values():
        whole.matches += result.matches
        whole.problems += result.problems
        whole.seconds |= result.seconds
        whole.costs.add(result.costs)
    return whole


def _job(asking: _Asking, result: Examination, traces: list[Sighting], *, guess: bool) -> Job[None]:
    name, config = asking.source.name, asking.plan.reader.value.config
    try:
        [survey] = yield Step([asking.survey], share=0.02)
        if config.search.windowed or len(survey.parts) == 1:
            parts = yield Step([partial(asking.search_part, survey, part) for part in survey.parts])
        else:
            pieces = yield Step([partial(asking.describe_part, survey, part) for part in survey.parts], share=0.8)
            parts = yield Step([partial(asking.search, [Query.joined([piece for piece, _ in pieces])], Costs())])
            for _, costs in pieces:
                result.costs.add(costs)
    except Failure as failure:
        result.problems += [] if guess and isinstance(failure, NotMedia) else [Problem(name, str(failure))]
        return
    for part in parts:
        result.costs.add(part.costs)
    if damage := next((part.damage for part in parts if part.damage), ""):
        result.problems.append(Problem(name, damage, partly_read=True))
    seconds = result.seconds[name] = max(part.end for part in parts)
    sightings = [
        replace(sighting, match=replace(sighting.match, ref_id=ref))
        for part in parts
        for sighting in part.sightings
        for ref in part.names[sighting.match.ref_id]
    ]
    ignored = [sighting for part in parts for sighting in part.ignored]
    with result.costs.timing("fuse"):
        result.matches = discounted(conclude(sightings, seconds, config), ignored, config.search)
    if new := [sighting for sighting in sightings if sighting.trace]:
        traces[:] = sorted(traces + new, key=lambda one: (-one.match.score, one.match.query_id))[:MOST_TRACES]


@dataclass(frozen=True)
class _Asking:
    """One query. Its methods are the tasks that run in workers."""

    plan: Plan
    source: Source
    among: frozenset[str] | None

    def survey(self) -> Survey:
        redeem(self.plan.index)  # a damaged index is refused before any decoding
        return self.plan.reader.value.survey(self.source, hashed=False)

    def describe_part(self, survey: Survey, part: Span) -> tuple[Query, Costs]:
        costs = Costs()
        [piece] = self.plan.reader.value.query(self.source, survey, part, costs)
        return piece, costs

    def search_part(self, survey: Survey, part: Span) -> _Seen:
        costs = Costs()
        return self.search(self.plan.reader.value.query(self.source, survey, part, costs), costs)

    def search(self, pieces: Iterable[Query], costs: Costs) -> _Seen:
        plan, name, seen = self.plan, self.source.name, _Seen(costs=costs)
        config, snapshot = plan.reader.value.config, redeem(plan.index)
        collection = snapshot.collection
        if self.among is not None:
            collection = collection.only(snapshot.digests[ref] for ref in self.among if ref in snapshot.digests)
        own = isinstance(self.source, VideoFile) and snapshot.digests.get(full_name(self.source.path))
        if own and not self._names(snapshot, own):  # spares the dearest match of all, which would be dropped
            collection = collection.without(own)
        for piece in pieces:
            seen.sightings += sight(name, piece, collection, config, costs, trace=plan.trace)
            if plan.ignored:
                seen.ignored += sight(name, piece, redeem(plan.ignored).collection, config, costs)
            seen.end, seen.damage = max(seen.end, piece.span.end), seen.damage or piece.damage
        seen.names = {digest: self._names(snapshot, digest) for digest in {one.match.ref_id for one in seen.sightings}}
        return seen

    def _names(self, snapshot: Snapshot, digest: str) -> list[str]:
        """The names of a content that this query may be said to copy."""
        names = [name for name in snapshot.names[digest] if self.among is None or name in self.among]
        if self.plan.itself or not isinstance(self.source, VideoFile):
            return names
        return [name for name in names if identity(name) != identity(self.source.path)]
