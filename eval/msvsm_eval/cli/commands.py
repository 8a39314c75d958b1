"""The `msvsm-eval` program with all of its commands. `--help` lists them in the order of this file."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from msvsm.cli.terminal import finish, progress_bar, say
from msvsm_datasets.standin.parts import Part
from msvsm_eval.calibration import calibrate
from msvsm_eval.cli.options import (
    Benchmark,
    Footage,
    FootagePart,
    Format,
    Frames,
    Jobs,
    Labels,
    Note,
    Queries,
    Seed,
    Size,
    Stamp,
    listed,
    require_footage,
)
from msvsm_eval.cli.running import PAPER_PRESETS, benchmark_command, ccweb, custom, robustness
from msvsm_eval.projection import train_projection
from msvsm_eval.verifier import train_verifier
from msvsm_eval.vocabulary import train_vocabulary

app = typer.Typer(
    help="Measure how well configurations find copies.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command("muscle")(benchmark_command("muscle", "MUSCLE-VCD-2007: Q, QS and QF", PAPER_PRESETS))
app.command()(ccweb)
app.command("vcdb")(benchmark_command("vcdb", "VCDB: the overlap of copied segments, and MAP"))
app.command("vcsl")(benchmark_command("vcsl", "VCSL: the overlap of copied segments in listed pairs"))
app.command("fivr")(benchmark_command("fivr", "FIVR-200K or FIVR-5K: MAP and µAP on its three tasks"))
app.command("vsc22")(benchmark_command("vsc22", "VSC22: descriptor and matching µAP"))
app.command()(custom)
app.command()(robustness)


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN_DIR...", help="The --out folders of earlier runs or reports.")],
    out: Annotated[Path, Option(help="The folder for the report.")],
    predictions: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Another method's predictions, as for `score`; repeat it.")
    ] = None,
    labels: Labels = None,
    note: Note = "",
    frames: Frames = True,
    stamp: Stamp = True,
) -> None:
    """Merge finished runs and other methods' predictions, and draw them again. Nothing runs, and no video is needed."""
    from msvsm_eval.cli.reporting import read_labels, write_report

    write_report(runs, predictions or (), out, read_labels(labels), note, frames=frames, stamp=stamp)


@app.command()
def make(
    benchmark: Annotated[Benchmark, Argument(help="The benchmark to imitate.")],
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

    if groups and benchmark is not Benchmark.CCWEB:
        raise typer.BadParameter("only ccweb is made of groups", param_hint="--groups")
    require_footage(part, footage or groups)
    with progress_bar() as progress:
        workers = Workers(jobs, progress=progress)
        problems = make_stand_in(
            benchmark.value,
            out,
            seed=seed,
            footage=footage,
            part=part,
            groups=groups,
            distractors=distractors,
            size=size,
            workers=workers,
        )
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

    The columns are query_id, ref_id and score; for segments also query_start, query_end, ref_start and ref_end.

    Rows whose optional column `accepted` is 0 count only in rankings.
    """
    from msvsm_eval.cli.scoring import print_scores

    print_scores(benchmark, root, predictions, format, listed(queries), present_only=present)


@app.command("list")
def list_installed() -> None:
    """Show the installed presets and plugins."""
    from msvsm_eval.cli.listing import print_installed

    print_installed()


for training in (calibrate, train_vocabulary, train_projection, train_verifier):
    app.command(rich_help_panel="Training")(training)
