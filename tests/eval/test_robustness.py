import json

import pytest

from msvsm.errors import ConfigError, DataError
from msvsm_datasets.predictions import IDS, TIMES
from msvsm_datasets.robustness import Robustness
from msvsm_datasets.standin.robustness import GRADED, edits_named
from msvsm_eval.protocols import score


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


def test_a_curve_has_wilsons_intervals_and_needs_every_strength(tmp_path):
    (tmp_path / "edits.json").write_text(json.dumps({"blur": ["picture", "pixels", [0, 2], ["none", "blur 2"]]}))
    (tmp_path / "truth.csv").write_text(f"{','.join(IDS + TIMES)},edit\nq0,a,0,4,0,4,none\nq1,a,0,4,0,4,blur 2")
    dataset = Robustness(tmp_path)
    intervals = score(dataset, dataset.segments[:1]).values["recall_interval"]["blur"]
    assert [*intervals[0], *intervals[1]] == pytest.approx([0, 0.2065, 1, 2, 0, 0.7935], abs=1e-4)  # 1 / (1 + 1.96²)
    with pytest.raises(DataError, match="no query has the edit 'blur 2'"):
        score(dataset.restricted(["q0"]), [])
