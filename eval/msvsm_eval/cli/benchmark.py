"""What `muscle`, `ccweb` and `custom` do: run each configuration, then report."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import loky
from platformdirs import user_cache_path
from rich.filesize import decimal

from msvsm.cli.terminal import progress_bar, say
from msvsm.config import Config
from msvsm.errors import DataError
from msvsm.plugins import load_plugin
from msvsm.records import Problem
from msvsm.support.names import clock, counted
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Workers
from msvsm_datasets.base import VideoDataset
from msvsm_datasets.standin.make import make_stand_in
from msvsm_eval.cli.options import Request, listed
from msvsm_eval.harness.estimate import Estimate, size_of
from msvsm_eval.harness.runs import Bench, Run, scratch_in
from msvsm_eval.harness.subset import Subset
from msvsm_eval.harness.variants import configurations
from msvsm_eval.report.figures import uses_align
from msvsm_eval.report.stills import Stills
from msvsm_eval.report.writing import MAIN_FILES, Report

_PRINTED = ("accuracy", "key-frame-comparisons")


def run_benchmark(name: str, config_names: Sequence[str], request: Request) -> list[Problem]:
    """Whatever can be refused is refused before the long work starts."""
    configs = configurations(config_names, request.settings or (), request.sweeps or ())
    loader = load_plugin("datasets", name)
    if not issubclass(loader, VideoDataset):
        raise DataError(f"{name} has annotations only; score predictions for it with `msvsm-eval score {name}`")
    folder = OutputFolder(request.out or Path("results", name), *MAIN_FILES)
    cache = request.cache or user_cache_path("msvsm")
    with ExitStack() as stack:
        root = request.root or Path(stack.enter_context(scratch_in(cache)))
        workers = stack.enter_context(Workers(request.jobs, request.scheduler, stack.enter_context(progress_bar())))
        if not request.root:
            say("No ROOT was given: generating a stand-in.")
            make_stand_in(name, root, seed=request.seed, workers=workers)
        subset = Subset.of(loader(root), listed(request.queries), within_topic=request.within_topic)
        _introduce(subset, cache)
        bench = Bench(subset, workers, cache, lambda estimate: say(_in_words(estimate, request)))
        report = Report(subset, _run_all(bench, configs), _command_line())
        report.write(folder, Stills(subset, workers if request.frames else None))
    for table in report.tables:
        if table.name in _PRINTED:
            table.print()
    say(f"The report is in {folder.path / 'index.html'}")
    return report.problems


def _run_all(bench: Bench, configs: Sequence[Config]) -> list[Run]:
    runs: list[Run] = []
    for number, config in enumerate(configs, start=1):
        say(f"Running {config.name} ({number} of {len(configs)})")
        # The figures need an example from one configuration, and from one that aligns key frames.
        alike = (run for run in runs if uses_align(run.config) == uses_align(config))
        runs.append(bench.run(config, example=not any(run.example for run in alike)))
    return runs


def _introduce(subset: Subset, cache: Path) -> None:
    size = decimal(size_of({*subset.queries.values(), *subset.refs.values()}))
    videos = f"{counted(len(subset.queries), 'query', 'queries')} and {counted(len(subset.refs), 'reference')}"
    say(f"{subset.provenance}: {videos}, {size}. Features are kept in {cache}")
    if subset.absent:
        examples = ", ".join(subset.absent[:5]) + ", ..." * (len(subset.absent) > 5)
        say(f"Absent, and left out of the truth: {counted(len(subset.absent), 'video')} ({examples})")


def _in_words(estimate: Estimate, request: Request) -> str:
    cores = 1 if request.scheduler or request.jobs == 0 else min(request.jobs or sys.maxsize, loky.cpu_count())
    time = f"{clock(estimate.cpu_seconds / cores)} on {counted(cores, 'core')}"
    return f"  estimate for describing, less what is cached: {time}, {decimal(int(estimate.disk_bytes))} of disk"


def _command_line() -> str:
    """With only the last part of each absolute path, since reports get published."""
    words = (word.partition("=") if word.startswith("--") else ("", "", word) for word in sys.argv[1:])
    short = (
        f"{option}{equals}{Path(value).name if Path(value).is_absolute() else value}" for option, equals, value in words
    )
    return shlex.join(["msvsm-eval", *short])
