import pytest
from scipy.stats import binomtest

from msvsm.errors import ConfigError
from msvsm_datasets.standin.robustness import GRADED, edits_named
from msvsm_eval.metrics.proportions import wilson_interval


def test_each_edit_is_alone_in_its_track(benchmark, tmp_path):
    words = "--edit", "Hiss", "--edit", "resize", "--copies", 1, "--seconds", 4, "--config", "default"
    outcome, results = benchmark("robustness", *words, "--sweep", "search.evidence=picture,sound")
    seeing, hearing = (run["recall"] for run in results["runs"].values())
    assert (outcome.code, results["stand_in"]) == (0, True)
    assert [strength for strength, _ in seeing["resize"]] == [1, 2, 3, 5, 8, 12]
    assert (seeing["resize"][0], hearing["hiss"][0]) == ([1, 1], [0, 1])
    assert not any(recall for _, recall in (*seeing["hiss"], *hearing["resize"]))
    page = (tmp_path / "out/index.html").read_text()
    assert all(f'href="figures/{name}.png"' in page for name in ("robustness", "sweep"))


def test_every_edit_has_five_rising_strengths_beside_none():
    assert all(len(set(one.strengths)) > 5 and sorted(one.strengths) == [*one.strengths] for one in GRADED.values())
    assert edits_named(["Low pass", "sound"])[:2] == ("low-pass", "hiss")
    with pytest.raises(ConfigError, match="no such edit; there are crop, "):
        edits_named(["cropp"])


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (3, 10), (10, 10), (499, 1000)])
def test_wilsons_interval_is_scipys(successes, trials):
    assert wilson_interval(successes, trials) == pytest.approx(
        binomtest(successes, trials).proportion_ci(method="wilson")
    )
