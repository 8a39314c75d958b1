import re
import shlex
from pathlib import Path

import pytest

from msvsm.work import executors, jobs

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))


@pytest.fixture(autouse=True)
def _videos(video):
    video("films/film.mp4", (1, 0, 12), sound=True)
    video("upload.mp4", (1, 4, 12), sound=True)
    for name in "intro.mp4", "downloads/a.mp4", "downloads/a (1).mp4":
        video(name, (2, 0, 4))


def test_the_commands_in_the_guide_run(msvsm):
    results = [msvsm(*shlex.split(line)[1:]) for line in examples("library.md", "sh").splitlines()]
    assert [code for code, _, _ in results] == [0] * 8
    assert "0:00:04-0:00:12" in results[1][1] and Path("evidence/index.html").exists()


def test_the_readmes_examples_run(msvsm, capfdbinary):
    results = [msvsm(*shlex.split(line)[1:]) for line in examples("../README.md", "sh").splitlines()]
    assert [code for code, _, _ in results] == [0, 0] and Path("evidence/index.html").exists()
    assert results[1][1].splitlines()[1].split() == examples("../README.md", "text").splitlines()[1].split()
    exec(examples("../README.md", "python"), {})
    assert capfdbinary.readouterr().out.endswith(b"picture+sound\n")


def test_the_python_examples_run(monkeypatch, capsys):
    monkeypatch.setattr(jobs, "open_pool", lambda *_: executors.open_pool(0, None))
    names = {}
    exec(examples("python-api.md", "python"), names)
    assert capsys.readouterr().out == "0-8 s is from 4 s, by picture+sound\n"
    assert (len(names["matches"]), names["long_copies"]) == (1, [])
