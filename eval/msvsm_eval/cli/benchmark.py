"""What the benchmarks' commands, `custom` and `robustness` do: run each configuration, then report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import loky
from platformdirs import user_cache_path
from rich.filesize import decimal

from msvsm.cli.terminal import progress_bar, say
from msvsm.records import Problem
from msvsm.support.names import clock, counted
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Workers
from msvsm_datasets.base import size_of
from msvsm_datasets.loaders import load_runnable
from msvsm_datasets.standin.make import make_stand_in
from msvsm_eval.cli.options import Request, listed
from msvsm_eval.cli.reporting import command_line, print_outcome, read_labels, require_stamp
from msvsm_eval.harness.estimate import Estimate
from msvsm_eval.harness.runs import Bench, Run, scratch_in, uses_align
from msvsm_eval.harness.subset import Subset
from msvsm_eval.harness.variants import Variant, variants
from msvsm_eval.report.merging import check_labels, labelled
from msvsm_eval.report.saving import Results, Scope, unfinished_runs
from msvsm_eval.report.writing import MAIN_FILES, Report, with_frames

Maker = Callable[[Path, Workers], list[Problem]]
"""Writes a data set into a folder, and names the footage that it could not use."""


def run_benchmark(name: str, config_names: Sequence[str], request: Request, make: Maker | None = None) -> list[Problem]:
    """Whatever can be refused is refused before the long work starts."""
    wanted, labels = variants(config_names, request.settings or (), request.sweeps or ()), read_labels(request.labels)
    check_labels(labels, [*(one.config.name for one in wanted), *(one.point.base for one in wanted if one.point)])
    loader = load_runnable(name)
    require_stamp(request.stamp, stand_in=not request.root)
    folder = OutputFolder(request.out or Path("results", name), *MAIN_FILES)
    cache, unused = request.cache or user_cache_path("msvsm"), []
    with ExitStack() as stack:
        root = request.root or Path(stack.enter_context(scratch_in(cache)))
        workers = stack.enter_context(Workers(request.jobs, request.scheduler, stack.enter_context(progress_bar())))
        if not request.root:
            say("Making the videos." if make else "No ROOT was given: generating a stand-in.")
            unused = make(root, workers) if make else make_stand_in(name, root, seed=request.seed, workers=workers)
        dataset, configs = loader(root), [variant.config for variant in wanted]
        require_stamp(request.stamp, stand_in=bool(dataset.stand_in))
        subset = Subset.of(dataset, listed(request.queries), within_topic=request.within_topic, configs=configs)
        _introduce(subset, cache)
        bench = Bench(subset, workers, cache, command_line(), lambda estimate: say(_in_words(estimate, request)))
        results = Results(Scope.of(name, subset), subset, [], request.note, finished=False)

        def keep(runs: Sequence[Run]) -> None:
            Report(replace(results, runs=labelled(runs, labels)), bench.command).write_numbers(folder)
            folder.remove_stale()

        runs = _run_all(bench, wanted, unfinished_runs(folder.path, results.scope), keep)
        results = replace(results, runs=labelled(runs, labels), finished=True)
        report = Report(with_frames(results, workers) if request.frames else results, bench.command, request.stamp)
        report.write(folder)
    print_outcome(report.tables, folder)
    return unused + [replace(problem, path=str(root / problem.path)) for problem in report.problems]


def _run_all(
    bench: Bench, wanted: Sequence[Variant], earlier: Sequence[Run], keep: Callable[[Sequence[Run]], None]
) -> list[Run]:
    """`keep` gets all that have finished, whenever one does. An `earlier` run that had no problem is not repeated."""
    reusable = {run.record.key: run for run in earlier if not run.record.problems}
    runs: dict[int, Run] = {}
    for number, (config, point) in enumerate(wanted):
        if run := reusable.get(bench.key(config)):
            say(f"{config.name} finished before the interruption, and is not run again")
            runs[number] = replace(run, record=replace(run.record, name=config.name, point=point))
    for number, variant in enumerate(wanted):
        if number not in runs:
            say(f"Running {variant.config.name} ({number + 1} of {len(wanted)})")
            # The figures need an example from one configuration, and from one that aligns key frames.
            aligns = uses_align(variant.config.as_table())
            shown = any(run.example and uses_align(run.record.settings) == aligns for run in runs.values())
            runs[number] = bench.run(variant, example=not shown)
            keep([runs[number] for number in sorted(runs)])
    return [runs[number] for number in sorted(runs)]


def _introduce(subset: Subset, cache: Path) -> None:
    size = decimal(size_of({*subset.queries.values(), *subset.refs.values()}))
    videos = f"{counted(len(subset.queries), 'query', 'queries')} and {counted(len(subset.refs), 'reference')}"
    say(f"{subset.provenance}: {videos}, {size} of video. Features are kept in {cache}")
    if subset.absent:
        examples = ", ".join(subset.absent[:5]) + ", ..." * (len(subset.absent) > 5)
        say(f"Absent, and left out of the truth: {counted(len(subset.absent), 'video')} ({examples})")


def _in_words(estimate: Estimate, request: Request) -> str:
    cores = 1 if request.scheduler or request.jobs == 0 else min(request.jobs or sys.maxsize, loky.cpu_count())
    time = f"{clock(estimate.cpu_seconds / cores)} on {counted(cores, 'core')}"
    return f"  estimate for describing, less what is cached: {time}, {decimal(int(estimate.disk_bytes))} of disk"
