import json
import re
import shlex
from pathlib import Path

import pytest
from thumbs import TOML, Noise

import browsing
from msvsm.cleanup import apply
from msvsm.cleanup.plans import read_plan
from msvsm.duplicates import find_duplicates
from msvsm.report import review
from msvsm.support.output import OutputFolder

browser, show = browsing.browser, browsing.show
ODD = 'lib/<b>  "caf\udce9" 猫.mp4'


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as("edited.csv")
    return Path("edited.csv")


@pytest.fixture
def page(msvsm, video, show):
    video("lib/whole.mp4", (1, 0, 8)), video(ODD, (1, 2, 8)), video("lib/clip.mp4", (1, 4, 8))
    video("lib/b.mp4", (2, 0, 4)), video("lib/masters/b.mp4", (2, 0, 4))
    msvsm("dedupe", "lib", "--config", TOML, "--report", "report", "--plan", "plan.csv", "--protect", "lib/masters")
    return show()


def test_decisions_are_made_by_keyboard_survive_a_reload_and_become_a_plan(page):
    assert downloaded(page).read_bytes().splitlines()[0] == Path("plan.csv").read_bytes().splitlines()[0]
    assert set(read_plan("edited.csv")) == set(read_plan("plan.csv"))
    assert page.locator("#files .name").last.inner_text().endswith('<b>  "caf\\xe9" 猫.mp4')
    page.keyboard.press("1")
    assert "must stay" in page.inner_text("#refusal")
    for key in "2", "1", "ArrowDown", "1":
        page.keyboard.press(key)
    assert "protected" in page.inner_text("#refusal")
    page.locator("#files input").last.click()
    total = page.inner_text("#total")
    page.reload()
    assert page.inner_text("#total") == total and total.startswith("Removing 1 file frees")
    done = apply(downloaded(page), move_to="held")
    assert (done.removed, done.problems) == ([str(Path("lib/whole.mp4").absolute())], [])


def test_copies_show_the_same_frame_zoom_together_and_play_in_step(page):
    times = [file["times"] for file in json.loads(page.text_content("#data"))["sets"][0]["files"]]
    assert [a - b for a, b in zip(*times, strict=True)] == pytest.approx([2] * 3, abs=0.01)
    assert page.get_attribute("#files .timeline span", "title") == "0:00:00-0:00:02: 2 s of its own at 0:00"
    page.locator("#files .pane").first.click()
    first, second = page.locator("#files .badge").all_inner_texts()
    assert first == second and int(first.rstrip("%")) % 100 == 0
    page.click("text=Play beside 1")
    page.wait_for_function("() => [...document.querySelectorAll('video')].every(one => !one.paused)")
    page.select_option("#kind", "clip")
    assert page.locator("#files input:disabled").count() == 2 and page.is_hidden("#players")


def test_frames_that_do_not_fit_in_the_page_load_when_they_are_needed(index, show, monkeypatch):
    monkeypatch.setattr(review, "_BYTES_IN_PAGE", 1)
    films = [Noise(f"{seed} {width}", ((seed, 0, 4),), width=width) for seed in (1, 2) for width in (8, 16)]
    review.report_duplicates(OutputFolder("report"), index, find_duplicates(index, films))
    page = show()
    page.keyboard.press("ArrowDown")
    page.wait_for_selector("#files img")
    assert Path("report/frames/1.js").exists()


def test_the_examples_in_the_guide_run(msvsm, video, monkeypatch):
    from msvsm.work import executors, jobs

    monkeypatch.setattr(jobs, "open_pool", lambda *_: executors.open_pool(0, None))
    video("videos/masters/a.mp4", (1, 0, 3)), video("videos/a.mp4", (1, 0, 3))
    guide = (Path(__file__).resolve().parents[2] / "docs/cleaning.md").read_text(encoding="utf-8")
    commands, code = ("".join(re.findall(f"```{kind}\n(.*?)```", guide, re.DOTALL)) for kind in ("sh", "python"))
    results = [msvsm(*shlex.split(line)[1:]) for line in commands.splitlines()]
    assert {code for code, _, _ in results} == {0} and "moved videos/a.mp4\n" in [out for _, out, _ in results]
    names = {}
    exec(code, names)
    assert names["applied"].removed == names["undone"].restored == [str(Path("videos/a.mp4").absolute())]
