"""Splitting footage, so that thresholds are calibrated on one part and results are reported on the other."""

from __future__ import annotations

import hashlib
import os
from enum import StrEnum
from pathlib import Path

from msvsm.support.tables import MAX_LINE_CHARACTERS, read_table

MANIFEST = "manifest.csv"


class Part(StrEnum):
    CALIBRATION = "calibration"
    REPORT = "report"
    ALL = "all"

    def holds(self, scene: str) -> bool:
        """A third of all scenes are for calibration. Adding footage moves no scene."""
        for_calibration = int.from_bytes(hashlib.sha256(os.fsencode(scene)).digest()) % 3 == 0
        return self is Part.ALL or for_calibration == (self is Part.CALIBRATION)


class Scenes:
    """Which scene a file shows: its `scene` in a manifest.csv in `folder` or the one above, else its name."""

    def __init__(self, folder: Path) -> None:
        manifests = (place / MANIFEST for place in (folder, folder.resolve().parent))
        manifest = next((path for path in manifests if path.is_file()), None)
        rows = read_table(manifest, ("path", "scene")) if manifest and _lists_scenes(manifest) else ()
        self._listed = {(row.path.parent / row.text("path")).resolve(): row.optional("scene") for row in rows}

    def __call__(self, path: Path) -> str:
        return self._listed.get(path.resolve()) or path.name


def _lists_scenes(manifest: Path) -> bool:
    """Other tools write files of the same name."""
    with manifest.open("rb") as file:
        return any(b"scene" in file.readline(MAX_LINE_CHARACTERS).lower() for _ in range(3))
