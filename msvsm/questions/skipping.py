"""Skip lists: the files by which Kodi and Jellyfin jump over parts of a video. They too end in .edl."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msvsm.errors import StorageError
from msvsm.records import Problem, Span, united
from msvsm.support.output import OutputFolder

_LONGEST, _LARGEST_SHARE = 900.0, 0.8  # seconds, and of its file: what repeats beyond either is a rerun
_SHORTEST_GAP = 1.0  # seconds between two skips that are worth showing
_COMMERCIAL_BREAK = 3  # the action that a viewer can undo by winding back


@dataclass(frozen=True)
class SkipLists:
    """The `paths` of the lists that were written, and a problem for each video whose list was not."""

    paths: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def write_skip_lists(
    folder: OutputFolder, spans: Mapping[str, Sequence[Span]], seconds: Mapping[str, float]
) -> SkipLists:
    """A list for each video that has `spans` to skip, under its name and in its subfolder. `seconds` has its length."""
    top = os.path.commonpath([Path(video).absolute().parent for video in spans] or [Path.cwd()])
    names = {video: Path(video).absolute().relative_to(top).with_suffix(".edl").as_posix() for video in spans}
    written, uses = SkipLists(), Counter(names.values())
    for video, name in names.items():
        longest = min(_LONGEST, _LARGEST_SHARE * seconds[video])
        skips = [span for span in united(spans[video], across=_SHORTEST_GAP) if span.seconds <= longest]
        if not skips:
            continue
        try:
            if uses[name] > 1:
                raise StorageError(f"its skip list, {name}, would be taken for that of another video too")
            lines = (f"{start:.2f}\t{end:.2f}\t{_COMMERCIAL_BREAK}\n" for start, end in skips)
            written.paths.append(folder.write(name, "".join(lines)))
        except StorageError as error:
            written.problems.append(Problem(video, str(error)))
    return written
