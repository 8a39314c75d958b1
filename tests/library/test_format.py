"""Holds every release to an index that an earlier one wrote."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from footage import scene, tune, write_scene, write_tracks, write_video
from msvsm import Index
from msvsm.index.rows import FORMAT, DecisionRow, FileRow, VideoRow
from msvsm.index.writer import open_writer

HERE = Path(__file__).parent


@pytest.fixture
def old():
    return Index(shutil.copytree(HERE / "format-1", "index"), jobs=0)


@pytest.fixture
def query(video):
    return video("query.mp4", (2, 4, 12), sound=True)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_an_index_of_format_1_is_searched_as_it_is(old, query):
    before = contents("index")
    assert (old.names(), old.check(), old.info().format) == (["scene 1", "scene 2"], [], 1)
    [match] = old.search(query)
    assert (match.ref_id, match.evidence) == ("scene 2", "picture+sound")
    assert match.ref_time(4) == pytest.approx(8, abs=0.2)
    assert old.examine(query).costs.comparisons["proposals verified"] >= 2
    assert contents("index") == before


def test_the_first_change_migrates_it_whole(old, query):
    matches, files = old.examine(query).matches, old.files()
    assert old.add([]).problems == []
    assert (old.info().format, old.check(), old.files()) == (FORMAT, [], files)
    assert old.examine(query).matches == matches
    assert not {path.name for path in contents("index")} & {path.name for path in HERE.glob("format-1/segments/*")}
    assert old.add(query).described == [query]
    assert old.remove("scene 2").names == ["scene 2"] and old.search(query) == []


# Ends the process at its nth statement of SQL, or flush to the disk.
DYING = """
import itertools, os, sqlite3, sys, msvsm
msvsm.Index("index", jobs=0)
connect, fsync = sqlite3.connect, os.fsync
for folder, last in zip(sys.argv[1::2], map(int, sys.argv[2::2])):
    if not os.fork():
        steps = itertools.count()
        def step(*_):
            if next(steps) == last:
                os._exit(9)
        sqlite3.connect = lambda *words, **options: [db := connect(*words, **options), db.set_trace_callback(step)][0]
        os.fsync = lambda file: step() or fsync(file)
        msvsm.Index(folder, jobs=0).add([])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare each trial the imports")
def test_a_migration_that_is_killed_at_any_point_loses_nothing(old, query):
    expected = old.examine(query).matches
    trials = {str(shutil.copytree("index", f"killed at {last}")): str(last) for last in range(150, 1500, 75)}
    words = [word for trial in trials.items() for word in trial]
    ends = subprocess.run([sys.executable, "-c", DYING, *words], capture_output=True, text=True, check=True).stdout
    assert ends.split().count("9") >= 5 and ends.split()[-1] == "0"
    assert {Index(folder).info().format for folder in trials} == {1, FORMAT}
    for folder, end in zip(trials, ends.split(), strict=True):
        if end == "9":
            index = Index(folder, jobs=0)
            assert index.examine(query).matches == expected
            index.add([])
            assert (index.info().format, index.check(), index.names()) == (FORMAT, [], old.names())


def as_release_1_left_it(index):
    with open_writer(index.path) as writer, writer.catalogue.transaction():
        for video in writer.catalogue.all(VideoRow):
            writer.catalogue.put(video._replace(reading=1, damage=""))


def test_files_that_were_misread_are_described_again_once_with_the_reason(msvsm):
    sound, large = tune(1, 0, 3), [np.kron(frame, np.ones((5, 5, 1), np.uint8)) for frame in scene(1, 0, 0.5)]
    reasons = {
        write_video("lib/large.mp4", large): "smeared",
        write_video("lib/capture.ts", scene(2, 0, 1)): "recording",
        write_tracks(Path("lib/dubs.mkv"), [sound], [tune(2, 0, 3)]): "tracks",
        write_tracks(Path("lib/wired.mkv"), [sound, -sound]): "cancelled",
        write_scene("lib/cut.mkv", (3, 0, 8)): "damage",
    }
    Path("lib/cut.mkv").write_bytes(Path("lib/cut.mkv").read_bytes()[:40_000])
    plain, offline = write_tracks(Path("lib/plain.mkv"), [sound, sound]), write_video("lib/gone.ts", scene(4, 0, 1))
    index = Index("index", jobs=0)
    index.add("lib")
    as_release_1_left_it(index)
    offline.unlink()
    code, _, messages = msvsm("index", plain, "--index", "index")
    *lines, summary = messages.splitlines()
    assert (code, summary) == (0, "5 described, 1 unchanged; the index holds 7 videos")
    for line, (path, reason) in zip(lines, sorted(reasons.items()), strict=True):
        assert line.startswith(f"described again {path.absolute()}: ") and reason in line.rpartition(": ")[2]
    again = index.add("lib")
    assert (again.described, again.renewed, len(again.unchanged)) == ([], {}, 6)


def test_a_users_columns_and_decisions_outlast_other_changes(index, video):
    index.add(a := video("a.mp4", (1, 0, 4)))
    decision = DecisionRow("one other", "keep both")
    with open_writer(index.path) as writer, writer.catalogue.transaction():
        [file] = writer.catalogue.all(FileRow)
        writer.catalogue.put(file._replace(columns_json='{"id": "A-1"}'))
        writer.catalogue.put(decision)
    assert index.add(video(a, (2, 0, 4))).described == [a]
    with open_writer(index.path) as writer:
        assert [file.columns_json for file in writer.catalogue.all(FileRow)] == ['{"id": "A-1"}']
        assert writer.catalogue.all(DecisionRow) == [decision]
