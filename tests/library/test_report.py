import shutil
from pathlib import Path

import numpy as np
import pytest
from thumbs import TOML, Noise

from footage import frame_at, scene, write_video
from msvsm.media import VideoFile
from msvsm.media.frames import frames_at
from msvsm.report.page import report_matches
from msvsm.support.output import OutputFolder

HOSTILE = "<img src=x onerror=alert(1)> <!--<script> #1 100%"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Opens the report. The test fails on any script error, dialog or request that leaves the machine."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield lambda: page.goto(Path("report/index.html").absolute().as_uri()) and page
    page.close()
    assert faults == []


def widths(page, side):
    return page.locator(f"#{side} img").evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    )


def test_a_match_is_shown_and_plays_in_step(msvsm, show):
    query = write_video(f"{HOSTILE}.mp4", scene(1, 4, 8), options={"preset": "ultrafast", "crf": "20"})
    write_video("film.mp4", scene(1, 0, 10))
    assert msvsm("compare", query, "film.mp4", "--config", TOML, "--report", "report")[0] == 0
    page = show()
    assert page.inner_text("#query .name") == query.name and query.name in page.inner_text("#matches")
    assert page.inner_text("#ref .span") == "0:00:04-0:00:08, 40% of 0:00:10"
    assert widths(page, "query") == widths(page, "ref") == [192] * 3
    assert page.locator("#plots svg").count() == 2
    page.click("#play")
    players = "document.querySelectorAll('video')"
    page.wait_for_function(f"() => {players}[0].currentTime > 0.5")
    page.evaluate(f"() => {players}[0].pause()")
    page.wait_for_function(
        f"() => {players}[1].paused && Math.abs({players}[1].currentTime - {players}[0].currentTime - 4) < 0.1"
    )


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: write_video(path, scene(2, 0, 9))])
def test_a_reference_that_is_offline_or_changed_is_shown_from_the_index(msvsm, video, show, lose):
    msvsm("index", film := video("film.mp4", (1, 0, 8)), "--index", "index", "--config", TOML)
    lose(Path(film))
    msvsm("search", video("query.mp4", (1, 4, 8)), "--index", "index", "--report", "report")
    page = show()
    assert widths(page, "ref") == [8] * 3
    assert page.is_disabled("#play") and "offline" in page.inner_text("#play-note")


def test_a_thousand_matches_sort_and_filter(index, show):
    index.add([Noise(f"ref {n:02}", ((1, 0, 2 + n / 2),)) for n in range(25)])
    found = index.examine([Noise(f"query {n:02}", ((1, 0, 15),)) for n in range(40)], trace=True)
    report_matches(OutputFolder("report"), index, found)
    page = show()
    shown = page.locator("#matches tbody tr:not([hidden])")
    assert shown.count() == 1000 and "ref 24" in shown.first.inner_text()
    page.select_option("#order", "worst")
    page.fill("#least", "0.7")
    page.fill("#words", "QUERY 07")
    assert page.inner_text("#count") == "19 of 1000"
    shown.first.click()
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#ref .name") == "ref 07"


def test_duplicates_are_shown_beside_their_best_copy(msvsm, video, show):
    video("lib/best.mp4", (1, 0, 8)), video("lib/shorter.mp4", (1, 1, 8)), video("lib/clip.mp4", (1, 4, 8))
    msvsm("dedupe", "lib", "--config", TOML, "--report", "report")
    page = show()
    assert page.inner_text("#query .name").endswith("shorter.mp4") and page.inner_text("#ref .name").endswith(
        "best.mp4"
    )
    page.click("#contained tbody tr")
    assert page.inner_text("#query .name").endswith("clip.mp4")


def test_a_report_replaces_its_own_page_and_nobody_elses(msvsm, video):
    compare = "compare", video("a.mp4", (1, 0, 4)), video("b.mp4", (2, 0, 4)), "--config", TOML, "--report", "report"
    assert msvsm(*compare)[0] == msvsm(*compare)[0] == 0
    assert "No copies found" in Path("report/index.html").read_text()
    Path("report/index.html").write_text("my site")
    assert msvsm(*compare)[:2] == (1, "")
    assert Path("report/index.html").read_text() == "my site"


@pytest.mark.parametrize("name", ["seeks.mp4", "read through.ts"])
def test_stills_show_the_moment_asked_for(name):
    write_video(name, scene(1, 0, 12))
    stills = frames_at(VideoFile(name), [0.0, 5.0, 9.0], 320 * 180)
    assert list(stills) == [0, 5, 9]
    assert all(np.abs(still.astype(int) - frame_at(1, time)).mean() < 12 for time, still in stills.items())
