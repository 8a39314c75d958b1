"""Fixtures that open a report in Chromium."""

import shutil
from pathlib import Path

import pytest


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
    local = "file:", "data:", "blob:", "http://127.0.0.1:"
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))

    def open_page(url=None, width=1280, height=720):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(url or Path("report/index.html").absolute().as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []
