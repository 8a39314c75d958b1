"""Moving a file so that, whenever the work is stopped, all its bytes are in the old place or in the new one."""

from __future__ import annotations

import errno
import hashlib
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from msvsm.support.output import flush_folder

DRAFT = ".msvsm-part"  # the ending of a copy that is still being written
_NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)


def move(source: Path, target: Path) -> None:
    """Move a file, and never overwrite another. A link moves as a link.

    If `target` already has the same bytes, an earlier move was stopped half way, and this finishes it.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    for draft in target.parent.glob(f"{_draft_prefix(target)}*{DRAFT}"):
        draft.unlink()
    if (begun := os.path.lexists(target)) and not is_second_copy(source, target):
        raise FileExistsError(errno.EEXIST, "another file has taken its place", str(target))
    if not begun and not _link_or_rename(source, target):
        _copy(source, target)
    flush_folder(target.parent)
    try:
        source.unlink(missing_ok=True)
    except OSError as error:
        if not begun and error.errno in _NOT_ALLOWED:  # the source cannot leave its folder, so the move is taken back
            target.unlink()
        raise


def is_second_copy(a: Path, b: Path) -> bool:
    """Whether two paths have the same content, and deleting one of them would leave the other."""
    if a.parent.samefile(b.parent) or a.is_symlink() != b.is_symlink():
        return False
    if a.is_symlink():
        return a.readlink() == b.readlink()
    return a.is_file() and b.is_file() and a.stat().st_size == b.stat().st_size and sha256(a) == sha256(b)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _link_or_rename(source: Path, target: Path) -> bool:
    """Give `source` the name `target`, by a hard link or else by renaming it. False if that is on another disk."""
    try:
        os.link(source, target, follow_symlinks=False)  # unlike a rename, it fails if the name is taken
    except (OSError, NotImplementedError):  # many disks have no hard links
        if os.path.lexists(target):
            raise
        try:
            source.rename(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            return False
    return True


def _copy(source: Path, target: Path) -> None:
    """The copy takes its name only once it is on the disk, and has been read back."""
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}{DRAFT}")
    try:
        shutil.copyfile(source, draft, follow_symlinks=False)
        if not draft.is_symlink():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        with suppress(OSError):  # not every disk keeps times and permissions
            shutil.copystat(source, draft, follow_symlinks=False)
        if not is_second_copy(source, draft):
            raise OSError(errno.EIO, "its copy came out different")
        _link_or_rename(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _draft_prefix(target: Path) -> str:
    return f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}"
