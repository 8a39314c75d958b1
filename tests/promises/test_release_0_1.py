"""A program that follows the manual of release 0.1 still runs."""

import re
from pathlib import Path

import pytest
import typer

from manual import blocks, commands, page
from msvsm import load_config
from msvsm.work import executors, jobs
from msvsm_datasets.custom import Custom
from msvsm_eval.cli.commands import app
from msvsm_eval.harness.variants import variants

MANUAL = page("tests/promises/manual-0.1.md")
SECTIONS = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", MANUAL, re.MULTILINE | re.DOTALL))
COLUMNS = (
    "query_id,ref_id,query_start,query_end,ref_start,ref_end,score,accepted,evidence,speed,mirrored,inset,"
    "query_seconds,ref_seconds,picture_score,sound_score,still"
)


@pytest.fixture
def _videos(video):
    video("films/film.mp4", (1, 0, 12), sound=True)
    video("upload.mp4", (1, 4, 12), sound=True)
    for name in "intro.mp4", "downloads/a.mp4", "downloads/a (1).mp4":
        video(name, (2, 0, 4))


@pytest.mark.usefixtures("_videos")
def test_its_commands_run(msvsm):
    results = [msvsm(*words) for words in commands(SECTIONS["library"], "msvsm")]
    assert [code for code, _, _ in results] == [0] * 10
    assert "0:00:04-0:00:12" in results[1][1] and results[3][1].startswith(COLUMNS)
    assert Path("evidence/index.html").exists() and Path("duplicates/index.html").exists()


@pytest.mark.usefixtures("_videos")
def test_its_python_runs(monkeypatch, capsys):
    monkeypatch.setattr(jobs, "open_pool", lambda *_: executors.open_pool(0, None))
    names = {}
    exec("".join(blocks(SECTIONS["python-api"], "python")), names)
    assert capsys.readouterr().out.startswith("0-8 s is from 4 s, by picture+sound\nkeep ")
    assert (len(names["matches"]), names["long_copies"]) == (1, [])


def test_its_configurations_and_its_truth_load():
    configs = []
    for text in blocks(SECTIONS["configuration"] + SECTIONS["method"], "toml"):
        Path("example.toml").write_text(text)
        configs.append(load_config("example.toml"))
    assert [list(config.detectors) for config in configs] == [["picture", "sound"], ["picture"], ["picture", "sound"]]
    Path("truth.csv").write_text(*blocks(MANUAL, "csv"))
    assert Custom(".").queries == ["advert", "holiday"]


@pytest.mark.parametrize("words", commands(MANUAL, "msvsm-eval"), ids=" ".join)
def test_its_benchmark_commands_are_accepted(words):
    given = typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:]).params
    presets = [name for name in given.get("configs") or () if not name.endswith(".toml")]
    assert len(variants(presets, (), given.get("sweeps") or ())) >= len(presets)


def test_its_plugin_is_the_example_that_the_other_tests_install_and_run():
    [module], (project, configuration) = blocks(SECTIONS["plugins"], "python"), blocks(SECTIONS["plugins"], "toml")
    files = {"msvsm_thumbnails.py": module, "pyproject.toml": project, "thumbnails.toml": configuration}
    assert {name: page(f"examples/thumbnails/{name}") for name in files} == files


@pytest.mark.parametrize("reference", ["commands", "settings"])
def test_its_options_presets_and_settings_all_remain(reference):
    today = dict(re.findall(r"^##+ ([^\n]+)\n(.*?)(?=^#|\Z)", page(f"docs/{reference}.md"), re.MULTILINE | re.DOTALL))
    for heading, names in re.findall(r"(.+): (.+)", SECTIONS[reference]):
        listed = " ".join(re.findall(r"^\| `(.+?)`", today[heading], re.MULTILINE))
        assert set(names.split()) <= set(listed.split()), heading
