"""Finding the media among files and folders, and telling a deleted file from one on an unplugged disk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, TypeGuard

from msvsm.errors import MediaError
from msvsm.media import Source, VideoFile
from msvsm.media.kinds import MEDIA_ENDINGS, is_named_as_picture, may_be_media
from msvsm.records import Problem

StrPath = str | os.PathLike[str]
Input = StrPath | Source
Inputs = Input | Iterable[Input]
Data = bytes | bytearray | memoryview | IO[bytes]
InputsOrData = Input | Data | Iterable[Input | Data]

_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified: int
    changed: int


def stamp_of(source: Source) -> Stamp | None:
    """None for a source that is not a file, or is not there."""
    try:
        status = source.path.stat() if isinstance(source, VideoFile) else None
    except OSError:
        return None
    return status and Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def identity(path: StrPath) -> object:
    """Equal for all links to one file."""
    try:
        status = Path(path).stat()
    except OSError:
        return os.fspath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def full_name(path: StrPath) -> str:
    """An absolute path that keeps the links it was given by, unless `..` needs them followed."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return str(path)
    after = len(path.parts) - path.parts[::-1].index("..")
    return str(Path(*path.parts[:after]).resolve().joinpath(*path.parts[after:]))


def is_data(one: object) -> TypeGuard[Data]:
    """Whether an input is bytes or an open file."""
    return isinstance(one, bytes | bytearray | memoryview) or hasattr(one, "read")


def listed(inputs: InputsOrData) -> list[Any]:
    """One input or several, as a list."""
    return (
        list(inputs) if isinstance(inputs, Iterable) and not (isinstance(inputs, str) or is_data(inputs)) else [inputs]
    )


def as_source(one: Input) -> Source:
    return one if isinstance(one, Source) else VideoFile(one)


def as_video(one: Input) -> Source:
    """As `as_source`, for a question that a still picture cannot be asked. Raises `MediaError` for one."""
    if isinstance(source := as_source(one), VideoFile) and source.is_picture:
        raise MediaError(source.name, "a still picture, where a video is needed")
    return source


@dataclass
class Selection:
    """The sources that some inputs stand for, in a fixed order."""

    sources: list[Source] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    guesses: set[str] = field(default_factory=set)  # these names promise no media, so finding none is no news


def find(inputs: Inputs, exclude: Sequence[str] = (), *, as_library: bool = False, pictures: bool = False) -> Selection:
    """Expand folders. With `as_library`, paths are named in full and links to one file count once.

    With `pictures`, the still pictures in a folder count too.
    """
    given, selection = listed(inputs), Selection()
    paths: list[str] = []
    absent = 0
    for one in given:
        if isinstance(one, Source):
            selection.sources.append(one)
        elif is_data(one):
            raise TypeError("this call needs paths, and was given bytes or an open file")
        elif not os.fspath(one) or not os.path.lexists(one):
            selection.problems.append(Problem(os.fspath(one), "no such file or folder"))
            absent += 1
        else:
            top = full_name(one) if as_library else os.fspath(one)
            paths += _walk(top, exclude, selection, pictures) if os.path.isdir(top) else [top]  # noqa: PTH112
    if given and absent == len(given):
        raise MediaError(selection.problems[0].path, selection.problems[0].cause)
    selection.sources += map(VideoFile, without_links(paths) if as_library else paths)
    selection.sources = list({source.name: source for source in selection.sources}.values())
    return selection


def without_links(paths: Sequence[str]) -> list[str]:
    """One name for each file: the first that is no symbolic link, if there is one."""
    chosen: dict[object, str] = {}
    for path in sorted(paths, key=os.path.islink):
        chosen.setdefault(identity(path), path)
    return sorted(chosen.values())


def _walk(top: str, exclude: Sequence[str], selection: Selection, pictures: bool) -> Iterator[str]:
    folders, linked, seen = [top], list[str](), set()
    while folders or linked:  # links go last, so that a file is met under its own name first
        folder = (folders or linked).pop()
        if identity(folder) in seen:
            continue
        seen.add(identity(folder))
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            selection.problems.append(Problem(folder, error.strerror or "cannot be listed"))
            continue
        inner = []
        for entry in entries:
            ending = PurePath(entry.name).suffix.lower()
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS or _excluded(entry.path, exclude):
                continue
            if os.path.isdir(entry):  # noqa: PTH112 (it never raises)
                if not entry.is_symlink():
                    inner.append(entry.path)
                elif not Path(top).resolve().is_relative_to(Path(entry).resolve()):
                    linked.append(entry.path)
            elif pictures and is_named_as_picture(Path(entry)):
                yield entry.path
            elif may_be_media(Path(entry)):
                if ending not in MEDIA_ENDINGS:
                    selection.guesses.add(entry.path)
                yield entry.path
        folders += reversed(inner)


def _excluded(path: str, globs: Sequence[str]) -> bool:
    """Whether a glob fits the whole path, or its last parts, in any letter case."""
    if not globs:
        return False
    text = Path(path).absolute().as_posix().lower()
    patterns = (PurePath(glob).as_posix().lower().removeprefix("**/") for glob in globs)
    return any(fnmatchcase(text, pattern) or fnmatchcase(text, f"*/{pattern}") for pattern in patterns)


def device_of(path: StrPath) -> str:
    """The disk that a file's folder is on, or nothing if the folder is not there."""
    try:
        return str(Path(path).parent.stat().st_dev)
    except OSError:
        return ""


def was_deleted(name: str, device: str) -> bool:
    """Whether a file was surely moved or deleted, alone or with its folders, from a disk that is still there.

    If its folder is missing or empty, the nearest folder that is left must be on the `device` that the file was indexed
    on. Where an unplugged disk was mounted, that folder belongs to the disk beneath.
    """
    path = Path(name)
    if not path.is_absolute() or os.path.lexists(path):
        return False
    *_, outermost = path, *takewhile(lambda folder: not os.path.lexists(folder), path.parents)
    try:
        with os.scandir(outermost.parent) as entries:
            has_neighbours = outermost == path and any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
    return has_neighbours or device_of(outermost) == device
