"""The commands, and their help."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from msvsm.cli.terminal import finish, progress_bar, say
from msvsm_datasets.standin.parts import Part
from msvsm_eval.calibration import calibrate
from msvsm_eval.cli.options import (
    Cache,
    Configs,
    Format,
    Frames,
    Imitable,
    Jobs,
    Out,
    Queries,
    Request,
    Root,
    Scheduler,
    Seed,
    Settings,
    Size,
    Sweeps,
    listed,
)
from msvsm_eval.projection import train_projection
from msvsm_eval.verifier import train_verifier
from msvsm_eval.vocabulary import train_vocabulary

PAPER_PRESETS = ("paper", "paper-visual", "paper-audio")

app = typer.Typer(help="Measure how well configurations find copies.", no_args_is_help=True, add_completion=False)


@app.command()
def muscle(
    root: Root = None, configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None, queries: Queries = "",
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
    seed: Seed = 1,
) -> None:  # fmt: skip
    """Run configurations on MUSCLE-VCD-2007: Q, QS and QF. With none named, the paper's three presets."""
    _benchmark("muscle", Request(**locals()))


@app.command()
def ccweb(
    root: Root = None, configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None, queries: Queries = "",
    within_topic: Annotated[bool, Option("--within-topic", help="Compare a seed with its own topic only.")] = False,
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
    seed: Seed = 1,
) -> None:  # fmt: skip
    """Run configurations on CC_WEB_VIDEO: MAP, precision and recall. With none named, the paper's three presets."""
    _benchmark("ccweb", Request(**locals()))


@app.command()
def custom(
    root: Annotated[Path, Argument(help="A folder with refs/, queries/ and truth.csv.")],
    dataset: Annotated[str, Option(help="A data set from a plugin, in place of that layout.")] = "custom",
    configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None, queries: Queries = "",
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
) -> None:  # fmt: skip
    """Run configurations on your own videos and truth. With none named, the preset `default`."""
    request = Request(root, configs or ["default"], settings, sweeps, queries, out, cache, frames, jobs, scheduler)
    _benchmark(dataset, request)


def _benchmark(name: str, request: Request) -> None:
    from msvsm_eval.cli.benchmark import run_benchmark

    finish(run_benchmark(name, request.configs or PAPER_PRESETS, request))


@app.command()
def make(
    benchmark: Annotated[Imitable, Argument(help="The benchmark to imitate.")],
    out: Annotated[Path, Argument(help="The folder to write.")],
    footage: Annotated[Path | None, Option(help="Cut from the videos in this folder; else generate scenes.")] = None,
    seed: Seed = 1,
    part: Annotated[Part, Option(help="Use a third of the footage's scenes, the other two thirds, or all.")] = Part.ALL,
    size: Annotated[
        Size | None, Option(help="How much video: small or full.", show_default="full with footage, else small")
    ] = None,
    groups: Annotated[Path | None, Option(help="For ccweb: a CSV (file,group) of existing near-duplicates.")] = None,
    distractors: Annotated[Path | None, Option(help="Link this folder's videos in as further references.")] = None,
    jobs: Jobs = None,
) -> None:
    """Write a stand-in: edited copies among lookalikes, in a benchmark's own layout."""
    from msvsm.work.jobs import Workers
    from msvsm_datasets.standin.make import make_stand_in

    if groups and benchmark is not Imitable.CCWEB:
        raise typer.BadParameter("only ccweb is made of groups", param_hint="--groups")
    if part is not Part.ALL and not (footage or groups):
        raise typer.BadParameter("it splits footage, so it needs --footage", param_hint="--part")
    with progress_bar() as progress:
        workers = Workers(jobs, progress=progress)
        problems = make_stand_in(
            benchmark.value, out, seed=seed, footage=footage, part=part, groups=groups, distractors=distractors,
            size=size, workers=workers,
        )  # fmt: skip
    say(f"Wrote a stand-in. Run it with: msvsm-eval {benchmark} {out}")
    finish(problems)


@app.command()
def score(
    benchmark: Annotated[str, Argument(help="muscle, ccweb, fivr, vcsl, vcdb, vsc22, custom, or a plugin's.")],
    root: Annotated[Path, Argument(help="The folder of its annotations; no videos are needed.")],
    predictions: Annotated[Path, Argument(help="A CSV file.")],
    format: Annotated[Format, Option(help="JSON has every figure, the table only the headline.")] = Format.TABLE,
    queries: Queries = "",
    present: Annotated[bool, Option("--present", help="Leave absent videos out of the truth, as a run does.")] = False,
) -> None:
    """Score anyone's predictions.

    The columns are query_id, ref_id and score; for segments also query_start, query_end, ref_start and ref_end. Rows whose optional column `accepted` is 0 count only in rankings.
    """  # noqa: E501 (the help keeps line breaks)
    from msvsm_eval.cli.scoring import print_scores

    print_scores(benchmark, root, predictions, format, listed(queries), present_only=present)


@app.command("list")
def list_installed() -> None:
    """Show the installed presets and plugins."""
    from msvsm_eval.cli.listing import print_installed

    print_installed()


for training in (calibrate, train_vocabulary, train_projection, train_verifier):
    app.command(rich_help_panel="Training")(training)
