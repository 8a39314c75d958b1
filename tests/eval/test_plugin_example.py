import json
import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
EXAMPLE = PROJECT / "examples/thumbnails"


def test_the_page_shows_the_example_as_it_is():
    page = (PROJECT / "docs/plugins.md").read_text(encoding="utf-8")
    for name in ("msvsm_thumbnails.py", "pyproject.toml", "thumbnails.toml", "verified.toml"):
        assert (EXAMPLE / name).read_text() in page


def test_the_example_installs_and_finds_a_copy(own_videos, tmp_path):
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", EXAMPLE], check=True
    )
    command = [
        "custom",
        own_videos,
        "--config",
        EXAMPLE / "thumbnails.toml",
        "--config",
        EXAMPLE / "verified.toml",
        "--cache",
        "cache",
        "--jobs",
        "1",
    ]
    subprocess.run(
        [sys.executable, "-c", "from msvsm_eval.cli import main; main()", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
    )
    runs = json.loads((tmp_path / "results/custom/results.json").read_text())["runs"]
    assert [(run["recall"], run["false_pairs"], run["qs"]) for run in runs.values()] == [(1, 0, 1)] * 2
    assert not list((tmp_path / "cache").glob("scratch-*"))
