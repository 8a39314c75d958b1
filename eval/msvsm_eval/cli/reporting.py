"""What `report` does, and what all the commands that write a report share."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import typer

from msvsm.cli.terminal import say
from msvsm.errors import DataError
from msvsm.records import Match
from msvsm.support.output import OutputFolder
from msvsm_datasets.predictions import read_predictions
from msvsm_eval.cli.scoring import warning_of_unknown_queries
from msvsm_eval.harness.runs import without_folders
from msvsm_eval.harness.variants import distinct, split_assignment
from msvsm_eval.report import saving
from msvsm_eval.report.merging import check_labels, labelled, merged, with_predictions
from msvsm_eval.report.overview import Overview
from msvsm_eval.report.saving import Results
from msvsm_eval.report.tables import Table
from msvsm_eval.report.writing import MAIN_FILES, Report

_PRINTED = ("accuracy", "key-frame-comparisons", "recall-by-strength")


def write_report(
    folders: Sequence[Path],
    predictions: Sequence[str],
    out: Path,
    labels: dict[str, str],
    note: str,
    *,
    frames: bool,
    stamp: bool,
) -> None:
    """Runs on the same data share their tables. Each further data set gets a folder, under an overview."""
    files = [split_assignment("--predictions", text, "NAME=FILE") for text in predictions]
    folder = OutputFolder(out, *MAIN_FILES)
    parts = merged(map(_loaded, folders))
    require_stamp(stamp, stand_in=any(part.subset.dataset.stand_in for part in parts))
    if files and len(parts) > 1:
        raise DataError("--predictions are for one data set, and these runs are on several; add them to its own report")
    for name, file in files:
        parts = [with_predictions(parts[0], name, _read(Path(file), parts[0]))]
    records = [run.record for part in parts for run in part.runs]
    check_labels(labels, [*(one.name for one in records), *(one.point.base for one in records if one.point)])
    reports = []
    for part in parts:
        shown = part.frames if frames else {}
        part = replace(part, runs=labelled(part.runs, labels), note=note or part.note, frames=shown)
        reports.append(Report(part, command_line(), stamp))
    whole: Report | Overview = reports[0]
    if len(reports) > 1:
        names = distinct((part.scope.benchmark for part in parts), "{}-{}")
        say(f"These runs are on different data, so each has a report of its own: {', '.join(names)}")
        whole = Overview(dict(zip(names, reports, strict=True)), command_line(), note, stamp)
    whole.write(folder)
    print_outcome(whole.tables, folder)


def _loaded(folder: Path) -> Results:
    results = saving.load(folder)
    if not results.finished:
        say(f"{folder}: its command has not finished; it has {', '.join(run.name for run in results.runs)}")
    return results


def _read(path: Path, results: Results) -> list[Match]:
    dataset = results.subset.dataset
    predictions = list(warning_of_unknown_queries(read_predictions(path, dataset), dataset, path))
    if predictions and not any(match.query_id in results.subset.queries for match in predictions):
        raise DataError(f"{path}: it names none of the queries of {results.subset.provenance}")
    return predictions


def read_labels(texts: Iterable[str] | None) -> dict[str, str]:
    """The new name for each old one. A swept run's name has a `=` of its own, so the label follows the last."""
    labels = {}
    for text in texts or ():
        old, _, new = (part.strip() for part in text.rpartition("="))
        if not (old and new):
            raise typer.BadParameter(f"{text}: expected NAME=LABEL, such as paper=MS-VSM", param_hint="--label")
        labels[old] = new
    return labels


def require_stamp(stamp: bool, *, stand_in: bool) -> None:
    if stand_in and not stamp:
        raise typer.BadParameter("a stand-in's figures must say that it is one", param_hint="--no-stamp")


def print_outcome(tables: Iterable[Table], folder: OutputFolder) -> None:
    for table in tables:
        if table.name in _PRINTED:
            table.print()
    say(f"The report is in {folder.path / 'index.html'}")


def command_line() -> str:
    return shlex.join(["msvsm-eval", *map(without_folders, sys.argv[1:])])
