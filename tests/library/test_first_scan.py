"""`dedupe` describes long files sparsely at first. Here a minute counts as long."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import msvsm
from footage import FPS, frame_at, scene, tune, write_video
from msvsm import Index
from msvsm.describe import sparse
from msvsm.duplicates import screening
from msvsm.duplicates.exploring import Explorer
from msvsm.errors import StorageError
from msvsm.questions.monitoring import monitor

RATE = 2  # frames a second, to be quick
SECONDS = 200


@pytest.fixture(autouse=True)
def _small_files_are_long(monkeypatch):
    monkeypatch.setattr(sparse, "SHORTEST", 45)
    monkeypatch.setattr(sparse, "LEAST_WORK", 0)


def write_film(path, *cuts, sound=None):
    """Key frames lie 12 s apart and scenes last 4 s, so most scenes show in none."""
    frames = [frame for cut in cuts for frame in scene(*cut, speed=FPS / RATE)]
    options = {"preset": "ultrafast", "g": str(12 * RATE), "sc_threshold": "0"}
    return write_video(path, frames, sound, rate=RATE, options=options)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    write_film(folder / "film.mp4", (1, 0, SECONDS))
    write_film(folder / "later.ts", (2, 6, 52))
    write_film(folder / "other.mp4", (2, 0, 52))
    write_film(folder / "clip.mp4", (1, 170, 188))
    write_video(folder / "brief.mp4", scene(2, 28.2, 31.8))
    return folder


def explored(*paths):
    """The index after a scan, and by name how much of each file another was found to hold."""
    index = Index("index", jobs=0)
    index.add(paths, sparsely=True)
    files = {Path(name).stem: file for name, file in index.files().items()}
    explorer = Explorer(index, {file.digest: file for file in files.values()}, None, None)
    explorer.explore({file.digest for file in files.values()})
    overlaps = explorer.overlaps
    return index, {name: overlaps.share(file.digest, overlaps.others(file.digest)) for name, file in files.items()}


def still_sparse(index):
    return sorted(Path(name).stem for name, file in index.files().items() if file.sparse)


def described_seconds(index, path):
    digest = index.files()[str(path)].digest
    pictures = index.snapshot_handle().open().collection.described(digest).descriptions.get("picture")
    return pictures["times"].astype(int).tolist() if pictures else []


def test_silent_copies_that_share_no_key_frame_are_found_and_others_stay_sparse(films):
    index, shares = explored(films / "film.mp4", films / "later.ts", films / "other.mp4")
    assert shares == {"other": pytest.approx(46 / 52, abs=0.03), "later": pytest.approx(1, abs=0.03), "film": 0}
    assert still_sparse(index) == ["film"]
    assert described_seconds(index, films / "film.mp4") == []


def test_only_the_stretch_around_an_excerpt_is_described_and_only_once(films, monkeypatch):
    index, shares = explored(films / "film.mp4", films / "clip.mp4")
    assert shares["clip"] > 0.9
    seconds = described_seconds(index, films / "film.mp4")
    assert set(range(165, 193)) <= set(seconds) <= set(range(140, SECONDS))
    monkeypatch.delattr(Index, "describe_further")
    videos = {file.digest: file for file in index.files().values()}
    assert not screening.Screen(index, videos).follow_leads(videos)


def test_sound_leads_to_a_clip_that_no_key_frame_shows(monkeypatch):
    monkeypatch.setattr(screening, "SMALL_LIBRARY", 0)
    film = write_film("film.mp4", (1, 0, 46), sound=tune(1, 0, 10))
    clip = write_video("clip.mp4", scene(1, 4.2, 9), tune(1, 4.2, 9))
    assert explored(film, clip)[1]["clip"] > 0.8


def test_a_small_library_is_described_in_full_for_a_silent_clip_that_no_key_frame_shows(films):
    assert explored(films / "other.mp4", films / "brief.mp4")[1]["brief"] > 0.7


def test_a_long_still_leads_to_its_copy(monkeypatch):
    monkeypatch.setattr("msvsm.duplicates.leads.FAINT", 0.999)
    monkeypatch.setattr("msvsm.duplicates.leads.STRONG", 0.999)
    options = {"preset": "ultrafast", "g": "4", "qp": "0"}
    paths = [write_video(f"{n}.mp4", [frame_at(1, 0)] * n, rate=1, options=options) for n in (46, 48)]
    index = Index("index", jobs=0)
    index.add(paths, sparsely=True)
    videos = {file.digest: file for file in index.files().values()}
    assert screening.Screen(index, videos).follow_leads(videos) == videos.keys()


def test_index_completes_what_dedupe_left_as_if_it_had_come_first(films, msvsm):
    film = films / "other.mp4"
    assert msvsm("dedupe", film, "--index", "index")[0] == 0
    assert json.loads(msvsm("info", "--index", "index", "--format", "json")[1])["sparse"] == 1
    code, _, messages = msvsm("index", film, "--index", "index")
    assert (code, "described it sparsely" in messages, "1 described;" in messages) == (0, True, True)
    completed, fresh = Index("index"), Index("fresh", jobs=0)
    fresh.add(film)
    assert completed.files() == fresh.files()
    [digest] = (file.digest for file in fresh.files().values())
    ours, theirs = (one.snapshot_handle().open().collection.described(digest) for one in (completed, fresh))
    np.testing.assert_equal(ours.descriptions, theirs.descriptions)


def test_a_search_completes_the_index_first(films):
    msvsm.dedupe(films / "other.mp4", index="index", jobs=0)
    [match] = Index("index", jobs=0).search(films / "brief.mp4")
    assert match.ref_start - match.query_start == pytest.approx(28.2, abs=0.2)


def test_a_sparse_file_that_is_offline_is_never_passed_over_in_silence(films, monkeypatch):
    Path("disk").mkdir()
    film = str(Path(shutil.copy(films / "other.mp4", "disk")).absolute())
    msvsm.dedupe("disk", index="index", jobs=0)
    shutil.rmtree("disk")
    monkeypatch.setattr("msvsm.duplicates.finding.was_deleted", lambda *_: False)
    index = Index("index", jobs=0)
    for problems in (
        index.search(films / "brief.mp4").problems,
        msvsm.dedupe(films / "later.ts", index="index", jobs=0).problems,
    ):
        assert [(one.path, "sparsely" in one.cause and "offline" in one.cause) for one in problems] == [(film, True)]
    with pytest.raises(StorageError, match=r"other\.mp4.*sparsely"):
        next(monitor(films / "later.ts", index))


def test_a_damaged_file_is_described_in_full(films):
    data = (films / "later.ts").read_bytes()
    third = len(data) // 3
    Path("holed.ts").write_bytes(data[:third] + bytes(third) + data[2 * third :])
    index = Index("index", jobs=0)
    [problem] = index.add("holed.ts", sparsely=True).problems
    assert (problem.partly_read, still_sparse(index)) == (True, [])


def test_damage_that_only_shows_in_full_is_named_and_counts_against_a_copy(films):
    data = bytearray((films / "other.mp4").read_bytes())
    with av.open(films / "other.mp4") as container:
        for packet in list(container.demux())[76:86]:  # past the probes, and before the last key frame
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    Path("holed.mp4").write_bytes(data)
    assert not Index("index", jobs=0).add("holed.mp4", sparsely=True).problems
    found = msvsm.dedupe(["holed.mp4", films / "brief.mp4"], index="index", jobs=0)
    assert [(Path(one.path).name, one.partly_read) for one in found.problems] == [("holed.mp4", True)]
    assert [Path(path).name for path, copy in found.copies.items() if copy.partly_read] == ["holed.mp4"]


def test_twins_are_skimmed_once(films):
    added = Index("index", jobs=0).add([shutil.copy(films / "other.mp4", f"{n}.mp4") for n in "ab"], sparsely=True)
    assert (len(added.described), len(added.reused), still_sparse(Index("index"))) == (1, 1, ["a", "b"])
