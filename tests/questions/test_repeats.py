from itertools import accumulate, combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import msvsm as api
from msvsm.questions.items import Likenesses, Place
from msvsm.questions.skipping import write_skip_lists
from msvsm.records import Span
from msvsm.support.output import OutputFolder


@given(st.lists(st.text("abc", max_size=5), min_size=1, max_size=3), st.randoms())
def test_any_order_of_pairs_gives_each_item_once(files, random):
    """Each letter is an advert, with five seconds of a programme before it."""
    places = {letter: [] for letter in "abc"}
    for name, letters in enumerate(files):
        ends = accumulate(5 + 2 * (ord(letter) - 95) for letter in letters)
        for letter, end in zip(letters, ends, strict=True):
            places[letter].append(Place(str(name), Span(end - 2 * (ord(letter) - 95), end)))
    pairs = [random.sample(pair, 2) for own in places.values() for pair in combinations(own, 2)]
    likenesses = Likenesses()
    for ours, theirs in random.sample(pairs, len(pairs)):
        likenesses.join(ours, theirs.video, theirs.span.start - ours.span.start)
    assert likenesses.items(3) == sorted(own for own in places.values() if len(own) > 1)


def test_two_adverts_in_a_row_are_two_items_but_one_short_airing_in_many_splits_nothing():
    def lengths(*copies):
        likenesses = Likenesses()
        for number, end in enumerate(copies):
            likenesses.join(Place("a", Span(0, end)), f"b{number}", 0)
        return [[place.span.seconds for place in item] for item in likenesses.items(3)]

    assert lengths(30, 10) == [[10, 10, 10], [20, 20]]
    assert lengths(30, 30, 30, 30, 12) == [[30, 30, 30, 30, 30, 12]]


def test_one_recording_repeats_itself_and_a_jingle_is_only_heard(film, msvsm):
    advert, jingle = (1, 0, 4), (5, 0, 4)
    film("tv.mp4", advert, (2, 0, 4), advert, (3, 0, 4), sound=[advert, jingle, advert, (3, 0, 4)])
    film("radio.mp4", (4, 0, 6), sound=[(4, 0, 2), jingle])
    found = api.repeats(["tv.mp4", Path("radio.mp4").read_bytes()], jobs=0)
    assert [[(one.start, one.end, one.evidence) for one in item] for item in found.items] == [
        [pytest.approx(one, abs=0.4) for one in item]
        for item in ([(0, 4, "picture+sound"), (8, 12, "picture+sound")], [(4, 8, "sound"), (2, 6, "sound")])
    ]


def test_the_cost_grows_with_the_occurrences_and_not_with_their_pairs(film):
    for number in range(6):
        film(f"show/{number}.mp4", (1, 0, 3), (10 + number, 0, 0.5))
    found = api.repeats("show", min_seconds=2, jobs=0)
    assert [len(item) for item in found.items] == [6]
    assert found.costs.comparisons["proposals verified"] < 6 * 5  # picture and sound for each pair would make 60


def test_skip_lists_keep_their_folders_and_harm_nothing():
    intro, names = [Span(1, 11), Span(11.5, 20)], ["s1/a.mp4", "s2/a.mp4", "s2/b.mp4", "s2/b.mkv", "s2/mine.mp4"]
    spans = dict.fromkeys(names, intro) | {"s2/rerun.mp4": [Span(0, 99)]}
    Path("s2").mkdir(), Path("s2/mine.edl").write_text("by hand")
    written = write_skip_lists(OutputFolder("."), spans, dict.fromkeys(spans, 100))
    assert {path: path.read_text() for path in written.paths} == dict.fromkeys(
        [Path("s1/a.edl"), Path("s2/a.edl")], "1.00\t20.00\t3\n"
    )
    assert [problem.path for problem in written.problems] == names[2:] and Path("s2/mine.edl").read_text() == "by hand"
