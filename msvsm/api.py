"""The calls that need no `Index` from their caller: `compare`, `diff` and `repeats`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from msvsm.config import Acceptance
from msvsm.library import Examination, Index, Matches
from msvsm.library.index import ConfigLike, kept_or_scratch, raise_if_skipped, scratch_folder
from msvsm.media.files import Data, Input, InputsOrData, StrPath, as_source, as_video
from msvsm.media.spooling import spooled
from msvsm.questions.differences import Differences, differences
from msvsm.questions.repeats import MIN_SECONDS, Repeats, find_repeats


def compare(
    a: Input | Data,
    b: Input | Data,
    config: ConfigLike = None,
    *,
    ignore: InputsOrData = (),
    jobs: int | None = None,
    **acceptance: Unpack[Acceptance],
) -> Matches:
    """The segments of `a` that were copied from `b`. Raises `MediaError` if either cannot be read at all."""
    with scratch_folder() as folder:
        return examine_pair(Index(folder, config, jobs=jobs), a, b, ignore=ignore, **acceptance).accepted()


def diff(old: Input | Data, new: Input | Data, config: ConfigLike = None, *, jobs: int | None = None) -> Differences:
    """What was removed, added, replaced or moved between two cuts. Raises `MediaError` if either cannot be read."""
    with scratch_folder() as folder:
        return diff_pair(Index(folder, config, jobs=jobs), old, new)


def repeats(
    paths: InputsOrData,
    config: ConfigLike = None,
    *,
    index: StrPath | None = None,
    min_seconds: float = MIN_SECONDS,
    exclude: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Repeats:
    """What occurs twice or more among files and folders. With `index`, the descriptions are kept there and reused."""
    with kept_or_scratch(index) as folder:
        library = Index(folder, config, jobs=jobs, scheduler=scheduler)
        return find_repeats(library, paths, min_seconds=min_seconds, exclude=exclude)


def diff_pair(empty: Index, old: Input | Data, new: Input | Data) -> Differences:
    """As `diff`, with an empty index to put `old` in."""
    with empty, spooled([old, new]) as given:
        before, after = map(as_video, given)
        return differences(empty, before, after, examine_pair(empty, after, before))


def examine_pair(
    empty: Index,
    a: Input | Data,
    b: Input | Data,
    *,
    ignore: InputsOrData = (),
    trace: bool = False,
    **acceptance: Unpack[Acceptance],
) -> Examination:
    """Put `b` in an empty index and search it for `a`. Unlike `compare`, this keeps the rejected matches."""
    with empty, spooled([a, b]) as given:
        query, reference = map(as_source, given)
        problems = empty.add(reference).problems
        raise_if_skipped(problems)
        examination = empty.examine(query, ignore=ignore, trace=trace, **acceptance)
    raise_if_skipped(examination.problems)
    examination.problems += [problem for problem in problems if problem not in examination.problems]
    return examination
