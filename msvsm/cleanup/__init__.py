"""Clearing a library of its duplicates: `dedupe`, then `write_plan`, `apply` and, if need be, `undo`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msvsm.cleanup.applying import Applied, apply
from msvsm.cleanup.holding import Undone, undo
from msvsm.cleanup.plans import write_plan
from msvsm.duplicates import Duplicates, find_duplicates
from msvsm.library.index import ConfigLike, Index, kept_or_scratch
from msvsm.media.files import Inputs, StrPath

__all__ = ["Applied", "Duplicates", "Undone", "apply", "dedupe", "undo", "write_plan"]


def dedupe(
    paths: Inputs,
    config: ConfigLike = None,
    *,
    index: StrPath | None = None,
    protect: StrPath | Iterable[StrPath] = (),
    ask_again: bool = False,
    ignore: Inputs = (),
    exclude: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Duplicates:
    """Group the files that are the same video. With `index`, keep the work there and compare with all that it holds.

    No file under a path in `protect` is offered for removal. `ask_again` also groups the copies that the index
    remembers as kept side by side.
    """
    with kept_or_scratch(index) as folder:
        library = Index(folder, config, jobs=jobs, scheduler=scheduler)
        return find_duplicates(library, paths, protect=protect, ask_again=ask_again, ignore=ignore, exclude=exclude)
