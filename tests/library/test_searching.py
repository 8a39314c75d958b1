import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from thumbs import TOML, Noise, films, places

import msvsm
from msvsm import Index, MediaError, StorageError, load_config
from msvsm.library import searching


def test_every_segment_of_every_reference_is_found_and_each_repeat(index):
    index.add(films(3, seconds=20))
    query = Noise("tv", ((1, 2, 6), (9, 0, 3), (2, 10, 15), (1, 2, 6)))
    assert places(index.search(query)) == [
        ("tv", "film 01", 0, 4, 2, 6),
        ("tv", "film 02", 7, 12, 10, 15),
        ("tv", "film 01", 12, 16, 2, 6),
    ]


@pytest.mark.parametrize("windowed", [True, False])
def test_a_copy_that_crosses_the_parts_of_both_videos_is_one_match(windowed):
    index = Index("index", load_config(TOML, {"search.windowed": windowed}), jobs=0)
    index.add(films(1, seconds=300))
    query = Noise("long", ((9, 0, 100), (1, 70, 250), (8, 0, 10)))
    assert places(index.search(query)) == [("long", "film 01", 100, 280, 70, 250)]


def test_two_hundred_copies_all_return(index):
    index.add([Noise(f"copy {n}", ((1, 0, 3), (n + 2, 0, 1))) for n in range(200)])
    assert len({match.ref_id for match in index.search(films(1))}) == 200


def test_a_file_is_not_its_own_copy_under_any_name(index, video):
    a, twin = video("lib/a.mp4", (1, 0, 4)), video("lib/twin.mp4", (1, 0, 4))
    alone = video("lib/b.mp4", (2, 0, 4))
    index.add("lib")
    Path("soft.mp4").symlink_to(a)
    os.link(a, "hard.mp4")
    assert [match.ref_id for match in index.search(["lib/a.mp4", "soft.mp4", "hard.mp4", alone])] == [twin] * 3
    assert {match.ref_id for match in index.examine(a).accepted()} == {a, twin}


def test_among_restricts_each_query_even_between_identical_references(index):
    index.add([Noise(name, ((1, 0, 6),)) for name in "abc"])
    queries = [Noise(name, ((1, 0, 4),)) for name in ("one", "none", "all")]
    found = index.examine(queries, among={"one": ["b", "unknown"], "none": []})
    assert [f"{match.query_id} {match.ref_id}" for match in found.matches] == ["one b", "all a", "all b", "all c"]


def test_examining_keeps_rejected_matches_costs_and_the_best_traces(index, monkeypatch):
    monkeypatch.setattr(searching, "MOST_TRACES", 1)
    index.add(films(3))
    found = index.examine(Noise("query", ((1, 0, 3), (2, 0, 1), (3, 0, 5))), trace=True)
    assert [match.accepted for match in found.matches] == [True, True, False]
    assert [(one.match.ref_id, one.trace.similarity.shape) for one in found.traces] == [("film 03", (18, 12))]
    assert (found.costs.comparisons["all"], found.seconds) == (18 * 36, {"query": 9})


def test_an_ignored_intro_is_cut_out_of_the_matches(index):
    intro = 50, 0, 5
    index.add([Noise("one", (intro, (1, 0, 8))), Noise("two", (intro, (2, 0, 8)))])
    query = Noise("query", (intro, (1, 0, 8)))
    assert len(index.search(query)) == 2
    assert places(index.search(query, ignore=Noise("intro", (intro,)))) == [("query", "one", 5, 13, 5, 13)]
    with pytest.raises(MediaError, match=r"typo\.mp4"):
        index.search(query, ignore="typo.mp4")


def test_a_search_sees_what_was_added_since_the_last(index):
    for count in 1, 2:
        index.add(films(count))
        assert len(index.search(films(2))) == count


def test_searching_where_there_is_no_index_makes_none(index):
    with pytest.raises(StorageError, match="no index there"):
        index.search(films(1))
    assert not index.path.exists()


def test_compare_leaves_nothing_behind_and_prints_nothing(video, monkeypatch, capfd, tmp_path):
    video("a.mp4", (1, 1, 4)), video("b.mp4", (1, 0, 4))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert places(msvsm.compare("a.mp4", Path("b.mp4"), TOML, jobs=0)) == [("a.mp4", "b.mp4", 0, 3, 1, 4)]
    assert len(msvsm.compare("a.mp4", "a.mp4", TOML, jobs=0)) == 1
    for pair in ("a.mp4", "absent.mp4"), ("absent.mp4", "a.mp4"):
        with pytest.raises(MediaError, match=r"absent\.mp4"):
            msvsm.compare(*pair, TOML, jobs=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "b.mp4"]
    assert capfd.readouterr() == ("", "")


def test_acceptance_belongs_to_one_search(index):
    index.add(films(1))
    config = index.config
    assert index.search(films(1), min_seconds=7) == index.search(films(1), min_score=0.9) == []
    assert index.search(films(1), evidence="sound") == msvsm.compare(*films(1) * 2, TOML, jobs=0, min_seconds=7) == []
    assert len(index.search(films(1))) == 1 and index.config is config


def test_threads_share_an_index_and_ones_failure_is_its_own():
    def search(number):
        if number % 2:
            with pytest.raises(MediaError, match="typo"):
                index.search(films(1), ignore="typo.mp4")
        found = index.search(films(4))
        return len(found), found.problems

    with Index("index", TOML, jobs=2) as index, ThreadPoolExecutor(4) as threads:
        index.add(films(4))
        assert list(threads.map(search, range(12))) == [(4, [])] * 12
