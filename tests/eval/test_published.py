"""Published figures stand beside ours only where the two compare."""

import shutil

import pytest

from footage import SHARED, needs_shared
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.vcdb import Vcdb
from msvsm_eval.harness.runs import Record, Run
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
    run = Run(Record("paper"), [], score(subset.dataset, []))
    tables = {table.name: table.as_markdown() for table in tables_of(subset, [run], uncertainties([run]))}
    assert ("TASC" in tables["accuracy"], "published" in tables) == (beside, not beside)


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
