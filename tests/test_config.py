import pytest
from hypothesis import given
from hypothesis import strategies as st

from msvsm import ConfigError, load_config
from msvsm.config import Config, preset_names

MINE = 'extends = "default"\n\n[detectors.picture]\npoints = 80\n\n[search]\nmin_score = 0.7\n'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    path = tmp_path_factory.mktemp("config") / "mine.toml"
    return load


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_being_written_out_in_full(name):
    config = load_config(name)
    assert Config.from_table(name, config.as_table()).as_table() == config.as_table()


@given(mark=st.sampled_from(["", "\ufeff"]), end=st.sampled_from(["\n", "\r\n", "  \n\n", " # note\n\t"]))
def test_any_way_of_saving_gives_the_same_settings(load, mark, end):
    expected = load_config("default", {"detectors.picture.points": 80, "search.min_score": 0.7})
    assert load(mark + MINE.replace("\n", end)).as_table() == expected.as_table()


@given(at=st.integers(0, len(MINE)), lost=st.integers(0, 9), typed=st.text('[]=."\n -01aé{}', max_size=5))
def test_a_slip_gives_a_configuration_or_names_the_file(load, at, lost, typed):
    try:
        assert load(MINE[:at] + typed + MINE[at + lost :]).detectors
    except ConfigError as error:
        assert "mine.toml" in str(error)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MINE.replace("points", "pionts"), "unknown key detectors.picture.pionts; known: points"),
        (MINE + "[detectors.sound.matcher.verifier]", "unknown key detectors.sound.matcher.verifier"),
        (MINE + "[fusion.matcher]", "unknown key fusion.matcher"),
        (MINE.replace("80", "2"), "detectors.picture.points: .* 8"),
        (MINE.replace("0.7", "0,7"), "not valid TOML.*line 7"),
        (MINE.replace("default", "mine.toml"), "extends itself"),
        (MINE.replace("default", "defualt"), "defualt: neither a TOML file nor a preset"),
        (MINE.encode("utf-16"), "not UTF-8"),
        (MINE + "#" * 2**20, "past the limit"),
        ("", "names no detector"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistake_is_named(load, content, cause):
    with pytest.raises(ConfigError, match=f"mine.toml: .*{cause}"):
        load(content)


def test_a_new_plugin_drops_the_old_ones_settings_and_false_drops_a_detector():
    config = load_config("default", {"detectors.sound.matcher.plugin": "Hough", "detectors.picture": False})
    assert list(config.detectors) == ["sound"] and type(config.matchers["sound"]).__name__ == "Hough"


def test_only_settings_that_shape_descriptions_bind_an_index():
    def shaping(**changes):
        return load_config("default", {f"detectors.picture.{k}": v for k, v in changes.items()}).shaping("picture")

    assert shaping() == shaping(mirrors=False, query_points=99) != shaping(points=99)
