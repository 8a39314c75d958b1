import re
import runpy
from pathlib import Path

import pytest

from msvsm import load_config

PROJECT = Path(__file__).resolve().parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md")), *PROJECT.glob("reports/README.md")]


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_generated_references_are_current():
    for page, text in runpy.run_path(str(PROJECT / "docs" / "generate.py"))["pages"]().items():
        assert text_of(page) == text, "run `make references`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_example_configurations_do_what_the_page_says(tmp_path):
    configs = []
    for example in re.findall("```toml\n(.*?)```", text_of(PROJECT / "docs" / "configuration.md"), re.DOTALL):
        (tmp_path / "example.toml").write_text(example)
        configs.append(load_config(tmp_path / "example.toml"))
    assert configs[0].detectors["picture"].points == 100 and list(configs[1].detectors) == ["picture"]


def test_the_last_step_of_the_ladder_has_the_detectors_of_default():
    last = load_config(max((PROJECT / "reports" / "ladder" / "configs").glob("*.toml")))
    assert last.as_table()["detectors"] == load_config("default").as_table()["detectors"]
