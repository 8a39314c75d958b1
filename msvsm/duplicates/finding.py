"""Deduplicating: index the files, search for each one's stored description, and group what overlaps."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msvsm.config import Config
from msvsm.describe import stored_query
from msvsm.duplicates import grouping
from msvsm.duplicates.copies import Copy, Duplicates, best_first
from msvsm.duplicates.overlaps import Overlaps
from msvsm.files import Inputs, is_gone, listed, without_links
from msvsm.ignoring import discounted
from msvsm.index import Index
from msvsm.index.adding import is_current
from msvsm.index.catalogue import FileRow, VideoRow, has_catalogue, open_catalogue
from msvsm.index.snapshot import Ticket, redeem
from msvsm.index.upkeep import files_under
from msvsm.media import Source
from msvsm.records import Costs, Match, Problem
from msvsm.search import Sighting, conclude, sight
from msvsm.work.jobs import Failure, Job, Shared, Step, Workers


def find_duplicates(
    index: Index, paths: Inputs | None, *, ignore: Inputs = (), exclude: Sequence[str] = ()
) -> Duplicates:
    """The duplicates of `paths` among themselves and all else in `index`. With None, those of the whole index."""
    with index, index.ignoring(ignore) as ignored:
        names, problems = _indexed(index, paths, exclude)
        files, videos = _contents(index.path)
        chosen = [file for file in files if names is None or file.name in names]
        asked = {file.digest for file in chosen}
        search = _Search(index.workers, StoredSearch(Shared(index.config), index.ticket(), ignored), videos)
        copies = _copies(files, videos, search.explore(asked))
    problems += [Problem(file.name, search.failures[file.digest]) for file in chosen if file.digest in search.failures]
    asked &= copies.keys()
    leader = grouping.leaders(copies, search.overlaps)
    return Duplicates(
        grouping.groups(copies, search.overlaps, leader, asked),
        grouping.contained(copies, search.overlaps, leader, asked),
        problems,
        len(chosen),
    )


@dataclass(frozen=True)
class StoredSearch:
    """The task of searching an index for one of its own videos. All ids are digests."""

    config: Shared[Config]
    index: Ticket
    ignored: Ticket | None = None

    def __call__(
        self, digest: str, among: Sequence[str] | None = None, *, trace: bool = False
    ) -> tuple[list[Match], list[Sighting]]:
        """The accepted matches and the detectors' sightings, in `among` or else in all the other videos."""
        config, snapshot, costs = self.config.value, redeem(self.index), Costs()
        if digest not in snapshot.videos:  # another process has just removed it
            return [], []
        described = snapshot.described(digest, list(config.detectors))
        collection = snapshot.collection.without(digest) if among is None else snapshot.collection.only(among)
        sightings, ignored = [], []
        for piece in stored_query(described, config):
            sightings += sight(digest, piece, collection, config, costs, trace=trace)
            if self.ignored:
                ignored += sight(digest, piece, redeem(self.ignored).collection, config, costs)
        matches = discounted(conclude(sightings, described.seconds, config), ignored, config.search)
        matched = {match.ref_id for match in matches if match.accepted}
        kept = [one for one in sightings if one.match.accepted and one.match.ref_id in matched]
        return [match for match in matches if match.accepted], kept


class _Search:
    def __init__(self, workers: Workers, task: StoredSearch, videos: Mapping[str, VideoRow]) -> None:
        self._workers, self._task, self._videos = workers, task, videos
        self.overlaps = Overlaps(videos)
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
        self._workers.run(stage, [(1 + self._videos[one].seconds, self._job(one, itself)) for one in sorted(digests)])

    def _job(self, digest: str, itself: bool) -> Job[None]:
        try:
            [(matches, sightings)] = yield Step([partial(self._task, digest, [digest] if itself else None)])
        except Failure as failure:
            self.failures[digest] = str(failure)
            return
        matches = [match for match in matches if match.ref_id in self._videos]
        heard = [match for match in matches if match.evidence == "sound"]
        # A match of picture and sound has the picture's times, so the sound's own come from its sightings.
        both = {match.ref_id for match in matches if match.evidence == "picture+sound"}
        heard += [one.match for one in sightings if one.match.evidence == "sound" and one.match.ref_id in both]
        self.overlaps.add((match for match in matches if "picture" in match.evidence), heard)


def _indexed(index: Index, paths: Inputs | None, exclude: Sequence[str]) -> tuple[set[str] | None, list[Problem]]:
    """Bring the index up to date with `paths`, and name their files. An absent path may be a disk that it knows."""
    if paths is None:
        return None, []
    given = listed(paths)
    absent = [one for one in given if not isinstance(one, Source) and not os.path.lexists(one)]
    offline: list[FileRow] = []
    if absent and has_catalogue(index.path):
        known = [file for file in _contents(index.path)[0] if not is_gone(file.name, file.device)]
        offline, unknown = files_under(known, absent)
        strangers = {problem.path for problem in unknown}
        given = [one for one in given if isinstance(one, Source) or one not in absent or os.fspath(one) in strangers]
    added = index.add(given, exclude=exclude)
    return {*added.described, *added.reused, *added.unchanged, *(file.name for file in offline)}, added.problems


def _contents(folder: Path) -> tuple[list[FileRow], dict[str, VideoRow]]:
    with open_catalogue(folder) as catalogue, catalogue.transaction():
        return catalogue.all(FileRow), {video.digest: video for video in catalogue.all(VideoRow)}


def _copies(files: Sequence[FileRow], videos: Mapping[str, VideoRow], wanted: set[str]) -> dict[str, list[Copy]]:
    """The files of the `wanted` contents. One that was deleted or overwritten must never pass for a copy to keep."""
    rows = {file.name: file for file in files if file.digest in wanted and not is_gone(file.name, file.device)}
    copies: dict[str, list[Copy]] = {}
    for name in without_links(sorted(rows)):
        video, online = videos[rows[name].digest], os.path.exists(name)  # noqa: PTH110 (it never raises)
        if not online or is_current(rows[name]):
            shape = video.width, video.height, video.seconds, round(8 * video.size / (video.seconds or 1)), video.size
            copy = Copy(name, *shape, bool(video.has_sound), bool(video.damage), online)
            copies.setdefault(video.digest, []).append(copy)
    return {digest: best_first(same) for digest, same in copies.items()}
