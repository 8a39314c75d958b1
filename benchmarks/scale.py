"""Searching an index of the exam's references as synthetic videos fill it."""

from __future__ import annotations

import shutil
import time
from pathlib import Path
from statistics import median

from accuracy import scored
from distractors import Distractors
from inputs import Inputs
from measuring import measure, print_header, print_row

from msvsm import Index
from msvsm.index.snapshot import take_snapshot

_VIDEO_SECONDS = 1200
_BATCH_HOURS = 25


def scale(inputs: Inputs, most_hours: int) -> None:
    exam, folder = inputs.exam(1), inputs.work / "large.index"
    shutil.rmtree(folder, ignore_errors=True)
    Index(folder).add(exam / "refs")
    distractors = Distractors(sorted(inputs.clips.glob("*.mp4")))
    columns = "Match a minute, CPU s", "Open, s", "Add one, CPU s", "MB an hour", "Memory, MB", "Recall", "False pairs"
    print_header("Scale", "Hours", *columns)
    try:
        for hours in (hours for hours in (1, 10, 100, 1000) if hours <= most_hours):
            fill(Index(folder, jobs=0), distractors, hours)
            began = time.perf_counter()
            total = take_snapshot(folder).collection.total_seconds / 3600
            opening = time.perf_counter() - began
            size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
            search = measure("msvsm", "search", exam / "queries", "--index", folder, "--format", "csv", "--all")
            score, matching = scored(inputs, exam, search.output), _matching(folder, inputs.excerpt(5, 60))
            adding = measure("msvsm", "index", inputs.excerpt(hours % 7, 10), "--index", folder).cpu
            Index(folder, jobs=0).remove(inputs.excerpt(hours % 7, 10))
            accuracy = f"{score['recall']:.3f}", score["false_pairs"]
            print_row(hours, matching, opening, adding, size / total, round(search.megabytes), *accuracy)
    finally:
        shutil.rmtree(folder)


def fill(index: Index, distractors: Distractors, hours: int) -> None:
    while (count := min(round((3600 * hours - index.info().seconds) / _VIDEO_SECONDS), 3 * _BATCH_HOURS)) > 0:
        seeds = range(first := index.info().videos, first + count)
        index.add_described({f"distractor {seed}": distractors.make(_VIDEO_SECONDS, seed) for seed in seeds})


def _matching(folder: Path, query: Path) -> float:
    """The median of three searches, each of which maps the index afresh."""
    costs = (Index(folder, jobs=0).examine(query).costs.cpu_seconds for _ in range(3))
    return median(sum(seconds for stage, seconds in one.items() if stage.startswith("match")) for one in costs)
