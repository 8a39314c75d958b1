"""Pins what `default` and `paper` find in generated footage, so that no change moves their answers unseen."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from footage import HEIGHT, WIDTH, scene, tune, write_scene, write_video
from msvsm import Index
from msvsm.records import Span

SECONDS = 12


def cropped(frame):
    return cv2.resize(frame[14:-14, 24:-24], (WIDTH, HEIGHT))


def blurred(frame):
    return cv2.GaussianBlur(frame, (0, 0), 1)


# Each query shows 8 to 20 s of one film, between three seconds of other footage: (film, edit, film of its sound).
QUERIES = {
    "plain": (1, lambda frame: frame, 1),
    "blurred and dubbed": (2, blurred, 7),
    "mirrored": (3, lambda frame: frame[:, ::-1], 7),
    "cropped": (1, cropped, 7),
    "sound alone": (6, lambda frame: frame, 2),
    "unrelated": (6, lambda frame: frame, 7),
}
FOUND = [
    ("blurred and dubbed", "2", "picture"),
    ("cropped", "1", "picture"),
    ("mirrored", "3", "picture"),
    ("plain", "1", "picture+sound"),
    ("sound alone", "2", "sound"),
]
# Seconds by which an edge may be off, by picture and by sound. Visual words hardly tell these scenes apart.
TOLERANCES = {"default": (0.15, 0.35), "paper": (3.1, 0.35)}


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accuracy")
    for seed in 1, 2, 3:
        write_scene(folder / "films" / f"{seed}.mp4", (seed, 0, 24))
    for name, (film, edit, sound) in QUERIES.items():
        frames = [*scene(8, 0, 3), *map(edit, scene(film, 8, 8 + SECONDS)), *scene(9, 0, 3)]
        heard = np.r_[tune(8, 0, 3), tune(sound, 8, 8 + SECONDS), tune(9, 0, 3)]
        write_video(folder / "queries" / f"{name}.mp4", frames, heard)
    return folder


@pytest.mark.parametrize("preset", TOLERANCES)
def test_each_preset_finds_these_copies_and_nothing_else(footage, tmp_path, preset):
    index = Index(tmp_path / "index", preset, jobs=0)
    index.add(footage / "films")
    matches = index.search(footage / "queries")
    assert [(Path(match.query_id).stem, Path(match.ref_id).stem, match.evidence) for match in matches] == FOUND
    for match in matches:
        tolerance = TOLERANCES[preset][match.evidence == "sound"]
        assert match.query_span == pytest.approx((3, 15), abs=tolerance)
        assert match.ref_time(9) == pytest.approx(14, abs=tolerance)
        assert min(match.query_span.overlap(Span(3, 15)), match.ref_span.overlap(Span(8, 20))) > 0.8 * SECONDS
        assert match.mirrored == match.query_id.endswith("mirrored.mp4")
