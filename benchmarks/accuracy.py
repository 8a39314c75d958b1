"""Sitting the exam through the command line."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import Inputs
from measuring import measure, print_header, print_row

_FIGURES = {
    "recall": "Recall",
    "false_pairs": "False pairs",
    "micro_ap": "µAP",
    "qs": "QS",
    "time_f1": "Time F1",
    "median_edge_error_s": "Edge error, s",
}


def exam(inputs: Inputs, seeds: Sequence[int], config: str) -> None:
    print_header(f"The exam, with `{config}`", "Exam", *_FIGURES.values(), "CPU s")
    for folder in (inputs.exam(seed, hard) for hard in (False, True) for seed in seeds):
        with TemporaryDirectory() as index:
            indexing = measure("msvsm", "index", folder / "refs", "--index", index, "--config", config)
            search = measure("msvsm", "search", folder / "queries", "--index", index, "--format", "csv", "--all")
        score = scored(inputs, folder, search.output)
        print_row(folder.name, *(str(score[key]) for key in _FIGURES), round(indexing.cpu + search.cpu))


def scored(inputs: Inputs, folder: Path, results: str) -> dict:
    (folder / "results.csv").write_text(results, encoding="utf-8")
    scorer = inputs.shared / "exam" / "score_exam.py"
    return json.loads(measure("python", scorer, folder / "truth.csv", folder / "results.csv").output)
