"""The commands that clear a library of duplicates."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format
from msvsm.cli.terminal import finish, progress_bar, report_folder, report_note

if TYPE_CHECKING:
    pass


@app.command(epilog=examples("dedupe downloads", "dedupe downloads --index library.index --report duplicates"))
def dedupe(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH", callback=options.expanded, help="Files or folders. Left out: all that the index holds."
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        Option("--index", metavar="DIR", help="Keep the work in this index, and compare with all that it holds."),
    ] = None,
    config: options.ConfigName = None,
    output: options.OutputFormat = Format.TABLE,
    report: options.Report = None,
    min_score: options.MinScore = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Group the files that are the same video.

    It suggests the copy to keep, and lists the clips that other files contain. It never deletes or moves anything.
    """
    if not paths and not folder:
        raise typer.BadParameter("give files or folders, or --index", param_hint="PATH")
    from msvsm.cli.duplicate_tables import print_duplicates
    from msvsm.duplicates import Copy, find_duplicates
    from msvsm.library import Index
    from msvsm.library.index import kept_or_scratch

    page = report_folder(report)
    with (
        kept_or_scratch(folder) as place,
        progress_bar(quiet) as progress,
        Index(place, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        found = find_duplicates(library, paths or None, ignore=ignore or (), exclude=exclude or (), min_score=min_score)
        copies = [{"group": n} | rows.row_of(copy) for n, group in enumerate(found.groups, 1) for copy in group]
        if output is Format.TABLE:
            print_duplicates(found)
        elif output is Format.CSV:
            rows.print_csv(["group", *(field.name for field in fields(Copy))], copies)
        else:
            rows.print_json({"duplicates": copies, "contained": [rows.row_of(one) for one in found.contained]})
        if page:
            from msvsm.report.page import report_duplicates

            report_duplicates(page, library, found, min_score=min_score)
    finish(found.problems, report_note(page, quiet))
