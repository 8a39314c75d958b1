"""Searching an index of the exam's references as synthetic videos fill it."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

from accuracy import scored
from distractors import Distractors
from inputs import Inputs
from measuring import Goal, measure, print_header, print_row

from msvsm import Index
from msvsm.describe.windows import describe_query
from msvsm.index.snapshot import take_snapshot
from msvsm.matchers.base import Probe
from msvsm.media import VideoFile
from msvsm.records import Costs

_VIDEO_SECONDS = 1200
_BATCH_HOURS = 25
_REPEATS = 5
_MOST_SECONDS = {100: 0.4, 1000: 1.0}  # to match a minute, by the hours in the index
_COLUMNS = ["Match a minute, CPU s", "Its lookups", "Open, s", "Add one, CPU s", "MB an hour", "Memory, MB"]


def scale(inputs: Inputs, most_hours: int, sizes: Sequence[int] = (1, 10, 100, 1000)) -> list[Goal]:
    exams, minute = [inputs.exam(1), inputs.exam(1, hard=True)], inputs.excerpt(5, 60)  # one seed has one set of refs
    print_header("Scale", "Hours", *_COLUMNS, "Recall", "Hard recall", "False pairs")
    goals, hard_recalls = [], []
    with exam_index(inputs) as folder:
        for hours in (hours for hours in sizes if hours <= most_hours):
            fill(folder, inputs, hours)
            began = time.perf_counter()
            total = take_snapshot(folder).collection.total_seconds / 3600
            opening = time.perf_counter() - began
            size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
            options = "--index", folder, "--format", "csv", "--all"
            searches = [measure("msvsm", "search", exam / "queries", *options) for exam in exams]
            scores = [scored(inputs, exam, search.output) for exam, search in zip(exams, searches, strict=True)]
            matching, looking_up = _matching(folder, minute), _looking_up(folder, minute)
            adding = measure("msvsm", "index", inputs.excerpt(hours % 7, 10), "--index", folder).cpu
            Index(folder, jobs=0).remove(inputs.excerpt(hours % 7, 10))
            memory = round(max(search.megabytes for search in searches))
            accuracy = *(f"{score['recall']:.3f}" for score in scores), sum(score["false_pairs"] for score in scores)
            print_row(hours, matching, looking_up, opening, adding, size / total, memory, *accuracy)
            hard_recalls.append(scores[1]["recall"])
            if hours in _MOST_SECONDS:
                goals.append(Goal(f"Match a minute among {hours:,} hours, CPU s", matching, _MOST_SECONDS[hours]))
            if hours == 1000:
                goals.append(Goal("The hard exam's recall lost among them", hard_recalls[0] - hard_recalls[-1], 0.02))
    return goals


@contextmanager
def exam_index(inputs: Inputs) -> Iterator[Path]:
    """A new index of the references of the exams of seed 1. It is deleted afterwards, since `fill` makes it large."""
    folder = inputs.work / "large.index"
    shutil.rmtree(folder, ignore_errors=True)
    try:
        Index(folder).add(inputs.exam(1) / "refs")
        yield folder
    finally:
        shutil.rmtree(folder)


def fill(folder: Path, inputs: Inputs, hours: int) -> None:
    """Add synthetic videos to an index until it holds so many hours."""
    index = Index(folder, jobs=0)
    while (count := min(round((3600 * hours - index.info().seconds) / _VIDEO_SECONDS), 3 * _BATCH_HOURS)) > 0:
        seeds, distractors = range(first := index.info().videos, first + count), _distractors(inputs.clips)
        index.add_described({f"distractor {seed}": distractors.make(_VIDEO_SECONDS, seed) for seed in seeds})


@cache
def _distractors(clips: Path) -> Distractors:
    return Distractors(sorted(clips.glob("*.mp4")))


def _matching(folder: Path, query: Path) -> float:
    """The median of some searches, each of which maps the index afresh."""
    costs = (Index(folder, jobs=0).examine(query).costs.cpu_seconds for _ in range(_REPEATS))
    return median(sum(seconds for stage, seconds in one.items() if stage.startswith("match")) for one in costs)


def _looking_up(folder: Path, query: Path) -> float:
    """The same for looking up every sample of the query, by picture and by sound."""
    config, costs = Index(folder).config, Costs()
    windows = list(describe_query(VideoFile(query), config.detectors, Costs(), windowed=True))
    views = [(window.span, slot, view) for window in windows for slot, own in window.views.items() for view in own]
    for repeat in range(_REPEATS):
        collection = take_snapshot(folder).collection
        for span, slot, view in views:
            probe = Probe(config.detectors[slot], view.description, collection, slot, Costs(), span)
            with costs.timing(str(repeat)):
                probe.look_up(probe.rows)
    return median(costs.cpu_seconds.values())
