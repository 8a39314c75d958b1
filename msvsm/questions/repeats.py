"""Finding what occurs twice or more, such as intros, credits, adverts and jingles, with no sample to search for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from msvsm.config import Config
from msvsm.describe.windows import stored_spans, stored_windows
from msvsm.index.contents import IndexedFile
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library import Index
from msvsm.media.files import InputsOrData, StrPath
from msvsm.questions.items import Likenesses, Place
from msvsm.questions.skipping import SkipLists, write_skip_lists
from msvsm.records import Costs, Evidence, Match, Problem, Span, covered_seconds
from msvsm.search import Searcher
from msvsm.search.chains import as_one, chains
from msvsm.search.elsewhere import searching_elsewhere
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Failure, Job, Shared, Step

MIN_SECONDS = 3.0
_LARGEST_WAVE = 16  # windows that are searched side by side, none knowing what the others find
_LONGEST_GAP, _SAME_OFFSET, _MOST_DRIFT = 3.0, 0.5, 2.0  # seconds
_MOSTLY = 0.6  # the share of an occurrence for which a kind of evidence must hold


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
    with index:
        added = index.add(paths, exclude=exclude)
        known = index.files()
        files = [known[name] for name in sorted({*added.described, *added.reused, *added.unchanged})]
        search = _Search(index, files)
        search.run()
    names = {file.digest: file.name for file in reversed(files)}
    matches = [replace(one, query_id=names[one.query_id], ref_id=names[one.ref_id]) for one in search.matches]
    twins = [_whole(file, names[file.digest]) for file in files if names[file.digest] != file.name]
    seconds = {file.name: file.seconds for file in files}
    return Repeats(
        _items([*twins, *matches], seconds, min_seconds), seconds, added.problems + search.problems, search.costs
    )


class _Search:
    """Searches for each window of each content by its stored description. Matches name contents by their digests.

    A stretch that was found as an occurrence is not searched for again, so an item costs as much as it has
    occurrences, and not as much as they have pairs. The waves are fixed, so results do not depend on the workers.
    """

    def __init__(self, index: Index, files: Sequence[IndexedFile]) -> None:
        self._index, self._contents = index, {file.digest: file for file in files}
        self._known = defaultdict[tuple[str, str], list[Span]](list)  # by digest and kind of evidence
        self.matches, self.problems, self.costs = list[Match](), list[Problem](), Costs()

    def run(self) -> None:
        config = self._index.config
        windows = [
            (digest, span) for digest, file in self._contents.items() for span in stored_spans(file.seconds, config)
        ]
        if windows:
            self._index.workers.run("Looking for repeats", [(1.0, self._job(windows))])

    def _job(self, windows: Sequence[tuple[str, Span]]) -> Job[None]:
        search = partial(
            _search, Shared(self._index.config), self._index.snapshot_handle(), Shared(list(self._contents))
        )
        waiting, size, left = iter(windows), 1, len(windows)
        while wave := list(islice(waiting, size)):
            tasks = [partial(search, digest, span, self._known_in(digest, span)) for digest, span in wave]
            try:
                results = yield Step(tasks, share=len(wave) / left)
            except Failure as failure:
                results = []
                names = dict.fromkeys(self._contents[digest].name for digest, _ in wave)
                self.problems += [Problem(name, str(failure), partly_read=True) for name in names]
            for matches, costs in results:
                self.costs.add(costs)
                self.matches += matches
                for match in matches:
                    for kind in match.evidence.split("+"):
                        self._known[match.ref_id, kind].append(match.ref_span)
            size, left = min(2 * size, _LARGEST_WAVE), left - len(wave)

    def _known_in(self, digest: str, window: Span) -> dict[str, list[Span]]:
        return {
            kind: [one for one in self._known[digest, kind] if one.overlap(window)] for kind in ("picture", "sound")
        }


def _search(
    config: Shared[Config],
    index: SnapshotHandle,
    among: Shared[list[str]],
    digest: str,
    span: Span,
    known: Mapping[str, list[Span]],
) -> tuple[list[Match], Costs]:
    collection, costs = index.open().collection.only(among.value), Costs()
    windows = (one for one in stored_windows(collection.described(digest), config.value) if one.span == span)
    matches = Searcher(searching_elsewhere(config.value, digest, known), collection).search(digest, windows, costs)
    return [match for match in matches if _is_a_repeat(match)], costs


def _is_a_repeat(match: Match) -> bool:
    """A still picture is like itself at any offset, so within one video it takes sound to make it a repeat."""
    as_it_was = not match.mirrored and abs(match.speed - 1) * match.query_span.seconds < _MOST_DRIFT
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
    likenesses = Likenesses()
    joined = [
        chain for own in by_query.values() for chain in chains(own, longest_gap=_LONGEST_GAP, tolerance=_SAME_OFFSET)
    ]
    for chain in sorted(joined, key=lambda chain: -as_one(chain).query_span.seconds):
        match = as_one(chain)
        shift = (sum(match.ref_span) - sum(match.query_span)) / 2
        seen = (
            _share(spans[name, "picture"], span)
            for name, span in ((match.query_id, match.query_span), (match.ref_id, match.ref_span))
        )
        # Two adverts that each repeat are not one item for having the same music.
        if any(one.evidence != "sound" for one in chain) or min(seen) < _MOSTLY:
            likenesses.join(Place(match.query_id, match.query_span), match.ref_id, shift)

    def occurrence(item: int, path: str, span: Span) -> Occurrence:
        seen, heard = (_share(spans[path, kind], span) for kind in ("picture", "sound"))
        evidence: Evidence = "picture+sound" if min(seen, heard) >= _MOSTLY else "picture" if seen >= heard else "sound"
        return Occurrence(item, path, *span.clipped(Span(0.0, seconds[path])), evidence)

    return [[occurrence(n, *place) for place in item] for n, item in enumerate(likenesses.items(min_seconds), 1)]


def _share(spans: Iterable[Span], whole: Span) -> float:
    return covered_seconds([span.clipped(whole) for span in spans if span.overlap(whole)]) / whole.seconds
