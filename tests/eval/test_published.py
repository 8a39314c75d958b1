"""Published figures stand beside ours only where the two compare."""

import shutil

import pytest

from footage import SHARED, needs_shared
from msvsm.config import load_config
from msvsm.records import Costs
from msvsm_datasets.muscle import Muscle
from msvsm_eval.harness.runs import Run
from msvsm_eval.harness.subset import Subset
from msvsm_eval.protocols import score
from msvsm_eval.report.writing import Report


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
    run = Run(load_config("paper"), [], score(subset.dataset, []), Costs(), Costs(), 0, 0, [], None)
    tables = {table.name: table.as_markdown() for table in Report(subset, [run], "").tables}
    assert ("TASC" in tables["accuracy"], "published" in tables) == (beside, not beside)
