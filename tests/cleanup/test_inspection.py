"""Each copy is made from the original by one known edit, so what each has of its own is known."""

import av
import cv2
import numpy as np
import pytest

from footage import FPS, RATE, frame_at, scene, tune, write_tracks, write_video
from msvsm.duplicates.inspection import inspect
from msvsm.duplicates.routes import routes
from msvsm.media import VideoFile
from msvsm.media.extras import extras_of
from msvsm.records import Match

SECONDS = 3
FRAMES = scene(1, 0, SECONDS)
GOOD = {"preset": "veryfast", "crf": "18"}


def compared(a, b, *stretches):
    videos = VideoFile(a), VideoFile(b)
    lengths = dict(zip(("query_seconds", "ref_seconds"), (video.facts().seconds for video in videos), strict=True))
    matches = [Match("a", "b", *times, **lengths) for times in stretches or [(0, SECONDS, 0, SECONDS)]]
    return inspect(videos, [extras_of(video, with_subtitles=True) for video in videos], matches)


def own(comparison):
    return tuple("; ".join(merit.words for merit in comparison.own(side)) for side in (0, 1))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("original") / "original.mp4", FRAMES, options=GOOD)


def sized(frame, factor):
    return cv2.resize(
        frame, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    )


def stamped(frame, text="TV", at=(4, 4)):
    frame = cv2.rectangle(frame.copy(), at, (at[0] + 44, at[1] + 22), (0, 0, 0), -1)
    return cv2.putText(frame, text, (at[0] + 4, at[1] + 18), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)


def with_blurred_middle(frame):
    frame = frame.copy()
    frame[30:80, 70:130] = cv2.GaussianBlur(frame, (0, 0), 6)[30:80, 70:130]
    return frame


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        pytest.param(lambda frame: sized(sized(frame, 0.5), 3), ("sharper", ""), id="upscaled"),
        pytest.param(lambda frame: np.rot90(frame[:, ::-1]), ("", ""), id="turned and mirrored"),
        pytest.param(lambda frame: np.pad(frame, ((20, 20), (30, 10), (0, 0))), ("", ""), id="padded"),
        pytest.param(stamped, ("nothing drawn at the top left", ""), id="logo"),
        pytest.param(lambda frame: sized(frame[:, 42:150], 1.5), ("wider view", "closer view"), id="cropped"),
        pytest.param(lambda frame: cv2.cvtColor(cv2.cvtColor(frame, 7), 8), ("in colour", ""), id="grey"),
        pytest.param(lambda frame: frame // 2, ("brighter", "darker"), id="darkened"),
        pytest.param(with_blurred_middle, ("its own picture in the middle at 0:00",) * 2, id="a part blurred"),
    ],
)
def test_what_each_has_after_an_edit_of_the_picture(original, edit, expected):
    found = compared(original, write_video("copy.mp4", list(map(edit, FRAMES)), options=GOOD))
    assert own(found) == expected and found.shares == (1, 1)


@pytest.mark.parametrize("options", [{"preset": "veryfast", "crf": "30"}, {"preset": "ultrafast", "crf": "32"}])
def test_the_original_leads_a_more_compressed_copy_whichever_comes_first(original, options):
    copy = write_video("copy.mp4", FRAMES, options=options)
    assert compared(original, copy).lead > 0 > compared(copy, original).lead


@pytest.mark.parametrize(("factor", "expected"), [(2 / 3, ["a little sharper"]), (1.5, [])])
def test_careful_scaling_down_loses_detail_and_up_adds_none(original, factor, expected):
    with av.open(original) as film:
        decoded = [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]
    frames = [cv2.resize(one, None, fx=factor, fy=factor, interpolation=cv2.INTER_LANCZOS4) for one in decoded]
    found = compared(original, write_video("copy.mp4", frames, options=GOOD))
    assert ([merit.words for merit in found.of(0)], found.of(1)) == (expected, [])


def test_frames_that_are_only_repeated_are_not_smoother(original):
    choppy = write_video("choppy.mp4", [FRAMES[n // 6 * 3] for n in range(2 * len(FRAMES))], rate=2 * FPS, options=GOOD)
    assert own(compared(original, choppy)) == ("smoother", "")


def test_a_replaced_stretch_is_found_even_where_the_search_claimed_it():
    cuts = [write_video(f"{n}.mp4", scene(1, 0, 2) + scene(n, 0, 1.5) + scene(1, 3.5, 6)) for n in (2, 3)]
    assert own(compared(*cuts, (0, 6, 0, 6))) == ("1.5 s of its own at 0:02",) * 2


def test_a_cut_in_the_middle_leaves_only_the_whole_with_something_of_its_own():
    whole, cut = write_video("whole.mp4", scene(1, 0, 8)), write_video("cut.mp4", scene(1, 0, 3) + scene(1, 5, 8))
    assert own(compared(whole, cut, (0, 2.8, 0, 2.8), (5.2, 8, 3.2, 6))) == ("2 s of its own at 0:03", "")


def test_a_last_frame_that_is_held_is_nothing_of_its_own(original):
    assert own(compared(original, write_video("held.mp4", FRAMES + FRAMES[-1:] * 2 * FPS, options=GOOD))) == ("", "")


def test_two_different_overlays_make_versions():
    a, b = (write_video(f"{text}.mp4", [stamped(frame, text, (70, 80)) for frame in FRAMES]) for text in ("99", "45"))
    assert own(compared(a, b)) == ("its own picture at the bottom at 0:00",) * 2


def test_a_label_that_moves_over_a_still_scene_never_makes_the_original_the_marked_one():
    still = [frame_at(1, 0)] * len(FRAMES)
    labelled = [
        cv2.rectangle(one.copy(), (60 + n // 3 % 2 * 12, 40), (100, 70), (90,) * 3, -1) for n, one in enumerate(still)
    ]
    assert own(compared(write_video("still.mp4", still), write_video("labelled.mp4", labelled)))[0]


def test_a_thing_that_changed_only_its_colour_makes_versions():
    def painted(colour):
        return [cv2.circle(frame.copy(), (96, 54), 14, colour, -1) for frame in FRAMES]

    a, b = write_video("red.mp4", painted((250, 30, 30))), write_video("green.mp4", painted((20, 150, 20)))
    assert own(compared(a, b)) == ("its own colours in the middle at 0:00",) * 2


def test_one_changed_digit_on_a_large_slide_makes_versions():
    def slide(text):
        frame = cv2.resize(frame_at(1, 0), (1280, 720)) // 4 + 190
        return [cv2.putText(frame, text, (500, 300), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0))] * 2

    a, b = (write_video(f"{n}.mp4", slide(f"Total: 1{n}5"), rate=1) for n in (3, 7))
    assert all("in the middle" in words for words in own(compared(a, b, (0, 2, 0, 2))))


SONG = tune(1, 0, SECONDS)


@pytest.mark.parametrize(
    ("sound", "expected"),
    [
        pytest.param(np.roll(SONG, RATE // 10) / 4, ("", ""), id="quieter and late"),
        pytest.param(SONG * 0, ("sound", ""), id="silenced"),
        pytest.param(tune(2, 0, SECONDS), ("its own sound",) * 2, id="dubbed"),
    ],
)
def test_what_each_has_after_an_edit_of_the_sound(sound, expected):
    assert own(compared(write_video("a.m4a", sound=SONG), write_video("b.m4a", sound=sound))) == expected


def test_a_voice_over_and_the_music_without_it_are_both_worth_keeping():
    assert all(own(compared(write_video("a.m4a", sound=SONG), write_video("b.m4a", sound=SONG + tune(2, 0, SECONDS)))))


def test_a_further_track_and_a_further_channel_count():
    other = tune(2, 0, SECONDS)
    plain = write_tracks("plain.mkv", [SONG, SONG])
    assert own(compared(write_tracks("two.mkv", [SONG], [other]), plain)) == ("sound track 2", "")
    assert own(compared(write_tracks("wide.mkv", [SONG + other / 8, SONG - other / 8]), plain)) == ("stereo sound", "")


def test_subtitles_are_known_by_their_words(original):
    def subtitled(name, words):
        with open(f"{name}.srt", "w") as file:  # noqa: PTH123
            file.write(f"1\n00:00:01,000 --> 00:00:02,000\n{words}\n")
        with av.open(original) as film, av.open(f"{name}.srt") as text, av.open(f"{name}.mkv", "w") as out:
            streams = [(source, out.add_stream_from_template(source.streams[0])) for source in (film, text)]
            for source, stream in streams:
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.stream = stream
                    out.mux(packet)
        return f"{name}.mkv"

    english = subtitled("a", "Who is there?")
    assert own(compared(english, subtitled("b", "<i>Who is there?</i>"))) == ("", "")
    assert own(compared(english, subtitled("c", "Wer ist da?"))) == ("subtitles", "subtitles")
    assert own(compared(english, original)) == ("subtitles", "")


def test_a_loop_is_followed_along_its_longest_match_and_a_still_side_by_side():
    loop = [Match("a", "b", *times) for times in ((4, 12, 0, 8), (0, 12, 0, 12), (0, 8, 4, 12))]
    still = [Match("a", "b", 0, 5, 3, 8, still=True)]
    for matches in loop, still:
        assert [route.other_time(time) for route in routes(matches, 12, 12) for time in (0, 11)] == [0, 11]
