import errno
import os
import random
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from thumbs import TOML, Noise, films

from msvsm import Index, StorageError
from msvsm.describe import describe
from msvsm.index import segments, writer
from msvsm.index.rows import SegmentRow
from msvsm.media import VideoFile
from msvsm.support import arrayfile


def segment_files():
    return sorted(Path("index/segments").iterdir())


def flip(path, position, *, keep_time=False):
    status, data = path.stat(), bytearray(path.read_bytes())
    data[position] ^= 0x10
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + (0 if keep_time else 10**9)))


def test_removing_gives_the_space_back(index):
    index.add(films(4, seconds=100))
    before = sum(path.stat().st_size for path in segment_files())
    assert index.remove(["film 01", "film 02", "film 03"]).problems == []
    assert sum(path.stat().st_size for path in segment_files()) < 0.3 * before
    assert [match.ref_id for match in index.search(films(4))] == ["film 04"]


def test_removing_takes_files_and_folders_that_are_gone_and_names_strangers(index, video):
    kept = video("lib 2/a.mp4", (1, 0, 4))
    gone = [video("lib/deep/a.mp4", (1, 0, 4)), video("lib/z.mp4", (2, 0, 4))]
    index.add(["lib", "lib 2"])
    shutil.rmtree("lib")
    removed = index.remove(["lib/", "typo", ""])
    assert (removed.names, [problem.path for problem in removed.problems]) == (gone, ["typo", ""])
    assert index.names() == [kept] and Path(kept).exists()


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_removing_the_missing_refuses_while_a_folder_is_offline(index, video, monkeypatch, mount_point_stays):
    names = [video(name, (1, 0, 4)) for name in ("disk/a.mp4", "home/b.mp4", "home/c.mp4")]
    index.add("home")
    monkeypatch.setattr("msvsm.library.adding.device_of", lambda _: "another disk")
    index.add("disk")
    Path("home/b.mp4").unlink()
    shutil.rmtree("disk")
    if mount_point_stays:
        Path("disk").mkdir()
    with pytest.raises(StorageError, match="disk seems to be offline"):
        index.remove_missing()
    assert index.names() == names
    assert index.remove_missing("home").names == [names[1]]


def test_a_folder_that_is_missing_from_a_disk_that_is_there_was_deleted(index, video):
    names = [video(name, (1, 0, 4)) for name in ("lib/old/2019/a.mp4", "lib/emptied/b.mp4")]
    index.add("lib")
    shutil.rmtree("lib/old")
    Path(names[1]).unlink()
    assert index.remove_missing().names == sorted(names)


@given(st.lists(st.integers(1 << 12, 150 << 20), max_size=150))
def test_merging_keeps_segments_few_and_bounded_and_rewrites_little(sizes):
    rows, rewritten = [], 0
    for number, size in enumerate(sizes):
        rows.append(SegmentRow(str(number), str(number), "picture", 1, 1, size, 0))
        while merged := segments.next_merge(rows):
            total = sum(row.size for row in merged)
            assert len(merged) > 1 and total <= segments.LARGEST
            rows = [row for row in rows if row not in merged] + [merged[0]._replace(size=total)]
            rewritten += total
    assert sum(row.size <= segments.LARGEST / 2 for row in rows) <= 15
    assert rewritten <= 6 * sum(sizes) + len(sizes) * (1 << 20)


def test_results_do_not_depend_on_how_the_index_was_built(video):
    refs = [video(f"lib/{seed}.mp4", (seed, 0, 4), sound=True) for seed in range(1, 6)]
    query = video("query.mp4", (2, 0, 4), (4, 0, 4), sound=True)
    at_once, piecemeal = (Index(name, jobs=0, cache="cache") for name in ("at once", "piecemeal"))
    at_once.add(refs)
    for ref in [query, *reversed(refs)]:
        piecemeal.add(ref)
    piecemeal.remove(query)
    assert piecemeal.info().segments < len(refs) * len(piecemeal.config.describers)
    matches = at_once.examine(query).matches
    assert {match.ref_id for match in matches if match.accepted} == {refs[1], refs[3]}
    assert piecemeal.examine(query).matches == matches


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: flip(path, 2000),
        lambda path: flip(path, 2000, keep_time=True),
        lambda path: flip(path, 9, keep_time=True),
        lambda path: os.truncate(path, 1000),
        lambda path: path.unlink(),
    ],
)
def test_a_damaged_segment_is_refused_named_and_mended(index, harm):
    index.add(films(1))
    [first] = segment_files()
    index.add(films(2))
    harm(first)
    with pytest.raises(StorageError, match="info --check"):
        index.search(films(2))
    assert [problem.path for problem in index.check()] == index.remove_damaged().names == ["film 01"]
    assert index.add(films(2)).described == ["film 01"]
    assert (index.check(), len(index.search(films(2)))) == ([], 2)


def test_a_large_index_verifies_what_was_touched_and_merging_verifies_all(index, monkeypatch):
    monkeypatch.setattr(segments, "_ALWAYS_READ", 0)
    index.add(films(1))
    [first] = segment_files()
    flip(first, 2000, keep_time=True)
    with pytest.raises(StorageError, match="damaged"):
        for count in range(2, 6):
            index.add(films(count))
    os.utime(first, (1, 1))
    with pytest.raises(StorageError, match="damaged"):
        index.search(films(1))


def test_a_copied_index_works(index):
    index.add(films(2))
    copied = Index(shutil.copytree("index", "copy", copy_function=shutil.copy), jobs=0)
    assert copied.search(films(2)) == index.search(films(2))
    assert copied.add(films(3)).described == ["film 03"]


def test_no_flipped_bit_in_the_catalogue_changes_an_answer(index):
    index.add(films(3))
    expected, path = index.search(films(3)), Path("index/msvsm.sqlite")
    sound, refused = path.read_bytes(), 0
    for position in random.Random(1).sample([n for n, byte in enumerate(sound) if byte], 150):
        flip(path, position)
        try:
            assert Index("index", jobs=0).search(films(3)) == expected
        except StorageError:
            refused += 1
        path.write_bytes(sound)
    assert refused > 50


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 9000)])
def test_a_lost_catalogue_is_never_taken_for_an_empty_index(index, harm):
    index.add(films(1))
    before = segment_files()
    harm(Path("index/msvsm.sqlite"))
    for attempt in index.add, index.search:
        with pytest.raises(StorageError, match="catalogue is damaged"):
            attempt(films(1))
    assert segment_files() == before


def test_a_checksum_that_is_no_number_is_damage(index):
    index.add(films(1))
    with closing(sqlite3.connect("index/msvsm.sqlite")) as database, database:
        database.execute("UPDATE videos SET checksum = NULL")
    with pytest.raises(StorageError, match="catalogue is damaged"):
        Index("index", jobs=0).search(films(1))


def test_a_newer_format_is_refused(index):
    index.add(films(1))
    with closing(sqlite3.connect("index/msvsm.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match=r"format 99.*upgrade"):
        Index("index")


def test_a_full_disk_is_named_and_loses_nothing(index, monkeypatch):
    def fill(file, tree):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    index.add(films(1))
    before = segment_files()
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="index: No space left"):
        patch.setattr(arrayfile, "write", fill)
        index.add(films(2))
    assert (segment_files(), index.names()) == (before, ["film 01"])
    assert index.add(films(2)).described == ["film 02"]


def test_a_removal_stands_when_the_disk_is_too_full_to_give_the_space_back(index, msvsm, monkeypatch):
    def fill(file, tree):
        raise OSError(errno.ENOSPC, "No space left on device")

    index.add_described({film.name: describe(film, index.config.detectors) for film in films(3)})
    before = index.size()
    with monkeypatch.context() as patch:
        patch.setattr(arrayfile, "write", fill)
        code, _, messages = msvsm("remove", "film 01", "--index", "index")
    assert code == 0 and "too full" in messages and "1 removed" in messages
    assert [match.ref_id for match in index.search(films(3))] == ["film 02", "film 03"]
    index.add([])
    assert index.size() < before


def test_a_folder_that_cannot_be_flushed_is_no_failure(index, monkeypatch):
    def flush(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", flush)
    assert index.add(films(1)).described == ["film 01"]


def test_a_removal_rewrites_the_pictures_at_once_and_a_large_lookup_later(monkeypatch, video):
    monkeypatch.setattr(segments, "_ALWAYS_REWRITTEN", 0)
    index, film = Index("index", jobs=0), video("a.mp4", (1, 0, 4), sound=True)
    described = describe(VideoFile(film), index.config.detectors)
    index.add_described({f"copy {n:02}": described for n in range(32)})
    before = set(segment_files())
    index.remove("copy 00")
    assert len(before) == 3 and len(before & set(segment_files())) == 2
    assert {match.ref_id for match in index.search(film)} == set(index.names())
    index.remove("copy 01")
    assert not before & set(segment_files())


def test_a_read_only_index_can_be_searched_but_not_changed(index, monkeypatch):
    index.add(films(1))
    before = {path: path.read_bytes() for path in Path("index").rglob("*.*")}
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not stop root
    with pytest.raises(StorageError, match="read-only"):
        index.add(films(2))
    assert len(index.search(films(1))) == 1
    assert {path: path.read_bytes() for path in Path("index").rglob("*.*")} == before


def test_a_second_writer_is_turned_away(index, monkeypatch):
    monkeypatch.setattr(writer, "LOCK_SECONDS", 0)
    with writer.open_writer(index.path, index.config), pytest.raises(StorageError, match="another process"):
        index.add(films(1))
    assert index.add(films(1)).described == ["film 01"]


def test_searches_during_writing_and_merging_see_whole_commits(index):
    index.add(films(1))

    def write():
        other = Index("index", TOML, jobs=0)
        for count in range(2, 14):
            other.add(Noise(f"copy {count:02}", ((1, 0, 6), (count, 0, 1))))

    with ThreadPoolExecutor(1) as pool:
        writing, counts = pool.submit(write), []
        while not writing.done():
            counts.append(len(index.search(films(1))))
        writing.result()
    assert counts == sorted(counts) and len(index.search(films(1))) == 13
