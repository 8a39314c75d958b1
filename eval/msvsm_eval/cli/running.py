"""The commands that run configurations: one for each benchmark, `custom` and `robustness`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from msvsm.cli.terminal import finish
from msvsm_datasets.standin.parts import Part
from msvsm_eval.cli.options import (
    Footage,
    FootagePart,
    Queries,
    Root,
    RunOptions,
    Seed,
    Stamp,
    require_footage,
    with_run_options,
)

PAPER_PRESETS = ("paper", "paper-visual", "paper-audio")


def benchmark_command(name: str, summary: str, presets: Sequence[str] = ("default",)) -> Callable[..., None]:
    """The command for a benchmark that has no options of its own. It runs `presets` unless it is given others."""

    def command(
        options: RunOptions, root: Root = None, queries: Queries = "", stamp: Stamp = True, seed: Seed = 1
    ) -> None:
        _run(name, presets, options, root=root, queries=queries, stamp=stamp, seed=seed)

    command.__doc__ = f"Run configurations on {summary}. With none named, {', '.join(presets)}."
    return with_run_options(command)


@with_run_options
def ccweb(
    options: RunOptions,
    root: Root = None,
    queries: Queries = "",
    within_topic: Annotated[bool, Option("--within-topic", help="Compare a seed with its own topic only.")] = False,
    stamp: Stamp = True,
    seed: Seed = 1,
) -> None:
    """Run configurations on CC_WEB_VIDEO: MAP, precision and recall. With none named, the paper's three presets."""
    _run("ccweb", PAPER_PRESETS, options, root=root, queries=queries, within_topic=within_topic, stamp=stamp, seed=seed)


@with_run_options
def custom(
    options: RunOptions,
    root: Annotated[Path, Argument(help="A folder with refs/, queries/ and truth.csv.")],
    dataset: Annotated[str, Option(help="A data set from a plugin, in place of that layout.")] = "custom",
    queries: Queries = "",
    stamp: Stamp = True,
) -> None:
    """Run configurations on your own videos and truth. With none named, the preset `default`."""
    _run(dataset, ["default"], options, root=root, queries=queries, stamp=stamp)


@with_run_options
def robustness(
    options: RunOptions,
    footage: Footage = None,
    edits: Annotated[
        list[str] | None,
        Option(
            "--edit",
            metavar="NAME",
            help="Such as crop or pitch, or all of picture or of sound; repeat it.",
            show_default="all",
        ),
    ] = None,
    copies: Annotated[int, Option(min=1, max=1000, help="Copies at each strength, each of its own clip.")] = 10,
    seconds: Annotated[int, Option(min=1, max=60, help="The length of a copy, in seconds.")] = 12,
    part: FootagePart = Part.ALL,
    seed: Seed = 1,
) -> None:
    """Measure recall against the strength of one edit at a time. With no configuration named, `default`."""
    from msvsm_datasets.standin.make import make_edited_copies
    from msvsm_datasets.standin.robustness import RobustnessRecipe, edits_named

    require_footage(part, footage)
    recipe = RobustnessRecipe(edits_named(edits or ()), copies, seconds)
    _run(
        "robustness",
        ["default"],
        options,
        make=partial(make_edited_copies, recipe, footage=footage, part=part),
        seed=seed,
    )


def _run(name: str, presets: Sequence[str], options: RunOptions, **data: Any) -> None:
    from msvsm_eval.cli.benchmark import run_benchmark

    finish(run_benchmark(name, options.configs or presets, options, **data))
