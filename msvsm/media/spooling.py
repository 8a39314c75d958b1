"""Bytes and open files as sources. They are copied to a passing folder, where workers can read them and seek."""

from __future__ import annotations

import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msvsm.media import VideoFile
from msvsm.media import container as containers
from msvsm.media.files import Data, Input, InputsOrData, is_data, listed


@contextmanager
def spooled(inputs: InputsOrData) -> Iterator[list[Input]]:
    """The same inputs, with a source for each that is bytes or an open file, which lasts as long as the block.

    It is named by the file's `name`. Bytes, and a second content under one name, are told apart by their hash.
    """
    given, digests = listed(inputs), dict[str, str]()
    with ExitStack() as closing:
        for place, data in enumerate(given):
            if is_data(data):
                folder = closing.enter_context(TemporaryDirectory(prefix="msvsm-", ignore_cleanup_errors=True))
                name = name if isinstance(name := getattr(data, "name", ""), str) else ""
                digest = _copy(data, path := Path(folder, "data"), name or "an open file")
                if not name or digests.setdefault(name, digest) != digest:
                    name = f"{name or 'bytes'}-{digest[:12]}"
                given[place] = VideoFile(path, name)
        yield given


def _copy(data: Data, path: Path, name: str) -> str:
    """Write all of `data` to `path`, and return its hash."""
    file = io.BytesIO(data) if isinstance(data, bytes | bytearray | memoryview) else data
    if isinstance(file, io.TextIOBase):
        raise TypeError(f"{name} was opened as text; open it with mode 'rb'")
    with containers.failing_as(name), path.open("w+b") as copy:
        if getattr(file, "seekable", bool)():
            file.seek(0)  # one that has just been written stands at its end
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        return hashlib.file_digest(copy, "sha256").hexdigest()
