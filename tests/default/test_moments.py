"""A match claims every moment in it, with one offset and one speed, and no shared moment goes without one."""

import cv2
import numpy as np
import pytest

import msvsm
from footage import (
    FPS,
    HEIGHT,
    RATE,
    SHARED,
    WIDTH,
    drifting,
    frame_at,
    needs_shared,
    scene,
    speaker,
    tune,
    write_video,
)
from msvsm.describe.windows import describe, describe_query
from msvsm.descriptions.collection import Collection
from msvsm.media import VideoFile
from msvsm.records import Costs, Match, Span
from msvsm.search import Detection
from msvsm.search.soundtracks import with_sound_weighed
from msvsm.search.stitching import stitched
from msvsm.verifiers.pixels.measures import Aligned
from msvsm.verifiers.pixels.overlays import has_rival_overlays
from msvsm.verifiers.pixels.registration import register


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("moments") / "film.mp4", scene(1, 0, 20), tune(1, 0, 20))


@pytest.fixture
def compare(tmp_path):
    def run(ref, frames=(), sound=None):
        return msvsm.compare(write_video(tmp_path / "query.mp4", frames, sound), ref, jobs=0)

    return run


def spans(matches, evidence=""):
    return np.array([match.query_span for match in matches if evidence in match.evidence])


def test_a_shared_intro_does_not_speak_for_the_talk_after_it(compare, tmp_path):
    other = write_video(tmp_path / "other.mp4", scene(1, 0, 4) + speaker(1, 16))
    assert spans(compare(other, scene(1, 0, 4) + speaker(2, 16))) == pytest.approx(np.array([[0, 4]]), abs=0.2)


def test_talks_by_one_speaker_are_no_copies_but_an_excerpt_of_one_is(tmp_path):
    index = msvsm.Index(tmp_path / "index", jobs=0)
    index.add(talks := [write_video(tmp_path / f"{seed}.mp4", speaker(seed, 12)) for seed in range(4)])
    excerpt = write_video(tmp_path / "excerpt.mp4", speaker(2, 12)[3 * FPS + 1 : 10 * FPS])
    [match] = index.search([*talks, excerpt])
    assert (match.query_id, match.ref_id, match.still) == (str(excerpt), str(talks[2]), False)
    assert match.ref_time(2) == pytest.approx(5.08, abs=0.1)


@pytest.mark.parametrize(("other", "seconds"), [(lambda _: np.zeros((HEIGHT, WIDTH, 3), np.uint8), 3), (None, 1)])
def test_no_picture_is_claimed_where_it_was_blacked_out_or_replaced(film, compare, other, seconds):
    inside = [other(frame) if other else frame for frame in scene(5, 0, seconds)]
    found = compare(film, scene(1, 0, 9) + inside + scene(1, 9 + seconds, 20), tune(1, 0, 20))
    assert spans(found, "picture") == pytest.approx(np.array([[0, 9], [9 + seconds, 20]]), abs=0.2)
    assert np.ptp(spans(found, "sound"), axis=1).sum() > 18.5


@pytest.mark.parametrize("gain", [0, 1])
def test_no_sound_is_claimed_where_it_was_muted_or_replaced(film, compare, gain):
    found = compare(film, scene(1, 0, 20), np.r_[tune(1, 0, 8), gain * tune(5, 0, 4), tune(1, 12, 20)])
    assert [match.evidence for match in found] == ["picture+sound", "picture", "picture+sound"]
    assert spans(found) == pytest.approx(np.array([[0, 8], [8, 12], [12, 20]]), abs=0.5)


def test_sounds_that_differ_in_two_seconds_are_not_whole_copies(film, compare):
    found = compare(film, sound=np.r_[tune(1, 0, 9), tune(5, 0, 2), tune(1, 11, 20)])
    assert spans(found) == pytest.approx(np.array([[0, 9], [11, 20]]), abs=0.5)


def priced(price, top):
    frames = speaker(1, 9.75)
    for frame in frames[6 * FPS :] if price else ():
        frame[top : top + 22, 40:150] = 30
        cv2.putText(frame, price, (43, top + 17), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    return frames


@pytest.mark.parametrize(
    ("ours", "theirs", "top", "end"),
    [("ONLY 9.99", "NOW 4.50", 50, 6), ("ONLY 9.99", "", 50, 9.75), ("Bonjour", "Good day", 86, 9.75)],
)
def test_another_price_ends_a_match_but_a_caption_or_other_subtitles_do_not(compare, tmp_path, ours, theirs, top, end):
    found = compare(write_video(tmp_path / "advert.mp4", priced(theirs, top)), priced(ours, top))
    assert spans(found) == pytest.approx(np.array([[0, end]]), abs=0.35)


@pytest.mark.parametrize("cuts", [[(9, 0.5)], [(9, 0.25)], [(5, 0.34), (10, 0.34), (14, 0.5)]])
def test_trimmed_frames_make_matches_at_normal_speed(film, compare, cuts):
    frames = scene(1, 0, 20)
    for at, seconds in reversed(cuts):
        del frames[at * FPS : at * FPS + round(seconds * FPS)]
    found = compare(film, frames)
    assert [match.speed for match in found] == pytest.approx([1] * (len(cuts) + 1), abs=0.005)
    offsets = np.cumsum([0, *(seconds for _, seconds in cuts)])
    assert [match.ref_start - match.query_start for match in found] == pytest.approx(offsets, abs=0.07)


def test_a_copy_that_is_really_a_little_faster_is_one_match(film, compare):
    [match] = compare(film, scene(1, 0, 20, speed=25 / 24))
    assert match.speed == pytest.approx(25 / 24, abs=0.006)


def test_shots_of_one_second_are_placed_exactly(film, compare):
    starts = 14, 1.5, 9.25, 17, 5.5
    found = compare(film, [frame for start in starts for frame in scene(1, start, start + 1)])
    assert [match.speed for match in found] == pytest.approx([1] * 5)
    assert np.array([(one.query_start, one.ref_start) for one in found]) == pytest.approx(
        np.array([*enumerate(starts)]), abs=0.15
    )


@pytest.mark.parametrize("speed", [1 / 3, 1 / 4])
def test_slow_motion(film, compare, speed):
    [match] = compare(film, scene(1, 8, 11.5, speed))
    assert match.speed == pytest.approx(speed, rel=0.06) and match.ref_span == pytest.approx((8, 11.5), abs=0.35)


def panning(frames):
    lefts = (62 + 58 * np.sin(0.6 * np.arange(len(frames)) / FPS)).astype(int)
    return [cv2.resize(frame[:, left : left + 62], (108, 192)) for frame, left in zip(frames, lefts, strict=True)]


def jumping(frames):
    lefts = np.array([10, 120, 60, 110])[np.arange(len(frames)) // (3 * FPS)]
    return [cv2.resize(frame[:, left : left + 62], (108, 192)) for frame, left in zip(frames, lefts, strict=True)]


def shaking(frames):
    moves = ([[1, 0, 14 * np.sin(n / 4)], [0, 1, 8 * np.cos(n / 3)]] for n in range(len(frames)))
    return [
        cv2.warpAffine(frame, np.array(move), (WIDTH, HEIGHT))[10:-10, 16:-16]
        for frame, move in zip(frames, moves, strict=True)
    ]


def negative(frames):
    return [255 - frame for frame in frames]


@pytest.mark.parametrize("edit", [panning, jumping, shaking, negative])
def test_copies_whose_framing_moves_and_others_that_points_alone_miss(film, compare, edit):
    found = compare(film, edit(scene(1, 4, 16)))
    assert np.ptp(spans(found), axis=1).sum() > 10.5
    assert [match.ref_time(6) for match in found] == pytest.approx([10] * len(found), abs=0.35)


def test_a_copy_with_one_frame_a_second(compare, tmp_path):
    frames = drifting(1, 4, 16)
    held = [frames[n // FPS * FPS + FPS // 2] for n in range(len(frames))]
    found = compare(write_video(tmp_path / "film.mp4", drifting(1, 0, 20)), held)
    assert spans(found) == pytest.approx(np.array([[0, 12]]), abs=1.1)  # one of its frames
    assert found[0].ref_time(6) == pytest.approx(10, abs=0.5)


def test_every_occurrence_of_a_sound_is_given(compare, tmp_path):
    talk = [tune(seed, 0, seconds) for seed, seconds in ((2, 3.01), (3, 7.03), (4, 2.07))]
    programme = write_video(
        tmp_path / "a.mp4", sound=np.concatenate([part for one in talk for part in (one, tune(1, 0, 4))])
    )
    starts = sorted(match.ref_start for match in compare(programme, sound=tune(1, 0, 4)))
    assert starts == pytest.approx([3, 14, 20.1], abs=0.3)


def test_music_under_louder_speech_is_one_match(film, compare):
    phrases = 1 + 3 * (np.arange(18 * RATE) / RATE % 4 < 3)
    [match] = compare(film, sound=np.float32(tune(1, 1, 19) + phrases * tune(5, 0, 18) * 0.7) / 3)
    assert match.query_span.seconds > 14 and match.ref_time(9) == pytest.approx(10, abs=0.05)


def test_dedupe_groups_a_copy_that_was_turned(tmp_path):
    for turns in range(4):
        write_video(tmp_path / f"{turns}.mp4", [np.rot90(frame, turns) for frame in scene(1, 0, 8)])
    assert [len(group) for group in msvsm.dedupe(tmp_path, jobs=0).groups] == [4]


def test_other_sound_hides_no_certain_copy(film, compare):
    [dubbed] = compare(film, scene(1, 0, 10), tune(5, 0, 10))
    assert (dubbed.evidence, dubbed.score) == ("picture", compare(film, scene(1, 0, 10))[0].score)


@pytest.mark.parametrize(("sound", "accepted"), [(tune(1, 0, 6), True), (tune(5, 0, 6), False), (None, True)])
def test_other_sound_raises_the_bar_for_a_picture_that_only_looks_alike(film, tmp_path, sound, accepted):
    config = msvsm.load_config()
    collection = Collection.of(config.describers, {"film": describe(VideoFile(film), config.detectors)})
    query = VideoFile(write_video(tmp_path / "a.mp4", scene(1, 0, 6), sound))
    [window] = describe_query(query, config.describers, Costs(), windowed=True)
    alike = Detection("picture", window.span, msvsm.Match("a", "film", 0, 6, 0, 6, score=0.55, still=True))
    [weighed], _ = with_sound_weighed([alike], window, collection, config)
    assert weighed.match.accepted == accepted == (weighed.match.score >= 0.5)


def test_short_shots_of_a_pan_are_traced_to_their_own_moments(compare, tmp_path):
    film = write_video(tmp_path / "film.mp4", drifting(1, 0, 12))
    found = compare(film, [*drifting(1, 9, 10.5), *scene(5, 0, 8), *drifting(1, 2, 3.5)])
    assert [(match.speed, match.ref_start) for match in found] == pytest.approx(np.array([(1, 9), (1, 2)]), abs=0.15)


def test_a_whip_pan_inside_a_copy_does_not_split_it(compare, tmp_path):
    def at(time):
        fast = np.clip(time - 5, 0, 2)
        light = 0.55 + 0.45 * np.sin(np.linspace(0, 5, WIDTH) + 2 * fast)[:, None]
        return (frame_at(1 + int(60 * fast) % 4 * (0 < fast < 2), time / 4) * light).astype(np.uint8)

    film = write_video(tmp_path / "film.mp4", [at(n / FPS) for n in range(12 * FPS)])
    found = compare(film, [at(n / FPS + 0.02) for n in range(12 * FPS)])
    assert spans(found) == pytest.approx(np.array([[0, 12]]), abs=0.3)


@pytest.mark.parametrize(("flashes", "rows"), [(True, [[0, 12]]), (False, [[0, 5], [7, 12]])])
def test_pictures_that_flash_by_do_not_split_a_copy_but_a_shot_in_their_place_does(compare, tmp_path, flashes, rows):
    def film(lag, flashes):
        """Each flash lasts one frame, so a copy that is sampled a frame later shows other ones."""
        inner = [frame_at(2 + (n + lag) % 7, 4 * n) for n in range(2 * FPS)] if flashes else drifting(9, 0, 2)
        return [*drifting(1, 0, 5), *inner, *drifting(1, 7, 12)]

    found = compare(write_video(tmp_path / "film.mp4", film(0, True)), film(1, flashes))
    assert spans(found) == pytest.approx(np.array(rows), abs=0.3)


@pytest.mark.parametrize(("fades", "expected"), [(True, []), (False, [3, 4, 5, 6, 7])])
def test_a_difference_that_ends_with_no_change_in_either_video_is_no_overlay(fades, expected):
    query, ref = np.tile(np.random.default_rng(1).normal(size=(48, 64)), (2, 12, 1, 1)).astype(np.float32)
    shared, own = np.sqrt(3) * np.tile(np.eye(3)[:2], 6)
    # Once something has moved away, the two differ by a little more than it takes, and then by a little less.
    for pairs, difference in (slice(3, 8), 0.7), (slice(8, 12), 0.5 if fades else 0):
        query[pairs, 9:21, 9:27], ref[pairs, 9:21, 9:27] = shared + difference * own, shared - difference * own
    times, mask = np.arange(12) / 3, np.ones((48, 64), np.float32)
    scale = np.sqrt(mask.size)
    aligned = Aligned(times, times, query / scale, ref / scale, mask, np.ones((2, 12)), 0 * times, moving=False)
    assert np.flatnonzero(has_rival_overlays(aligned)).tolist() == expected


def test_an_excerpt_of_a_still_scene_is_placed_in_the_middle_of_it(compare, tmp_path):
    slide = [frame_at(3, 0)] * FPS
    talk = write_video(tmp_path / "talk.mp4", [*scene(1, 0, 2), *slide * 9, *scene(2, 0, 2)])
    [match] = compare(talk, [*scene(8, 0, 3), *slide * 3, *scene(9, 0, 3)])
    assert match.still and match.ref_span == pytest.approx((5, 8), abs=0.7)


@pytest.mark.parametrize(("start", "rows"), [(55, 1), (175, 2)])
def test_only_neighbouring_windows_are_stitched(start, rows):
    windows = Span(0, 60), Span(start, start + 60)
    assert len(stitched([Detection("picture", one, Match("q", "r", *one, *one)) for one in windows])) == rows


def test_stripes_that_stand_still_are_no_copy_of_other_stripes_that_pan(compare, tmp_path):
    def crossing(seed, pan):
        """Stripes, with a few figures that walk over them."""
        starts, paces = np.random.default_rng(seed).uniform(
            [[[0, 0]], [[-6, -6]]], [[[WIDTH, HEIGHT]], [[6, 6]]], (2, 9, 2)
        )
        for time in np.arange(10 * FPS) / FPS:
            stripes = 128 + 90 * np.tanh(3 * np.sin((np.arange(WIDTH) + pan * time) / 2.6))
            frame = np.tile(stripes[:, None], (HEIGHT, 1, 3)).astype(np.uint8)
            for place in (starts + paces * time).astype(int).tolist():
                cv2.circle(frame, place, 4, (20, 20, 20), -1)
            yield frame

    assert compare(write_video(tmp_path / "film.mp4", list(crossing(1, 9))), list(crossing(2, 0))) == []


@needs_shared
def test_a_slow_zoom_is_found_though_its_points_suggest_a_slight_crop_at_another_moment(monkeypatch):
    def slightly_cropped(*given):
        homography = np.array([[1.038, -0.005, -0.019], [0.012, 1.059, -0.045], [0, 0, 1]])
        return (found := register(*given)) and found._replace(homography=homography, fit=0.95)

    monkeypatch.setattr("msvsm.verifiers.pixels.register", slightly_cropped)
    footage = SHARED / "footage"
    [match] = msvsm.compare(footage / "pairs/bbb-10s-720p.mp4", footage / "clips/bbb-opening.mp4", jobs=0)
    assert match.ref_start - match.query_start == pytest.approx(23.4, abs=0.25)
