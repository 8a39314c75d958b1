"""Writes `tests/library/format-N`, a small index of today's format that every later release must open.

Run it once for each format, just before the release. A released format's folder is never written again.
"""

import shutil
import tempfile
from pathlib import Path

from footage import scene, tune, write_scene, write_tracks
from msvsm import Index
from msvsm.index.catalogue import LOCK
from msvsm.index.decisions import remember
from msvsm.index.rows import FORMAT, FileRow
from msvsm.index.writer import open_writer
from msvsm.media import VideoFile

folder = Path(__file__).parent / "library" / f"format-{FORMAT}"
shutil.rmtree(folder, ignore_errors=True)
index = Index(folder, "default", jobs=0)
with tempfile.TemporaryDirectory() as scratch:
    # The videos are named, so that the index holds no path. The first has a second sound track.
    two_tracks = write_tracks(Path(scratch, "1.mkv"), [tune(1, 0, 12)], [tune(3, 0, 12)], frames=scene(1, 0, 12))
    index.add([VideoFile(two_tracks, "scene 1"), VideoFile(write_scene(f"{scratch}/2.mp4", (2, 0, 12)), "scene 2")])
remember(folder, [{name: file.digest for name, file in index.files().items()}])
with open_writer(folder) as writer, writer.catalogue.transaction():
    first = min(writer.catalogue.all(FileRow))
    writer.catalogue.put(first._replace(columns_json='{"id": "A-1", "owner": "Hill"}'))
(folder / LOCK).unlink(missing_ok=True)
