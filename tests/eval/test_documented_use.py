"""The manual's commands, on less video than it used. They must print what it shows, but for the numbers."""

import re
from pathlib import Path

import pytest
import typer

from footage import write_scene
from manual import blocks, commands, page, without_numbers
from msvsm.records import Match
from msvsm_datasets.custom import Custom
from msvsm_datasets.standin import make, shared_segments
from msvsm_datasets.standin.robustness import GRADED
from msvsm_eval.cli.commands import app
from msvsm_eval.harness.variants import variants

PAGES = ["README.md", *(f"docs/{name}.md" for name in ("benchmarks", "datasets", "method", "models", "plugins"))]
ACCURACY = page("docs/accuracy.md")


@pytest.fixture
def follow(command, no_figures, tmp_path, monkeypatch):
    """Runs the lines of docs/accuracy.md that start with these commands, and checks the last one's output."""
    monkeypatch.chdir(tmp_path)

    def run(*names):
        for name, *words in commands(ACCURACY, "msvsm-eval"):
            if name in names:
                outcome = command(name, *words, "--jobs", 0, *(() if name == "make" else ("--cache", "cache")))
                assert outcome.code == 0
        assert without_numbers(outcome.out) in map(without_numbers, blocks(ACCURACY, "text")), outcome.out

    return run


@pytest.mark.parametrize("words", [one for name in PAGES for one in commands(page(name), "msvsm-eval")], ids=" ".join)
def test_the_commands_are_accepted_and_their_presets_load(words):
    given = typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:]).params
    presets = [name for name in given.get("configs") or () if not name.endswith(".toml")]
    assert len(variants(presets, given.get("settings") or (), given.get("sweeps") or ())) >= len(presets)


def test_a_stand_in_from_your_own_footage(follow, monkeypatch):
    monkeypatch.setattr(shared_segments, "BLOCK", 1)
    monkeypatch.setitem(make.RECIPES["vcsl"], "small", shared_segments.VcslRecipe(2, 2, 0))
    for seed in 1, 2, 3:
        write_scene(f"my-videos/{seed}.mp4", (seed, 0, 8), sound=False)
    follow("make", "vcsl")


def test_robustness_on_your_own_footage(follow):
    write_scene("my-videos/clip.mp4", (1, 0, 4), sound=False)
    follow("robustness")


def test_your_own_truth(follow):
    for name, seed in {"refs/tears-of-steel": 1, "refs/sintel": 2, "queries/upload": 1, "queries/holiday": 3}.items():
        write_scene(f"my-data/{name}.mp4", (seed, 0, 3), sound=False)
    Path("my-data/truth.csv").write_text(*blocks(ACCURACY, "csv"))
    assert Custom("my-data").segments[0] == Match("upload", "tears-of-steel", 5, 24, 41, 60)
    Path("my-data/truth.csv").write_text(blocks(ACCURACY, "csv")[0].replace("5,24,0:41,1:00", "0,3,0,3"))
    follow("custom")


def test_the_table_of_edits_is_the_codes():
    rows = re.findall(r"^\| `(\S+)` \| (picture|sound) \| (.*) \| (.*) \|$", page("docs/benchmarks.md"), re.MULTILINE)
    listed = {name: (track, unit, tuple(map(float, values.split(",")))) for name, track, unit, values in rows}
    assert listed == {name: graded[:3] for name, graded in GRADED.items()}
