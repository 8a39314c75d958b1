"""The manual's examples run in order, and print what it says. Numbers may differ by a little."""

import re
import shlex
from pathlib import Path

import cv2
import pytest

from footage import frame_at
from msvsm.work import executors, jobs

DOCS = Path(__file__).resolve().parents[2] / "docs"
NUMBER = r"\d+(?:\.\d+)?"


def follow(page, msvsm, capfdbinary):
    printed, names = "", {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
        if language == "sh":
            for line in text.splitlines():
                command, _, target = line.partition(" > ")
                code, printed, messages = msvsm(*shlex.split(command)[1:])
                assert code == 0, messages
                Path(target or "output").write_text(printed)
        elif language == "python":
            exec(text, names)
            printed = capfdbinary.readouterr().out.decode()
        elif language == "csv":
            Path("assets.csv").write_text(text)
        elif language == "text":
            printed = printed.replace(str(Path.cwd()), "/media").replace("\\", "/")
            assert re.sub(NUMBER, "N", printed).split() == re.sub(NUMBER, "N", text).split(), printed
            got, said = ([float(one) for one in re.findall(NUMBER, own)] for own in (printed, text))
            assert got == pytest.approx(said, abs=0.35, rel=0.1), printed


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    monkeypatch.setattr(jobs, "open_pool", lambda *_: executors.open_pool(0, None))


def test_finding_sources(msvsm, film, capfdbinary):
    film("rushes/harbour.mp4", (1, 0, 8)), film("rushes/market.mp4", (2, 0, 8))
    film("cut-1.mp4", (1, 0.5, 3.5), (3, 0, 2), (2, 4.25, 7.25))
    film("cut-2.mp4", (1, 0.5, 3.5), (2, 4.25, 7.25), (4, 0, 2))
    cv2.imwrite("screenshot.png", frame_at(2, 5)[4:104, 10:180, ::-1])
    follow("sources.md", msvsm, capfdbinary)
    assert Path("changes/index.html").read_text().count("data:image/jpeg") == 12


def test_logging_a_broadcast(msvsm, film, capfdbinary):
    film("adverts/boats-long.mp4", (1, 0, 8)), film("adverts/boats-short.mp4", (1, 0, 4))
    film("monday.ts", (5, 0, 2), (1, 0, 4), (6, 0, 2), (1, 0, 8), format="mpegts")
    film("season/e1.mp4", (7, 0, 4), (8, 0, 2)), film("season/e2.mp4", (9, 0, 3), (7, 0, 4))
    follow("broadcasts.md", msvsm, capfdbinary)
    assert list(map(float, Path("season/e2.edl").read_text().split("\t"))) == pytest.approx([3, 7, 3], abs=0.3)


def test_inside_another_system(msvsm, film, capfdbinary):
    film("masters/harbour.mp4", (1, 0, 4)), film("archive/market.mp4", (2, 0, 4))
    film("upload.mp4", (1, 1, 4), (2, 0, 3))
    follow("integrating.md", msvsm, capfdbinary)
