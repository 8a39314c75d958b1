"""Changing an index. Files reach the disk before the catalogue names them, so a kill at any moment is safe."""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msvsm.config import Config
from msvsm.descriptions.base import Description
from msvsm.descriptions.described import Described, Detail
from msvsm.errors import StorageError
from msvsm.index import segments
from msvsm.index.catalogue import CATALOGUE, LOCK, Catalogue, has_catalogue, open_catalogue, require_index
from msvsm.index.rows import DescriptionRow, FileRow, SegmentRow, VideoRow
from msvsm.index.settings import refuse_if_different, setting_rows, stored_config
from msvsm.media import Facts
from msvsm.support.output import failing_as_storage

LOCK_SECONDS = 5.0


class Writer:
    """The one process that may change an index. `config` is the index's own."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self._folder = catalogue, catalogue.folder
        self.config = stored_config(catalogue)
        self.tidied = False

    def commit(
        self,
        videos: Mapping[str, tuple[Described, Facts]],
        files: Sequence[FileRow] = (),
        dropped: Sequence[FileRow] = (),
    ) -> None:
        """Store contents by digest, name them with `files` and forget `dropped`, all in one step.

        A content that the index holds keeps the descriptions of the slots that are not given. A full description
        replaces those of any detail, and another only that of its own.
        """
        by_slot: dict[str, list[tuple[str, int, Description]]] = {}
        for digest, (described, _) in videos.items():
            for slot, track, description in described.entries():
                by_slot.setdefault(slot, []).append((digest, track, description))
        written = [self._write(slot, [entry[2] for entry in entries]) for slot, entries in by_slot.items()]
        with self.catalogue.transaction():
            for digest, (described, facts) in videos.items():
                self.catalogue.put(VideoRow.of(digest, described.seconds, facts, described.damage))
                for old in self.catalogue.where(DescriptionRow, digest=digest):
                    detail = described.details.get(old.slot, Detail.FULL)
                    if old.slot in described.descriptions and detail in (Detail.FULL, old.detail):
                        self.catalogue.drop(old)
            for segment in written:
                self.catalogue.put(segment)
                for position, (digest, track, _) in enumerate(by_slot[segment.slot]):
                    detail = videos[digest][0].details.get(segment.slot, Detail.FULL)
                    self.catalogue.put(DescriptionRow.at(segment.name, position, digest, segment.slot, track, detail))
            for row in dropped:
                self.catalogue.drop(row)
            for row in files:
                known = self.catalogue.get(FileRow, row.raw_name)
                self.catalogue.put(row._replace(columns_json=known.columns_json) if known else row)

    def adopt(self, config: Config) -> None:
        """Check that `config` fits the index, and make it the index's own if it brings further slots."""
        refuse_if_different(config, self.config, self._folder, writing=True)
        if config.describers.keys() != self.config.describers.keys():
            with self.catalogue.transaction():
                for row in setting_rows(config):
                    self.catalogue.put(row)
            self.config = stored_config(self.catalogue)

    def merge(self) -> None:
        while rows := segments.next_merge([row for row in self.catalogue.all(SegmentRow) if row.name == row.file]):
            self._rewrite(rows)

    def tidy(self) -> None:
        """Give back the space of the videos that have lost their last name, and merge small segments."""
        with self.catalogue.transaction():
            for video in self.catalogue.nameless():
                self.catalogue.drop(video)
                for description in self.catalogue.where(DescriptionRow, digest=video.digest):
                    self.catalogue.drop(description)
        in_use = self.catalogue.entries_by_segment()
        # The emptiest go first, and a file's segments together, so that a nearly full disk gains room as it goes.
        for row in sorted(self.catalogue.all(SegmentRow), key=lambda row: (in_use.get(row.name, 0), row.file)):
            if segments.is_worth_rewriting(row, in_use.get(row.name, 0)):
                self._rewrite([row])
        self.merge()

    def check_segments(self) -> None:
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

    def _write(self, slot: str, descriptions: Sequence[Description]) -> SegmentRow:
        return segments.write_segment(self._folder, slot, self.config.describers[slot], descriptions)

    def _rewrite(self, rows: Sequence[SegmentRow]) -> None:
        """Replace segments of one slot by one that holds what is left of them."""
        places, descriptions = [], []
        for row in rows:
            if kept := self.catalogue.where(DescriptionRow, segment=row.name):
                stack = segments.read_segment(self._folder, row, verify=True)
                places += kept
                descriptions += [stack.description(one.position) for one in kept]
        segment = self._write(rows[0].slot, descriptions) if places else None
        with self.catalogue.transaction():
            for row in rows:
                self.catalogue.drop(row)
            if segment:
                self.catalogue.put(segment)
                for position, place in enumerate(places):
                    self.catalogue.put(place._replace(segment=segment.name, position=position))
        self.sweep()


@contextmanager
def open_writer(folder: Path, config: Config | None = None) -> Iterator[Writer]:
    """Lock an index, and tidy it on leaving. With `config`, make the index if there is none, or check that it fits.

    What was committed stands even if the disk is too full to tidy. The writer's `tidied` says whether it was.
    """
    if not config:
        require_index(folder)
    elif not has_catalogue(folder):
        _claim(folder)
    with open_catalogue(folder, writing=True) as catalogue, _locked(folder):
        if config and catalogue.is_blank():
            catalogue.create(setting_rows(config))
        catalogue.migrate()
        writer = Writer(catalogue)
        if config:
            writer.adopt(config)
        writer.sweep()
        try:
            yield writer
            with _unless_disk_is_full():
                writer.tidy()
                writer.tidied = True
        finally:
            writer.sweep()


@contextmanager
def _unless_disk_is_full() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_FULL":
            raise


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
