"""What the benchmarks' commands, `custom` and `robustness` do: run each configuration, then report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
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
from msvsm_eval.cli.options import RunOptions, listed
from msvsm_eval.cli.reporting import command_line, print_outcome, read_labels, require_stamp
from msvsm_eval.harness.estimate import Estimate
from msvsm_eval.harness.runs import Run, Runner, scratch_in, uses_align
from msvsm_eval.harness.subset import Subset
from msvsm_eval.harness.variants import Variant, variants
from msvsm_eval.report.merging import check_labels, labelled
from msvsm_eval.report.saving import Results, Scope, unfinished_runs
from msvsm_eval.report.writing import MAIN_FILES, Report, with_frames

Maker = Callable[..., list[Problem]]
"""Takes a folder, a `seed` and `workers`, and writes a data set there. It names the footage that it could not use."""


def run_benchmark(
    name: str,
    config_names: Sequence[str],
    options: RunOptions,
    *,
    root: Path | None = None,
    make: Maker | None = None,
    seed: int = 1,
    queries: str = "",
    within_topic: bool = False,
    stamp: bool = True,
) -> list[Problem]:
    """Run on the data set in `root`, or else on what `make` writes, which by default is a generated stand-in.

    Whatever can be refused is refused before the long work starts. It returns the videos that could not be used.
    """
    wanted, labels = variants(config_names, options.settings or (), options.sweeps or ()), read_labels(options.labels)
    check_labels(labels, [*(one.config.name for one in wanted), *(one.point.base for one in wanted if one.point)])
    loader = load_runnable(name)
    require_stamp(stamp, stand_in=not root)
    folder = OutputFolder(options.out or Path("results", name), *MAIN_FILES)
    cache, unused = options.cache or user_cache_path("msvsm"), []
    with ExitStack() as stack:
        is_given, root = root is not None, root or Path(stack.enter_context(scratch_in(cache)))
        workers = stack.enter_context(Workers(options.jobs, options.scheduler, stack.enter_context(progress_bar())))
        if not is_given:
            say("Making the videos." if make else "No ROOT was given: generating a stand-in.")
            unused = (make or partial(make_stand_in, name))(root, seed=seed, workers=workers)
        dataset, configs = loader(root), [variant.config for variant in wanted]
        require_stamp(stamp, stand_in=bool(dataset.stand_in))
        subset = Subset.of(dataset, listed(queries), within_topic=within_topic, configs=configs)
        _introduce(subset, cache)
        runner = Runner(subset, workers, cache, command_line(), lambda estimate: say(_in_words(estimate, options)))
        results = Results(Scope.of(name, subset), subset, [], options.note, finished=False)

        def keep(runs: Sequence[Run]) -> None:
            Report(replace(results, runs=labelled(runs, labels)), runner.command).write_numbers(folder)
            folder.remove_stale()

        runs = _run_all(runner, wanted, unfinished_runs(folder.path, results.scope), keep)
        results = replace(results, runs=labelled(runs, labels), finished=True)
        report = Report(with_frames(results, workers) if options.frames else results, runner.command, stamp)
        report.write(folder)
    print_outcome(report.tables, folder)
    return unused + [replace(problem, path=str(root / problem.path)) for problem in report.problems]


def _run_all(
    runner: Runner, wanted: Sequence[Variant], earlier: Sequence[Run], keep: Callable[[Sequence[Run]], None]
) -> list[Run]:
    """`keep` gets all that have finished, whenever one does. An `earlier` run that had no problem is not repeated."""
    reusable = {run.record.key: run for run in earlier if not run.record.problems}
    runs: dict[int, Run] = {}
    for number, (config, point) in enumerate(wanted):
        if run := reusable.get(runner.key(config)):
            say(f"{config.name} finished before the interruption, and is not run again")
            runs[number] = replace(run, record=replace(run.record, name=config.name, point=point))
    for number, variant in enumerate(wanted):
        if number not in runs:
            say(f"Running {variant.config.name} ({number + 1} of {len(wanted)})")
            # The figures need an example from one configuration, and from one that aligns key frames.
            aligns = uses_align(variant.config.as_table())
            shown = any(run.example and uses_align(run.record.settings) == aligns for run in runs.values())
            runs[number] = runner.run(variant, example=not shown)
            keep([runs[number] for number in sorted(runs)])
    return [runs[number] for number in sorted(runs)]


def _introduce(subset: Subset, cache: Path) -> None:
    size = decimal(size_of({*subset.queries.values(), *subset.refs.values()}))
    videos = f"{counted(len(subset.queries), 'query', 'queries')} and {counted(len(subset.refs), 'reference')}"
    say(f"{subset.provenance}: {videos}, {size} of video. Features are kept in {cache}")
    if subset.absent:
        examples = ", ".join(subset.absent[:5]) + (", ..." if len(subset.absent) > 5 else "")
        say(f"Absent, and left out of the truth: {counted(len(subset.absent), 'video')} ({examples})")


def _in_words(estimate: Estimate, options: RunOptions) -> str:
    cores = 1 if options.scheduler or options.jobs == 0 else min(options.jobs or sys.maxsize, loky.cpu_count())
    time = f"{clock(estimate.cpu_seconds / cores)} on {counted(cores, 'core')}"
    disk = decimal(int(estimate.disk_bytes))
    return f"  Describing the videos takes an estimated {time}, less what is cached, and {disk} of disk"
