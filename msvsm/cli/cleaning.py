"""The commands that clear a library of duplicates."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format
from msvsm.cli.terminal import finish, progress_bar, report_folder, report_note
from msvsm.support.names import counted


@app.command(
    epilog=examples("dedupe downloads", "dedupe videos --protect videos/masters --plan plan.csv --report review")
)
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
    protect: Annotated[
        list[str] | None,
        Option("--protect", metavar="PATH", help="Never offer to remove what is in this folder or file. Repeatable."),
    ] = None,
    plan: Annotated[
        Path | None, Option("--plan", metavar="FILE", help="Write a table of what to keep and remove, for `apply`.")
    ] = None,
    ask_again: Annotated[
        bool, Option("--all", help="Also show the duplicates that the index remembers you chose to keep.")
    ] = False,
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

    The first file of a group holds all that the others do. Files that each have something of their own are listed as
    versions, and so are the clips that other files contain. It never deletes or moves anything.
    """
    if not paths and not folder:
        raise typer.BadParameter("give files or folders, or --index", param_hint="PATH")
    from msvsm.cleanup.plans import refuse_to_overwrite, write_plan
    from msvsm.cli.duplicate_tables import print_duplicates
    from msvsm.duplicates import Copy, find_duplicates
    from msvsm.library import Index
    from msvsm.library.index import kept_or_scratch
    from msvsm.report.wording import size

    page = report_folder(report)
    if plan:
        refuse_to_overwrite(plan)
    with (
        kept_or_scratch(folder) as place,
        progress_bar(quiet) as progress,
        Index(place, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        found = find_duplicates(
            library,
            paths or None,
            protect=protect or (),
            ignore=ignore or (),
            exclude=exclude or (),
            min_score=min_score,
            ask_again=ask_again,
        )
        if plan:
            write_plan(found, plan)
        copies = [{"group": n} | rows.row_of(copy) for n, group in enumerate(found.groups, 1) for copy in group]
        if output is Format.TABLE:
            print_duplicates(found)
        elif output is Format.CSV:
            rows.print_csv(["group", *(field.name for field in fields(Copy))], copies)
        else:
            versions = [[rows.row_of(one) for one in members] for members in found.versions]
            contained = [rows.row_of(one) for one in found.contained]
            rows.print_json({"duplicates": copies, "versions": versions, "contained": contained})
        if page:
            from msvsm.report.review import report_duplicates

            report_duplicates(page, library, found)
    notes = [report_note(page, quiet)]
    if plan and not quiet:
        notes.append(f"the plan is {plan}, and frees {size(sum(copy.frees for copy in found.spare))}")
    finish(found.problems, "; ".join(filter(None, notes)))


@app.command(epilog=examples("apply plan.csv --move-to removed --dry-run", "apply plan.csv --trash --index my.index"))
def apply(
    plan: Annotated[Path, Argument(metavar="PLAN", help="From `dedupe --plan`, or from its report.", readable=False)],
    move_to: Annotated[
        Path | None, Option("--move-to", metavar="DIR", help="Move the files here, from where `undo` puts them back.")
    ] = None,
    trash: Annotated[bool, Option("--trash", help="Send the files to the system's trash.")] = False,
    folder: Annotated[
        Path | None,
        Option("--index", metavar="DIR", help="Update this index, and remember the duplicates that the plan keeps."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check everything, and change nothing.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Take away the files that a plan marks `remove`.

    A row is skipped if the file or its keeper has changed or gone, or if the keeper is to be removed too. Nothing is
    erased. It is safe to stop at any moment, and to run again.
    """
    if trash == (move_to is not None):
        raise typer.BadParameter("give one of them", param_hint="--move-to, --trash")
    from msvsm import cleanup
    from msvsm.report.wording import short_name, size

    with progress_bar(quiet) as progress:
        done = cleanup.apply(plan, move_to=move_to, trash=trash, index=folder, dry_run=dry_run, progress=progress)
    verb = "would move" if dry_run else "moved"
    for path in done.removed:
        print(f"{verb} {short_name(path)}")
    summary = f"{verb} {counted(len(done.removed), 'file')} to {move_to or 'the trash'}"
    summary += f", beside {len(done.removed_before):,} moved before" if done.removed_before else ""
    summary += f"; emptying it frees {size(done.bytes)}" if done.removed else ""
    finish(done.problems, "" if quiet else summary)


@app.command(epilog=examples("undo removed"))
def undo(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that `apply --move-to` was given.")],
    quiet: options.Quiet = False,
) -> None:
    """Put back the files that `apply --move-to` moved.

    It overwrites nothing: a file whose place has been taken stays in DIR, and is named.
    """
    from msvsm import cleanup
    from msvsm.report.wording import short_name

    done = cleanup.undo(folder)
    for path in done.restored:
        print(f"put back {short_name(path)}")
    finish(done.problems, "" if quiet else f"put back {counted(len(done.restored), 'file')}")
