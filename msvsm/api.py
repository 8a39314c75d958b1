"""One-call uses that need no index of the caller's."""

from __future__ import annotations

from msvsm.files import Input, Inputs
from msvsm.index import Examination, Index, Matches
from msvsm.index.library import ConfigLike, raise_if_skipped, scratch_folder
from msvsm.media import Source, VideoFile


def compare(a: Input, b: Input, config: ConfigLike = None, *, ignore: Inputs = (), jobs: int | None = None) -> Matches:
    """The segments of `a` that were copied from `b`. Raises `MediaError` if either cannot be read at all."""
    with scratch_folder() as folder:
        return examine_pair(Index(folder, config, jobs=jobs), a, b, ignore=ignore).accepted()


def examine_pair(empty: Index, a: Input, b: Input, *, ignore: Inputs = (), trace: bool = False) -> Examination:
    """All that is learnt by putting `b` in an empty index and searching for `a`."""
    query, reference = (one if isinstance(one, Source) else VideoFile(one) for one in (a, b))
    with empty:
        problems = empty.add(reference).problems
        raise_if_skipped(problems)
        examination = empty.examine(query, ignore=ignore, trace=trace)
    raise_if_skipped(examination.problems)
    examination.problems += [problem for problem in problems if problem not in examination.problems]
    return examination
