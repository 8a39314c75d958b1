"""Distractors: real videos that join a stand-in's references, and that no query copies."""

from __future__ import annotations

import filecmp
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from msvsm.errors import DataError, MediaError
from msvsm.media import VideoFile
from msvsm.records import Problem
from msvsm.support.output import failing_as_storage
from msvsm_datasets.base import videos_under

FOLDER = "distractors"  # within the stand-in


def find_distractors(
    folder: Path, *, footage: Collection[Path], outside: Path
) -> tuple[dict[Path, float], list[Problem]]:
    """The seconds of each video below `folder` but not below `outside`, and the files that cannot be read.

    A file with the bytes of one in `footage` is left out, since queries may copy it.
    """
    if not folder.is_dir():
        raise DataError(f"{folder}: not a folder")
    footage_by_size = defaultdict(list)
    for path in footage:
        footage_by_size[path.stat().st_size].append(path)
    seconds, problems = {}, []
    for path in videos_under(folder):
        if path.parent.resolve().is_relative_to(outside.resolve()):
            continue
        try:
            facts = VideoFile(path).facts()
        except MediaError as error:
            problems.append(Problem(str(path), error.cause))
            continue
        twins = footage_by_size[path.stat().st_size]
        if facts.width and not any(filecmp.cmp(path, twin, shallow=False) for twin in twins):
            seconds[path] = facts.seconds
    if not seconds:
        raise DataError(f"{folder}: it has no video that can be read and is not in the footage too")
    return seconds, problems


def link_distractors(out: Path, targets: Mapping[str, Path]) -> None:
    """Make `targets`, by name, the only links in the stand-in's folder of distractors. Hours of video take no space."""
    folder = out / FOLDER
    with failing_as_storage(folder):
        for earlier in filter(Path.is_symlink, folder.glob("*")):
            earlier.unlink()
        for name, target in targets.items():
            folder.mkdir(exist_ok=True)
            (folder / name).symlink_to(target.resolve())
