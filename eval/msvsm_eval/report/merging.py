"""Putting finished runs, and other methods' predictions, together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msvsm.errors import ConfigError
from msvsm.records import Match
from msvsm_eval.harness.runs import Run, RunRecord
from msvsm_eval.harness.variants import distinct
from msvsm_eval.protocols import attempted, score
from msvsm_eval.report.saving import Results


def merged(everything: Iterable[Results]) -> list[Results]:
    """One `Results` for each data set or subset, since only runs on the same videos may share a table."""
    groups: list[list[Results]] = []
    for results in everything:
        if group := next((group for group in groups if group[0].scope.is_same_data(results.scope)), None):
            group.append(results)
        else:
            groups.append([results])
    return [_as_one(group) for group in groups]


def with_predictions(results: Results, name: str, predictions: list[Match]) -> Results:
    seconds = results.runs[0].record.query_seconds
    scores = score(attempted(results.subset.dataset.with_query_seconds(seconds), predictions), predictions)
    runs = [*results.runs, Run(RunRecord(name, query_seconds=seconds), predictions, scores)]
    return replace(results, runs=_named(runs, (run.name for run in runs)))


def labelled(runs: Sequence[Run], labels: Mapping[str, str]) -> list[Run]:
    """The runs under new names. `labels` may also rename a configuration in all the runs of its sweep."""
    renamed = []
    for run in runs:
        if (point := run.record.point) and point.base in labels:
            name = labels[point.base] + run.name.removeprefix(point.base)
            record = replace(run.record, point=replace(point, base=labels[point.base]))
            renamed.append(replace(run, record=record).named(labels.get(run.name, name)))
        else:
            renamed.append(run.named(labels.get(run.name, run.name)))
    return _named(renamed, (run.name for run in renamed))


def check_labels(labels: Iterable[str], names: Sequence[str]) -> None:
    if unknown := [old for old in labels if old not in names]:
        raise ConfigError(f"--label: nothing is named {unknown[0]}; there are {', '.join(dict.fromkeys(names))}")


def _as_one(group: Sequence[Results]) -> Results:
    runs: list[Run] = []
    for run in (run for results in group for run in results.runs):
        # One folder may be a report on another.
        if not any((run.record, run.scores.values) == (one.record, one.scores.values) for one in runs):
            runs.append(run)
    return replace(
        group[0],
        runs=_named(runs, (run.name for run in runs)),
        note=" ".join(dict.fromkeys(results.note for results in group)).strip(),
        finished=True,
        frames={moment: jpeg for results in group for moment, jpeg in results.frames.items()},
    )


def _named(runs: Sequence[Run], names: Iterable[str]) -> list[Run]:
    return [run.named(name) for run, name in zip(runs, distinct(names), strict=True)]
