"""Deduplicating: index the files, search for each among the others, and compare those that overlap."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msvsm.duplicates import advice
from msvsm.duplicates.comparing import Comparer
from msvsm.duplicates.copies import Copy, Duplicates
from msvsm.duplicates.exploring import Explorer
from msvsm.duplicates.grouping import Grouping, by_name
from msvsm.errors import MediaError
from msvsm.index.catalogue import require_index
from msvsm.index.contents import IndexedFile, names_under
from msvsm.index.decisions import Decisions, read_decisions
from msvsm.library import Index
from msvsm.media import Source
from msvsm.media.files import Inputs, StrPath, find, identity, listed, was_deleted, without_links
from msvsm.records import Problem

REMOVED = "removed-by-msvsm"
"""How the folders start that `apply` moves files to. Those are on their way out, so never pass for copies to keep."""
_SOURCES_SHOWN = 5  # of a clip, in a report


def is_removed(path: str) -> bool:
    return any(folder.startswith(REMOVED) for folder in Path(path).parts[:-1])


def find_duplicates(
    index: Index,
    paths: Inputs | None,
    *,
    protect: StrPath | Iterable[StrPath] = (),
    ignore: Inputs = (),
    exclude: Sequence[str] = (),
    min_score: float | None = None,
    ask_again: bool = False,
) -> Duplicates:
    """The duplicates of `paths` among themselves and all else in `index`. With None, those of the whole index.

    Unless `ask_again`, the copies that the user once chose to keep side by side are left out.
    """
    protection = _Protection(protect)
    with index, index.ignoring(ignore) as ignored:
        names, problems = _indexed(index, paths, exclude)
        require_index(index.path)
        decisions = Decisions() if ask_again else read_decisions(index.path)
        files = index.files()
        chosen = [file for file in files.values() if names is None or file.name in names]
        videos, asked = {file.digest: file for file in files.values()}, {file.digest for file in chosen}
        explorer = Explorer(index, videos, ignored, min_score)
        met = explorer.explore(asked)
        problems += _failed(files.values(), explorer.failures)
        if any(videos[digest].sparse for digest in met):  # a full reading may have found damage
            files |= {name: now for name, now in index.files().items() if name in files and now.digest in videos}
            damaged = (files[one.name] for one in chosen if files[one.name].damage != one.damage)
            problems += [Problem(file.name, file.damage, partly_read=True) for file in damaged]
        every = _copies((file for file in files.values() if file.digest in met), protection)
        copies = {digest: _undecided(same, decisions) for digest, same in every.items()}
        best = {digest: same[0] for digest, same in copies.items()}
        comparer = Comparer(best, videos, explorer.overlaps, index.workers)
        grouping = Grouping(best, explorer.overlaps, comparer, decisions.keeps_both)
        grouping.choose()
    asked &= copies.keys()
    keepers, comparisons = grouping.keepers, comparer.comparisons
    wanted = {keepers[digest] for digest in asked}
    sets = [members for members in grouping.versions() if not wanted.isdisjoint(members)]
    set_of = {digest: members for members in sets for digest in members}

    def related(digest: str, other: str) -> bool:
        return other in set_of.get(digest, ()) or decisions.keeps_both(digest, other)

    by_path = {copy.path: copy for same in copies.values() for copy in same}
    contained = list(advice.contained(copies, explorer.overlaps, keepers, asked, related))
    shown = ((clip.path, source) for clip in contained for source in clip.within[:_SOURCES_SHOWN])
    comparer.sketch((by_path[clip].sha256, by_path[source].sha256) for clip, source in shown)
    return Duplicates(
        advice.groups(copies, keepers, comparisons, asked),
        contained,
        problems + sorted(comparer.problems, key=lambda problem: (problem.path, problem.cause)),
        len(chosen),
        advice.versions(copies, sets, comparisons),
        by_path,
        comparisons,
        sum(decisions.keeps(copy.path, digest) for digest in asked for copy in every[digest]),
    )


class _Protection:
    """The files under some paths, by whatever names they are reached."""

    def __init__(self, paths: StrPath | Iterable[StrPath]) -> None:
        given: list[StrPath] = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        for path in given:
            if not (os.fspath(path) and Path(path).exists()):  # a slip of the keys would protect nothing
                raise MediaError(os.fspath(path), "no such file or folder to protect")
        self._identities = {*map(identity, given), *(identity(source.name) for source in find(given).sources)}

    def covers(self, name: str) -> bool:
        places = (Path(name), *Path(name).parents, *Path(os.path.realpath(name)).parents) if self._identities else ()
        return any(identity(place) in self._identities for place in places)


def _indexed(index: Index, paths: Inputs | None, exclude: Sequence[str]) -> tuple[set[str] | None, list[Problem]]:
    """Bring the index up to date with `paths`, and name their files. An absent path may be a disk that it knows."""
    if paths is None:
        return None, []
    given = listed(paths)
    absent = [one for one in given if not isinstance(one, Source) and not os.path.lexists(one)]
    offline: set[str] = set()
    if absent:
        known = (name for name, file in index.files().items() if not was_deleted(name, file.device))
        offline, unknown = names_under(known, absent)
        strangers = {problem.path for problem in unknown}
        given = [one for one in given if isinstance(one, Source) or one not in absent or os.fspath(one) in strangers]
    added = index.add(given, exclude=[*exclude, f"{REMOVED}*"], sparsely=True)
    return {*added.described, *added.reused, *added.unchanged, *offline}, added.problems


def _failed(files: Iterable[IndexedFile], failures: Mapping[str, str]) -> list[Problem]:
    """A problem for each name of the contents in `failures`. Nothing is missed in a file that is gone."""
    failed = (file for file in files if file.digest in failures and not is_removed(file.name))
    return [Problem(file.name, failures[file.digest]) for file in failed if not was_deleted(file.name, file.device)]


def _copies(files: Iterable[IndexedFile], protection: _Protection) -> dict[str, list[Copy]]:
    """The files of each content, the best first. One that was deleted or overwritten never passes for a copy."""
    present = {
        file.name: file for file in files if not was_deleted(file.name, file.device) and not is_removed(file.name)
    }
    copies: dict[str, list[Copy]] = {}
    for name in without_links(sorted(present)):
        file, online = present[name], os.path.exists(name)  # noqa: PTH110 (it never raises)
        if not online or file.is_current:
            copies.setdefault(file.digest, []).append(_copy(file, online=online, protected=protection.covers(name)))
    for same in copies.values():
        same.sort(key=lambda copy: (not copy.online, not copy.protected, Path(copy.path).is_symlink(), *by_name(copy)))
    return copies


def _copy(file: IndexedFile, *, online: bool, protected: bool) -> Copy:
    facts, path = file.facts, Path(file.name)
    only_name = online and not path.is_symlink() and path.stat().st_nlink == 1
    return Copy(
        file.name,
        facts.width,
        facts.height,
        file.seconds,
        round(8 * facts.bytes / (file.seconds or 1)),
        facts.bytes,
        facts.has_sound,
        partly_read=bool(file.damage),
        online=online,
        protected=protected,
        frees=facts.bytes * only_name,
        sha256=file.digest,
    )


def _undecided(same: Sequence[Copy], decisions: Decisions) -> list[Copy]:
    """Of identical files that the user chose to keep, one stands for all. It leads, unless a better one is new."""
    kept = [copy for copy in same if decisions.keeps(copy.path, copy.sha256)]
    rest = [copy for copy in same if copy not in kept]
    return sorted([*kept[:1], *rest], key=lambda copy: (not copy.online, not copy.protected))
