"""`Index`, the face of the package for anyone with a library of videos."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from msvsm.config import Config, load_config
from msvsm.describe import Described
from msvsm.errors import MediaError
from msvsm.files import Inputs, StrPath, find, listed
from msvsm.index import adding, searching, upkeep
from msvsm.index.catalogue import FileRow, has_catalogue, open_catalogue
from msvsm.index.settings import refuse_if_different, stored_config
from msvsm.index.snapshot import Ticket
from msvsm.index.writer import open_writer
from msvsm.media import Facts
from msvsm.records import Problem
from msvsm.work.cache import FeatureCache
from msvsm.work.jobs import Progress, Shared, Workers
from msvsm.work.reading import Reader

ConfigLike = Config | StrPath | None


class Index:
    """Described videos in a folder. The first `add` makes it.

    `config` is a preset's name, a TOML file or a `Config`; left out, it is the index's own, else `default`.
    `jobs` counts worker processes: one a core by default, and 0 to work in this process, as for debugging.
    `scheduler` is the address of a Dask cluster to use in their place. `cache` is a folder that keeps features
    for other indexes and runs. Workers last for one call, or for a whole `with index:` block. To share them
    among indexes, give a `Workers` as `jobs`; it then brings its own scheduler and progress.
    """

    def __init__(
        self,
        path: StrPath,
        config: ConfigLike = None,
        *,
        jobs: int | Workers | None = None,
        scheduler: str | None = None,
        cache: StrPath | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        self.workers = jobs if isinstance(jobs, Workers) else Workers(jobs, scheduler, progress)
        self._cache = None if cache is None else FeatureCache(Path(cache).absolute())
        self._tickets: dict[object, Ticket] = {}
        if config is None and has_catalogue(self.path):
            with open_catalogue(self.path) as catalogue:
                config = stored_config(catalogue)
        self.config = config if isinstance(config, Config) else load_config(config or "default")

    def __enter__(self) -> Self:
        self.workers.__enter__()
        return self

    def __exit__(self, failed: type[BaseException] | None, *_: object) -> None:
        self.workers.__exit__(failed)

    def add(self, paths: Inputs, *, exclude: Sequence[str] = ()) -> adding.Added:
        """Describe the new and changed files among files and folders. A `Source` goes in under its own name."""
        finding = find(paths, exclude, as_library=True)
        with open_writer(self.path, self.config) as writer:
            writer.vouch()
            return adding.add(finding, writer, self._reader(writer.config), self.workers)

    def add_described(self, videos: Mapping[str, Described]) -> None:
        """Store descriptions that were made elsewhere, by name, in one commit."""
        with open_writer(self.path, self.config) as writer:
            digests = {name: os.urandom(32).hex() for name in videos}
            writer.commit(
                {digests[name]: (described, Facts(described.seconds)) for name, described in videos.items()},
                [FileRow(os.fsencode(name), digest, adding.stamp_text(None), "") for name, digest in digests.items()],
            )

    def search(self, queries: Inputs, *, ignore: Inputs = (), exclude: Sequence[str] = ()) -> searching.Matches:
        """The copied segments in each query. What the clips in `ignore` explain is left out."""
        return self.examine(queries, ignore=ignore, exclude=exclude, itself=False).accepted()

    def examine(
        self,
        queries: Inputs,
        *,
        among: Mapping[str, Collection[str]] | None = None,
        trace: bool = False,
        ignore: Inputs = (),
        exclude: Sequence[str] = (),
        itself: bool = True,
    ) -> searching.Examination:
        """Search, and keep everything: rejected matches, costs and, with `trace`, what each detector saw.

        `among` restricts a query, by name, to some references. With `itself`, a query may match its own file.
        """
        ticket = self.ticket()
        finding = find(queries, exclude)
        with self, self.ignoring(ignore) as ignored:
            plan = searching.Plan(Shared(self._reader(self.config)), ticket, ignored, trace, itself)
            return searching.examine(finding, plan, self.workers, among)

    def remove(self, paths: StrPath | Iterable[StrPath]) -> upkeep.Removed:
        """Forget files, or all that is in folders, and give the space back. They need not exist any more."""
        return upkeep.remove(self.path, _as_list(paths))

    def remove_missing(self, within: StrPath | Iterable[StrPath] = ()) -> upkeep.Removed:
        """Forget the files that are gone. Raises `StorageError` if a whole folder seems to be offline."""
        return upkeep.remove_missing(self.path, _as_list(within))

    def remove_damaged(self) -> upkeep.Removed:
        """Forget the files that `check` names, so that they can be added again."""
        return upkeep.remove_damaged(self.path)

    def names(self) -> list[str]:
        with open_catalogue(self.path) as catalogue, catalogue.transaction():
            return sorted(file.name for file in catalogue.all(FileRow))

    def info(self) -> upkeep.Info:
        return upkeep.info(self.path)

    def size(self) -> int:
        """Bytes on disk."""
        return self.info().bytes

    def check(self) -> list[Problem]:
        """Verify every checksum, and name the files whose descriptions are damaged."""
        return upkeep.check(self.path)

    def ticket(self) -> Ticket:
        """What workers open this index by, once the configuration is known to fit it."""
        with open_catalogue(self.path) as catalogue:
            refuse_if_different(self.config, stored_config(catalogue), self.path, writing=False)
            state = catalogue.tallies()
        self._tickets = {state: self._tickets.get(state) or Ticket(self.path)}
        return self._tickets[state]

    @contextmanager
    def ignoring(self, clips: Inputs) -> Iterator[Ticket | None]:
        """A passing index of the clips to discount, if there are any."""
        if not (clips := listed(clips)):
            yield None
            return
        with scratch_folder() as folder:
            index = copy(self)
            index.path = folder
            raise_if_skipped(index.add(clips).problems)
            yield index.ticket()

    def _reader(self, config: Config) -> Reader:
        return Reader(config, self._cache, self.workers.patience)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="msvsm-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def raise_if_skipped(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if not problem.partly_read:
            raise MediaError(problem.path, problem.cause)


def _as_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
