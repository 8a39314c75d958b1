"""Carrying out a plan. Each file and its keeper are checked again just before the file is taken away."""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msvsm.cleanup.holding import held_copies, hold
from msvsm.cleanup.moving import sha256
from msvsm.cleanup.plans import KEEP, REMOVE, PlanRow, read_plan
from msvsm.duplicates.finding import is_removed
from msvsm.errors import MsvsmError, StorageError
from msvsm.index import upkeep
from msvsm.index.catalogue import require_index
from msvsm.index.decisions import remember
from msvsm.media import VideoFile
from msvsm.media.files import Stamp, StrPath, identity, stamp_of
from msvsm.records import Problem
from msvsm.work.jobs import Progress


@dataclass
class Applied:
    """What became of a plan's `remove` rows, by path. In a dry run, what would."""

    removed: list[str] = field(default_factory=list)
    bytes: int = 0  # that are free once the folder or the trash is emptied
    removed_before: list[str] = field(default_factory=list)  # by an earlier run
    problems: list[Problem] = field(default_factory=list)  # the rows that were skipped


def apply(
    plan: StrPath,
    *,
    move_to: StrPath | None = None,
    trash: bool = False,
    index: StrPath | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Applied:
    """Take away the files that a plan marks `remove`: into the folder `move_to`, or to the `trash`.

    An `index` forgets them, and remembers which duplicates were kept side by side. It is safe to stop at any moment,
    and to run again.
    """
    if trash == (move_to is not None):
        raise MsvsmError("give either a folder to move the files to, or the trash")
    folder = None if move_to is None else Path(move_to).absolute()
    if folder and os.path.lexists(folder) and not folder.is_dir():
        raise StorageError(f"{folder}: not a folder")
    if index is not None:
        require_index(Path(index))
    rows, applied = read_plan(plan), Applied()
    checker = _Checker(rows, Path(plan).stat().st_mtime_ns)
    to_remove = list({row.path: row for row in rows if row.action == REMOVE}.values())
    for number, row in enumerate(to_remove, 1):
        try:
            _take_away(row, checker, folder, applied, dry_run=dry_run)
        except (_Unsafe, OSError) as error:
            applied.problems.append(Problem(row.path, getattr(error, "strerror", None) or str(error)))
        if progress:
            progress("Checking" if dry_run else "Checking and moving", number, len(to_remove))
    if index is not None and not dry_run:
        try:
            upkeep.remove(Path(index), applied.removed + applied.removed_before)
            remember(Path(index), _kept_together(rows))
        except StorageError as error:  # the files have moved, and the caller must still learn which
            applied.problems.append(Problem(os.fspath(index), f"not updated, so apply the plan again ({error})"))
    return applied


class _Unsafe(Exception):
    """Why a row must be skipped."""


def _take_away(row: PlanRow, checker: _Checker, folder: Path | None, applied: Applied, *, dry_run: bool) -> None:
    path = Path(row.path)
    if folder and not os.path.lexists(path) and held_copies(folder, path):
        applied.removed_before.append(row.path)
        return
    checker.check(row)
    status = path.lstat()
    if folder and not dry_run:
        hold(folder, path)
    elif not dry_run:
        from send2trash import send2trash

        send2trash(row.path)
    applied.removed.append(row.path)
    applied.bytes += status.st_size if status.st_nlink == 1 and not stat.S_ISLNK(status.st_mode) else 0


class _Checker:
    """Checks a plan's rows against the files as they are now."""

    def __init__(self, rows: Sequence[PlanRow], plan_modified_ns: int) -> None:
        self._plan_modified_ns = plan_modified_ns
        self._checksums = {row.path: row.checksum for row in rows if row.checksum}
        self._to_remove = {identity(row.path) for row in rows if row.action == REMOVE}
        self._kept = {row.path for row in rows if row.action == KEEP}
        self._keepers: dict[tuple[str, str], str] = {}
        for row in rows:
            if row.action == KEEP and Path(row.path).exists():
                self._keepers.setdefault(("group", row.group), row.path)
                self._keepers.setdefault(("versions", row.versions), row.path)
        self._sha256 = cache(lambda path, _stamp: sha256(Path(path)))

    def check(self, row: PlanRow) -> None:
        """Raise `_Unsafe` unless the file and its keeper are both as they were when the plan was made."""
        if row.path in self._kept:
            raise _Unsafe("the plan also has a row that keeps it")
        keeper = row.keeper or self._keeper_for(row)
        its_keeper = f"its keeper {keeper}"
        if identity(keeper) == identity(row.path):
            raise _Unsafe(f"{its_keeper} is the very same file")
        if identity(keeper) in self._to_remove or is_removed(os.path.realpath(keeper)):
            raise _Unsafe(f"{its_keeper} is to be removed too")
        keeper_stamp = self._unchanged(keeper, its_keeper, self._checksums.get(keeper, row.keeper_checksum))
        own_stamp = self._unchanged(row.path, "it", row.checksum)
        # Reading the two may have taken minutes.
        for path, name, stamp in (keeper, its_keeper, keeper_stamp), (row.path, "it", own_stamp):
            if stamp_of(VideoFile(path)) != stamp:
                raise _Unsafe(f"{name} changed while it was being checked")

    def _keeper_for(self, row: PlanRow) -> str:
        """For a keeper or a version that someone has marked `remove`: the file that they kept in its place."""
        for key in ("group", row.group), ("versions", row.versions):
            if key[1] and key in self._keepers:
                return self._keepers[key]
        raise _Unsafe("the plan names no keeper for it")

    def _unchanged(self, path: str, name: str, checksum: str) -> Stamp:
        """The file's stamp, if it is as the plan has it. Without a checksum, it must be older than the plan."""
        if not (stamp := stamp_of(VideoFile(path))):
            raise _Unsafe(f"{name} is gone")
        if not Path(path).is_file():
            raise _Unsafe(f"{name} is not an ordinary file")
        is_newer_than_plan = max(stamp.modified, stamp.changed) > self._plan_modified_ns
        has_changed = self._sha256(path, stamp) != checksum if checksum else is_newer_than_plan
        if has_changed:
            raise _Unsafe(f"{name} has changed since the plan was made")
        return stamp


def _kept_together(rows: Sequence[PlanRow]) -> list[dict[str, str]]:
    """For each group of which several files stay, their checksums by path."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        if row.action == KEEP and Path(row.path).is_file():
            groups[row.group or row.keeper or row.path][row.path] = row.checksum
    several = (files for files in groups.values() if len(files) > 1)
    return [{path: checksum or sha256(Path(path)) for path, checksum in files.items()} for files in several]
