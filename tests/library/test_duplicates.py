import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from thumbs import TOML, Noise

import msvsm
from footage import frame_at, scene, tune, write_video
from msvsm.duplicates import Copy
from msvsm.duplicates.copies import best_first, difference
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
        ("big", "longer"),
        ("cut", "shorter"),
        ("small", "lower resolution"),
    ]


@pytest.mark.parametrize("intro", [5, 14])
def test_a_shared_intro_makes_no_group(intro):
    assert dedupe([film(str(seed), (9, 0, intro), (seed, 0, 20 - intro)) for seed in (1, 2)]).groups == []


def test_an_intro_that_is_nearly_everything_can_be_ignored():
    episodes = [film(str(seed), (9, 0, 18), (seed, 0, 3)) for seed in (1, 2)]
    assert names(dedupe(episodes)) == [["1", "2"]]
    assert dedupe(episodes, ignore=film("intro", (9, 0, 18))).groups == []


def test_black_counts_for_neither_side():
    tapes = [
        film("a", (0, 0, 10), (1, 0, 10)),
        film("a again", (0, 0, 9), (1, 0, 10)),
        film("b", (0, 0, 10), (2, 0, 10)),
    ]
    assert names(dedupe(tapes)) == [["a", "a again"]]


def test_likeness_does_not_chain():
    found = dedupe([film(f"{start:02}", (1, start, start + 20)) for start in range(0, 18, 3)])
    assert names(found) == [["00", "03"], ["06", "09"], ["12", "15"]]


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


def test_an_index_brings_in_unplugged_disks_but_not_unrelated_groups(video):
    for name, cut in ("a", (1, 0, 8)), ("a2", (1, 1, 8)), ("b", (2, 0, 4)), ("b2", (2, 0, 4)):
        video(f"disk/{name}.mp4", cut)
    assert names(dedupe("disk", index="index")) == [["a", "a2"], ["b", "b2"]]
    shutil.rmtree("disk")
    [group] = dedupe(video("new/c.mp4", (1, 1.5, 7.5)), index="index").groups
    assert [(Path(copy.path).stem, copy.online) for copy in group] == [("a", False), ("a2", False), ("c", True)]
    assert names(dedupe("disk", index="index")) == [["a", "a2", "c"], ["b", "b2"]]


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("something else")])
def test_a_file_that_was_deleted_or_overwritten_is_never_the_copy_to_keep(video, lose):
    best, spare = video("lib/best.mp4", (1, 0, 8)), video("lib/spare.mp4", (1, 1, 8))
    assert names(dedupe("lib", index="index")) == [["best", "spare"]]
    lose(Path(best))
    assert dedupe(spare, index="index").groups == []


def test_default_groups_by_picture_or_where_there_is_none_by_sound():
    song = tune(1, 0, 8)
    write_video("lib/video.mp4", scene(1, 0, 8), song)
    write_video("lib/video muted.mp4", scene(1, 0, 8), options={"preset": "ultrafast", "crf": "32"})
    write_video("lib/same song.mp4", scene(2, 0, 8), song)
    write_video("lib/song.m4a", sound=song)
    write_video("lib/song quiet.m4a", sound=song / 3)
    found = dedupe("lib", "default")
    assert sorted(map(sorted, names(found))) == [["song", "song quiet"], ["video", "video muted"]]


def overlaps(*matches):
    found = Overlaps({name: IndexedFile(name, name, 10, Facts(10, 8, 8), "", None, "") for name in "ab"})
    found.add(
        [one for one in matches if one.evidence == "picture"], [one for one in matches if one.evidence == "sound"]
    )
    return found


def whole(pair, **details):
    return Match(*pair, 0, 10, 0, 10, **details)


def test_a_shared_still_with_different_sound_makes_no_group():
    covers = [whole(pair, still=True) for pair in ("ab", "aa", "bb")]
    music = [whole(pair, evidence="sound") for pair in ("aa", "bb")]
    assert overlaps(*covers).alike("a", "b")
    assert not overlaps(*covers, *music).alike("a", "b")
    assert overlaps(*covers, *music, whole("ab", evidence="sound")).alike("a", "b")


def test_a_video_that_shows_another_in_an_inset_contains_it_but_is_no_duplicate():
    reaction = overlaps(whole("ab", inset=True), whole("ba"))
    assert (reaction.alike("a", "b"), reaction.share("b", ["a"]), reaction.share("a", ["b"])) == (False, 1, 0)


@pytest.mark.parametrize(
    ("worse", "reason"),
    [
        ({"partly_read": True, "width": 4000}, "damaged"),
        ({"width": 320, "seconds": 70}, "lower resolution"),
        ({"seconds": 55, "bit_rate": 9000}, "shorter"),
        ({"has_sound": False, "bit_rate": 9000}, "no sound"),
        ({"bit_rate": 500, "seconds": 60.3}, "lower bit rate"),
        ({"online": False}, "offline"),
    ],
)
def test_merits_decide_in_order(worse, reason):
    good = Copy("the good one", 640, 360, 60, 1000, 7500, True)
    bad = replace(good, path="bad", **worse)
    assert (best_first([bad, good]), difference(bad, good)) == ([good, bad], reason)
