"""The commands that find what a video copies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format, SearchFormat
from msvsm.cli.terminal import finish, progress_bar, report_folder, report_note, say
from msvsm.support.names import counted

if TYPE_CHECKING:
    from msvsm.config import Acceptance
    from msvsm.library import Examination, Index
    from msvsm.support.output import OutputFolder


@app.command(
    epilog=examples(
        "search upload.mp4 --index films.index --report evidence",
        "search uploads --index films.index --ignore intro.mp4 --format csv",
        "search screenshot.png --index films.index --index series.index",
        "search final-cut.mov --index rushes.index --format edl > final-cut.edl",
    )
)
def search(
    queries: Annotated[
        list[str],
        Argument(metavar="QUERY", callback=options.expanded, help="Videos, pictures, or folders to look through."),
    ],
    folders: options.IndexDirs,
    config: options.ConfigName = None,
    best: Annotated[
        bool, Option("--best", help="For each stretch of a query, only the reference that explains it best.")
    ] = False,
    output: Annotated[
        SearchFormat,
        Option(
            "--format", case_sensitive=False, help="A table is for people; edl and otio are edit lists of one video."
        ),
    ] = SearchFormat.TABLE,
    show_all: options.ShowAll = False,
    report: options.Report = None,
    min_score: options.MinScore = None,
    min_seconds: options.MinSeconds = None,
    evidence: options.Evidence = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Find the parts of videos that were copied from an index, or the video that a picture is from.

    The indexed files themselves are not needed. A query that is in the index is not reported as its own copy.
    """
    is_edit_list = output in (SearchFormat.EDL, SearchFormat.OTIO)
    if is_edit_list and (len(queries) > 1 or Path(queries[0]).is_dir() or show_all or report):
        raise typer.BadParameter(f"{output} is for one video, and without --all or --report", param_hint="--format")
    from msvsm.library import Index

    page = report_folder(report)
    with (
        progress_bar(quiet) as progress,
        Index(folders, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        acceptance = options.acceptance(min_score, min_seconds, evidence)
        if is_edit_list:
            return _print_edit_list(queries[0], library, output, ignore or [], acceptance, quiet)
        found = library.examine(
            queries, best=best, ignore=ignore or (), exclude=exclude or (), trace=bool(page), itself=False, **acceptance
        )
        _present(library, found, Format(output), show_all, page, best=best)
    if not (found.seconds or found.problems):
        say(f"nothing was searched: there is no video or picture in {', '.join(queries)}")
    finish(found.problems, report_note(page, quiet))


@app.command(epilog=examples("compare upload.mp4 film.mkv --report evidence"))
def compare(
    a: Annotated[str, Argument(metavar="A", help="The query: the suspected copy.")],
    b: Annotated[str, Argument(metavar="B", help="The reference: the original.")],
    config: options.ConfigName = None,
    output: options.OutputFormat = Format.TABLE,
    show_all: options.ShowAll = False,
    report: options.Report = None,
    min_score: options.MinScore = None,
    min_seconds: options.MinSeconds = None,
    evidence: options.Evidence = None,
    ignore: options.Ignore = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Find the parts of A that were copied from B.

    It needs no index, and leaves nothing behind.
    """
    from msvsm.api import examine_pair
    from msvsm.library.index import Index, scratch_folder

    page = report_folder(report)
    with (
        scratch_folder() as folder,
        progress_bar(quiet) as progress,
        Index(folder, config, jobs=jobs, progress=progress) as library,
    ):
        acceptance = options.acceptance(min_score, min_seconds, evidence)
        found = examine_pair(library, a, b, ignore=ignore or (), trace=bool(page), **acceptance)
        _present(library, found, output, show_all, page)
    finish(found.problems, report_note(page, quiet))


def _print_edit_list(
    query: str, library: "Index", output: SearchFormat, ignore: list[str], acceptance: "Acceptance", quiet: bool
) -> None:
    from msvsm.questions.edits import edit_list

    edits = edit_list(query, library, ignore=ignore, **acceptance)
    print(edits.edl() if output is SearchFormat.EDL else edits.otio(), end="")
    exact = sum(event.exact for event in edits.events)
    finish(edits.problems, "" if quiet else f"{counted(len(edits.events), 'event')}, {exact:,} checked frame by frame")


def _present(
    library: "Index",
    found: "Examination",
    output: Format,
    show_all: bool,
    page: "OutputFolder | None",
    *,
    best: bool = False,
) -> None:
    from msvsm.cli.tables import print_matches

    matches = found.matches if show_all else found.accepted()
    if output is Format.TABLE:
        print_matches(matches, found.seconds, found.statuses(), best=best)
    else:
        columns = rows.match_columns(library.columns(), best=best)
        rows.print_rows(output, columns, [rows.match_row(match, columns) for match in matches])
    if page:
        from msvsm.report.page import report_matches

        report_matches(page, library, found, rejected=show_all)
