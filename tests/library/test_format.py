"""Holds every release to an index that an earlier one wrote. Run this file to write one for a new format."""

import shutil
import tempfile
from pathlib import Path

import pytest

from footage import write_scene
from msvsm import Index
from msvsm.index.catalogue import FORMAT, LOCK
from msvsm.media import VideoFile

HERE = Path(__file__).parent


def test_an_index_of_format_1_opens_is_searched_and_takes_more(video):
    index = Index(shutil.copytree(HERE / "format-1", "index"), jobs=0)
    assert (index.names(), index.check()) == (["scene 1", "scene 2"], [])
    query = video("query.mp4", (2, 4, 12), sound=True)
    [match] = index.search(query)
    assert (match.ref_id, match.evidence) == ("scene 2", "picture+sound")
    assert match.ref_time(4) == pytest.approx(8, abs=0.2)
    assert index.add(query).described == [query]


if __name__ == "__main__":
    folder = HERE / f"format-{FORMAT}"
    with tempfile.TemporaryDirectory() as scratch:
        scenes = {f"scene {seed}": write_scene(f"{scratch}/{seed}.mp4", (seed, 0, 12)) for seed in (1, 2)}
        Index(folder, "default").add([VideoFile(path, name) for name, path in scenes.items()])
    (folder / LOCK).unlink(missing_ok=True)
