"""One configuration's run: index the references, search for the queries, score."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msvsm.config import Config
from msvsm.errors import DataError
from msvsm.library import Index
from msvsm.library.searching import Examination
from msvsm.media import Source
from msvsm.records import Costs, Match, Problem
from msvsm.search import Detection
from msvsm.support.output import failing_as_storage
from msvsm.work.jobs import Workers
from msvsm_datasets.base import Files, source_of
from msvsm_eval.harness.estimate import Estimate, sample_of, warm_up
from msvsm_eval.harness.subset import Subset
from msvsm_eval.metrics.segments import pair_of
from msvsm_eval.protocols import score
from msvsm_eval.protocols.ccweb import pair_scores
from msvsm_eval.protocols.scores import Scores


@dataclass(frozen=True)
class Run:
    config: Config
    predictions: list[Match]  # rejected ones too
    scores: Scores
    indexing: Costs
    searching: Costs
    wall_seconds: float
    index_bytes: int
    problems: list[Problem]
    example: Detection | None  # how one copy was found

    @property
    def name(self) -> str:
        return self.config.name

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


@dataclass(frozen=True)
class Bench:
    """Where configurations run. An interrupted run resumes from `cache`, which holds each video's features."""

    subset: Subset
    workers: Workers
    cache: Path
    on_estimate: Callable[[Estimate], None] = lambda _: None

    def run(self, config: Config, *, example: bool = False) -> Run:
        subset = self.subset
        config = config.for_retrieval() if subset.is_retrieval else config
        with self.workers, scratch_in(self.cache) as folder:
            warm_up(Path(folder, "warm"), config, self.workers, self.cache, subset.dataset.root)
            began = time.monotonic()
            index = Index(Path(folder, "index"), config, jobs=self.workers, cache=self.cache)
            indexing, problems = self._add_references(index)
            found = index.examine(_sources(subset.queries), among=subset.among)
            problems += _by_path(found.problems, subset.queries)
            if not found.seconds:
                raise DataError(f"no query could be searched for; {problems[-1].path}: {problems[-1].cause}")
            wall_seconds = time.monotonic() - began
            sees = any(detector.evidence == "picture" for detector in config.detectors.values())
            predictions = pair_scores(found.matches, needs_picture=sees) if subset.is_retrieval else found.matches
            scores = score(subset.dataset, predictions)
            sighting = self._example(index, found, scores) if example else None
            return Run(
                config, predictions, scores, indexing, found.costs, wall_seconds, index.size(), problems, sighting
            )

    def _add_references(self, index: Index) -> tuple[Costs, list[Problem]]:
        """A few go first, and tell what the rest will cost."""
        refs = self.subset.refs
        sample = sample_of(refs)
        index.add([])
        empty = index.size()
        first = index.add(_sources(sample))
        self.on_estimate(
            Estimate.scaled(self.subset, sample, sum(first.costs.cpu_seconds.values()), index.size() - empty)
        )
        rest = index.add(_sources({name: files for name, files in refs.items() if name not in sample}))
        rest.costs.add(first.costs)
        return rest.costs, _by_path(first.problems + rest.problems, refs)

    def _example(self, index: Index, found: Examination, scores: Scores) -> Detection | None:
        """Search one pair again, keeping what the matcher saw. For all pairs, that would take too much memory."""
        wrong = set(map(pair_of, scores.false_alarms))
        right = [m for m in found.matches if m.accepted and pair_of(m) not in wrong and m.query_id != m.ref_id]
        if not (right := [match for match in right if match.evidence != "sound"] or right):
            return None
        # A copy that is not the whole of both videos has edges to show; the median one flatters nothing.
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


def _sources(videos: Mapping[str, Files]) -> list[Source]:
    return [source_of(name, files) for name, files in videos.items()]


def _by_path(problems: Sequence[Problem], videos: Mapping[str, Files]) -> list[Problem]:
    """The index knows videos by their ids, and a user by their files."""
    named = ((problem, videos[problem.path]) for problem in problems)
    return [replace(problem, path=str(files[0] if isinstance(files, tuple) else files)) for problem, files in named]
