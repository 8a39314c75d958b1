import re
import runpy

import pytest

from manual import PROJECT, blocks, page
from msvsm import load_config

PAGES = [*PROJECT.glob("*.md"), *sorted((PROJECT / "docs").glob("*.md")), *PROJECT.glob("reports/README.md")]


def test_the_generated_references_are_current():
    for path, text in runpy.run_path(str(PROJECT / "docs" / "generate.py"))["pages"]().items():
        assert page(path) == text, "run `make references`"


@pytest.mark.parametrize("source", PAGES, ids=lambda source: source.stem)
def test_links_lead_somewhere(source):
    for path, anchor in re.findall(r'(?:\]\(|src=")([^)"#:]*)(?:#([^)]+))?[)"]', page(source)):
        target = source.parent / path if path else source
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", page(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_example_configurations_do_what_the_page_says(tmp_path):
    configs = []
    for example in blocks(page("docs/configuration.md"), "toml"):
        (tmp_path / "example.toml").write_text(example)
        configs.append(load_config(tmp_path / "example.toml"))
    assert configs[0].detectors["picture"].points == 100 and list(configs[1].detectors) == ["picture"]


def test_the_configurations_for_pretrained_models_load(tmp_path):
    plugins = []
    for example in blocks(page("docs/models.md"), "toml"):
        (tmp_path / "example.toml").write_text(example)
        plugins.append(load_config(tmp_path / "example.toml").plugin_names["detectors.picture"])
    assert plugins == ["embedding", "precomputed", "embedding"]


def test_the_last_step_of_the_ladder_has_the_detectors_of_default():
    last = load_config(max((PROJECT / "reports" / "ladder" / "configs").glob("*.toml")))
    assert last.as_table()["detectors"] == load_config("default").as_table()["detectors"]
