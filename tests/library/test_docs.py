from pathlib import Path

import pytest

from manual import blocks, commands, page, without_numbers
from msvsm.work import executors, jobs


@pytest.fixture(autouse=True)
def _videos(video):
    video("films/film.mp4", (1, 0, 12), sound=True)
    video("upload.mp4", (1, 4, 12), sound=True)
    for name in "intro.mp4", "downloads/a.mp4", "downloads/a (1).mp4":
        video(name, (2, 0, 4))


def test_checking_uploads(msvsm):
    text = page("docs/uploads.md")
    results = [msvsm(*words) for words in commands(text, "msvsm")]
    assert [code for code, _, _ in results] == [0] * 8
    assert without_numbers(results[1][1]) == without_numbers(*blocks(text, "text"))
    assert "0:00:04-0:00:12" in results[1][1] and Path("evidence/index.html").exists()
    assert all(f"`{column}`" in text for column in results[3][1].splitlines()[0].split(","))


def test_the_readmes_examples_run(msvsm, capfdbinary):
    text = page("README.md")
    results = [msvsm(*words) for words in commands(text, "msvsm")]
    assert [code for code, _, _ in results] == [0, 0] and Path("evidence/index.html").exists()
    assert results[1][1].splitlines()[1].split() == blocks(text, "text")[0].splitlines()[1].split()
    exec(*blocks(text, "python"), {})
    assert capfdbinary.readouterr().out.endswith(b"picture+sound\n")


def test_the_python_examples_run(monkeypatch, capsys):
    monkeypatch.setattr(jobs, "open_pool", lambda *_: executors.open_pool(0, None))
    text, names = page("docs/python-api.md"), {}
    exec("".join(blocks(text, "python")), names)
    assert [capsys.readouterr().out] == blocks(text, "text")
    assert (len(names["matches"]), names["long_copies"]) == (1, [])


def test_searching_a_collection_for_itself_gives_only_its_copies(msvsm):
    Path("downloads").rename("my-videos")
    (indexing, _, _), (searching, rows, _) = (msvsm(*words) for words in commands(page("docs/accuracy.md"), "msvsm"))
    assert (indexing, searching, rows.count("1 copied segment")) == (0, 0, 2)
