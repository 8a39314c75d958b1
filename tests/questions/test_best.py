from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageDraw

from footage import SHARED, needs_shared, write_video
from msvsm import Index, Match
from msvsm.search.best import best


def match(ref, start, end, ref_start=0, length=None, evidence="picture+sound", **others):
    ref_end = ref_start + end - start
    return Match("tv", ref, start, end, ref_start, ref_end, evidence=evidence, ref_seconds=length or ref_end, **others)


def chosen(*matches):
    return [(one.ref_id, one.query_start, one.query_end, one.complete) for one in best(matches)]


def test_the_longest_explanation_wins_and_among_equals_the_complete_one():
    assert chosen(match("30", 0, 20, length=30), match("15", 0, 15)) == [("30", 0, 20, False)]
    assert chosen(match("30", 0, 15.2, length=30), match("15", 0, 15)) == [("15", 0, 15, True)]


def test_a_voice_over_leaves_one_airing_and_a_cutaway_two():
    [airing] = best([match("ad", 0, 6, length=10), match("ad", 6, 10, 6, evidence="picture")])
    assert (airing.query_span, airing.evidence, airing.complete) == ((0, 10), "picture", True)
    assert len(best([match("talk", 0, 4, length=10), match("talk", 6, 10, 6)])) == 2


def test_music_under_an_edit_gets_only_what_no_picture_explains():
    song, shot = match("song", 0, 60, evidence="sound"), match("shot", 10, 13, evidence="picture")
    assert chosen(song, shot) == [("song", 0, 10, False), ("shot", 10, 13, True), ("song", 13, 60, False)]


def test_the_closer_sound_picks_the_language():
    rivals = [match(name, 0, 8, sound_score=score) for name, score in (("de", 0.7), ("en", 0.8), ("fr", 0.6))]
    assert chosen(*rivals) == [("en", 0, 8, True)]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 15)), max_size=8))
def test_each_matched_second_keeps_just_one_true_match(spans):
    matches = [match(f"ref {n}", start, start + length) for n, (start, length) in enumerate(spans)]
    kept = best(matches)
    assert all(a.query_end <= b.query_start for a, b in pairwise(kept))
    assert {t for one in kept for t in range(round(one.query_start), round(one.query_end))} == {
        t for start, length in spans for t in range(start, start + length)
    }
    assert all(one.query_start - one.ref_start == pytest.approx(spans[int(one.ref_id[4:])][0]) for one in kept)


def test_a_small_price_is_told_apart_under_a_logo_and_black_leaders_need_not_air(film):
    def priced(price, logo=False):
        def draw(frame):
            if frame.any():
                cv2.putText(frame, price, (130, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 2)
            return cv2.rectangle(frame, (5, 5), (40, 25), (255, 255, 0), -1) if logo else frame

        return draw

    for price in "4.50", "9.99", "7.15":
        film(f"ads/{price}.mp4", (0, 0, 1), (1, 0, 4), draw=priced(price))
    index = Index("index", jobs=0)
    index.add("ads")
    for price in "9.99", "7.15":
        [airing] = index.search(film("tv.mp4", (1, 0, 4), draw=priced(price, logo=True)), best=True)
        assert airing.ref_id.endswith(f"{price}.mp4") and airing.complete


@needs_shared
def test_prices_in_fine_print_are_told_apart_on_real_footage():
    with av.open(SHARED / "footage/clips/spices.mp4") as source:
        shown = [frame.to_image(width=320, height=180) for frame in islice(source.decode(video=0), 60, 180, 2)]

    def advert(path, price, **options):
        frames = [frame.copy() for frame in shown]
        for frame in frames:  # outlined, so that little of it is left in a thumbnail
            ImageDraw.Draw(frame).text((220, 20), f"{price} EUR", font_size=15, stroke_width=1, stroke_fill="black")
        return write_video(path, np.array(frames), rate=15, **options)

    prices, index = ["4.50", "4.80", "9.99"], Index("index", jobs=0)
    index.add([advert(f"{price}.mp4", price) for price in prices])
    aired = [advert(f"tv {price}.mp4", price, options={"preset": "ultrafast", "crf": "27"}) for price in prices]
    assert [Path(match.ref_id).stem for match in index.search(aired, best=True)] == prices
