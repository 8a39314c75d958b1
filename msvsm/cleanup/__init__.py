"""Clearing a library of its duplicates."""

from __future__ import annotations

from collections.abc import Sequence

from msvsm.duplicates import Duplicates, find_duplicates
from msvsm.library.index import ConfigLike, Index, kept_or_scratch
from msvsm.media.files import Inputs, StrPath


def dedupe(
    paths: Inputs,
    config: ConfigLike = None,
    *,
    index: StrPath | None = None,
    ignore: Inputs = (),
    exclude: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Duplicates:
    """Group the files that are the same video. With `index`, keep the work there and compare with all that it holds."""
    with kept_or_scratch(index) as folder:
        library = Index(folder, config, jobs=jobs, scheduler=scheduler)
        return find_duplicates(library, paths, ignore=ignore, exclude=exclude)
