"""One-call uses that need no index of the caller's."""

from __future__ import annotations

from typing import Unpack

from msvsm.config import Acceptance
from msvsm.library import Examination, Index, Matches
from msvsm.library.index import ConfigLike, raise_if_skipped, scratch_folder
from msvsm.media import Source, VideoFile
from msvsm.media.files import Input, Inputs


def compare(
    a: Input,
    b: Input,
    config: ConfigLike = None,
    *,
    ignore: Inputs = (),
    jobs: int | None = None,
    **acceptance: Unpack[Acceptance],
) -> Matches:
    """The segments of `a` that were copied from `b`. Raises `MediaError` if either cannot be read at all."""
    with scratch_folder() as folder:
        return examine_pair(Index(folder, config, jobs=jobs), a, b, ignore=ignore, **acceptance).accepted()


def examine_pair(
    empty: Index, a: Input, b: Input, *, ignore: Inputs = (), trace: bool = False, **acceptance: Unpack[Acceptance]
) -> Examination:
    """All that is learnt by putting `b` in an empty index and searching for `a`."""
    query, reference = (one if isinstance(one, Source) else VideoFile(one) for one in (a, b))
    with empty:
        problems = empty.add(reference).problems
        raise_if_skipped(problems)
        examination = empty.examine(query, ignore=ignore, trace=trace, **acceptance)
    raise_if_skipped(examination.problems)
    examination.problems += [problem for problem in problems if problem not in examination.problems]
    return examination
