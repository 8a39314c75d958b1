from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from thumbs import TOML, Noise, films

from msvsm import Index, load_config

QUERY = Noise("query", ((1, 100, 230),))
_numbers = count()


def run(overrides=None, fault=""):
    """The matches, and the stages that were paid for."""
    config = load_config(TOML, {"search.windowed": False} | (overrides or {}))
    index = Index(f"index {next(_numbers)}", config, jobs=0, cache="cache")
    costs = index.add([replace(film, fault=fault) for film in films(1, seconds=250)]).costs
    found = index.examine(replace(QUERY, fault=fault))
    return found.matches, {stage for stage in costs.cpu_seconds | found.costs.cpu_seconds if "describe" in stage}


def test_a_sweep_of_search_settings_decodes_nothing():
    matches, stages = run()
    assert (len(matches), stages) == (1, {"describe picture"})
    assert run(fault="bug") == (matches, {"cached describe picture"})
    assert run({"detectors.picture.power": 2, "detectors.picture.matcher.least_seconds": 3}, fault="bug")[0]


def test_configurations_share_the_detectors_that_they_have_in_common():
    run()
    second = {"plugin": "toy-thumbnails", "side": 7, "matcher": {"plugin": "toy-diagonals"}}
    assert run({"detectors.second": second})[1] == {"cached describe picture", "describe second"}


@pytest.mark.parametrize(
    "harm", [lambda data: data[:-9], lambda data: b"", lambda data: data[:-70] + b"?" + data[-69:]]
)
def test_a_damaged_entry_is_made_again(harm):
    first = run()
    for path in Path("cache").rglob("*.features"):
        path.write_bytes(harm(path.read_bytes()))
    assert run() == first


def test_a_changed_file_is_not_taken_from_the_cache(video):
    for seed in 1, 2:
        index = Index(f"index {seed}", TOML, jobs=0, cache="cache")
        index.add(video("a.mp4", (seed, 0, 4)))
        assert len(index.search(video("query.mp4", (seed, 0, 4)))) == 1
