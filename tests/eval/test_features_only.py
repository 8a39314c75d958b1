"""Every benchmark, at a stand-in's size, on features that tell each frame from all others. No video exists."""

import json
from zlib import crc32

import numpy as np
import pytest

from msvsm.errors import DataError
from msvsm_datasets.standin.clip import FPS, Clip
from msvsm_datasets.standin.make import RECIPES
from msvsm_datasets.standin.scenes import generated_sources
from msvsm_eval.harness.runs import Runner

CONFIG = """
[detectors.picture]
plugin = "precomputed"
features = {features}
matcher = {{ plugin = "temporal-network", floor = 0.5, threshold = 0.5, least_matchings = 3 }}
"""


def features_of(video):
    """A row a second, which depends only on the second of the source that is shown."""
    seconds = []
    for passage in video.passages:
        own = [
            (cut.stretch.source.seed, (cut.stretch.first + cut.first + n) // FPS)
            for cut in passage.cuts
            for n in range(cut.frames)
        ]
        seconds += Clip(own, np.zeros(1)).played(passage.speed).frames
    noise = [
        [np.random.default_rng(crc32(repr(second).encode())).normal(size=128) for second in seconds[at : at + FPS : 4]]
        for at in range(0, len(seconds), FPS)
    ]
    return [np.mean(rows, axis=0) for rows in noise]


@pytest.fixture
def laid_out(tmp_path):
    """Writes a benchmark's annotations and features, and gives the words that run it."""

    def write(name):
        recipe, root = RECIPES[name]["small"], tmp_path / name
        plan = recipe.plan(generated_sources(1, recipe.generated_sources), np.random.default_rng(1))
        (root / "features").mkdir(parents=True)
        for path, text in plan.annotations.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        for video in (video for batch in plan.batches for video in batch):
            np.save(root / "features" / f"{video.path.rpartition('/')[2].partition('.')[0]}.npy", features_of(video))
        (root / "ours.toml").write_text(CONFIG.format(features=json.dumps(str(root / "features"))))
        return name, root, "--config", root / "ours.toml"

    return write


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("muscle", {"q": 1, "qs": 1, "qf": 0.9, "time_f1": 0.9}),
        ("ccweb", {"map": 1}),
        ("vcdb", {"f_score": 0.85, "segment_recall": 1, "map": 1, "uap": 1}),
        ("vcsl", {"f_score": 0.8, "precision": 0.8, "recall": 0.8}),
        ("fivr", {"map": 0.8, "uap": 0.8}),
        ("vsc22", {"descriptor_uap": 1, "matching_uap": 0.8, "matching_pairwise_uap": 1}),
    ],
)
def test_a_benchmark_runs_and_is_scored_and_redrawn_alike(
    benchmark, command, laid_out, no_figures, tmp_path, name, least
):
    outcome, results = benchmark(*laid_out(name))
    run = results["runs"]["ours"]
    assert (outcome.code, results["subset"]) == (0, name == "muscle")  # unmarked, it lacks most of the 101 movies
    for key, value in least.items():
        assert min(run[key].values() if isinstance(run[key], dict) else [run[key]]) >= value, key
    words = name, tmp_path / name, tmp_path / "out/predictions/ours.csv", "--format", "json"
    scored = json.loads(command("score", *words).out)
    assert {key: scored[key] for key in least} == {key: run[key] for key in least}
    (tmp_path / name).rename(tmp_path / "gone")
    command("report", tmp_path / "out", "--out", tmp_path / "again")
    assert json.loads((tmp_path / "again/results.json").read_text())["runs"] == results["runs"]


@pytest.mark.parametrize(("name", "key"), [("vcdb", "segment_recall"), ("vcsl", "recall"), ("vsc22", "matching_uap")])
def test_what_a_subset_leaves_out_is_not_held_against_it(benchmark, laid_out, no_figures, tmp_path, name, key):
    words = laid_out(name)
    max((tmp_path / name / "features").iterdir()).unlink()
    outcome, results = benchmark(*words, "--queries", "1,2,3,4,5")
    assert results["subset"] and results["queries"] <= 5 and "subset" in outcome.out
    assert results["runs"]["ours"][key] > 0.8


def test_a_configuration_that_needs_pixels_is_not_run_on_features(benchmark, laid_out):
    with pytest.raises(DataError, match="it has annotations, but no query videos"):
        benchmark(*laid_out("vsc22"), "--config", "default")


def test_an_interrupted_command_keeps_what_finished_and_resumes(benchmark, laid_out, no_figures, monkeypatch, tmp_path):
    def run(runner, variant, **options):
        started.append(variant.config.name)
        if len(started) == 2:
            raise KeyboardInterrupt
        return real(runner, variant, **options)

    real, started = Runner.run, []
    monkeypatch.setattr(Runner, "run", run)
    words = *laid_out("vsc22"), "--queries", "1,2,3", "--sweep", "search.min_seconds=1,60"
    _, part = benchmark(*words)
    assert (part["finished"], list(part["runs"])) == (False, ["ours min_seconds=1"])
    _, whole = benchmark(*words)
    assert whole["finished"] and whole["runs"]["ours min_seconds=1"] == part["runs"]["ours min_seconds=1"]
    benchmark(*words)  # a finished command is run afresh, since a plugin's code may have changed
    assert [name.partition("=")[2] for name in started] == ["1", "60", "60", "1", "60"]


def test_a_report_merges_runs_on_the_same_data_and_keeps_others_apart(command, laid_out, no_figures, tmp_path):
    def results(*words):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        assert command(*words, "--out", out).code == 0
        return out, json.loads((out / "results.json").read_text())["runs"]

    words = *laid_out("vsc22"), "--jobs", 0, "--cache", tmp_path / "cache", "--queries"
    first, _ = results(*words, "1,2,3")
    second, _ = results(*words, "1,2,3", "--set", "search.min_seconds=60")
    other, _ = results(*words, "4,5,6")
    theirs = tmp_path / "theirs.csv"
    theirs.write_text(
        (tmp_path / "vsc22/train_matching_ground_truth.csv")
        .read_text()
        .replace("\n", ",1\n")
        .replace(",1", ",score", 1)
    )
    merged, runs = results("report", first, second, first, "--predictions", f"truth={theirs}", "--label", "ours=Ours")
    assert list(runs) == ["Ours", "ours (2)", "truth"] and runs["truth"]["matching_uap"] == pytest.approx(1)
    assert str(tmp_path) not in (merged / "index.html").read_text()
    both, runs = results("report", merged, other)
    assert {name: list(own) for name, own in runs.items()} == {
        **{name: ["vsc22"] for name in ("Ours", "ours (2)", "truth")},
        "ours": ["vsc22-2"],
    }
    assert "3 of 18 queries" in (both / "vsc22-2/index.html").read_text()
    with pytest.raises(DataError, match="for one data set"):
        results("report", first, other, "--predictions", f"truth={theirs}")
    with pytest.raises(DataError, match=r"no saved/runs\.json"):
        results("report", tmp_path / "vsc22")
    theirs.write_text("query_id,ref_id,score\nR100001,Q100001,1")
    with pytest.raises(DataError, match="names none of the queries"):
        results("report", first, "--predictions", f"swapped={theirs}")
