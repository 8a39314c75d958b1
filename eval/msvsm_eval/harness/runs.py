"""One configuration's run: index the references, search for the queries, score."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import loky

from msvsm.config import Config
from msvsm.errors import DataError
from msvsm.library import Index
from msvsm.library.searching import Examination
from msvsm.records import Costs, Match, Problem
from msvsm.search import Detection
from msvsm.support.output import failing_as_storage
from msvsm.work.jobs import Workers
from msvsm_datasets.base import Files, size_of, source_of, sources_of
from msvsm_eval.harness.estimate import Estimate, sample_of, warm_up
from msvsm_eval.harness.subset import Subset
from msvsm_eval.harness.variants import SweepPoint, Variant
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols import as_predictions, score
from msvsm_eval.protocols.scores import Scores

_PACKAGES = ("msvsm", "av", "librosa", "numpy", "opencv-python-headless", "scipy")


@dataclass(frozen=True)
class Expense:
    """What a run cost in time and space."""

    indexing: Costs
    searching: Costs
    wall_seconds: float
    index_bytes: int

    @property
    def cpu_by_stage(self) -> dict[str, float]:
        """Features that came from the cache count at what they cost to make, so the order of runs does not matter."""
        stages: dict[str, float] = {}
        for stage, seconds in (*self.indexing.cpu_seconds.items(), *self.searching.cpu_seconds.items()):
            name = stage.removeprefix("cached ")
            stages[name] = stages.get(name, 0.0) + seconds
        return stages

    @property
    def cpu_seconds(self) -> float:
        return sum(self.cpu_by_stage.values())

    def cpu_in(self, *stages: str) -> float:
        """The seconds of the stages whose names start with one of these."""
        return sum(seconds for stage, seconds in self.cpu_by_stage.items() if stage.startswith(stages))


@dataclass(frozen=True)
class RunRecord:
    """All that is known of a run beside its predictions. For another method's predictions, that is only a name."""

    name: str
    settings: dict[str, Any] | None = None
    point: SweepPoint | None = None
    expense: Expense | None = None
    problems: list[Problem] = field(default_factory=list)  # by their paths within the data set
    query_seconds: dict[str, float] = field(default_factory=dict)
    command: str = ""
    machine: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    key: str = ""  # equal for runs of one configuration on the same videos


@dataclass(frozen=True)
class Run:
    record: RunRecord
    predictions: list[Match]  # rejected ones too
    scores: Scores
    example: Detection | None = None  # how one copy was found

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def cpu_seconds(self) -> float | None:
        return self.record.expense.cpu_seconds if self.record.expense else None

    def named(self, name: str) -> Run:
        return replace(self, record=replace(self.record, name=name))


def without_folders(value: Any) -> Any:
    """Settings or a word of a command with only the last part of each absolute path, since reports get published."""
    if isinstance(value, dict):
        return {key: without_folders(own) for key, own in value.items()}
    if not isinstance(value, str) or not value:
        return value
    key, equals, rest = value.partition("=")
    return Path(value).name if Path(value).is_absolute() else key + equals + without_folders(rest)


def uses_align(settings: Mapping[str, Any] | None) -> bool:
    return any(slot["matcher"]["plugin"] == "align" for slot in (settings or {}).get("detectors", {}).values())


@dataclass(frozen=True)
class Runner:
    """Runs configurations on a subset. An interrupted run resumes from `cache`, which holds each video's features."""

    subset: Subset
    workers: Workers
    cache: Path
    command: str = ""
    on_estimate: Callable[[Estimate], None] = lambda _: None

    def key(self, config: Config) -> str:
        """A hash of the configuration, of the models and files that it reads, and of the videos' names and sizes."""
        subset = self.subset
        shapings = [config.shaping(slot, queries=True) for slot in config.describers]
        sizes = [{name: size_of([files]) for name, files in side.items()} for side in (subset.queries, subset.refs)]
        return hashlib.sha256(json.dumps([config.as_table(), shapings, sizes, _versions()]).encode()).hexdigest()

    def run(self, variant: Variant, *, example: bool = False) -> Run:
        """Index, search and score. With `example`, also keep how one copy was found, for the figures."""
        subset = self.subset
        config = variant.config.for_retrieval() if subset.is_retrieval else variant.config
        with self.workers, scratch_in(self.cache) as folder:
            warm_up(Path(folder, "warm"), config, self.workers, self.cache, subset.dataset.root)
            began = time.monotonic()
            index = Index(Path(folder, "index"), config, jobs=self.workers, cache=self.cache)
            indexing, problems = self._add_references(index)
            found = index.examine(sources_of(subset.queries), among=subset.among)
            problems += self._by_path(found.problems, subset.queries)
            if not found.seconds:
                raise DataError(f"no query could be searched for; {problems[-1].path}: {problems[-1].cause}")
            record = RunRecord(
                name=config.name,
                settings=without_folders(config.as_table()),
                point=variant.point,
                expense=Expense(indexing, found.costs, time.monotonic() - began, index.size()),
                problems=list(dict.fromkeys(problems)),
                query_seconds=found.seconds,
                command=self.command,
                machine=f"{platform.system()} {platform.machine()}, {loky.cpu_count()} cores",
                versions=_versions(),
                key=self.key(variant.config),
            )
            predictions = as_predictions(subset.dataset, found.matches, config)
            scores = score(subset.dataset.with_query_seconds(found.seconds), predictions)
            return Run(record, predictions, scores, self._example(index, found, scores) if example else None)

    def _add_references(self, index: Index) -> tuple[Costs, list[Problem]]:
        """Index the references. A few go first, to estimate what the rest will cost."""
        refs = self.subset.refs
        sample = sample_of(refs)
        index.add([])
        empty = index.size()
        first = index.add(sources_of(sample))
        if size_of(sample.values()):  # precomputed features have no files to go by
            spent = sum(first.costs.cpu_seconds.values())
            self.on_estimate(Estimate.scaled(self.subset, sample, spent, index.size() - empty))
        rest = index.add(sources_of({name: files for name, files in refs.items() if name not in sample}))
        rest.costs.add(first.costs)
        return rest.costs, self._by_path(first.problems + rest.problems, refs)

    def _by_path(self, problems: Sequence[Problem], videos: Mapping[str, Files]) -> list[Problem]:
        """The index knows videos by their ids, and a user by their files."""
        named = []
        for problem in problems:
            file = own[0] if isinstance(own := videos[problem.path], tuple) else own
            root = self.subset.dataset.root
            within = isinstance(file, Path) and file.is_relative_to(root)
            named.append(replace(problem, path=os.path.relpath(str(file), root)) if within else problem)
        return named

    def _example(self, index: Index, found: Examination, scores: Scores) -> Detection | None:
        """Search one pair again, keeping what the matcher saw. For all pairs, that would take too much memory."""
        wrong = set(map(pair_of, scores.false_alarms))
        right = [m for m in found.matches if m.accepted and pair_of(m) not in wrong and m.query_id != m.ref_id]
        if not (right := [match for match in right if match.evidence != "sound"] or right):
            return None
        # Prefer a partial copy, which has edges to show. Take the median score, so as not to flatter the method.
        partial = [m for m in right if abs(m.query_seconds - m.ref_seconds) > 0.2 * m.query_seconds] or right
        located = [match for match in partial if self.subset.dataset.needs_times(match.query_id)] or partial
        chosen = sorted(located, key=lambda match: match.picture_score or match.score)[len(located) // 2]
        query = source_of(chosen.query_id, self.subset.queries[chosen.query_id])
        traces = index.examine([query], among={query.name: [chosen.ref_id]}, trace=True).traces
        traces = [one for one in traces if one.trace and min(one.trace.similarity.shape) > 1]
        return max(traces, default=None, key=lambda one: (one.match.evidence != "sound", one.match.query_span.seconds))


def scratch_in(cache: Path) -> TemporaryDirectory[str]:
    """Beside the features, since an index can outgrow the system's temporary folder, and a cluster must see it."""
    with failing_as_storage(cache):
        cache.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix="scratch-", dir=cache, ignore_cleanup_errors=True)


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
