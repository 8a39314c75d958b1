"""Deduplicating: index the files, search for each one's stored description, and group what overlaps."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msvsm.duplicates import grouping
from msvsm.duplicates.copies import Copy, Duplicates, best_first
from msvsm.duplicates.overlaps import Overlaps
from msvsm.index.catalogue import require_index
from msvsm.index.contents import IndexedFile, names_under
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library import Index
from msvsm.media import Source
from msvsm.media.files import Inputs, listed, without_links
from msvsm.records import Match, Problem


def find_duplicates(
    index: Index,
    paths: Inputs | None,
    *,
    ignore: Inputs = (),
    exclude: Sequence[str] = (),
    min_score: float | None = None,
) -> Duplicates:
    """The duplicates of `paths` among themselves and all else in `index`. With None, those of the whole index."""
    with index, index.ignoring(ignore) as ignored:
        names, problems = _indexed(index, paths, exclude)
        require_index(index.path)
        files = index.files()
        chosen = [file for file in files.values() if names is None or file.name in names]
        asked = {file.digest for file in chosen}
        search = _Search(index, files, ignored, min_score)
        copies = _copies(files.values(), search.explore(asked))
    problems += [Problem(file.name, search.failures[file.digest]) for file in chosen if file.digest in search.failures]
    asked &= copies.keys()
    leader = grouping.leaders(copies, search.overlaps)
    return Duplicates(
        grouping.groups(copies, search.overlaps, leader, asked),
        grouping.contained(copies, search.overlaps, leader, asked),
        problems,
        len(chosen),
    )


class _Search:
    """It knows each content by its digest, and searches for one of its files."""

    def __init__(
        self, index: Index, files: Mapping[str, IndexedFile], ignored: SnapshotHandle | None, min_score: float | None
    ) -> None:
        self._index, self._files, self._ignored, self._min_score = index, files, ignored, min_score
        self._videos = {file.digest: file for file in files.values()}
        self.overlaps = Overlaps(self._videos)
        self.failures: dict[str, str] = {}

    def explore(self, asked: set[str]) -> set[str]:
        """Learn enough to group the contents `asked` about. Returns them and all that they overlap."""
        self._run("Comparing", asked)
        near = {other for _, other in self._candidates(asked)} - asked
        self._run("Comparing with the rest of the index", near)
        unsure = [pair for pair in self._candidates(asked | near) if not self.overlaps.plainly_alike(*pair)]
        self._run("Looking closer", {digest for pair in unsure for digest in pair}, itself=True)
        return asked | {other for digest in asked for other in self.overlaps.others(digest)}

    def _candidates(self, digests: Iterable[str]) -> list[tuple[str, str]]:
        return [(a, b) for a in digests for b in self.overlaps.others(a) if self.overlaps.may_be_alike(a, b)]

    def _run(self, stage: str, digests: set[str], *, itself: bool = False) -> None:
        files = [self._videos[digest] for digest in sorted(digests)]
        among = {file.name: [file.name] for file in files} if itself else None
        found = self._index.examine_stored(
            files, among=among, ignored=self._ignored, stage=stage, min_score=self._min_score
        )
        self.failures |= {self._files[problem.path].digest: problem.cause for problem in found.problems}
        matches = self._by_digest(found.accepted())
        heard = [match for match in matches if match.evidence == "sound"]
        # A match of picture and sound has the picture's times, and the sound's own may differ.
        both = {(match.query_id, match.ref_id) for match in matches if match.evidence == "picture+sound"}
        heard += [match for match in self._by_digest(found.heard) if (match.query_id, match.ref_id) in both]
        self.overlaps.add((match for match in matches if "picture" in match.evidence), heard)

    def _by_digest(self, matches: Iterable[Match]) -> list[Match]:
        """Less those with a file that another process has added meanwhile."""
        return [
            replace(match, query_id=self._files[match.query_id].digest, ref_id=self._files[match.ref_id].digest)
            for match in matches
            if match.ref_id in self._files
        ]


def _indexed(index: Index, paths: Inputs | None, exclude: Sequence[str]) -> tuple[set[str] | None, list[Problem]]:
    """Bring the index up to date with `paths`, and name their files. An absent path may be a disk that it knows."""
    if paths is None:
        return None, []
    given = listed(paths)
    absent = [one for one in given if not isinstance(one, Source) and not os.path.lexists(one)]
    offline: set[str] = set()
    if absent:
        offline, unknown = names_under((name for name, file in index.files().items() if not file.is_gone), absent)
        strangers = {problem.path for problem in unknown}
        given = [one for one in given if isinstance(one, Source) or one not in absent or os.fspath(one) in strangers]
    added = index.add(given, exclude=exclude)
    return {*added.described, *added.reused, *added.unchanged, *offline}, added.problems


def _copies(files: Iterable[IndexedFile], wanted: set[str]) -> dict[str, list[Copy]]:
    """The files of the `wanted` contents. One that was deleted or overwritten must never pass for a copy to keep."""
    present = {file.name: file for file in files if file.digest in wanted and not file.is_gone}
    copies: dict[str, list[Copy]] = {}
    for name in without_links(sorted(present)):
        file, online = present[name], os.path.exists(name)  # noqa: PTH110 (it never raises)
        if not online or file.is_current:
            facts, bit_rate = file.facts, round(8 * file.facts.bytes / (file.seconds or 1))
            shape = facts.width, facts.height, file.seconds, bit_rate, facts.bytes
            copies.setdefault(file.digest, []).append(Copy(name, *shape, facts.has_sound, bool(file.damage), online))
    return {digest: best_first(same) for digest, same in copies.items()}
