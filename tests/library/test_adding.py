import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from thumbs import TOML, Noise, Thumbnails, films, places

from msvsm import ConfigError, Index, MediaError, StorageError, load_config
from msvsm.describe import describe
from msvsm.media import VideoFile
from msvsm.media.hashing import HashingFile
from msvsm.records import Costs


def test_only_new_and_changed_files_are_described(index, video):
    a, b = video("lib/a.mp4", (1, 0, 4)), video("lib/b.mp4", (2, 0, 4))
    assert index.add("lib").described == [a, b]
    video(a, (3, 0, 4))
    os.utime(b)
    c = video("lib/c.mp4", (4, 0, 4))
    added = index.add(Path("lib"))
    assert (added.described, added.unchanged) == ([a, c], [b])
    assert index.search(video("old.mp4", (1, 0, 4))) == []
    assert [match.ref_id for match in index.search(video("new.mp4", (3, 0, 4)))] == [a]


def test_an_unchanged_file_is_not_even_opened(index, video, monkeypatch):
    index.add(a := video("a.mp4", (1, 0, 4)))
    monkeypatch.setattr(VideoFile, "digest", None)
    assert index.add(a).unchanged == [a]


def test_identical_content_is_described_once_and_found_under_each_name(index, video):
    names = [video(f"lib/{name}.mp4", (1, 0, 4)) for name in "abc"]
    added = index.add("lib")
    assert (len(added.described), len(added.reused)) == (1, 2)
    assert [match.ref_id for match in index.search(video("query.mp4", (1, 0, 4)))] == names


def test_a_moved_file_keeps_its_description_and_loses_its_old_name(index, video):
    old = video("inbox/a.mp4", (1, 0, 4))
    index.add("inbox")
    new = Path(old).rename("sorted.mp4").absolute()
    added = index.add(new)
    assert (added.described, added.moved, index.names()) == ([], [old], [str(new)])


def test_the_files_of_a_renamed_folder_lose_their_old_names(index, video):
    old = video("films/2019/a.mp4", (1, 0, 4))
    index.add("films")
    Path("films").rename("archive")
    added = index.add("archive")
    assert (added.described, added.moved, index.names()) == ([], [old], [old.replace("films/2019", "archive/2019")])


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_copy_on_an_unplugged_disk_is_no_move(index, video, monkeypatch, mount_point_stays):
    old = video("disk/a.mp4", (1, 0, 4))
    index.add("disk")
    shutil.rmtree("disk")
    if mount_point_stays:
        Path("disk").mkdir()
    monkeypatch.setattr("msvsm.media.files.device_of", lambda _: "the disk beneath")
    new = video("home/a.mp4", (1, 0, 4))
    assert index.add("home").reused == [new]
    assert index.names() == [old, new]


def test_two_files_that_swap_names_are_not_described_again(index, video):
    index.add([a := video("a.mp4", (1, 0, 4)), b := video("b.mp4", (2, 0, 4))])
    assert index.add([video(a, (2, 0, 4)), video(b, (1, 0, 4))]).described == []
    assert [match.ref_id for match in index.search(video("query.mp4", (1, 0, 4)))] == [b]


def test_bad_files_are_named_and_the_rest_goes_in(index, video):
    good = video("lib/good.mp4", (1, 0, 4))
    Path("lib/empty.mp4").touch()
    Path("lib/text.avi").write_text("no video")
    Path("lib/dangling.mkv").symlink_to("nowhere")
    Path("lib/README").write_text("nothing says that this is media")
    unmarked = video("lib/no ending", (2, 0, 4))
    added = index.add(["lib", "absent.mp4"])
    assert added.described == [good, unmarked]
    causes = {Path(problem.path).name: problem.cause for problem in added.problems}
    assert causes.keys() == {"empty.mp4", "text.avi", "dangling.mkv", "absent.mp4"}
    assert causes["empty.mp4"] == "the file is empty"


def test_naming_only_absent_paths_fails_and_makes_no_index(index):
    with pytest.raises(MediaError, match="typo: no such file"):
        index.add("typo")
    assert not index.path.exists()


def test_a_file_overwritten_by_junk_no_longer_matches(index, video):
    index.add(a := video("a.mp4", (1, 0, 4)))
    Path(a).write_text("junk")
    assert len(index.add(a).problems) == 1
    assert index.names() == []


def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(index, video, monkeypatch):
    a, digest = video("a.mp4", (1, 0, 4)), HashingFile.digest
    monkeypatch.setattr(HashingFile, "digest", lambda self: (digest(self), video(a, (2, 0, 4)))[0])
    assert "changed" in index.add(a).problems[0].cause
    assert index.names() == []


def test_a_partly_read_file_is_used_and_named_on_every_run(index):
    half = Noise("half", ((1, 0, 6),), damage="cut short")
    for _ in range(2):
        assert [(p.path, p.cause, p.partly_read) for p in index.add(half).problems] == [("half", "cut short", True)]
    found = index.search(half)
    assert (len(found), len(found.problems)) == (1, 1)


def test_an_interrupted_run_keeps_what_was_finished(index):
    with pytest.raises(KeyboardInterrupt):
        index.add([*films(20), Noise("last", ((99, 0, 4),), "interrupt")])
    kept = index.names()
    assert len(kept) >= 12
    assert index.add(films(20)).unchanged == kept


def test_progress_rises_to_its_total():
    calls = []
    Index("index", TOML, jobs=0, progress=lambda *call: calls.append(call)).add(films(1, seconds=400))
    done = [done for _, done, _ in calls]
    assert len(set(done)) > 2 and done == sorted(done) and done[-1] == calls[-1][2]


def test_ready_made_descriptions_can_be_added(index):
    [film] = films(1)
    index.add_described({"made": describe(film, index.config.detectors, Costs())})
    assert places(index.search(film)) == [("film 01", "made", 0, 6, 0, 6)]


def test_settings_that_describe_differently_are_refused_by_name(index):
    index.add(films(1))
    other = Index("index", load_config(TOML, {"detectors.picture.side": 4}), jobs=0)
    for attempt in other.add, other.search:
        with pytest.raises(ConfigError, match=r"detectors\.picture\.side is 4, not 8"):
            attempt(films(2))
    assert index.names() == ["film 01"]


def test_settings_that_only_search_may_change(index):
    index.add(films(1))
    stricter = {"detectors.picture.power": 2, "detectors.picture.matcher.least_seconds": 10}
    [match] = Index("index", load_config(TOML, stricter), jobs=0).examine(films(1)).matches
    assert not match.accepted


def test_an_index_keeps_its_own_vocabulary(index, monkeypatch):
    index.add(films(1))
    monkeypatch.setattr(Thumbnails, "load_model", lambda self: {"signs": -np.ones(64, np.float32)})
    assert len(Index("index", jobs=0).search(films(1))) == 1
    with pytest.raises(ConfigError, match="vocabulary"):
        Index("index", TOML, jobs=0).search(films(1))


@pytest.mark.parametrize("theirs", ["index/holiday.mp4", "index/msvsm.sqlite", "index/segments/a", "index"])
def test_a_place_that_holds_other_files_is_refused_and_left_alone(theirs):
    Path(theirs).parent.mkdir(parents=True, exist_ok=True)
    Path(theirs).write_text("mine " * 100)
    with pytest.raises(StorageError):
        Index("index", TOML, jobs=0).add(films(1))
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["mine " * 100]


def test_files_put_into_an_index_later_are_left_alone(index):
    index.add(films(2))
    Path("index/segments/notes.txt").write_text("mine")
    index.remove(index.names())
    assert [path.name for path in Path("index/segments").iterdir()] == ["notes.txt"]


def test_media_that_cannot_be_read_is_named_whatever_its_ending(index, video):
    whole = Path(video("whole.mp4", (1, 0, 4))).read_bytes()
    Path("lib").mkdir()
    Path("lib/film.part").write_bytes(whole[:2000])
    Path("lib/dvd.iso").write_bytes(bytes(40_000) + b"VIDEO_TS")
    Path("lib/linux.iso").write_bytes(bytes(40_000))
    Path("lib/clip.braw").write_bytes(b"a camera's own format")
    assert [Path(problem.path).name for problem in index.add("lib").problems] == ["clip.braw", "dvd.iso", "film.part"]


def test_a_detector_or_a_verifier_is_added_to_an_index_that_exists(index, video):
    a, offline = video("a.mp4", (1, 0, 4)), video("b.mp4", (2, 0, 4))
    index.add([a, offline])
    os.rename(offline, "moved.mp4")  # noqa: PTH104
    second = {"plugin": "toy-thumbnails", "side": 7, "matcher": {"plugin": "toy-diagonals"}}
    more = {"detectors.second": second, "detectors.picture.verifier.plugin": "pixels"}
    larger = Index("index", load_config(TOML, more), jobs=0)
    with pytest.raises(ConfigError, match=r"has no detectors\.second"):
        larger.search(a)
    added = larger.add([])
    assert added.renewed == {a: "the index had no detectors.second or detectors.picture.verifier for it"}
    assert "describe picture" not in added.costs.cpu_seconds
    found = Index("index", jobs=0).examine([a, "moved.mp4"], trace=True)
    assert sorted((one.slot, one.match.ref_id) for one in found.traces) == [
        ("picture", a),
        ("picture", offline),
        ("second", a),
    ]
    assert found.costs.comparisons["proposals verified"] >= 1
