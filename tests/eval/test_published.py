"""Published figures stand beside ours only where the two compare."""

import shutil

import numpy as np
import pytest

from footage import SHARED, needs_shared
from msvsm_datasets.loaders import load_runnable
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.standin.make import RECIPES
from msvsm_datasets.standin.scenes import generated_sources
from msvsm_datasets.vcdb import Vcdb
from msvsm_eval.harness.runs import Run, RunRecord
from msvsm_eval.harness.subset import Subset
from msvsm_eval.protocols import score
from msvsm_eval.report.summaries import tables_of, uncertainties


@needs_shared
@pytest.mark.parametrize(
    ("movies", "queries", "beside"), [(101, (), True), (100, (), True), (99, (), False), (101, ["ST1"], False)]
)
def test_published_figures_need_nearly_all_of_the_benchmark(tmp_path, movies, queries, beside):
    muscle = Muscle(shutil.copytree(SHARED / "benchmarks/muscle", tmp_path / "muscle", copy_function=shutil.copyfile))
    muscle.root.chmod(0o700)
    for name in (*muscle.queries, *(f"movie{number + 1}" for number in range(movies))):
        (muscle.root / f"{name}.mpg").touch()
    subset = Subset.of(muscle, queries)
    run = Run(RunRecord("paper"), [], score(subset.dataset, []))
    tables = {table.name: table.as_markdown() for table in tables_of(subset, [run], uncertainties([run]))}
    assert ("TASC" in tables["accuracy"], "published" in tables) == (beside, not beside)


@pytest.mark.parametrize("name", RECIPES)
def test_a_stand_in_never_stands_beside_published_figures(tmp_path, monkeypatch, name):
    plan = RECIPES[name]["small"].plan(generated_sources(1, 30), np.random.default_rng(1))
    for path in [*plan.annotations, *(video.path for batch in plan.batches for video in batch)]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(plan.annotations.get(path, ""))
    (tmp_path / "stand-in.json").write_text('{"benchmark": "", "seed": 1, "material": ""}')
    dataset = load_runnable(name)(tmp_path)
    monkeypatch.setattr(type(dataset), "is_as_published", lambda *_: True)  # even at the benchmark's own size
    subset = Subset.of(dataset)
    assert subset.is_whole and not subset.compares_with_published


@needs_shared
@pytest.mark.parametrize(("absent", "beside"), [(0, True), (6, False)])
def test_vcdb_whole_stands_beside_its_published_figures(tmp_path, absent, beside):
    for name in ("label_file.json", "pair_file.csv"):
        shutil.copyfile(SHARED / "benchmarks/vcdb" / name, tmp_path / name)
    for video in Vcdb(tmp_path).queries[absent:]:
        (tmp_path / f"{video.upper()}.FLV").touch()
    subset = Subset.of(Vcdb(tmp_path))
    assert (len(subset.queries), subset.compares_with_published) == (528 - absent, beside)
    assert score(subset.dataset, subset.dataset.segments).values["segment_precision"] > 0.99
