import json
import tomllib

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from footage import frame_at, scene, write_video
from msvsm.config import load_config
from msvsm.detectors.published.sift.points import MIRRORED
from msvsm.detectors.published.sift_bow import SiftBow
from msvsm.errors import ConfigError, DataError, StorageError
from msvsm_eval.calibration.search import Setting, climb
from msvsm_eval.calibration.trials import settings_of
from msvsm_eval.cli.commands import app
from msvsm_eval.vocabulary import trained


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_neighbours_keep_their_kind():
    assert Setting(2.0, share=False).neighbours() == [1.0, 1.4, 2.0, 2.8, 3.9]
    assert Setting(5, share=False).neighbours() == [3, 4, 5, 7, 10]
    assert Setting(0.98, share=True).neighbours() == [0.962, 0.972, 0.98, 0.986, 0.99]


def test_the_climb_reaches_a_far_peak_and_ignores_a_tiny_gain():
    def merit(values):
        return None if values["far"] > 30 else -abs(np.log(values["far"] / 20)) + values["flat"] / 1000

    settings = {"far": Setting(1.0, share=False), "flat": Setting(0.5, share=True)}
    outcome = climb(settings, merit, passes=9)
    assert outcome.settled
    assert outcome.values == {"far": pytest.approx(20, rel=0.2), "flat": 0.5}
    assert not climb(settings, merit, passes=2).settled


def test_bars_move_together_into_the_range_of_the_scores():
    def merit(values):
        return float(0.7 < values["floor"] < values["threshold"] < 0.95)

    start = {"floor": 0.02, "threshold": 0.05}
    blind = climb({key: Setting(value, True) for key, value in start.items()}, merit, passes=3)
    assert (blind.values, blind.flat, blind.settled) == (start, list(start), False)
    outcome = climb({key: Setting(value, True, (0.6, 0.9, 0.99)) for key, value in start.items()}, merit, passes=3)
    assert outcome.settled
    assert merit(outcome.values) == 1


def test_only_what_the_paper_leaves_out_is_tuned():
    names = {key.rpartition(".")[2] for key in settings_of(load_config("paper"))}
    assert names >= {"coarse_threshold", "threshold", "fine_threshold", "scan_step", "scan_window"}
    assert not names & {"top", "tau", "least_matchings"}
    with pytest.raises(ConfigError, match="--tune pixels"):
        settings_of(load_config("paper"), ["pixels"])


def test_the_command_mends_a_threshold_that_misses_a_copy(tmp_path):
    videos = {1: scene(1, 0, 6), 2: scene(1, 0, 2), 3: [frame // (1, 4, 4) for frame in scene(2, 0, 6)]}
    for number, frames in videos.items():
        write_video(tmp_path / "videos" / f"1_{number}_Y.mp4", np.array(frames, np.uint8))
    (tmp_path / "Video_List.txt").write_text("".join(f"{n}\t1\tYouTube\t1_{n}_Y.mp4\tnone\n" for n in videos))
    (tmp_path / "Seed.txt").write_text("1\t1\n")
    (tmp_path / "GT").mkdir()
    (tmp_path / "GT" / "GT_1.rst").write_text("1\tE\n2\tS\n3\tX\n")
    (tmp_path / "strict.toml").write_text('extends = "align"\ndetectors.picture.matcher.threshold = 0.65')
    options = "--ccweb", tmp_path, "--out", tmp_path / "out", "--tune", "threshold", "--jobs", 0
    result = run("calibrate", "--config", tmp_path / "strict.toml", *options)
    assert tomllib.loads(result.stdout)["extends"] == "../strict.toml"
    assert load_config(tmp_path / "out" / "strict.toml").matchers["picture"].threshold < 0.65
    assert json.loads((tmp_path / "out" / "strict.json").read_text())["calibrated_on"][0]["Recall"] == 1


def test_a_custom_data_set_of_features_that_are_all_alike_is_calibrated(tmp_path):
    """As a ResNet's are: unrelated frames have a cosine of 0.9, far above where the search starts."""
    rng = np.random.default_rng(0)
    videos = {name: 3 + rng.normal(size=(30, 64)) for name in ("r1", "r2", "r3", "q1", "q2")}
    videos["q1"][5:20] = videos["r2"][10:25] + rng.normal(0, 0.2, (15, 64))
    for file, side in ("refs", "r"), ("queries", "q"):
        names = [name for name in videos if name[0] == side]
        frames = {"timestamps": np.tile(np.arange(30), len(names)), "features": np.vstack([videos[n] for n in names])}
        np.savez(tmp_path / f"{file}.npz", video_ids=np.repeat(names, 30), **frames)
    (tmp_path / "truth.csv").write_text("query_id,ref_id,query_start,query_end,ref_start,ref_end\nq1,r2,5,20,10,25\n")
    (tmp_path / "mine.toml").write_text(
        f"[detectors.picture]\nplugin = 'precomputed'\nmatcher.plugin = 'hough'\n"
        f"features = '{tmp_path / 'refs.npz'}'\nquery_features = '{tmp_path / 'queries.npz'}'"
    )
    run("calibrate", "--config", tmp_path / "mine.toml", "--custom", tmp_path, "--out", tmp_path / "out", "--jobs", 0)
    record = json.loads((tmp_path / "out" / "mine.json").read_text())
    assert record["settled"]
    assert record["values"]["detectors.picture.matcher.threshold"] > 0.9
    assert record["calibrated_on"][0]["Pair F1"] == record["calibrated_on"][0]["QS"] == 1


def test_training_finds_planted_words_whichever_way_they_face():
    rng = np.random.default_rng(0)
    planted = rng.uniform(20, 200, (3, 128))
    points = np.repeat(np.r_[planted, planted[:, MIRRORED]], 100, axis=0) + rng.normal(0, 2, (600, 128))
    half = trained(points.astype(np.float32), 6, seed=1)["words"]
    errors = np.abs(np.r_[half, half[:, MIRRORED]][:, None] - planted).max(axis=2)
    assert errors.min(axis=0).max() < 2


def test_a_trained_vocabulary_loads_and_a_bad_file_is_skipped(tmp_path):
    write_video(tmp_path / "good.mp4", scene(1, 0, 3))
    (tmp_path / "bad.mp4").write_text("no video")
    result = run("train-vocabulary", tmp_path, "--out", tmp_path / "words.npz", "--words", 20)
    assert result.exit_code == 3
    assert "bad.mp4" in result.stderr
    assert SiftBow(vocabulary=str(tmp_path / "words.npz")).model["words"].shape == (20, 128)
    with pytest.raises(StorageError, match="already exists"):
        run("train-vocabulary", tmp_path, "--out", tmp_path / "words.npz")
    with pytest.raises(DataError, match="gave 0 points"):
        run("train-vocabulary", "--out", tmp_path / "none.npz")


def test_a_trained_projection_loads_and_a_bad_file_is_skipped(tmp_path):
    for seed in 1, 2, 3:
        write_video(tmp_path / f"{seed}.mp4", [cv2.resize(frame_at(seed, 0), (320, 180))] * 12)
    (tmp_path / "0.mp4").write_text("no video")
    result = run("train-projection", tmp_path, "--out", tmp_path / "projection.npz")
    assert result.exit_code == 3 and "0.mp4" in result.stderr
    trained = load_config("default", {"detectors.picture.projection": str(tmp_path / "projection.npz")})
    assert trained.shaping("picture")["model"] != load_config("default").shaping("picture")["model"]
