"""Changing an index. Files reach the disk before the catalogue names them, so a kill at any moment is safe."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msvsm.config import Config
from msvsm.describe import Described
from msvsm.errors import StorageError
from msvsm.index import segments
from msvsm.index.catalogue import (
    CATALOGUE,
    LOCK,
    Catalogue,
    FileRow,
    SegmentRow,
    VideoRow,
    has_catalogue,
    open_catalogue,
)
from msvsm.index.settings import refuse_if_different, setting_rows, stored_config
from msvsm.media import Facts
from msvsm.output import failing_as_storage

LOCK_SECONDS = 5.0


class Writer:
    """The one process that may change an index. `config` is the index's own."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self._folder = catalogue, catalogue.folder
        self.config = stored_config(catalogue)

    def commit(
        self,
        videos: Mapping[str, tuple[Described, Facts]],
        files: Sequence[FileRow] = (),
        dropped: Sequence[FileRow] = (),
    ) -> None:
        """Store new contents by digest, name them with `files` and forget `dropped`, all in one step."""
        descriptions = [described.descriptions for described, _ in videos.values()]
        segment = segments.write_segment(self._folder, self.config.detectors, descriptions) if videos else None
        with self.catalogue.transaction():
            if segment:
                self.catalogue.put(segment)
                for position, (digest, (described, facts)) in enumerate(videos.items()):
                    shape = float(described.seconds), facts.width, facts.height, facts.bytes, int(facts.has_sound)
                    self.catalogue.put(VideoRow(digest, segment.name, position, *shape, described.damage))
            for row in dropped:
                self.catalogue.drop(row)
            for row in files:
                self.catalogue.put(row)

    def merge(self) -> None:
        while rows := segments.next_merge(self.catalogue.all(SegmentRow)):
            self._rewrite(rows)

    def purge(self) -> None:
        """Take out the videos that have lost their last name, so that they fill no space and sway no statistic."""
        with self.catalogue.transaction():
            for video in self.catalogue.nameless():
                self.catalogue.drop(video)
        counts = self.catalogue.videos_by_segment()
        for row in sorted(self.catalogue.all(SegmentRow), key=lambda row: counts.get(row.name, 0)):
            if counts.get(row.name, 0) < row.videos:
                self._rewrite([row])

    def vouch(self) -> None:
        """Refuse damaged segments. Those of a copied index are verified once here, in place of at every search."""
        for row in self.catalogue.all(SegmentRow):
            segments.read_segment(self._folder, row, verify=False)
            if (current := segments.restamped(self._folder, row)) != row:
                with self.catalogue.transaction():
                    self.catalogue.put(current)

    def sweep(self) -> None:
        for path in segments.strays(self._folder, self.catalogue.all(SegmentRow)):
            with suppress(PermissionError):  # Windows keeps a file that a search has mapped; a later sweep takes it
                path.unlink()

    def _rewrite(self, rows: Sequence[SegmentRow]) -> None:
        """Replace segments by one that holds what is left of them."""
        videos, descriptions = [], []
        for row in rows:
            if kept := self.catalogue.where(VideoRow, segment=row.name):
                stacks = segments.read_segment(self._folder, row, verify=True)
                videos += kept
                descriptions += [{s: stack.description(one.position) for s, stack in stacks.items()} for one in kept]
        segment = segments.write_segment(self._folder, self.config.detectors, descriptions) if videos else None
        with self.catalogue.transaction():
            for row in rows:
                self.catalogue.drop(row)
            if segment:
                self.catalogue.put(segment)
                for position, video in enumerate(videos):
                    self.catalogue.put(video._replace(segment=segment.name, position=position))
        self.sweep()


@contextmanager
def open_writer(folder: Path, config: Config | None = None) -> Iterator[Writer]:
    """Lock an index, and tidy it on leaving. With `config`, make the index if there is none, or check that it fits."""
    if config and not has_catalogue(folder):
        _claim(folder)
    with open_catalogue(folder, may_be_blank=bool(config)) as catalogue, _locked(folder):
        if config and catalogue.is_blank():
            catalogue.create(setting_rows(config))
        writer = Writer(catalogue)
        if config:
            refuse_if_different(config, writer.config, folder, writing=True)
        writer.sweep()
        try:
            yield writer
            writer.purge()
            writer.merge()
        finally:
            writer.sweep()


def _claim(folder: Path) -> None:
    with failing_as_storage(folder):
        if os.path.lexists(folder) and not folder.is_dir():
            raise StorageError(f"{folder}: not a folder")
        folder.mkdir(parents=True, exist_ok=True)
        names = [path.name for path in folder.iterdir()]
    others = sorted(name for name in names if not name.startswith((".", CATALOGUE, LOCK, "lost+found")))
    if others and not has_catalogue(folder):  # another writer may have made it meanwhile
        raise StorageError(f"{folder}: holds {others[0]} and is not an index; choose a new or empty folder")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock

    if not os.access(folder, os.W_OK):
        raise StorageError(f"{folder}: the index is read-only")
    try:
        held = filelock.FileLock(folder / LOCK).acquire(LOCK_SECONDS)
    except filelock.Timeout as error:
        raise StorageError(f"{folder}: another process is writing to this index; try again when it ends") from error
    with held:
        yield
