"""`plugin = "module:Class"`, and that an index alone never makes one run."""

import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint, EntryPoints, distribution
from pathlib import Path

import pytest

from footage import drifting, write_video
from msvsm import ConfigError, Index, load_config, plugins

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/thumbnails"
TELLTALE = "\nopen(__file__ + '.ran', 'w').close()\n"


def forget():
    """As in a new process."""
    plugins._trusted.clear()
    plugins.source_digest.cache_clear()
    for name in "idea", "helper":
        sys.modules.pop(name, None)


def configuration(folder, plugin="idea:Thumbnails"):
    (folder / "idea.toml").write_text((EXAMPLE / "thumbnails.toml").read_text().replace('"thumbnails"', f'"{plugin}"'))
    return folder / "idea.toml"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "idea.py").write_text((EXAMPLE / "msvsm_thumbnails.py").read_text() + TELLTALE)
    yield tmp_path
    forget()


def test_a_class_beside_its_configuration_runs_in_the_commands_workers(folder):
    video = write_video(folder / "a.mp4", drifting(1, 0, 8))
    command = ["compare", video, shutil.copy(video, folder / "b.mp4"), "--config", configuration(folder)]
    program = [sys.executable, "-c", "from msvsm.cli import main; main()"]
    done = subprocess.run([*program, *command, "--jobs", "1", "--format", "csv"], capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2), done.stderr


@pytest.mark.parametrize("word", ["configuration", "variable"])
def test_an_index_runs_no_class_until_the_user_asks_for_it(folder, monkeypatch, word):
    video = write_video(folder / "a.mp4", drifting(1, 0, 8))
    Index(folder / "index", configuration(folder), jobs=0).add(video)
    forget()
    (folder / "idea.py.ran").unlink()
    for config in None, "default":
        with pytest.raises(ConfigError, match="'idea:Thumbnails' could run any code"):
            Index(folder / "index", config, jobs=0).search(video)
    assert not (folder / "idea.py.ran").exists()
    if word == "variable":
        monkeypatch.setenv("MSVSM_TRUST", "other:Thing, idea:Thumbnails")
    index = Index(folder / "index", configuration(folder) if word == "configuration" else None, jobs=0)
    assert index.examine(video).accepted()


def test_an_override_may_name_a_class_in_the_current_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    config = load_config("paper", {"detectors.picture.plugin": "idea:Thumbnails", "detectors.picture.side": 5})
    assert config.detectors["picture"].side == 5


@pytest.mark.parametrize("plugin", ["idea:Thumbnails", "installed-idea"])
@pytest.mark.parametrize(("edited", "outdates"), [("idea.py", True), ("helper.py", True), ("plots.py", False)])
def test_an_edit_to_a_plugins_code_outdates_the_cache(folder, monkeypatch, plugin, edited, outdates):
    entry = EntryPoint("installed-idea", "idea:Thumbnails", "msvsm.detectors")
    entries = EntryPoints([entry, *distribution("msvsm").entry_points])
    monkeypatch.setattr(plugins, "_entry_points", lambda: entries)
    (folder / "idea.py").write_text((folder / "idea.py").read_text() + "from helper import RATE\n")
    for name in "helper.py", "plots.py":
        (folder / name).write_text("RATE = 2\n")
    monkeypatch.syspath_prepend(folder)
    before = load_config(configuration(folder, plugin)).shaping("picture")
    forget()
    (folder / edited).write_text((folder / edited).read_text() + "RATE = 12\n")
    assert (load_config(configuration(folder, plugin)).shaping("picture") != before) == outdates


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("idea.py:Thumbnails", 'not of the form "module:Class"'),
        ("some/idea:Thumbnails", 'not of the form "module:Class"'),
        ("ideas:Thumbnails", "No module named 'ideas'; put it beside the configuration"),
        ("idea:Thumbs", "has no attribute 'Thumbs'"),
        ("idea:Needs", "is no subclass of Detector"),
        ("idea:Detector", "does not define describe, needs, similarity"),
        ("broken:Thumbnails", r"SyntaxError: .*broken\.py, line 1"),
        ("random:Thumbnails", "the name 'random' is taken"),
    ],
)
def test_a_mistake_is_named(folder, plugin, cause):
    (folder / "broken.py").write_text("def")
    (folder / "random.py").touch()
    with pytest.raises(ConfigError, match=rf"idea\.toml: .*{cause}"):
        load_config(configuration(folder, plugin))
