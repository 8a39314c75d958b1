import csv
import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest

from footage import frame_at
from manual import blocks, without_numbers
from manual import page as manual_page
from msvsm.errors import ConfigError, DataError, StorageError
from msvsm.plugins import installed
from msvsm_eval.harness.variants import variants

SMALL_FRAMES = ("--set", "detectors.picture.pixels=9000")


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_muscle_runs_the_paper_from_generated_video_to_report(benchmark, tiny_stand_ins, tmp_path):
    outcome, results = benchmark("muscle", "--config", "paper", "--set", "search.min_seconds=2", "--seed", 3)
    run, out = results["runs"]["paper"], tmp_path / "out"
    assert (outcome.code, results["stand_in"], results["seed"], run["q"], run["qs"]) == (0, True, 3, 1, 1)
    assert run["st2"]["missed_seconds"] < 1
    errors = run["st2"]["missed_seconds"] + run["st2"]["wrong_seconds"]
    assert (run["qf"], run["qf_all_frames"]) == pytest.approx((1 - errors / 25, 1 - errors / 32), abs=0.01)
    assert run["config"]["search"]["min_seconds"] == 2
    assert {"decode", "describe picture", "match sound"} < run["cpu_seconds"].keys()
    assert "estimate" in outcome.err
    shown = blocks(manual_page("docs/benchmarks.md"), "text")[0]
    assert without_numbers(outcome.out) == without_numbers(shown.partition("paper-visual")[0])
    figures = ("accuracy", "timelines", "similarity", "accuracy-against-cost")
    assert names_in(out / "figures") == {f"{name}.{kind}" for name in figures for kind in ("png", "pdf")}
    page = (out / "index.html").read_text()
    assert set(re.findall(r'src="(\w+)', page)) == {"data"}
    accuracy, published = ((out / f"tables/{name}.md").read_text() for name in ("accuracy", "published"))
    assert all("stand-in" in text for text in (outcome.out, page, accuracy))
    assert "TASC" in published and "TASC" not in accuracy
    assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in out.rglob("*.*"))


def test_ccweb_gives_aligns_tables_and_its_predictions_score_the_same(benchmark, command, tiny_stand_ins, tmp_path):
    root, out = tmp_path / "root", tmp_path / "out"
    assert command("make", "ccweb", root, "--jobs", 0).code == 0
    outcome, results = benchmark(
        "ccweb", root, "--config", "align", "--config", "brute-force", *SMALL_FRAMES, "--within-topic"
    )
    align, brute_force = results["runs"].values()
    assert align["map"] == {"cc_web": 1, "cc_web*": None, "cc_web_c": 1, "cc_web_c*": None}
    assert 0 < 3 * align["comparisons"]["verify"] < brute_force["comparisons"]["verify"]
    assert f"{brute_force['comparisons']['verify']:,}" in outcome.out
    assert {"alignment.pdf", "precision-recall.png", "ap-by-query.png"} < names_in(out / "figures")
    with (out / "predictions/align.csv").open() as file:
        assert {(row["query_id"], int(row["ref_id"]) > 3) for row in csv.DictReader(file)} == {
            ("1", False),
            ("4", True),
        }
    scored = json.loads(command("score", "ccweb", root, out / "predictions/align.csv", "--format", "json").out)
    assert [scored[key]["cc_web"] for key in ("map", "recall")] == [align[key]["cc_web"] for key in ("map", "recall")]


def test_ccweb_runs_on_a_subset_of_key_frames(benchmark, no_figures, tmp_path):
    root = tmp_path / "root"
    (root / "Keyframes/0").mkdir(parents=True)
    (root / "Video_List.txt").write_text("".join(f"{n}\t{1 + n // 5}\tYouTube\t{n}_Y.flv\n" for n in range(1, 6)))
    for name, text in {"Seed.txt": "1 1\n2 5", "GT_1.rst": "1 E\n2 X\n3 S\n4 S", "GT_2.rst": "5 E"}.items():
        (root / name).write_text(text)
    for video, scene in {1: 1, 2: 2, 3: 1, 5: 5}.items():
        for shot in range(4):
            cv2.imwrite(str(root / f"Keyframes/0/{video}_{shot}_RKF.jpg"), frame_at(scene, 4 * shot + video / 10))
    outcome, results = benchmark("ccweb", root, "--config", "align", "--queries", 1)
    assert (outcome.code, results["stand_in"], results["subset"]) == (0, False, True)
    assert results["runs"]["align"]["map"]["cc_web*"] == 1  # the absent positive is not held against it
    assert "subset: 4 of 5 videos, 1 of 2 queries; key frames only" in outcome.out


def test_a_sweep_over_matcher_settings_describes_nothing_again(benchmark, no_figures, own_videos):
    sweep = ("--sweep", "detectors.picture.matcher.threshold=0.35,1")
    _, results = benchmark("custom", own_videos, "--config", "mwbg", "--set", "detectors.picture.pixels=9001", *sweep)
    assert list(results["runs"]) == ["mwbg threshold=0.35", "mwbg threshold=1"]
    first, second = results["runs"].values()
    assert (first["recall"], first["false_alarms_per_hour"], second["recall"]) == (1, 0, 0)
    spent = first["cpu_seconds"]["decode"] + first["cpu_seconds"]["describe picture"]
    assert (first["cached_cpu_seconds"], second["cached_cpu_seconds"]) == pytest.approx((0, spent), abs=0.002)
    assert second["cpu_seconds"]["describe picture"] == first["cpu_seconds"]["describe picture"]


def test_an_unreadable_video_is_named_and_the_run_goes_on(benchmark, no_figures, own_videos, tmp_path):
    root = shutil.copytree(own_videos, tmp_path / "root")
    (root / "refs/b.mp4").write_bytes(b"")
    outcome, results = benchmark("custom", root)
    assert (outcome.code, results["runs"]["default"]["recall"]) == (3, 1)
    assert f"skipped {root / 'refs/b.mp4'}: the file is empty" in outcome.err
    assert "refs/b.mp4: the file is empty" in (tmp_path / "out/index.html").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these file names")
def test_any_name_stays_text(benchmark, command, own_videos, tmp_path):
    name = os.fsdecode(b"=<b>$\\x{&%_|\x1b[31m\xff\n") + "名"
    root, out = shutil.copytree(own_videos, tmp_path / "root"), tmp_path / "out"
    (root / "refs/a.mp4").rename(root / f"refs/{name}.mp4")
    truth = f'query_id,ref_id,edit\nhit,"{name}","{name}"\nother,"{name}",'
    (root / "truth.csv").write_bytes(os.fsencode(truth))
    (tmp_path / f"{name}.toml").write_text('extends = "mwbg"')
    outcome, results = benchmark("custom", root, "--config", tmp_path / f"{name}.toml", *SMALL_FRAMES)
    assert results["runs"][name]["by_edit"] == {name: 1}
    assert "\x1b" not in outcome.out + outcome.err
    for page in ("index.html", "failures.html"):
        assert "<b>" not in (out / page).read_text() and "=&lt;b&gt;" in (out / page).read_text()
    assert r"=\textless{}b\textgreater{}\$\textbackslash{}x\{\&\%\_\textbar{}" in (out / "tables/cost.tex").read_text()
    assert r"| =\<b\>\$\\x{\&%\_\|" in (out / "tables/cost.md").read_text()
    command("report", out, "--out", tmp_path / "again")
    assert json.loads((tmp_path / "again/results.json").read_text())["runs"] == results["runs"]
    for path in out.rglob("*.csv"):
        with path.open(errors="surrogateescape", newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    [predictions] = (out / "predictions").iterdir()
    assert json.loads(command("score", "custom", root, predictions, "--format", "json").out)["recall"] == 0.5


def test_a_report_replaces_its_own_files_and_no_others(benchmark, no_figures, own_videos, tmp_path):
    out = tmp_path / "out"
    benchmark("custom", own_videos, "--config", "sig-ch", "--no-frames")
    assert "<img" not in (out / "failures.html").read_text()
    (out / "predictions/mine.csv").write_text("mine")
    benchmark("custom", own_videos, "--config", "sig-ch", "--sweep", "search.min_score=1")
    assert names_in(out / "predictions") == {"mine.csv", "sig-ch_min_score=1.csv"}
    assert (out / "failures.html").read_text().count("<img") == 2
    (out / "index.html").write_text("edited")
    with pytest.raises(StorageError, match=r"index\.html"):
        benchmark("custom", own_videos, "--config", "sig-ch")
    assert (out / "index.html").read_text() == "edited"


@pytest.mark.parametrize(
    ("words", "error", "cause"),
    [
        (("--set", "search.min_scor=1"), ConfigError, "unknown key search.min_scor"),
        (("--sweep", "search.min_score"), ConfigError, "expected KEY=VALUE"),
        (("--sweep", "search.min_score=0.5,high"), ConfigError, "search.min_score.*'high'"),
        (("--queries", "hit,9"), DataError, "has no query 9"),
        (("--label", "paper=ours"), ConfigError, "nothing is named paper; there are default"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(benchmark, own_videos, tmp_path, words, error, cause):
    with pytest.raises(error, match=cause):
        benchmark("custom", own_videos, *words)
    assert not (tmp_path / "out").exists()


def test_every_swept_configuration_has_a_name_of_its_own():
    sweeps = ["detectors.picture.matcher.fine=true,false", "detectors.sound.matcher.fine=false", "fusion.plugin=both"]
    configs = [variant.config for variant in variants(["paper", "PAPER"], sweeps=sweeps)]
    name = "paper picture.matcher.fine={} sound.matcher.fine=false plugin=both"
    assert [config.name for config in configs] == [name.format(v) + n for n in ("", " (2)") for v in ("true", "false")]
    assert [config.matchers["picture"].fine for config in configs] == [True, False] * 2


def test_score_says_when_the_ids_fit_no_query(command, own_videos, tmp_path):
    (tmp_path / "run.csv").write_text("query_id,ref_id,score\na,hit,1")
    assert (
        "not in the truth in 1 of 1 row, such as a" in command("score", "custom", own_videos, tmp_path / "run.csv").err
    )


def test_list_shows_everything_installed(command):
    listed = set(re.findall(r"^(\S+)  ", command("list").out, re.MULTILINE))
    assert {"paper", "default", *installed("detectors"), *installed("matchers"), *installed("datasets")} < listed


def test_help_loads_no_heavy_library():
    code = "import sys, msvsm_eval.cli; print(*{'numpy', 'av', 'cv2', 'matplotlib', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []
