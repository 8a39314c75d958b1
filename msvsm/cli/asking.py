"""The commands that say what changed between two cuts, what repeats, and what is airing."""

import json
import signal
import sys
import threading
from dataclasses import fields
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format
from msvsm.cli.terminal import INTERRUPTED, finish, progress_bar, report_folder, report_note, say
from msvsm.support.names import counted
from msvsm.support.output import OutputFolder


@app.command(epilog=examples("diff cut-3.mov cut-4.mov --report changes"))
def diff(
    old: Annotated[str, Argument(metavar="OLD", help="The earlier cut.")],
    new: Annotated[str, Argument(metavar="NEW", help="The later cut.")],
    config: options.ConfigName = None,
    output: options.OutputFormat = Format.TABLE,
    report: options.Report = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """List what was removed, added, replaced or moved between two cuts.

    Picture and sound are compared apart. Two encodes of one cut have no differences.
    """
    from msvsm.api import diff_pair
    from msvsm.cli.tables import print_changes
    from msvsm.library.index import Index, scratch_folder
    from msvsm.questions.recuts import Change

    page = report_folder(report)
    with (
        scratch_folder() as folder,
        progress_bar(quiet) as progress,
        Index(folder, config, jobs=jobs, progress=progress) as library,
    ):
        found = diff_pair(library, old, new)
        if output is Format.TABLE:
            print_changes(found)
        else:
            rows.print_rows(output, [field.name for field in fields(Change)], list(map(rows.row_of, found.changes)))
        if page:
            from msvsm.report.timelines import report_differences

            report_differences(page, library, found)
    finish(found.problems, report_note(page, quiet))


@app.command(
    epilog=examples("repeats season-1 --skip-lists season-1", "repeats monday.ts --min-seconds 10 --format csv")
)
def repeats(
    paths: Annotated[
        list[str], Argument(metavar="PATH", callback=options.expanded, help="Files, or folders to look through.")
    ],
    folder: Annotated[
        Path | None,
        Option("--index", metavar="DIR", help="Keep the descriptions in this index, and reuse those it has."),
    ] = None,
    config: options.ConfigName = None,
    min_seconds: Annotated[float, Option("--min-seconds", metavar="S", min=0, help="List nothing shorter.")] = 3.0,
    output: options.OutputFormat = Format.TABLE,
    report: options.Report = None,
    skip_lists: Annotated[
        Path | None,
        Option("--skip-lists", metavar="DIR", help="Write DIR/NAME.edl, by which Kodi and Jellyfin skip them."),
    ] = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Find what occurs twice or more, such as intros, credits, adverts and jingles.

    It looks across files and within each. An item is listed once, with all its occurrences.
    """
    from msvsm.cli.tables import print_repeats
    from msvsm.library.index import Index, kept_or_scratch
    from msvsm.questions.repeats import Occurrence, find_repeats

    page, lists = report_folder(report), OutputFolder(skip_lists) if skip_lists else None
    with (
        kept_or_scratch(folder) as place,
        progress_bar(quiet) as progress,
        Index(place, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        found = find_repeats(library, paths, min_seconds=min_seconds, exclude=exclude or ())
        if output is Format.TABLE:
            print_repeats(found)
        else:
            every = [rows.row_of(occurrence) for item in found.items for occurrence in item]
            rows.print_rows(output, [field.name for field in fields(Occurrence)], every)
        if page:
            from msvsm.report.timelines import report_repeats

            report_repeats(page, library, found)
    problems = found.problems
    if lists:
        written = found.write_skip_lists(lists)
        problems = [*problems, *written.problems]
        if not quiet:
            say(f"{counted(len(written.paths), 'skip list')} written in {skip_lists}")
    finish(problems, report_note(page, quiet))


def _time(text: str | None) -> str | None:
    try:
        return text and (datetime.now() if text.lower() == "now" else datetime.fromisoformat(text)).isoformat()
    except ValueError:
        raise typer.BadParameter(f"{text!r} is neither 'now' nor a time such as 2030-03-01T20:00:00+01:00") from None


@app.command(
    epilog=examples("monitor recording.ts --index adverts.index")
    + "\n  ffmpeg -i URL -c copy -f mpegts - | msvsm monitor - --index adverts.index --start-time now"
)
def monitor(
    stream: Annotated[str, Argument(metavar="FILE", help="A file that may still be growing, or - for standard input.")],
    folders: options.IndexDirs,
    config: options.ConfigName = None,
    start_time: Annotated[
        str | None,
        Option(
            "--start-time", metavar="ISO", callback=_time, help="When the stream started, or 'now'. It adds started_at."
        ),
    ] = None,
    wait: Annotated[
        float, Option("--wait", metavar="S", min=0, help="End when a file has not grown for so long.")
    ] = 60.0,
    min_score: options.MinScore = None,
    min_seconds: options.MinSeconds = None,
    evidence: options.Evidence = None,
) -> None:
    """Log what airs on a live stream, as one JSON line for each airing.

    A line comes within 20 seconds of stream after its airing's end. One in progress is printed when the input ends,
    or on Ctrl-C. References that are added to the index meanwhile are seen. It opens no network address.
    """
    from msvsm.library import Index
    from msvsm.questions import monitoring

    if stream == "-" and sys.stdin.isatty():
        raise typer.BadParameter("nothing is piped in", param_hint="FILE")
    start, stop = datetime.fromisoformat(start_time) if start_time else None, threading.Event()
    start = start and (start if start.tzinfo else start.astimezone())
    library = Index(folders, config)
    # Without a buffer, whose lock the reading thread would hold while Python ends.
    given = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) if stream == "-" else stream  # noqa: SIM115
    _on_interrupt(stop)
    acceptance = options.acceptance(min_score, min_seconds, evidence)
    for airing in monitoring.monitor(given, library, wait=wait, stop=stop, **acceptance):
        row = rows.match_row(airing, rows.match_columns(library.columns(), best=True))
        if stream == "-":  # as a path it would be written ./-
            row["query_id"] = stream
        if start:
            row["started_at"] = (start + timedelta(seconds=airing.query_start)).isoformat(timespec="milliseconds")
        print(json.dumps(row), flush=True)
    if stop.is_set():
        raise typer.Exit(INTERRUPTED)


def _on_interrupt(stop: threading.Event) -> None:
    """Have the first Ctrl-C, or any signal that stands for it, set `stop`. A second one ends the command at once."""

    def handle(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.default_int_handler)

    for number in signal.valid_signals():
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, handle)
