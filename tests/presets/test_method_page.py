"""docs/method.md names code and settings; all of them must exist."""

import re
import tomllib
from pathlib import Path

import pytest

from msvsm.config import load_config

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "method.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("file", "names"), sorted(set(re.findall(r"`([\w/]+\.py)`: ((?:`\w+`(?:, )?)+)", PAGE))))
def test_the_code_that_it_points_to_exists(file, names):
    source = (ROOT / "msvsm" / file).read_text(encoding="utf-8")
    assert set(re.findall(r"\w+", names)) <= set(re.findall(r"(?:def|class) (\w+)", source))


def test_its_configuration_loads(tmp_path):
    [text] = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "mine.toml").write_text(text)
    config = load_config(tmp_path / "mine.toml")
    assert config.detectors["picture"].features == tomllib.loads(text)["detectors"]["picture"]["features"]
    assert set(config.detectors) == {"picture", "sound"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("reports/matchers/configs/*.toml")), ids=lambda path: path.stem)
def test_the_configurations_that_it_offers_are_what_their_names_say(path):
    assert "+".join(load_config(path).plugin_names.values()).startswith(path.stem)
