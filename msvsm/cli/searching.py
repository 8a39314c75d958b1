"""The commands that find what a video copies."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format
from msvsm.cli.terminal import finish, progress_bar, report_folder, report_note

if TYPE_CHECKING:
    from msvsm.config import Acceptance
    from msvsm.library import Examination, Index
    from msvsm.support.output import OutputFolder


@app.command(
    epilog=examples(
        "search upload.mp4 --index films.index --report evidence",
        "search uploads --index films.index --ignore intro.mp4 --format csv",
    )
)
def search(
    queries: Annotated[
        list[str], Argument(metavar="QUERY", callback=options.expanded, help="Files, or folders to look through.")
    ],
    folder: options.IndexDir,
    config: options.ConfigName = None,
    output: options.OutputFormat = Format.TABLE,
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
    """Find the parts of videos that were copied from an index.

    The indexed files themselves are not needed. A query that is in the index is not reported as its own copy.
    """
    from msvsm.library import Index

    page = report_folder(report)
    with (
        progress_bar(quiet) as progress,
        Index(folder, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        acceptance = _acceptance(min_score, min_seconds, evidence)
        found = library.examine(
            queries, ignore=ignore or (), exclude=exclude or (), trace=bool(page), itself=False, **acceptance
        )
        _present(library, found, output, show_all, page)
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
        acceptance = _acceptance(min_score, min_seconds, evidence)
        found = examine_pair(library, a, b, ignore=ignore or (), trace=bool(page), **acceptance)
        _present(library, found, output, show_all, page)
    finish(found.problems, report_note(page, quiet))


def _acceptance(min_score: float | None, min_seconds: float | None, evidence: options.Kind | None) -> "Acceptance":
    return {"min_score": min_score, "min_seconds": min_seconds, "evidence": evidence.value if evidence else None}


def _present(
    library: "Index", found: "Examination", output: Format, show_all: bool, page: "OutputFolder | None"
) -> None:
    from msvsm.cli.tables import print_matches

    matches = found.matches if show_all else found.accepted()
    if output is Format.TABLE:
        print_matches(matches, found.seconds)
    elif output is Format.CSV:
        rows.print_csv(rows.MATCH_COLUMNS, map(rows.row_of, matches))
    else:
        rows.print_json([rows.row_of(match) for match in matches])
    if page:
        from msvsm.report.page import report_matches

        report_matches(page, library, found, rejected=show_all)
