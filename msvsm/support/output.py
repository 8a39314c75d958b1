"""Writing files without harming anyone else's."""

from __future__ import annotations

import errno
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote_to_bytes

from msvsm.errors import StorageError

_LEDGER = ".msvsm-written"
_HASH_DIGITS = 64  # a line of the ledger is a SHA-256, and then the file's quoted name


@contextmanager
def failing_as_storage(folder: Path) -> Iterator[None]:
    """Turn a full disk, a lack of permission and the like into an error that names the folder."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{folder}: {error.strerror or error}") from error


def require_writable(folder: Path) -> None:
    """Raise `StorageError` unless `folder` can be written to, or can be made."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if one.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise StorageError(f"{nearest}: not a folder that can be written to")


def flush_folder(folder: Path) -> None:
    """Write the names of a folder's new files through to the disk. Windows and some network disks offer no way to."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` once it is complete, and otherwise leaves no trace."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class OutputFolder:
    """A folder for results, which may hold other files too. It never overwrites or deletes those.

    A ledger in the folder lists what msvsm wrote, with a hash of each file. A file that someone has since changed
    counts as theirs.
    """

    def __init__(self, path: str | os.PathLike[str], *names: str) -> None:
        """Fails at once, before any long work, if the folder or one of `names` in it cannot be written."""
        self.path = Path(path)
        with failing_as_storage(self.path):
            require_writable(self.path)
            ledger = self.path / _LEDGER
            self._written = set(ledger.read_bytes().split()) if ledger.exists() else set()
            self._fresh: set[Path] = set()
            for name in names:
                self._refuse_if_theirs(name)

    def write(self, name: str, content: bytes | str) -> Path:
        """Write a file, whose name may include subfolders."""
        data = content.encode() if isinstance(content, str) else content
        with failing_as_storage(self.path):
            self._refuse_if_theirs(name)
            if (entry := _entry(name, data)) not in self._written:
                self._written.add(entry)
                with replacing(self.path / _LEDGER) as ledger:
                    ledger.write(b"\n".join(sorted(self._written)))
            with replacing(self.path / name) as file:
                file.write(data)
        self._fresh.add(self.path / name)
        return self.path / name

    def remove_stale(self) -> None:
        """Delete the files that earlier runs wrote and this one has not."""
        with failing_as_storage(self.path):
            for name in {os.fsdecode(unquote_to_bytes(entry[_HASH_DIGITS:])) for entry in self._written}:
                path = self.path / name
                is_inside = path.resolve().is_relative_to(self.path.resolve())
                if path not in self._fresh and is_inside and self._is_ours(name):
                    path.unlink()

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and _entry(name, path.read_bytes()) in self._written

    def _refuse_if_theirs(self, name: str) -> None:
        path = self.path / name
        if os.path.lexists(path) and not self._is_ours(name):
            raise StorageError(f"{path}: not as msvsm wrote it, so it is left alone; move it or choose another folder")


def _entry(name: str, data: bytes) -> bytes:
    return (hashlib.sha256(data).hexdigest() + quote(os.fsencode(name))).encode()
