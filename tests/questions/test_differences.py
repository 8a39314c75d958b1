from dataclasses import astuple
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

import msvsm as api
from footage import scene, write_video
from msvsm import Match, MediaError
from msvsm.questions import recuts


def changes(old, new):
    """Of cuts that are spelled as letters. Each is a shot, whose length is its place in the alphabet."""
    starts = [list(accumulate((ord(shot) - 96 for shot in cut), initial=0)) for cut in (old, new)]
    matches = [
        Match("new", "old", *starts[1][j : j + 2], *starts[0][i : i + 2])
        for i, ours in enumerate(old)
        for j, theirs in enumerate(new)
        if ours == theirs
    ]
    shared = recuts.one_to_one(matches, [], 0.3)
    return recuts.changes_of("picture", shared, recuts.in_order(shared), recuts.Lengths(starts[0][-1], starts[1][-1]))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("abcb", "abcb", []),
        ("abc", "ac", [("removed", 1, 3, 1, 1)]),
        ("ac", "acd", [("added", 4, 4, 4, 8)]),
        ("abc", "adc", [("replaced", 1, 3, 1, 5)]),
        ("dbe", "deb", [("moved", 4, 6, 9, 11)]),
        ("bde", "bdeb", [("added", 11, 11, 11, 13)]),
    ],
)
def test_each_kind_of_change(old, new, expected):
    assert [(one.change, *one.old, *one.new) for one in changes(old, new)] == expected


@given(*[st.lists(st.sampled_from("abcdefg"), min_size=1, unique=True)] * 2)
def test_the_changes_account_for_just_the_shots_that_one_cut_lacks(old, new):
    edits = [one for one in changes(old, new) if one.change != "moved"]
    assert sum(one.old.seconds for one in edits) == sum(ord(shot) - 96 for shot in {*old} - {*new})
    assert sum(one.new.seconds for one in edits) == sum(ord(shot) - 96 for shot in {*new} - {*old})


def test_black_and_silence_are_no_change_and_each_track_is_judged_apart(film):
    cuts = (0, 0, 2), (1, 0, 12), (0, 0, 2)
    film("old.mp4", *cuts)
    picture, sound = [(1, 0, 2), (2, 0, 2), (1, 4, 12)], [(1, 0, 7), (3, 0, 3), (1, 10, 12)]
    film("new.mp4", cuts[0], *picture, cuts[2], sound=[cuts[0], *sound, cuts[2]])
    found = [astuple(change) for change in api.diff("old.mp4", "new.mp4", jobs=0).changes]
    expected = ("replaced", "picture", 4, 6, 4, 6), ("replaced", "sound", 9, 12, 9, 12)
    assert found == [pytest.approx(change, abs=0.6) for change in expected]


def test_a_lost_soundtrack_is_one_change_and_a_bad_file_an_error(film):
    film("old.mp4", (1, 0, 3)), write_video("new.mp4", scene(1, 0, 3))
    [change] = api.diff("old.mp4", "new.mp4", jobs=0).changes
    assert astuple(change) == pytest.approx(("removed", "sound", 0, 3, 0, 0), abs=0.2)
    with pytest.raises(MediaError, match=r"typo\.mp4"):
        api.diff("old.mp4", "typo.mp4", jobs=0)
