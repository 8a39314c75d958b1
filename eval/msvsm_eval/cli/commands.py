"""The commands, and their help."""

from collections.abc import Sequence
from functools import partial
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
    Footage,
    FootagePart,
    Format,
    Frames,
    Imitable,
    Jobs,
    Labels,
    Note,
    Out,
    Queries,
    Request,
    Root,
    Scheduler,
    Seed,
    Settings,
    Size,
    Stamp,
    Sweeps,
    listed,
)
from msvsm_eval.projection import train_projection
from msvsm_eval.verifier import train_verifier
from msvsm_eval.vocabulary import train_vocabulary

PAPER_PRESETS = ("paper", "paper-visual", "paper-audio")

app = typer.Typer(help="Measure how well configurations find copies.", no_args_is_help=True, add_completion=False)


def _benchmark_command(name: str, summary: str, usual: Sequence[str]) -> None:
    def command(
        root: Root = None, configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None,
        queries: Queries = "", out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None,
        scheduler: Scheduler = None, labels: Labels = None, note: Note = "", stamp: Stamp = True, seed: Seed = 1,
    ) -> None:  # fmt: skip
        asked = root, configs, settings, sweeps, queries, out, cache, frames, jobs, scheduler, labels, note, stamp
        _run(name, Request(*asked, seed), usual)

    app.command(name, help=f"Run configurations on {summary}. With none named, {', '.join(usual)}.")(command)


_benchmark_command("muscle", "MUSCLE-VCD-2007: Q, QS and QF", PAPER_PRESETS)


@app.command()
def ccweb(
    root: Root = None, configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None, queries: Queries = "",
    within_topic: Annotated[bool, Option("--within-topic", help="Compare a seed with its own topic only.")] = False,
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
    labels: Labels = None, note: Note = "", stamp: Stamp = True, seed: Seed = 1,
) -> None:  # fmt: skip
    """Run configurations on CC_WEB_VIDEO: MAP, precision and recall. With none named, the paper's three presets."""
    _run("ccweb", Request(**locals()), PAPER_PRESETS)


_benchmark_command("vcdb", "VCDB: the overlap of copied segments, and MAP", ["default"])
_benchmark_command("vcsl", "VCSL: the overlap of copied segments in listed pairs", ["default"])
_benchmark_command("fivr", "FIVR-200K or FIVR-5K: MAP and µAP on its three tasks", ["default"])
_benchmark_command("vsc22", "VSC22: descriptor and matching µAP", ["default"])


@app.command()
def custom(
    root: Annotated[Path, Argument(help="A folder with refs/, queries/ and truth.csv.")],
    dataset: Annotated[str, Option(help="A data set from a plugin, in place of that layout.")] = "custom",
    configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None, queries: Queries = "",
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
    labels: Labels = None, note: Note = "", stamp: Stamp = True,
) -> None:  # fmt: skip
    """Run configurations on your own videos and truth. With none named, the preset `default`."""
    asked = root, configs, settings, sweeps, queries, out, cache, frames, jobs, scheduler, labels, note, stamp
    _run(dataset, Request(*asked), ["default"])


def _run(name: str, request: Request, usual: Sequence[str]) -> None:
    from msvsm_eval.cli.benchmark import run_benchmark

    finish(run_benchmark(name, request.configs or usual, request))


@app.command()
def robustness(
    footage: Footage = None,
    edits: Annotated[
        list[str] | None,
        Option("--edit", metavar="NAME", help="Such as crop or pitch, or all of picture or of sound; repeat it.",
               show_default="all"),
    ] = None,
    copies: Annotated[int, Option(min=1, max=1000, help="Copies at each strength, each of its own clip.")] = 10,
    seconds: Annotated[int, Option(min=1, max=60, help="The length of a copy, in seconds.")] = 12,
    part: FootagePart = Part.ALL, configs: Configs = None, settings: Settings = None, sweeps: Sweeps = None,
    out: Out = None, cache: Cache = None, frames: Frames = True, jobs: Jobs = None, scheduler: Scheduler = None,
    labels: Labels = None, note: Note = "", seed: Seed = 1,
) -> None:  # fmt: skip
    """Measure recall against the strength of one edit at a time. With no configuration named, `default`."""
    from msvsm_datasets.standin.make import make_edited_copies
    from msvsm_datasets.standin.robustness import RobustnessRecipe, edits_named
    from msvsm_eval.cli.benchmark import run_benchmark

    _require_footage(part, footage)
    recipe = RobustnessRecipe(edits_named(edits or ()), copies, seconds)
    request = Request(None, configs, settings, sweeps, "", out, cache, frames, jobs, scheduler, labels, note)
    make = partial(make_edited_copies, recipe, seed=seed, footage=footage, part=part)
    finish(run_benchmark("robustness", configs or ["default"], request, lambda root, pool: make(root, workers=pool)))


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN_DIR...", help="The --out folders of earlier runs or reports.")],
    out: Annotated[Path, Option(help="The folder for the report.")],
    predictions: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Another method's predictions, as for `score`; repeat it.")
    ] = None,
    labels: Labels = None, note: Note = "", frames: Frames = True, stamp: Stamp = True,
) -> None:  # fmt: skip
    """Merge finished runs and other methods' predictions, and draw them again. Nothing runs, and no video is needed."""
    from msvsm_eval.cli.reporting import read_labels, write_report

    write_report(runs, predictions or (), out, read_labels(labels), note, frames=frames, stamp=stamp)


def _require_footage(part: Part, footage: Path | None) -> None:
    if part is not Part.ALL and not footage:
        raise typer.BadParameter("it splits footage, so it needs --footage", param_hint="--part")


@app.command()
def make(
    benchmark: Annotated[Imitable, Argument(help="The benchmark to imitate.")],
    out: Annotated[Path, Argument(help="The folder to write.")],
    footage: Footage = None,
    seed: Seed = 1,
    part: FootagePart = Part.ALL,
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
    _require_footage(part, footage or groups)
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
    predictions: Annotated[Path, Argument(help="A CSV file, or a ranking in FIVR's JSON.")],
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
