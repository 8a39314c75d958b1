"""`default` from file to match, on generated footage."""

import cv2
import numpy as np
import pytest

from footage import FPS, HEIGHT, WIDTH, frame_at, scene, tune, write_scene, write_video
from msvsm import Index, load_config
from msvsm.describe import describe
from msvsm.media import VideoFile
from msvsm.records import Costs


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    index = Index(folder / "index", jobs=0)
    index.add([VideoFile(write_scene(folder / f"{seed}.mp4", (seed, 0, 24)), f"film {seed}") for seed in (1, 2, 3)])
    return index


def between_strangers(path, frames, sound=None):
    return write_video(path, [*scene(8, 0, 3), *frames, *scene(9, 0, 3)], sound, sound_start=3)


def warped(angle, zoom):
    move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), angle, zoom)
    return lambda frame: cv2.warpAffine(frame, move, (WIDTH, HEIGHT))


def inset(frame):
    outer = frame_at(7, 1)
    outer[6:60, 90:186] = cv2.resize(frame, (96, 54), interpolation=cv2.INTER_AREA)
    return outer


EDITS = {
    "mirror": lambda frame: frame[:, ::-1],
    "crop": warped(0, 1.6),
    "tilt": warped(17, 1),
    "quarter turn": warped(90, HEIGHT / WIDTH),
    "upside down": warped(180, 1),
    "inset": inset,
    "dark": lambda frame: frame // 8,
    "tiny": lambda frame: cv2.resize(cv2.resize(frame, (48, 27), interpolation=cv2.INTER_AREA), (WIDTH, HEIGHT)),
    "see-through": lambda frame: cv2.addWeighted(frame, 0.65, frame_at(7, 1), 0.35, 0),
    "banner": lambda frame: cv2.rectangle(frame, (0, 80), (WIDTH, HEIGHT), (200, 0, 0), -1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_found_with_its_edges(library, tmp_path, edit):
    [match] = library.search(between_strangers(tmp_path / "a.mp4", map(EDITS[edit], scene(2, 9, 17))))
    assert (match.ref_id, match.evidence, match.mirrored) == ("film 2", "picture", edit == "mirror")
    assert [*match.query_span, *match.ref_span] == pytest.approx([3, 11, 9, 17], abs=0.25)


@pytest.mark.parametrize(
    ("edit", "query_box", "ref_box"),
    [
        ("mirror", (0, 0, 1, 1), (0, 0, 1, 1)),
        ("crop", (0, 0, 1, 1), (0.19, 0.19, 0.81, 0.81)),
        ("inset", (90 / WIDTH, 6 / HEIGHT, 186 / WIDTH, 60 / HEIGHT), (0, 0, 1, 1)),
    ],
)
def test_a_match_says_where_each_frame_shows_the_picture(library, tmp_path, edit, query_box, ref_box):
    [match] = library.search(write_video(tmp_path / "a.mp4", list(map(EDITS[edit], scene(2, 9, 13)))))
    assert [*match.query_box, *match.ref_box] == pytest.approx([*query_box, *ref_box], abs=0.03)
    assert match.inset == (edit == "inset")


@pytest.mark.parametrize(("speed", "end"), [(0.5, 13), (1.3, 17), (2, 21), (-1, 17), (1, 11)])
def test_speeds_and_short_copies(library, tmp_path, speed, end):
    frames = scene(2, 9, end, abs(speed))[:: int(np.sign(speed))]
    [match] = library.search(between_strangers(tmp_path / "a.mp4", frames))
    assert match.speed == pytest.approx(speed, rel=0.05)
    assert [*match.query_span, *match.ref_span] == pytest.approx([3, 3 + len(frames) / FPS, 9, end], abs=0.3)


@pytest.mark.parametrize(("speed", "louder"), [(1, 1.0), (1.12, 0), (0.9, 0)])
def test_sound_under_other_sound_or_at_another_pitch(library, tmp_path, speed, louder):
    sound = tune(3, 6, 16) + louder * tune(7, 0, 10)
    sound = np.interp(np.arange(0, len(sound), speed), np.arange(len(sound)), sound).astype(np.float32)
    [match] = library.search(between_strangers(tmp_path / "a.mp4", scene(7, 0, 10), sound))
    assert (match.ref_id, match.evidence) == ("film 3", "sound")
    assert match.ref_time(8) == pytest.approx(6 + 5 * speed, abs=0.2)


def test_a_copy_squeezed_too_far_for_its_points_is_found_by_its_whole_frames(library, tmp_path):
    query = write_video(tmp_path / "a.mp4", [cv2.resize(frame, (64, 200)) for frame in scene(2, 9, 17)])
    assert [round(match.ref_start) for match in library.search(query)] == [9]


def test_results_do_not_depend_on_how_videos_are_split_among_segments(library, tmp_path):
    split = Index(tmp_path / "index", jobs=0)
    for seed in 3, 1, 2:
        split.add(VideoFile(library.path.with_name(f"{seed}.mp4"), f"film {seed}"))
    query = between_strangers(tmp_path / "a.mp4", map(inset, scene(2, 9, 17)), tune(3, 6, 16))
    assert split.info().segments == 9 and split.examine(query).matches == library.examine(query).matches != []


def test_every_segment_and_every_repeat_gets_a_row(library, tmp_path):
    query = write_scene(tmp_path / "a.mp4", (1, 2, 8), (8, 0, 4), (1, 2, 8), (1, 14, 20), (3, 0, 5))
    found = [(one.ref_id, round(one.query_start), round(one.ref_start)) for one in library.search(query)]
    assert found == [("film 1", 0, 2), ("film 1", 10, 2), ("film 1", 16, 14), ("film 3", 22, 0)]


def test_a_video_with_200_copies_returns_them_all(tmp_path):
    film, index = write_scene(tmp_path / "a.mp4", (1, 0, 5)), Index(tmp_path / "index", jobs=0)
    described = describe(VideoFile(film), load_config().detectors, Costs())
    index.add_described({f"copy {n}": described for n in range(200)})
    assert len({match.ref_id for match in index.search(film)}) == 200
