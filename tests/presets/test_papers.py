"""The papers' presets, from files to matches."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import msvsm
from footage import FPS, HEIGHT, WIDTH, drifting, frame_at, tune, write_video
from msvsm.config import load_config
from msvsm.describe import describe
from msvsm.describe.windows import stored_windows
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Described
from msvsm.fusion import Union
from msvsm.media import Images, VideoFile
from msvsm.records import Costs, Match
from msvsm.search import Searcher

CALIBRATIONS = sorted((Path(__file__).parents[2] / "reports" / "calibration").glob("*.json"))


def inset(frames):
    behind = [frame.copy() for frame in drifting(9, 0, len(frames) / FPS)]
    for frame, picture in zip(behind, frames, strict=True):
        frame[20:90, 50:174] = cv2.resize(picture, (124, 70), interpolation=cv2.INTER_AREA)
    return behind


@pytest.fixture(scope="module")
def ref(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("papers") / "ref.mp4", drifting(1, 0, 20), tune(1, 0, 20))


@pytest.fixture(scope="module")
def described(ref):
    return describe(VideoFile(ref), load_config("paper").detectors, Costs())


def found_in(references, query, config):
    searcher = Searcher(config, Collection.of(config.describers, references))
    return [match for match in searcher.search("query", [query]) if match.accepted]


def test_a_copy_is_located_by_picture_and_sound(ref, tmp_path):
    sound = np.r_[tune(2, 0, 3), tune(1, 4.5, 17.5), tune(3, 0, 3)]
    black = [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 3 * FPS
    query = write_video(tmp_path / "query.mp4", black + drifting(1, 4.5, 17.5) + black, sound)
    [match] = msvsm.compare(query, ref, "paper", jobs=0)
    assert match.evidence == "picture+sound"
    assert (*match.query_span, *match.ref_span) == pytest.approx((3, 16, 4.5, 17.5), abs=1)
    [heard] = msvsm.compare(query, ref, "paper-audio", jobs=0)
    assert heard.query_span == pytest.approx((3, 16), abs=0.7)
    assert heard.ref_time(10) == pytest.approx(11.5, abs=0.02)


@pytest.mark.parametrize(
    ("edit", "flags"), [(lambda frames: list(map(np.fliplr, frames)), (True, False)), (inset, (False, True))]
)
def test_flipped_and_inset_copies_are_found_and_said_to_be_so(ref, tmp_path, edit, flags):
    query = write_video(tmp_path / "query.mp4", edit(drifting(1, 4, 16)))
    [match] = msvsm.compare(query, ref, "paper-visual", jobs=0)
    assert (match.mirrored, match.inset) == flags
    assert match.query_span == pytest.approx((0, 12), abs=5 / 6)
    assert match.ref_time(6) == pytest.approx(10, abs=5 / 3)


def test_a_plain_match_does_not_cancel_the_flipped_retry(described):
    config = load_config("paper-visual")
    plain = described.descriptions["picture"]
    flipped = config.detectors["picture"].stored_views(plain)[1].description
    both = {name: np.concatenate([plain[name], flipped[name]]) for name in plain}
    references = {
        "plain": described,
        "mirror": Described({"picture": flipped}, 20),
        "both": Described({"picture": both | {"times": np.r_[plain["times"], 20 + plain["times"]]}}, 40),
    }
    found = found_in(references, next(stored_windows(described, config)), config)
    assert sorted((match.ref_id, match.mirrored) for match in found)[1:] == [("mirror", True), ("plain", False)]
    assert len(found) == 3


@pytest.mark.parametrize("preset", ["paper-visual", "paper-audio"])
def test_all_of_200_copies_return(described, preset):
    config = load_config(preset)
    found = found_in(dict.fromkeys(map(str, range(200)), described), next(stored_windows(described, config)), config)
    assert sorted(int(match.ref_id) for match in found) == list(range(200))


def test_a_copy_whose_picture_drifts_from_its_sound_is_reported_once():
    picture = Match("q", "r", 92, 124, 9, 48)
    sound, elsewhere = (Match("q", "r", 92, 124, start, start + 32, evidence="sound") for start in (8, 40))
    assert [match.evidence for match in Union().fuse([picture, sound, elsewhere])] == ["picture+sound", "sound"]


@pytest.mark.parametrize("preset", ["align", "hirach", "brute-force", "mwbg", "sig-ch", "paper"])
def test_key_frame_images_alone_tell_a_copy_from_another_video(tmp_path, preset):
    def images(name, frame_of):
        paths = tuple(tmp_path / f"{name}{shot}.jpg" for shot in range(8))
        for shot, path in enumerate(paths):
            cv2.imwrite(str(path), frame_of(shot))
        return describe(Images(name, paths), config.detectors, Costs())

    config = load_config(preset)
    rng = np.random.default_rng(0)
    references = {
        "copy": images("copy", lambda shot: frame_at(1, 4 * shot + 0.1)),
        "other": images("other", lambda _: cv2.resize(rng.integers(0, 99, (27, 48), np.uint8), (WIDTH, HEIGHT))),
    }
    query = next(stored_windows(images("query", lambda shot: frame_at(1, 4 * shot)), config))
    found = found_in(references, query, config)
    assert {match.ref_id for match in found} == {"copy"}


@pytest.mark.parametrize("matcher", ["multiscale", "align", "windowed", "bipartite", "whole-video", "hough"])
@pytest.mark.parametrize("slot", ["picture", "sound"])
def test_any_matcher_runs_with_either_detector(described, slot, matcher):
    other = "sound" if slot == "picture" else "picture"
    config = load_config("paper", {f"detectors.{other}": False, f"detectors.{slot}.matcher.plugin": matcher})
    [match] = found_in({"ref": described}, next(stored_windows(described, config)), config)
    assert match.query_span.seconds >= 15  # ALIGN leaves a fifth of the samples out
    assert match.ref_time(10) == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("preset", ["paper", "align", "hirach"])
def test_black_silence_is_no_copy_of_anything(ref, tmp_path, preset):
    blank = write_video(tmp_path / "blank.mp4", [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 12, np.zeros(9000, "f4"))
    assert msvsm.compare(blank, ref, preset, jobs=0) == msvsm.compare(ref, blank, preset, jobs=0) == []


@pytest.mark.parametrize("record", CALIBRATIONS, ids=lambda path: path.stem)
def test_the_presets_hold_the_calibrated_values(record):
    values = json.loads(record.read_text())["values"]
    assert load_config(record.stem, values).as_table() == load_config(record.stem).as_table()
