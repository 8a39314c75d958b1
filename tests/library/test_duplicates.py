import os
import shutil
from pathlib import Path

import pytest
from thumbs import TOML, Diagonals, Noise

import msvsm
from footage import frame_at, scene, tune, write_video
from msvsm.duplicates.comparing import Comparer
from msvsm.duplicates.overlaps import Overlaps
from msvsm.index.contents import IndexedFile
from msvsm.media import Facts
from msvsm.records import Match


def dedupe(paths, config=TOML, **options):
    return msvsm.dedupe(paths, config, jobs=0, **options)


def names(found):
    return [[Path(copy.path).stem for copy in group] for group in found.groups]


def film(name, *cuts, width=8):
    return Noise(name, cuts, width=width)


def test_the_best_copy_leads_and_each_says_why():
    found = dedupe(
        [
            film("small", (1, 0, 20)),
            film("cut", (1, 2, 20), width=16),
            film("big", (1, 0, 20), width=16),
            film("other", (2, 0, 20)),
        ]
    )
    [group] = found.groups
    assert [(copy.path, copy.reason) for copy in group] == [
        ("big", "higher resolution; 2 s of its own at 0:00"),
        ("cut", "lacks 2 s"),
        ("small", "lower resolution"),
    ]


@pytest.mark.parametrize("intro", [5, 14])
def test_a_shared_intro_makes_no_group(intro):
    assert dedupe([film(str(seed), (9, 0, intro), (seed, 0, 20 - intro)) for seed in (1, 2)]).groups == []


def test_an_intro_that_is_nearly_everything_can_be_ignored():
    episodes = [film(str(seed), (9, 0, 18), (seed, 0, 3)) for seed in (1, 2)]
    found = dedupe(episodes)
    assert (found.groups, [one.own for one in found.versions[0]]) == ([], ["3 s of its own at 0:18"] * 2)
    assert dedupe(episodes, ignore=film("intro", (9, 0, 18))).versions == []


def test_black_counts_for_neither_side(video):
    for name, black, seed in ("a", 4, 1), ("a again", 2.5, 1), ("b", 4, 2):
        write_video(f"tapes/{name}.mp4", [frame_at(1, 0) * 0] * round(12 * black) + scene(seed, 0, 4))
    assert [sorted(group) for group in names(dedupe("tapes"))] == [["a", "a again"]]


def test_likeness_does_not_chain():
    found = dedupe([film(f"{end}", (1, 0, end)) for end in (20, 16, 13, 10)])
    assert names(found) == [["20", "16"], ["13", "10"]][::-1]


@pytest.fixture
def work(monkeypatch):
    """Counts the matches that searches find, and the pairs that are compared."""
    counts, match, keep = {"matches": 0, "pairs": 0}, Diagonals.match, Comparer._keep

    def matching(self, probe):
        counts["matches"] += len(paths := list(match(self, probe)))
        return paths

    def keeping(*arguments):
        counts["pairs"] += 1
        keep(*arguments)

    monkeypatch.setattr(Diagonals, "match", matching)
    monkeypatch.setattr(Comparer, "_keep", keeping)
    return counts


def test_forty_encodes_of_one_clip_are_not_each_compared_with_all_the_others(work):
    found = dedupe([film(f"{width:03}", (1, 0, 10), width=width) for width in range(8, 408, 10)])
    assert [len(group) for group in found.groups] == [40] and found.groups[0][0].path == "398"
    assert work["matches"] <= 2 * 40 and work["pairs"] <= 2 * 40


def test_a_shared_intro_is_searched_for_twice_and_the_one_duplicate_is_still_found(work):
    episodes = [film(f"{seed}", (99, 0, 6), (seed, 0, 6)) for seed in range(1, 41)]
    assert names(dedupe([*episodes, film("7 small", (99, 0, 6), (7, 0, 6), width=4)])) == [["7", "7 small"]]
    assert work["matches"] <= 3 * 40 and work["pairs"] <= 8 * 40


def test_two_long_loops_are_searched_for_in_three_windows_only(monkeypatch):
    searched, match = [], Diagonals.match
    monkeypatch.setattr(Diagonals, "match", lambda self, probe: searched.extend(probe.pairs()) or match(self, probe))
    loops = [film(f"{width}", *[(1, 0, 60)] * 8, width=width) for width in (8, 16)]
    assert (names(dedupe(loops)), len(searched)) == ([["16", "8"]], 6)


def test_clips_and_compilations_are_listed_apart():
    films = [film("one", (1, 0, 40)), film("two", (2, 0, 40))]
    found = dedupe([*films, film("clip", (1, 10, 32)), film("best of", (1, 0, 4), (7, 0, 2), (2, 5, 9))])
    assert found.groups == []
    listed = {one.path: (one.share, one.within) for one in found.contained}
    assert listed == {"best of": (0.8, ("one", "two")), "clip": (1, ("one",))}


def test_a_compilation_of_whole_clips_contains_them_and_they_it():
    found = dedupe([film("one", (1, 0, 5)), film("two", (2, 0, 5)), film("both", (1, 0, 5), (2, 0, 5))])
    assert {one.path: one.within for one in found.contained} == {
        "both": ("one", "two"),
        "one": ("both",),
        "two": ("both",),
    }


def test_identical_files_group_however_short_or_blank_and_links_count_once():
    write_video("lib/blank.mp4", [frame_at(1, 0) * 0])
    write_video("lib/other blank.mp4", [frame_at(1, 0) * 0] * 2)
    shutil.copy("lib/blank.mp4", "lib/blank (1).mp4")
    os.link("lib/other blank.mp4", "lib/hard.mp4")
    Path("lib/a link.mp4").symlink_to("blank.mp4")
    [group] = dedupe("lib").groups
    assert [(Path(copy.path).stem, copy.reason) for copy in group] == [
        ("blank", "identical"),
        ("blank (1)", "identical"),
    ]


def test_an_index_brings_in_unplugged_disks_but_never_to_be_kept_in_place_of_what_is_here(video, monkeypatch):
    for name, cut in ("a", (1, 0, 8)), ("a2", (1, 2, 8)), ("b", (2, 0, 4)), ("b2", (2, 0, 4)):
        video(f"disk/{name}.mp4", cut)
    with monkeypatch.context() as patch:
        patch.setattr("msvsm.library.adding.device_of", lambda _: "another disk")
        assert names(dedupe("disk", index="index")) == [["a", "a2"], ["b", "b2"]]
    shutil.rmtree("disk")
    assert names(dedupe("disk", index="index")) == [["a", "a2"], ["b", "b2"]]
    found = dedupe(video("new/c.mp4", (1, 0, 6)), index="index")
    owns = {Path(one.path).stem: one.own for one in found.versions[0]}
    assert (found.spare, owns) == ([], {"c": "can be seen now", "a": "2 s of its own at 0:06"})
    found = dedupe(video("new/d.mp4", (2, 0, 4)), index="index")
    assert (names(found), found.spare) == ([["d", "b", "b2"]], [])


@pytest.mark.parametrize(
    "lose", [Path.unlink, lambda path: shutil.rmtree(path.parent), lambda path: path.write_text("something else")]
)
def test_a_file_that_was_deleted_or_overwritten_is_never_the_copy_to_keep(video, lose):
    best, spare = video("lib/old/best.mp4", (1, 0, 8)), video("lib/spare.mp4", (1, 1, 8))
    assert names(dedupe("lib", index="index")) == [["best", "spare"]]
    lose(Path(best))
    found = dedupe(spare, index="index")
    assert (found.groups, found.versions) == ([], [])


def test_default_groups_by_picture_or_where_there_is_none_by_sound():
    song = tune(1, 0, 8)
    write_video("lib/video.mp4", scene(1, 0, 8), song)
    write_video("lib/video muted.mp4", scene(1, 0, 8), options={"preset": "ultrafast", "crf": "32"})
    write_video("lib/same song.mp4", scene(2, 0, 8), song)
    write_video("lib/song.m4a", sound=song)
    write_video("lib/song quiet.m4a", sound=song / 3)
    found = dedupe("lib", "default")
    assert sorted(map(sorted, names(found))) == [["song", "song quiet"], ["video", "video muted"]]


def test_a_video_that_shows_another_in_an_inset_holds_it_but_is_not_held_by_it():
    overlaps = Overlaps({name: IndexedFile(name, name, 10, Facts(10, 8, 8), "", None, "") for name in "ab"})
    overlaps.add("a", [Match("a", "b", 0, 10, 0, 10, inset=True)])
    assert (overlaps.share("b", ["a"]), overlaps.share("a", ["b"])) == (1, 0)


def test_a_protected_file_leads_where_that_loses_nothing_and_is_never_spare(video):
    video("lib/a.mp4", (1, 0, 4)), video("lib/masters/a.mp4", (1, 0, 4))
    video("lib/b.mp4", (2, 0, 8)), video("lib/masters/b short.mp4", (2, 0, 6))
    video("lib/c.mp4", (3, 0, 4)), video("lib/linked/c.mp4", (3, 0, 4))
    Path("lib/masters/c.mp4").symlink_to("../linked/c.mp4")
    found = dedupe("lib", protect="lib/masters")
    assert [os.path.relpath(copy.path, "lib") for copy in found.spare] == ["c.mp4", "a.mp4"]
    assert ["b", "b short"] in names(found)
    with pytest.raises(msvsm.MediaError, match="lib/mastres: no such"):
        dedupe("lib", protect="lib/mastres")
