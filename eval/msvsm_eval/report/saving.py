"""What a report keeps in `saved/`, so that it can be merged and drawn again without the videos or the plugins."""

from __future__ import annotations

import hashlib
import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from msvsm.detectors.precomputed import StoredVideo
from msvsm.errors import DataError
from msvsm.records import Match, Span
from msvsm.search import Detection
from msvsm.support import arrayfile
from msvsm.support.output import OutputFolder
from msvsm.verifiers.base import Trace
from msvsm_datasets.base import Files, size_of
from msvsm_datasets.loaders import load_runnable
from msvsm_datasets.predictions import IDS, TIMES, is_timed, read_predictions
from msvsm_datasets.tables import csv_bytes, read_json
from msvsm_eval.harness.runs import Run, RunRecord
from msvsm_eval.harness.subset import Subset, restricted_to
from msvsm_eval.protocols import attempted, score
from msvsm_eval.report.stills import Jpegs, Moment
from msvsm_eval.report.tables import Value

_RUNS, _ARRAYS, _ANNOTATIONS = "saved/runs.json", "saved/examples.arrays", "saved/annotations"


@dataclass(frozen=True)
class Scope:
    """Which data a report is of: a `Subset`, without its files."""

    benchmark: str  # the name of the data set's loader
    truth: str  # a hash of its annotations and of the videos' ids
    video_bytes: int  # 0 where features stood for videos
    queries: list[str]
    refs: list[str]
    present: int
    absent: list[str]
    all_queries: int
    provenance: str
    within_topic: bool

    @classmethod
    def of(cls, benchmark: str, subset: Subset) -> Scope:
        queries, refs = list(subset.queries), list(subset.refs)
        files = {*subset.queries.values(), *subset.refs.values()}
        annotations = sorted(subset.dataset.annotations().values())
        truth = hashlib.sha256(ascii([annotations, sorted(queries), sorted(refs), subset.within_topic]).encode())
        size = 0 if any(isinstance(one, StoredVideo) for one in files) else size_of(files)
        counts = subset.present, subset.absent, subset.all_queries
        return cls(benchmark, truth.hexdigest(), size, queries, refs, *counts, subset.provenance, subset.within_topic)

    def is_same_data(self, other: Scope) -> bool:
        sizes = {self.video_bytes, other.video_bytes} - {0}
        return (self.benchmark, self.truth) == (other.benchmark, other.truth) and len(sizes) <= 1

    def subset(self, annotations: Path) -> Subset:
        dataset = restricted_to(
            load_runnable(self.benchmark)(annotations), self.queries, set(self.refs), self.within_topic
        )
        queries, refs = _without_files(self.queries), _without_files(self.refs)
        counts = self.present, self.absent, self.all_queries
        return Subset(dataset, queries, refs, dataset.candidates(), *counts, self.provenance, self.within_topic)


@dataclass(frozen=True)
class Results:
    """Finished runs on one subset. They name no folder of this machine, so that they can be published."""

    scope: Scope
    subset: Subset
    runs: Sequence[Run]
    note: str = ""  # the user's words on the data
    finished: bool = True  # whether every configuration that was asked for has run
    frames: Jpegs = field(default_factory=dict)


@dataclass(frozen=True)
class _Saved:
    scope: Scope
    note: str
    finished: bool
    runs: list[RunRecord]


def save(results: Results, folder: OutputFolder) -> None:
    """The list of runs goes last, so that it never names what is not there."""
    for run, name in zip(results.runs, _prediction_files([run.name for run in results.runs]), strict=True):
        folder.write(name, _as_csv(run.predictions, ranking=results.subset.is_retrieval))
    for name, content in results.subset.dataset.annotations().items():
        folder.write(f"{_ANNOTATIONS}/{name}", content)
    examples = {run.name: _as_tree(run.example) for run in results.runs if run.example}
    frames = [[*moment, np.frombuffer(jpeg, np.uint8)] for moment, jpeg in results.frames.items()]
    arrayfile.write(arrays := io.BytesIO(), {"examples": list(examples.items()), "frames": frames})
    folder.write(_ARRAYS, arrays.getvalue())
    saved = _Saved(results.scope, results.note, results.finished, [run.record for run in results.runs])
    folder.write(_RUNS, json.dumps(saved, default=lambda one: {f.name: getattr(one, f.name) for f in fields(one)}))


def load(folder: Path) -> Results:
    """What `save` wrote. The predictions are scored afresh."""
    saved = _read(folder)
    subset = saved.scope.subset(folder / _ANNOTATIONS)
    arrays = arrayfile.load(folder / _ARRAYS) or {"examples": [], "frames": []}
    examples = {name: _from_tree(tree) for name, tree in arrays["examples"]}
    runs = []
    for record, name in zip(saved.runs, _prediction_files([record.name for record in saved.runs]), strict=True):
        predictions = list(read_predictions(folder / name, subset.dataset))
        dataset = subset.dataset.with_query_seconds(record.query_seconds)
        scores = score(dataset if record.settings else attempted(dataset, predictions), predictions)
        runs.append(Run(record, predictions, scores, examples.get(record.name)))
    frames = {Moment(*moment): jpeg.tobytes() for *moment, jpeg in arrays["frames"]}
    return Results(saved.scope, subset, runs, saved.note, saved.finished, frames)


def unfinished_runs(folder: Path, scope: Scope) -> Sequence[Run]:
    """The runs that an interrupted command finished on this data, if it wrote into `folder`."""
    try:
        saved = _read(folder)
        return load(folder).runs if not saved.finished and saved.scope.is_same_data(scope) else ()
    except DataError:  # they are run again
        return ()


def _read(folder: Path) -> _Saved:
    if not (folder / _RUNS).is_file():
        raise DataError(f"{folder}: it has no {_RUNS}; name the --out folder of a run on one benchmark")
    return read_json(folder / _RUNS, _Saved)


def _without_files(videos: Sequence[str]) -> dict[str, Files]:
    return {name: StoredVideo(name, 0) for name in videos}


def _prediction_files(runs: Sequence[str]) -> list[str]:
    """Names that any file system takes, and that differ in more than letter case."""
    stems: dict[str, str] = {}
    for run in runs:
        stem = re.sub(r"[^\w.=+-]+", "_", run, flags=re.ASCII).lstrip(".=+-")[:120] or "run"
        while stem.lower() in stems:
            stem += "_"
        stems[stem.lower()] = stem
    return [f"predictions/{stem}.csv" for stem in stems.values()]


def _as_csv(predictions: Sequence[Match], *, ranking: bool) -> bytes:
    """In a ranking, the times are those of the pair's best segment, and come last."""
    verdict = ("score", "accepted", "evidence")
    columns = (*IDS, *verdict, *TIMES) if ranking else (*IDS, *TIMES, *verdict)

    def cell(match: Match, column: str) -> Value:
        value = getattr(match, column)
        if column in TIMES and not is_timed(match):
            return None
        return int(value) if column == "accepted" else value

    rows = ([cell(match, column) for column in columns] for match in predictions)
    return ",".join(columns).encode() + b"\n" + csv_bytes(rows)


def _as_tree(example: Detection) -> dict[str, Any]:
    assert example.trace
    where = [getattr(example.match, name) for name in (*IDS, *TIMES)]
    return {"slot": example.slot, "window": example.window, "match": where, "trace": asdict(example.trace)}


def _from_tree(tree: Mapping[str, Any]) -> Detection:
    return Detection(tree["slot"], Span(*tree["window"]), Match(*tree["match"]), Trace(**tree["trace"]))
