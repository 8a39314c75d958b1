import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from footage import write_scene
from msvsm import Index, plugins
from msvsm.work.jobs import Workers

PLUGINS = Path(__file__).with_name("plugins")
sys.path.append(str(PLUGINS))
plugins._entry_points.cache_clear()

COMMAND = [sys.executable, "-c", "from msvsm.cli import main; main()"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(PLUGINS), *sys.path]))


@pytest.fixture
def index():
    """A new index with the toy configuration, which works in this process."""
    return Index("index", PLUGINS / "toy.toml", jobs=0)


@pytest.fixture
def two_workers():
    with Workers(2) as workers:
        yield workers


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    return tmp_path_factory.mktemp("videos")


@pytest.fixture
def video(_made):
    """Writes a video of `(seed, start, end)` cuts. Equal cuts give identical files."""

    def write(path, *cuts, sound=False):
        kept = _made / f"{cuts}{sound}.mp4"
        if not kept.exists():
            write_scene(kept, *cuts, sound=sound)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return str(Path(shutil.copy(kept, path)).absolute())

    return write


@pytest.fixture
def start_command():
    """Starts `msvsm` as a process of its own."""
    started = []

    def start(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        if os.name == "posix":  # tests that a shell runs in the background inherit an ignored Ctrl-C
            options["preexec_fn"] = lambda: [
                signal.signal(one, signal.SIG_DFL) for one in (signal.SIGINT, signal.SIGHUP)
            ]
        started.append(subprocess.Popen([*COMMAND, *map(str, words)], start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate(timeout=20)


@pytest.fixture
def msvsm(monkeypatch, capfdbinary):
    """Runs `msvsm` in this process, and returns its exit code, output and messages."""
    from msvsm.cli import main

    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words):
        command, *rest = map(str, words)
        in_process = ["--jobs", "0"] if command in ("index", "search", "compare", "dedupe", "diff", "repeats") else []
        monkeypatch.setattr(sys, "argv", ["msvsm", command, *in_process, *rest])
        with pytest.raises(SystemExit) as ended:
            main()
        sys.stdout.flush()
        return ended.value.code, *(text.decode("utf-8", "surrogateescape") for text in capfdbinary.readouterr())

    return run
