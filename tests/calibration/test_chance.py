"""The threshold that follows from what unrelated videos score."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit
from typer.testing import CliRunner

from footage import FPS, write_video
from msvsm.config import load_config
from msvsm.errors import ConfigError, DataError
from msvsm.matchers.published.multiscale import Multiscale
from msvsm_eval.calibration.tail import Chance, ChanceMatch, Fit
from msvsm_eval.cli.commands import app

HOURS = dict.fromkeys("abcdefghijkl", 0.5)


def drawn(rng, count):
    """Similarities whose odds have a Pareto tail, from 0.02 with a growth of 0.2."""
    similarities = expit(logit(0.02) + rng.exponential(0.2, count))
    return Chance.among(HOURS, [ChanceMatch(*rng.choice(list(HOURS), 2, replace=False), one) for one in similarities])


def test_the_fitted_threshold_keeps_false_alarms_as_rare_among_100_hours():
    rng, rates = np.random.default_rng(0), []
    for chance in (drawn(rng, 330) for _ in range(20)):
        assert chance.exposure == 33
        matcher = Multiscale(**Fit(chance, chance.tail(), 0.25).settings)
        passing = [np.exp((logit(0.02) - logit(matcher.threshold_among(3600 * hours))) / 0.2) for hours in (1, 100)]
        rates.append(10 * np.multiply(passing, (1, 100)))
    assert np.median(rates, axis=0) == pytest.approx([0.25, 0.25], rel=0.3)


def test_a_fold_is_checked_by_a_fit_that_never_saw_it():
    chance = drawn(np.random.default_rng(1), 330)
    odd = Chance.among(HOURS, [*chance.matches, *[ChanceMatch("a", "b", 0.5)] * 30])
    (tail, unseen), (other_tail, _) = next(odd.folds()), next(chance.folds())
    assert tail == other_tail
    assert unseen.exposure == 33 - (4.5**2 - 9 * 0.25)
    assert next(Fit(odd, odd.tail(), 0.25).checks())["found"] > 30


def write_blank(path, grey):
    write_video(path, [np.full((16, 16, 3), grey, np.uint8)] * 20 * FPS)


def calibrate(*arguments):
    return CliRunner().invoke(app, ["calibrate", "--jobs", "0", *map(str, arguments)], catch_exceptions=False)


def test_the_command_fits_strangers_and_overlooks_copies_within_a_family(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "features"
    folder.mkdir()
    for family in range(6):
        shared = rng.normal(size=(20, 16))
        for twin in 0, 1:
            write_blank(tmp_path / "videos" / str(family) / f"{family}{twin}.mp4", 40 * family + 20 * twin)
            np.save(folder / f"{family}{twin}.npy", shared + rng.normal(0, 0.3, shared.shape))
    (tmp_path / "mine.toml").write_text(
        f"[detectors.picture]\nplugin = 'precomputed'\nfeatures = '{folder}'\nmatcher.plugin = 'hough'"
    )
    calibrate("--config", tmp_path / "mine.toml", "--unrelated", tmp_path / "videos", "--out", tmp_path / "out")
    record = json.loads((tmp_path / "out" / "mine.json").read_text())["chance"]["picture"]
    assert record["families"] == 6
    assert record["highest"] < load_config(tmp_path / "out" / "mine.toml").matchers["picture"].threshold < 0.9
    assert (tmp_path / "out" / "mine-chance.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_be_fitted_is_refused_with_its_cause(tmp_path):
    for number, name in enumerate(["one/a.mp4", "two/b.mp4"]):
        write_blank(tmp_path / name, 40 * number)
    with pytest.raises(DataError, match="at least two families"):
        calibrate("--unrelated", tmp_path / "one", "--out", tmp_path / "out")
    with pytest.raises(ConfigError, match="align has no matcher"):
        calibrate("--config", "align", "--unrelated", tmp_path, "--out", tmp_path / "out")
    with pytest.raises(DataError, match="too few chance matches"):
        calibrate("--config", "paper-visual", "--unrelated", tmp_path, "--out", tmp_path / "out")
