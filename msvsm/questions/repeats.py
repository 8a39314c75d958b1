"""Finding what occurs twice or more, such as intros, credits, adverts and jingles, with no sample to search for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from msvsm.describe.reading import Reader, Survey
from msvsm.index.contents import IndexedFile
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library import Index
from msvsm.library.frames import take_frames
from msvsm.media import Source, VideoFile
from msvsm.media.files import InputsOrData, StrPath
from msvsm.media.spooling import spooled
from msvsm.questions.items import Likenesses, Place
from msvsm.questions.skipping import SkipLists, write_skip_lists
from msvsm.records import Costs, Evidence, Match, Problem, Span, covered_seconds
from msvsm.search import Searcher
from msvsm.search.chains import as_one, chains
from msvsm.search.elsewhere import searching_elsewhere
from msvsm.search.versions import BLANK_RANGE
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Failure, Job, Shared, Step

MIN_SECONDS = 3.0
_LARGEST_WAVE = 16  # parts of files that are searched side by side, none knowing what the others find
_LONGEST_GAP, _SAME_OFFSET, _MOST_DRIFT = 3.0, 0.5, 3.0  # seconds
_OTHER_SPEED = 0.05
_MOSTLY = 0.6  # the share of an occurrence for which a kind of evidence must hold


_Found = tuple[list[Match], Costs]


@dataclass(frozen=True)
class Occurrence:
    """One place where an item occurs. Items are numbered from 1, in the order in which they first occur."""

    item: int
    path: str
    start: float
    end: float
    evidence: Evidence

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True)
class Repeats:
    """Each of the `items` is a list of its occurrences. `seconds` has the length of each file that was looked at."""

    items: list[list[Occurrence]]
    seconds: dict[str, float]
    problems: list[Problem] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)

    def write_skip_lists(self, folder: StrPath | OutputFolder) -> SkipLists:
        """Write NAME.edl, as Kodi and Jellyfin read it, for each file that has something to skip."""
        spans = {path: list[Span]() for path in self.seconds}
        for occurrence in (occurrence for item in self.items for occurrence in item):
            spans[occurrence.path].append(occurrence.span)
        return write_skip_lists(
            folder if isinstance(folder, OutputFolder) else OutputFolder(folder), spans, self.seconds
        )


def find_repeats(
    index: Index, paths: InputsOrData, *, min_seconds: float = MIN_SECONDS, exclude: Sequence[str] = ()
) -> Repeats:
    """What repeats among `paths`, which are added to `index`. Its other files take no part."""
    with index, spooled(paths) as given:
        added = index.add(given, exclude=exclude)
        known, unfiled = index.files(), {one.name: one for one in given if isinstance(one, Source)}
        files = [known[name] for name in sorted({*added.described, *added.reused, *added.unchanged})]
        names = {file.digest: file.name for file in reversed(files)}
        firsts = (file for file in files if names[file.digest] == file.name)
        search = _Search(index, {file.digest: unfiled.get(file.name) or VideoFile(file.name) for file in firsts})
        search.run()
        matches = [replace(one, query_id=names[one.query_id], ref_id=names[one.ref_id]) for one in search.matches]
        twins = [_whole(file, names[file.digest]) for file in files if names[file.digest] != file.name]
        seconds = {file.name: file.seconds for file in files}
        items = _without_blanks(_items([*twins, *matches], seconds, min_seconds), index)
    return Repeats(items, seconds, added.problems + search.problems, search.costs)


class _Search:
    """Searches for each of some indexed `sources`, by digest, among them all. Matches name them by digest too.

    They are read again, since a stored description has too few frames to tell one moment of a talk from another.
    A stretch that was found as an occurrence is not searched for again, so an item costs as much as it has
    occurrences, and not as much as they have pairs. The waves are fixed, so results do not depend on the workers.
    """

    def __init__(self, index: Index, sources: Mapping[str, Source]) -> None:
        self._index, self._sources, self._reader = index, sources, index.reader()
        self._known: dict[str, list[Match]] = {digest: [] for digest in sources}  # by their reference
        self.matches, self.problems, self.costs = list[Match](), list[Problem](), Costs()

    def run(self) -> None:
        surveys: dict[str, Survey] = {}

        def survey(digest: str) -> Job[None]:
            with self._noting_failure(digest):
                [surveys[digest]] = yield Step([partial(_survey, self._reader, self._sources[digest])])

        self._index.workers.run("Opening", [(1.0, survey(digest)) for digest in self._sources])
        parts = [(digest, part) for digest in self._sources if digest in surveys for part in surveys[digest].parts]
        task = partial(_search, self._reader, self._index.snapshot_handle(), Shared(list(self._sources)))
        done, size = 0, 1
        while wave := parts[done : done + size]:
            tasks = [
                partial(task, digest, self._sources[digest], surveys[digest], part, self._known[digest])
                for digest, part in wave
            ]
            self._run_wave(f"Looking for repeats, from part {done + 1:,} of {len(parts):,}", wave, tasks)
            done, size = done + size, min(2 * size, _LARGEST_WAVE)

    def _run_wave(self, stage: str, wave: Sequence[tuple[str, Span]], tasks: Sequence[Callable[[], _Found]]) -> None:
        results: dict[int, _Found] = {}

        def job(place: int) -> Job[None]:
            with self._noting_failure(wave[place][0]):
                [results[place]] = yield Step([tasks[place]])

        self._index.workers.run(stage, [(1.0, job(place)) for place in range(len(wave))])
        for matches, costs in (results[place] for place in sorted(results)):
            self.costs.add(costs)
            self.matches += matches
            for match in matches:
                self._known[match.ref_id].append(match)

    @contextmanager
    def _noting_failure(self, digest: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.problems.append(Problem(self._sources[digest].name, str(failure), partly_read=True))


def _survey(reader: Shared[Reader], source: Source) -> Survey:
    return reader.value.survey(source, hashed=False)


def _search(
    reader: Shared[Reader], index: SnapshotHandle, among: Shared[list[str]],
    digest: str, source: Source, survey: Survey, part: Span, known: Sequence[Match],
) -> _Found:  # fmt: skip
    """`known` has the matches that lead to this source."""
    collection, found, costs = index.open().collection.only(among.value), list[Match](), Costs()
    for window in reader.value.query(source, survey, part, costs):
        here = (one for one in (*known, *found) if one.ref_id == digest and one.ref_span.overlap(window.span))
        searcher = Searcher(searching_elsewhere(reader.value.config, digest, list(here)), collection)
        found += filter(_is_a_repeat, searcher.search(digest, [window], costs))
    return found, costs


def _is_a_repeat(match: Match) -> bool:
    """A still picture is like itself at any offset, so within one video it takes sound to make it a repeat."""
    drift = abs(match.speed - 1) * match.query_span.seconds
    as_it_was = not match.mirrored and drift < min(_MOST_DRIFT, _OTHER_SPEED * match.query_span.seconds + 0.1)
    return match.accepted and as_it_was and not (match.still and match.query_id == match.ref_id)


def _whole(file: IndexedFile, twin: str) -> Match:
    evidence: Evidence = "sound" if not file.facts.width else "picture+sound" if file.facts.has_sound else "picture"
    return Match(file.name, twin, 0.0, file.seconds, 0.0, file.seconds, evidence=evidence)


def _items(matches: Iterable[Match], seconds: Mapping[str, float], min_seconds: float) -> list[list[Occurrence]]:
    by_query, spans = defaultdict[str, list[Match]](list), defaultdict[tuple[str, str], list[Span]](list)
    for match in matches:
        by_query[match.query_id].append(match)
        for kind in match.evidence.split("+"):
            spans[match.query_id, kind].append(match.query_span)
            spans[match.ref_id, kind].append(match.ref_span)
    links = (chains(own, longest_gap=_LONGEST_GAP, tolerance=_SAME_OFFSET) for own in by_query.values())
    joined = [(all(one.evidence == "sound" for one in chain), as_one(chain)) for own in links for chain in own]
    likenesses = Likenesses()
    for only_heard, match in sorted(joined, key=lambda pair: (pair[0], -pair[1].query_span.seconds)):
        link = Place(match.query_id, match.query_span), match.ref_id, (sum(match.ref_span) - sum(match.query_span)) / 2
        sides = (match.query_id, match.query_span), (match.ref_id, match.ref_span)
        both_seen = min(_share(spans[name, "picture"], span) for name, span in sides) >= _MOSTLY
        # Two adverts are not one item for having the same music, nor is a theme many for repeating a few bars.
        misleads = only_heard and ((both_seen and not likenesses.knows(*link)) or likenesses.is_a_loop(*link))
        if match.query_span.seconds >= min_seconds - _SAME_OFFSET and not misleads:
            likenesses.join(*link)

    def occurrence(item: int, path: str, span: Span) -> Occurrence:
        seen, heard = (_share(spans[path, kind], span) for kind in ("picture", "sound"))
        evidence: Evidence = "picture+sound" if min(seen, heard) >= _MOSTLY else "picture" if seen >= heard else "sound"
        return Occurrence(item, path, *span.clipped(Span(0.0, seconds[path])), evidence)

    return [[occurrence(n, *place) for place in item] for n, item in enumerate(likenesses.items(min_seconds), 1)]


def _without_blanks(items: Sequence[list[Occurrence]], index: Index) -> list[list[Occurrence]]:
    """A match runs on through black, so the black after two airings of an advert would be an item of its own."""
    moments = {item[0]: np.linspace(*item[0].span, 7)[1:-1].tolist() for item in items if item[0].evidence == "picture"}
    times = defaultdict[str, list[float]](list)
    for first, own in moments.items():
        times[first.path] += own
    ranges = take_frames(index, times, set(), np.ptp) if times else {}
    blank = {one for one, own in moments.items() if max(ranges[one.path].get(at, 255) for at in own) <= BLANK_RANGE}
    kept = (item for item in items if item[0] not in blank)
    return [[replace(occurrence, item=number) for occurrence in item] for number, item in enumerate(kept, 1)]


def _share(spans: Iterable[Span], whole: Span) -> float:
    return covered_seconds([span.clipped(whole) for span in spans if span.overlap(whole)]) / whole.seconds
