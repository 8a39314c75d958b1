"""Features kept between runs, under a hash of all that decided them."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msvsm.support import arrayfile
from msvsm.support.output import failing_as_storage, replacing

_LAYOUT = 2  # of the entries


@dataclass(frozen=True)
class FeatureCache:
    """Many processes may share one. A damaged entry counts as absent, and the folder may be deleted at any time."""

    folder: Path

    def get(self, key: object) -> dict[str, Any] | None:
        with failing_as_storage(self.folder):
            return arrayfile.load(self._path(key))

    def put(self, key: object, tree: arrayfile.Tree) -> None:
        with failing_as_storage(self.folder), replacing(self._path(key)) as file:
            arrayfile.write(file, tree)

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(json.dumps([_release(), _LAYOUT, key], sort_keys=True).encode()).hexdigest()
        return self.folder / name[:2] / f"{name[2:40]}.features"


@cache
def _release() -> str:
    return version("msvsm")
