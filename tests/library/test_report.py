import http.server
import threading
from pathlib import Path

import numpy as np
import pytest
from thumbs import TOML, Noise

import browsing
from footage import frame_at, scene, tune, write_video
from msvsm.media import VideoFile
from msvsm.media.frames import frames_at
from msvsm.report.page import report_matches
from msvsm.support.output import OutputFolder

browser, show = browsing.browser, browsing.show
HOSTILE = "<img src=x onerror=alert(1)> <!--<script> #1  100%"


def widths(page, side):
    return page.locator(f"#{side} img").evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    )


def test_a_match_is_shown_and_plays_in_step(msvsm, show):
    query = write_video(f"{HOSTILE}.mp4", scene(1, 4, 8), options={"preset": "ultrafast", "crf": "20"})
    write_video("film.mp4", scene(1, 0, 10))
    assert msvsm("compare", query, "film.mp4", "--config", TOML, "--report", "report")[0] == 0
    page = show()
    assert page.inner_text("#query .name") == str(query.absolute()) and query.name in page.inner_text("#matches")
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


def test_a_manifests_id_and_columns_are_shown_as_text_beside_the_path(msvsm, video, show):
    video("film.mp4", (1, 0, 4))
    Path("list.csv").write_text(f"path,id,owner\nfilm.mp4,A-17,{HOSTILE}\n")
    msvsm("index", "--manifest", "list.csv", "--index", "index", "--config", TOML)
    msvsm("search", video("query.mp4", (1, 1, 4)), "--index", "index", "--report", "report")
    page = show()
    assert page.locator(".entry").all_text_contents() == [f"A-17; owner: {HOSTILE}"] * 2
    assert page.inner_text("#ref .name").endswith("film.mp4") and page.is_enabled("#play")


def test_a_thousand_matches_sort_and_filter(index, show):
    index.add([Noise(f"ref {n:02}", ((1, 0, 2 + n / 2),)) for n in range(25)])
    found = index.examine([Noise(f"query {n:02}", ((1, 0, 15),)) for n in range(40)], trace=True)
    report_matches(OutputFolder("report"), index, found)
    page = show()
    shown = page.locator("#matches tbody tr")
    assert shown.count() == 1000 and "ref 24" in shown.first.inner_text()
    page.select_option("#order", "worst")
    page.fill("#least", "0.7")
    page.fill("#words", "QUERY 07")
    assert page.inner_text("#count") == "19 of 1000"
    shown.first.click()
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#ref .name") == "ref 07"


@pytest.fixture
def three_matches(index, video):
    index.add([video(f"film {seed}.mp4", (seed, 0, 8)) for seed in (1, 2)])
    queries = video("query.mp4", (1, 4, 6), (3, 0, 2), (2, 0, 3)), video("twin.mp4", (2, 0, 8))
    report_matches(OutputFolder("report"), index, index.examine(queries))


def playing(page):
    page.wait_for_function("() => [...document.querySelectorAll('video')].every(one => !one.paused)")


def test_the_detail_follows_the_list_through_filters_tabs_and_the_back_button(three_matches, show):
    page = show()
    assert "identical" in page.inner_text("#verdict") and "identical" in page.inner_text("tr[aria-current]")
    page.select_option("#order", "worst")
    page.fill("#words", "query")
    page.locator("#matches tbody tr").first.click()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    playing(page)
    assert page.inner_text("#ref .name").endswith("film 1.mp4")
    before = page.inner_text("#lists")
    page.goto("about:blank"), page.go_back()
    assert (page.inner_text("#lists"), page.input_value("#order")) == (before, "worst")
    page.click("#play")
    page.fill("#words", "nothing")
    assert page.is_hidden("#detail") and page.locator("video[src]").count() == 0


def test_on_a_phone_a_still_brings_up_the_players_which_stop_where_the_match_does(three_matches, show):
    page = show(width=390, height=700)
    page.locator("#matches tbody tr").last.click()
    page.locator("#ref .enlarge").first.click()
    assert page.locator("#enlarged img").count() == 2
    page.keyboard.press("Escape")
    page.locator("#ref .pane").last.click()
    page.wait_for_selector("#play-note:has-text('the end')")
    box = page.locator("#players").bounding_box()
    assert 0 <= round(box["y"]) <= 700 - box["height"] and page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("[...document.querySelectorAll('video')].map(one => Math.round(one.currentTime))") == [2, 6]


def test_a_reference_that_was_overwritten_since_is_not_played(three_matches, show, video):
    video("film 2.mp4", (1, 0, 4))
    page = show()
    page.click("#play")
    page.wait_for_selector("#play-note:has-text('film 2.mp4 has changed')")


def test_a_picture_that_the_browser_cannot_decode_is_named(msvsm, video, show):
    write_video("old.mkv", scene(1, 0, 4), tune(1, 0, 4), codec="mpeg4", options={"qmax": "3"})
    msvsm("compare", video("query.mp4", (1, 0, 4)), "old.mkv", "--config", TOML, "--report", "report")
    page = show()
    page.click("#play")
    page.wait_for_selector("#play-note:has-text('cannot show the picture of old.mkv (mpeg4)')")


def test_a_server_that_cannot_seek_is_named(three_matches, show):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    page = show(f"http://127.0.0.1:{server.server_port}/report/index.html")
    page.locator("#matches tbody tr").last.click()
    page.click("#play")
    page.wait_for_selector("#play-note:has-text('cannot be wound on')")
    server.shutdown(), server.server_close()


def test_one_player_waits_while_the_other_seeks_slowly(three_matches, show):
    page = show()
    page.locator("#matches tbody tr").last.click()
    page.evaluate("""() => {
        const slow = document.querySelectorAll("video")[1];
        window.seeks = 0;
        slow.addEventListener("seeking", () => seeks++);
        Object.defineProperty(slow, "seeking", { get: () => !window.arrived });
    }""")
    page.click("#play")
    page.wait_for_function("() => seeks")
    page.wait_for_timeout(300)
    assert page.evaluate("document.querySelector('video').currentTime") == 0
    page.evaluate("() => { arrived = true; document.querySelectorAll('video')[1].dispatchEvent(new Event('seeked')); }")
    page.wait_for_selector("#play-note:has-text('the end')")
    assert page.evaluate("seeks") <= 2  # to the start, and perhaps onto the very end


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
