"""docs/method.md names code and settings; all of them must exist."""

import re
from pathlib import Path

import pytest

from msvsm.config import load_config

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "method.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("file", "names"), sorted(set(re.findall(r"`([\w/]+\.py)`: ((?:`\w+`(?:, )?)+)", PAGE))))
def test_the_code_that_it_points_to_exists(file, names):
    source = (ROOT / "msvsm" / file).read_text(encoding="utf-8")
    assert set(re.findall(r"\w+", names)) <= set(re.findall(r"(?:def|class) (\w+)", source))


@pytest.mark.parametrize("path", sorted(ROOT.glob("reports/matchers/configs/*.toml")), ids=lambda path: path.stem)
def test_the_configurations_that_it_offers_are_what_their_names_say(path):
    assert "+".join(load_config(path).plugin_names.values()).startswith(path.stem)
