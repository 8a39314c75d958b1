"""What `score` does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msvsm.cli.rows import print_json
from msvsm.cli.terminal import say
from msvsm.errors import DataError
from msvsm.plugins import load_plugin
from msvsm.records import Match
from msvsm.support.names import counted
from msvsm_datasets.base import Dataset, VideoDataset
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.predictions import read_predictions
from msvsm_eval.cli.options import Format
from msvsm_eval.harness.subset import Subset, named_queries
from msvsm_eval.protocols import score
from msvsm_eval.protocols.muscle import attempted_tasks
from msvsm_eval.report.accuracy import accuracy_columns
from msvsm_eval.report.tables import Table


def print_scores(
    benchmark: str, root: Path, path: Path, format: Format, queries: Sequence[str], *, present_only: bool
) -> None:
    dataset: Dataset = load_plugin("datasets", benchmark.lower())(root)
    provenance = dataset.provenance
    predictions: Iterable[Match] = warning_of_unknown_queries(read_predictions(path, dataset), dataset, path)
    if queries or present_only:
        if not isinstance(dataset, VideoDataset):
            raise DataError(f"--queries and --present are for data sets that msvsm can run, which {benchmark} is not")
        if present_only:
            subset = Subset.of(dataset, queries)
            dataset, provenance = subset.dataset, subset.provenance
        else:
            dataset = dataset.restricted(named_queries(dataset, queries))
            provenance += f"; subset: queries {', '.join(queries)}"
    if isinstance(dataset, Muscle):
        predictions = list(predictions)
        dataset = attempted_tasks(dataset, predictions)
    scores = score(dataset, predictions)
    if unanswered := scores.values.get("unanswered_queries"):
        say(f"Queries with no prediction, which score 0: {unanswered}")
    if format is Format.JSON:
        print_json(scores.values | {"data": provenance, "stand_in": dataset.stand_in is not None})
    else:
        columns = accuracy_columns(scores.headline, digits=4)
        Table("score", path.name, provenance, columns, [list(scores.headline.values())]).print()


def warning_of_unknown_queries(predictions: Iterable[Match], dataset: Dataset, path: Path) -> Iterator[Match]:
    """Pass the predictions on, and then warn of queries that the truth lacks. They would silently score nothing."""
    known, unknown = 0, Counter[str]()
    for match in predictions:
        if match.query_id in dataset.query_names:
            known += 1
        else:
            unknown[match.query_id] += 1
        yield match
    if unknown and (dataset.lists_all_queries or not known):
        rows = f"{unknown.total():,} of {counted(known + unknown.total(), 'row')}"
        say(f"{path}: the query is not in the truth in {rows}, such as {next(iter(unknown))}")
