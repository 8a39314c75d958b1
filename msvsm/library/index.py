"""`Index`, the face of the package for anyone with a library of videos."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, Unpack

from msvsm.config import Acceptance, Config, load_config
from msvsm.describe import Described
from msvsm.describe.cache import FeatureCache
from msvsm.describe.reading import Reader
from msvsm.errors import MediaError, StorageError
from msvsm.index import upkeep
from msvsm.index.catalogue import has_catalogue, open_catalogue
from msvsm.index.contents import IndexedFile, indexed_files
from msvsm.index.rows import FileRow
from msvsm.index.settings import refuse_if_different, stored_config
from msvsm.index.snapshot import SnapshotHandle
from msvsm.index.writer import open_writer
from msvsm.library import adding, completing, searching
from msvsm.library.manifest import Columns, catalogued, read_manifest, store_columns
from msvsm.library.results import Examination, Matches
from msvsm.media import Facts
from msvsm.media.clips import WHOLE
from msvsm.media.files import InputsOrData, StrPath, find, listed
from msvsm.media.spooling import spooled
from msvsm.records import Problem
from msvsm.work.jobs import Progress, Shared, Workers

ConfigLike = Config | StrPath | None

_COMPLETING = threading.Lock()  # an index has one writer, and any number of threads may search it


class Index:
    """Described videos in a folder. The first `add` makes it. Given several folders, it searches them as one.

    `config` is a preset's name, a TOML file or a `Config`; left out, it is the index's own, else `default`.
    `jobs` counts worker processes: one a core by default, and 0 to work in this process, as for debugging.
    `scheduler` is the address of a Dask cluster to use in their place. `cache` is a folder that keeps features
    for other indexes and runs. Workers last for one call, or for a whole `with index:` block. To share them
    among indexes, give a `Workers` as `jobs`; it then brings its own scheduler and progress.

    Any number of threads may search one `Index` at once.
    """

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        config: ConfigLike = None,
        *,
        jobs: int | Workers | None = None,
        scheduler: str | None = None,
        cache: StrPath | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.paths = tuple(dict.fromkeys(Path(one).absolute() for one in listed(path)))
        if not self.paths:
            raise StorageError("no index was given")
        self.workers = jobs if isinstance(jobs, Workers) else Workers(jobs, scheduler, progress)
        self._cache = None if cache is None else FeatureCache(Path(cache).absolute())
        self._latest: tuple[object, SnapshotHandle] | None = None  # with the state of the catalogue that it is for
        if config is None and has_catalogue(self.paths[0]):
            with open_catalogue(self.paths[0]) as catalogue:
                config = stored_config(catalogue)
        self.config = config if isinstance(config, Config) else load_config(config or "default")

    @property
    def path(self) -> Path:
        """The one folder, for all but searching."""
        if len(self.paths) > 1:
            raise StorageError("several indexes can be searched as one, but for anything else open each by itself")
        return self.paths[0]

    def __enter__(self) -> Self:
        self.workers.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.__exit__()

    def add(
        self,
        paths: InputsOrData = (),
        *,
        exclude: Sequence[str] = (),
        manifest: StrPath | None = None,
        sparsely: bool = False,
    ) -> adding.Added:
        """Describe the new and changed files among files and folders. A `Source` goes in under its own name.

        `manifest` is a table of further files, with a `path` and any other columns, such as the user's own `id`.
        With `sparsely`, long files are described only as far as `dedupe` needs at first. Without, all such
        descriptions in the index are completed.
        """
        columns = {} if manifest is None else read_manifest(manifest)
        with spooled(paths) as given:
            selection = find([*given, *columns], exclude, as_library=True)
            with open_writer(self.path, self.config) as writer:
                writer.check_segments()
                before = writer.catalogue.catalogued()
                try:
                    with self:
                        reader = self._reader(writer.config)
                        added = adding.add(selection, writer, reader, self.workers, sparsely=sparsely)
                        return added if sparsely else completing.after_adding(added, writer, reader, self.workers)
                finally:  # what a stopped run has committed can be searched, so it needs its ids
                    store_columns(writer, columns, before)

    def describe_further(self, wanted: completing.Wanted, stage: str) -> dict[str, str]:
        """Describe more of some sparse videos, and call that `stage`. Returns, by digest, why any could not be read."""
        with open_writer(self.path) as writer:
            return completing.describe_further(wanted, writer, self._reader(writer.config), self.workers, stage)

    def complete(self) -> list[Problem]:
        """Describe in full what `dedupe` left sparse, as a search needs. Returns a problem for each that stays so."""
        problems = []
        with _COMPLETING:
            for path, names in _sparse(self.snapshot_handle()).items():
                try:
                    causes = self._at(path).describe_further(dict.fromkeys(names, (WHOLE,)), completing.STAGE)
                except StorageError as error:  # it is read-only or in use, and may still be searched
                    causes = dict.fromkeys(names, str(error))
                problems += [completing.still_sparse(names[digest], cause) for digest, cause in causes.items()]
        return sorted(problems, key=lambda problem: problem.path)

    def add_described(self, videos: Mapping[str, Described]) -> None:
        """Store descriptions that were made elsewhere, by name, in one commit."""
        with open_writer(self.path, self.config) as writer:
            digests = {name: os.urandom(32).hex() for name in videos}
            writer.commit(
                {digests[name]: (described, Facts(described.seconds)) for name, described in videos.items()},
                [FileRow.of(name, digest) for name, digest in digests.items()],
            )

    def search(
        self,
        queries: InputsOrData,
        *,
        best: bool = False,
        ignore: InputsOrData = (),
        exclude: Sequence[str] = (),
        **acceptance: Unpack[Acceptance],
    ) -> Matches:
        """The copied stretches of each query. What the clips in `ignore` explain is left out.

        A query may be a still picture. With `best`, each stretch keeps only the reference that explains it best.
        `min_score`, `min_seconds` and `evidence` change what this search accepts.
        """
        return self.examine(queries, best=best, ignore=ignore, exclude=exclude, itself=False, **acceptance).accepted()

    def examine(
        self,
        queries: InputsOrData,
        *,
        best: bool = False,
        among: searching.Among | None = None,
        trace: bool = False,
        ignore: InputsOrData = (),
        exclude: Sequence[str] = (),
        itself: bool = True,
        **acceptance: Unpack[Acceptance],
    ) -> Examination:
        """Search, and keep everything: rejected matches, costs and, with `trace`, the evidence that decided.

        `among` restricts a query, by name, to some references. With `itself`, a query may match its own file.
        """
        self.snapshot_handle()  # an index that is absent or does not fit is refused before a pipe is read
        with spooled(queries) as given, self, self.ignoring(ignore) as ignored:
            reader, incomplete = self.reader(**acceptance), self.complete()
            search = searching.Search(reader, self.snapshot_handle(), ignored, trace, itself, best)
            found = searching.examine_sources(find(given, exclude, pictures=True), search, self.workers, among or {})
        found.problems += incomplete
        if found.matches and (columns := self.columns()):
            found.matches = [catalogued(match, columns) for match in found.matches]
        return found

    def remove(self, paths: StrPath | Iterable[StrPath]) -> upkeep.Removed:
        """Forget files, or all that is in folders, and give the space back. They need not exist any more."""
        return upkeep.remove(self.path, listed(paths))

    def remove_missing(self, within: StrPath | Iterable[StrPath] = ()) -> upkeep.Removed:
        """Forget the files that are gone. Raises `StorageError` if a whole folder seems to be offline."""
        return upkeep.remove_missing(self.path, listed(within))

    def remove_damaged(self) -> upkeep.Removed:
        """Forget the files that `check` names, so that they can be added again."""
        return upkeep.remove_damaged(self.path)

    def names(self) -> list[str]:
        with open_catalogue(self.path) as catalogue, catalogue.transaction():
            return sorted(file.name for file in catalogue.all(FileRow))

    def files(self) -> dict[str, IndexedFile]:
        """What the index knows of each of its files, by name. Empty if there is no index yet."""
        held = (indexed_files(path) for path in reversed(self.paths) if has_catalogue(path))
        return {name: file for files in held for name, file in files.items()}

    def columns(self) -> dict[str, Columns]:
        """The id and the other columns that a manifest gave each file, by name."""
        return _columns(self.snapshot_handle())

    def info(self) -> upkeep.Info:
        return upkeep.info(self.path)

    def size(self) -> int:
        """Bytes on disk."""
        return self.info().bytes

    def check(self) -> list[Problem]:
        """Verify every checksum, and name the files whose descriptions are damaged."""
        return upkeep.check(self.path)

    def snapshot_handle(self) -> SnapshotHandle:
        """What workers open this index by, once the configuration is known to fit it."""
        state = []
        for path in self.paths:
            with open_catalogue(path) as catalogue:
                refuse_if_different(self.config, stored_config(catalogue), path, writing=False)
                state.append(catalogue.tallies())
        latest = self._latest
        if not latest or latest[0] != state:
            latest = self._latest = state, SnapshotHandle(self.paths)
        return latest[1]

    @contextmanager
    def ignoring(self, clips: InputsOrData) -> Iterator[SnapshotHandle | None]:
        """A passing index of the clips to discount, if there are any."""
        if not (clips := listed(clips)):
            yield None
            return
        with scratch_folder() as folder:
            index = self._at(folder)
            raise_if_skipped(index.add(clips).problems)
            yield index.snapshot_handle()

    def reader(self, **acceptance: Unpack[Acceptance]) -> Shared[Reader]:
        """What workers read queries with. Its configuration is the index's, but for what it accepts."""
        given = {name: value for name, value in acceptance.items() if value is not None}
        return Shared(self._reader(self.config.with_search(**given)))

    def _at(self, folder: Path) -> Index:
        """Another folder, with this index's configuration and workers."""
        index = copy(self)
        index.paths, index._latest = (folder,), None
        return index

    def _reader(self, config: Config) -> Reader:
        return Reader(config, self._cache, self.workers.patience)


@lru_cache(maxsize=1)
def _columns(handle: SnapshotHandle) -> dict[str, Columns]:
    """A handle stands for one state of its indexes, so they are read once however many matches need them."""
    columns: dict[str, Columns] = {}
    for path in handle.folders:
        with open_catalogue(path) as catalogue:
            columns |= {file.name: file.columns for file in catalogue.catalogued() if file.name not in columns}
    return columns


@lru_cache(maxsize=1)
def _sparse(handle: SnapshotHandle) -> dict[Path, dict[str, str]]:
    """For each folder that has sparse videos, a name for each of their digests."""
    found = {}
    for path in handle.folders:
        with open_catalogue(path) as catalogue, catalogue.transaction():
            if digests := catalogue.sparse():
                found[path] = {one: min(file.name for file in catalogue.where(FileRow, digest=one)) for one in digests}
    return found


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="msvsm-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def kept_or_scratch(folder: StrPath | None) -> AbstractContextManager[StrPath]:
    return scratch_folder() if folder is None else nullcontext(folder)


def raise_if_skipped(problems: Sequence[Problem]) -> None:
    for problem in problems:
        if not problem.partly_read:
            raise MediaError(problem.path, problem.cause)
