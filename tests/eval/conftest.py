import json
import sys
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from footage import write_scene
from msvsm_datasets.standin import make
from msvsm_datasets.standin.ccweb import CcWebRecipe
from msvsm_datasets.standin.muscle import MuscleRecipe
from msvsm_eval.cli.commands import app
from msvsm_eval.report import overview, writing


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch):
    """Runs `msvsm-eval` in this process. An error that it would report in one line is raised."""

    def run(*words):
        words = list(map(str, words))
        monkeypatch.setattr(sys, "argv", ["msvsm-eval", *words])
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def benchmark(command, tmp_path, tmp_path_factory):
    """Runs a benchmark command into `tmp_path / "out"`, and gives its outcome and its results.json."""

    def run(*words):
        cache = tmp_path_factory.getbasetemp() / "features"
        outcome = command(*words, "--out", tmp_path / "out", "--cache", cache, "--jobs", 0)
        return outcome, json.loads((tmp_path / "out/results.json").read_text())

    return run


@pytest.fixture
def tiny_stand_ins(monkeypatch):
    monkeypatch.setitem(make.RECIPES["muscle"], "small", MuscleRecipe(2, 27, 25, (1, 0), (1,), (3, 4), 4))
    monkeypatch.setitem(make.RECIPES["ccweb"], "small", CcWebRecipe(2, 1, 1, 3, 4))


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of a tiny run's time."""
    for module in (writing, overview):
        monkeypatch.setattr(module, "write_figures", lambda *_: [])


@pytest.fixture(scope="session")
def own_videos(tmp_path_factory):
    """A custom data set: `hit` shows seconds 2 to 10 of `a`, and `other` is unrelated."""
    root = tmp_path_factory.mktemp("own")
    for name, cuts in {
        "refs/a": [(1, 0, 12)],
        "refs/b": [(2, 0, 4)],
        "queries/hit": [(3, 0, 2), (1, 2, 10)],
        "queries/other": [(4, 0, 4)],
    }.items():
        write_scene(root / f"{name}.mp4", *cuts, sound=False)
    (root / "truth.csv").write_text(
        "query_id,ref_id,query_start,query_end,ref_start,ref_end,edit\nhit,a,2,10,2,10,excerpt\n"
    )
    return root
