"""The folder that removed files wait in.

Each file lies under its whole old path, so undoing needs no other record. The paths start in a subfolder, called a
shelf here. Further shelves are numbered, and take the files whose paths are already in use.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote

from msvsm.cleanup.moving import DRAFT, is_second_copy, move
from msvsm.duplicates.finding import REMOVED
from msvsm.errors import StorageError
from msvsm.media.files import StrPath
from msvsm.records import Problem
from msvsm.support.output import failing_as_storage

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # what file managers leave in the folders that they show


@dataclass
class Undone:
    """The files that are back, by their old paths. `problems` names those that are still in the folder."""

    restored: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def held_copies(folder: Path, path: Path) -> list[Path]:
    """Where files that once had this `path` lie in `folder`."""
    return [place for shelf in _shelves(folder) if os.path.lexists(place := _place(shelf, path))]


def hold(folder: Path, path: Path) -> None:
    """Move a file into `folder`. If another file of that path is already there, it goes on a further shelf."""
    for number in count(1):
        place = _place(folder / (REMOVED if number == 1 else f"{REMOVED}-{number}"), path)
        if not os.path.lexists(place) or is_second_copy(path, place):
            return move(path, place)


def undo(folder: StrPath) -> Undone:
    """Put back the files that `apply` moved to `folder`. Nothing is overwritten, and nothing else there is touched."""
    folder, undone = Path(folder), Undone()
    if not folder.is_dir():
        raise StorageError(f"{folder}: no such folder")
    for shelf in reversed(_shelves(folder)):  # of two files that had one path, the later goes back
        for place in _held_files(shelf, undone.problems):
            home = _home(place.relative_to(shelf))
            try:
                move(place, home)
                undone.restored.append(str(home))
            except OSError as error:
                undone.problems.append(Problem(str(home), f"{error.strerror}; it is still at {place}"))
    undone.restored.sort()
    return undone


def _shelves(folder: Path) -> list[Path]:
    with failing_as_storage(folder):
        shelves = [one for one in folder.glob(f"{REMOVED}*") if one.name.rstrip("-0123456789") == REMOVED]
    return sorted(shelves, key=lambda shelf: (len(shelf.name), shelf.name))


def _held_files(shelf: Path, problems: list[Problem]) -> Iterator[Path]:
    """The files on a shelf. Each folder is removed once the caller has emptied it."""

    def note(error: OSError) -> None:
        problems.append(Problem(error.filename, error.strerror or "cannot be listed"))

    for parent, _, names in os.walk(shelf, topdown=False, onerror=note):
        for path in (Path(parent, name) for name in sorted(names)):
            if path.name.endswith(DRAFT):  # of a copy that was stopped; its source is still in place
                path.unlink()
            elif path.name not in _LITTER:
                yield path
        with suppress(OSError):
            Path(parent).rmdir()


def _place(shelf: Path, path: Path) -> Path:
    """Where the file from `path` lies on a shelf. `_home` is the inverse."""
    return shelf.joinpath(quote(path.drive, safe=""), *path.parts[1:])


def _home(place: Path) -> Path:
    return Path(unquote(place.parts[0]) + os.sep, *place.parts[1:]) if os.name == "nt" else os.sep / place
