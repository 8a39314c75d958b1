"""The SQLite file that says what an index holds. SQLite keeps no checksums, so each row carries its own."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from msvsm.descriptions.described import Detail
from msvsm.errors import StorageError
from msvsm.index import format_1
from msvsm.index.rows import FORMAT, READING, TABLES, DescriptionRow, FileRow, Row, SettingRow, VideoRow
from msvsm.media import VideoFile
from msvsm.media.files import stamp_of
from msvsm.support.output import failing_as_storage

CATALOGUE, LOCK, SEGMENTS = "msvsm.sqlite", "msvsm.lock", "segments"
_APPLICATION_ID = int.from_bytes(b"MSVM")
_BUSY_SECONDS = 60


class Catalogue:
    """Rows by type. The first field of each is its key."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._db = folder, connection
        self.format = FORMAT  # as it is on the disk; `is_blank` reads it

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What is read inside comes from one moment. What is written is kept whole or not at all."""
        self._db.execute("BEGIN")
        with self._db:
            yield

    def all(self, kind: type[Row]) -> list[Row]:
        """Every row, with none missing. Call it in a transaction, or as the only writer."""
        return self._whole_table(kind, TABLES[kind])

    def where(self, kind: type[Row], **equal: object) -> list[Row]:
        [(column, value)] = equal.items()
        raw = self._db.execute(f"SELECT * FROM {TABLES[kind]} WHERE {column} = ?", [value]).fetchall()
        return [self._checked(kind, TABLES[kind], values) for values in raw]

    def get(self, kind: type[Row], key: object) -> Row | None:
        return next(iter(self.where(kind, **{kind._fields[0]: key})), None)

    def put(self, row: Row) -> None:
        self.drop(row)
        self._db.execute(f"INSERT INTO {TABLES[type(row)]} VALUES ({'?, ' * len(row)}?)", [*row, _checksum(row)])

    def drop(self, row: Row) -> None:
        self._db.execute(f"DELETE FROM {TABLES[type(row)]} WHERE {row._fields[0]} = ?", [row[0]])

    def tallies(self) -> tuple[tuple[str, int], ...]:
        """Each table's sum of checksums. They change whenever the index does."""
        return tuple(self._db.execute("SELECT * FROM tallies"))

    def totals(self) -> tuple[int, float]:
        """The number of files, and their seconds."""
        return self._db.execute("SELECT count(*), total(seconds) FROM files JOIN videos USING (digest)").fetchone()

    def entries_by_segment(self) -> dict[str, int]:
        """How many of each segment's descriptions are still in use."""
        return dict(self._db.execute("SELECT segment, count(*) FROM descriptions GROUP BY segment"))

    def out_of_date(self, slots: Sequence[str]) -> set[str]:
        """The digests of the videos that an older reading described, or that lack one of these slots."""
        held = (
            "SELECT count(*) FROM descriptions AS one WHERE one.digest = videos.digest AND track = 1 "
            f"AND detail = 'full' AND slot IN ({', '.join('?' * len(slots))})"
        )
        query = f"SELECT digest FROM videos WHERE reading < ? OR ({held}) < ?"
        return {digest for (digest,) in self._db.execute(query, [READING, *slots, len(slots)])}

    def sizes(self) -> list[int]:
        """The bytes of each content."""
        return [size for (size,) in self._db.execute("SELECT json_extract(facts_json, '$.bytes') FROM videos")]

    def sparse(self) -> set[str]:
        """The digests of the videos whose picture is described sparsely, and perhaps in some stretches."""
        query = "SELECT digest FROM descriptions WHERE detail = 'sparse' AND digest IN (SELECT digest FROM files)"
        return {digest for (digest,) in self._db.execute(query)}

    def lacking(self, digest: str, slots: Iterable[str]) -> list[str]:
        """Those of `slots` that have no full description of a video."""
        held = {row.slot for row in self.where(DescriptionRow, digest=digest) if row.detail == Detail.FULL}
        return [slot for slot in slots if slot not in held]

    def online(self, digest: str) -> VideoFile | None:
        """A file that has the size and time at which it held this content, if there is one."""
        files = ((VideoFile(file.name), file.stamp) for file in self.where(FileRow, digest=digest))
        return next((video for video, stamp in files if stamp and stamp[:2] == (stamp_of(video) or ())[:2]), None)

    def nameless(self) -> list[VideoRow]:
        """The videos that no file stands for any more."""
        raw = self._db.execute("SELECT * FROM videos WHERE digest NOT IN (SELECT digest FROM files)").fetchall()
        return [self._checked(VideoRow, TABLES[VideoRow], values) for values in raw]

    def catalogued(self) -> list[FileRow]:
        """The files that have columns of the user's."""
        raw = self._db.execute("SELECT * FROM files WHERE columns_json != '{}' ORDER BY raw_name").fetchall()
        return [self._checked(FileRow, TABLES[FileRow], values) for values in raw]

    def check(self) -> None:
        if (verdict := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise damaged_catalogue(self.folder, verdict)
        for kind in TABLES:
            self.all(kind)

    def is_blank(self) -> bool:
        """Whether `create` has yet to finish. Refuses a file that is not ours, or is of a newer format."""
        owner, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (owner or tables or any((self.folder / SEGMENTS).glob("*.segment"))):
            return True
        if owner != _APPLICATION_ID or version < 1:
            raise damaged_catalogue(self.folder, "it is not a catalogue that msvsm wrote")
        if version > FORMAT:
            raise StorageError(f"{self.folder}: the index has format {version}, newer than {FORMAT}; upgrade msvsm")
        self.format = version
        return False

    def migrate(self) -> None:
        """Bring a catalogue of format 1 to the current one, in one transaction. No segment file changes."""
        if self.is_blank() or self._db.execute("PRAGMA user_version").fetchone()[0] == FORMAT:
            return
        with self.transaction():
            rows = {kind: self._whole_table(kind, table) for kind, table in format_1.TABLES.items()}
            for table in *format_1.TABLES.values(), "tallies":
                self._db.execute(f"DROP TABLE {table}")
            self._fill(format_1.converted(rows))

    def create(self, settings: list[SettingRow]) -> None:
        self._db.execute("PRAGMA auto_vacuum = FULL")
        with self.transaction():
            self._fill(settings)

    def _fill(self, rows: Iterable[Any]) -> None:
        for statement in _schema():
            self._db.execute(statement)
        for row in rows:
            self.put(row)

    def _whole_table(self, kind: Any, table: str) -> list[Any]:
        raw = self._db.execute(f"SELECT * FROM {table}").fetchall()
        rows = [self._checked(kind, table, values) for values in raw]  # first, as a damaged checksum may be no number
        if sum(values[-1] for values in raw) != dict(self.tallies()).get(table):
            raise damaged_catalogue(self.folder, f"rows of {table} are missing or altered")
        return rows

    def _checked(self, kind: Any, table: str, values: tuple[Any, ...]) -> Any:
        if _checksum(values[:-1]) != values[-1] or len(values) != len(kind._fields) + 1:
            raise damaged_catalogue(self.folder, f"a row of {table} fails its checksum")
        return kind._make(values[:-1])


def has_catalogue(folder: Path) -> bool:
    with failing_as_storage(folder):
        if not (folder / CATALOGUE).exists():
            if any((folder / SEGMENTS).glob("*.segment")):
                raise damaged_catalogue(folder, "it is missing")
            return False
    with _connected(folder) as catalogue:
        return not catalogue.is_blank()


@contextmanager
def open_catalogue(folder: Path, *, writing: bool = False) -> Iterator[Catalogue]:
    """Inside the block, any failure of the disk or the database becomes a `StorageError`.

    A reader of an older format gets a migrated copy in memory, so that it changes nothing on the disk.
    A writer gets the file as it is, which may be blank, and migrates it once it holds the lock.
    """
    if not writing:
        require_index(folder)
    with _connected(folder) as catalogue:
        if writing or catalogue.is_blank() or catalogue.format == FORMAT:
            yield catalogue
            return
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as memory:
            catalogue._db.backup(memory)
            copy = Catalogue(folder, memory)
            copy.migrate()
            yield copy


def require_index(folder: Path) -> None:
    if not has_catalogue(folder):
        raise StorageError(f"{folder}: no index there; make one with `msvsm index`")


@contextmanager
def _connected(folder: Path) -> Iterator[Catalogue]:
    with failing_as_storage(folder):
        try:
            with closing(sqlite3.connect(folder / CATALOGUE, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
                yield Catalogue(folder, database)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(tuple(f"SQLITE_{cause}" for cause in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY"))):
                raise StorageError(f"{folder}: {error}") from error
            raise damaged_catalogue(folder, str(error)) from error


def damaged_catalogue(folder: Path, cause: str) -> StorageError:
    return StorageError(
        f"{folder}: the index's catalogue is damaged ({cause}); restore a backup, or index again into a new folder"
    )


_encode = json.JSONEncoder(default=bytes.hex).encode


def _checksum(values: tuple[Any, ...]) -> int:
    return zlib.crc32(_encode(values).encode())


def _schema() -> Iterator[str]:
    yield f"PRAGMA application_id = {_APPLICATION_ID}"
    yield f"PRAGMA user_version = {FORMAT}"
    yield "CREATE TABLE tallies (name PRIMARY KEY, total)"
    for kind, table in TABLES.items():
        key, *others = kind._fields
        yield f"CREATE TABLE {table} ({key} PRIMARY KEY, {', '.join(others)}, checksum)"
        yield f"INSERT INTO tallies VALUES ('{table}', 0)"
        for event, change in ("INSERT", "+ new.checksum"), ("DELETE", "- old.checksum"):
            update = f"UPDATE tallies SET total = total {change} WHERE name = '{table}'"
            yield f"CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table} BEGIN {update}; END"
    yield "CREATE INDEX files_by_digest ON files (digest)"
    yield "CREATE INDEX descriptions_by_digest ON descriptions (digest)"
    yield "CREATE INDEX descriptions_by_segment ON descriptions (segment)"
