"""The commands. Each imports the library only when it runs, so that `--help` is instant."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.options import Format
from msvsm.cli.terminal import finish, progress_bar, say
from msvsm.errors import StorageError
from msvsm.support.names import counted, inert_path, printable

if TYPE_CHECKING:
    from msvsm.config import Acceptance
    from msvsm.library import Examination, Index
    from msvsm.support.output import OutputFolder

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  msvsm {line}" for line in lines)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"msvsm {version('msvsm')}")
        raise typer.Exit


@app.callback(epilog=_examples("index films --index films.index", "search upload.mp4 --index films.index"))
def main(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find which parts of a video were copied from which others, by picture and by sound.

    Exit codes: 0 done, match or not; 1 failed; 2 wrong usage; 3 done, but some files were skipped or only partly read.
    """


@app.command(epilog=_examples("index films adverts --index library.index --exclude '*.proxy.mp4'"))
def index(
    paths: Annotated[
        list[str], Argument(metavar="PATH", callback=options.expanded, help="Files, or folders to look through.")
    ],
    folder: options.IndexDir,
    config: options.ConfigName = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Add videos to an index, or bring it up to date.

    Only new and changed files are read. Work is saved as it goes, so a run that was stopped can be run again.
    """
    from msvsm.library import Index

    with progress_bar(quiet) as progress:
        library = Index(folder, config, jobs=jobs, scheduler=scheduler, progress=progress)
        added = library.add(paths, exclude=exclude or ())
    for name, why in added.renewed.items() if not quiet else ():
        say(f"described again {name}: {why}")
    counts = {
        "already known by content": len(added.reused),
        "moved": len(added.moved),
        "unchanged": len(added.unchanged),
        "skipped": sum(not problem.partly_read for problem in added.problems),
    }
    notes = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    holds = counted(library.info().videos, "video")
    finish(
        added.problems,
        "" if quiet else f"{len({*added.described, *added.renewed}):,} described{notes}; the index holds {holds}",
    )


@app.command(
    epilog=_examples(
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

    page = _report_folder(report)
    with (
        progress_bar(quiet) as progress,
        Index(folder, config, jobs=jobs, scheduler=scheduler, progress=progress) as library,
    ):
        acceptance = _acceptance(min_score, min_seconds, evidence)
        found = library.examine(
            queries, ignore=ignore or (), exclude=exclude or (), trace=bool(page), itself=False, **acceptance
        )
        _present(library, found, output, show_all, page)
    finish(found.problems, _report_note(page, quiet))


@app.command(epilog=_examples("compare upload.mp4 film.mkv --report evidence"))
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

    page = _report_folder(report)
    with (
        scratch_folder() as folder,
        progress_bar(quiet) as progress,
        Index(folder, config, jobs=jobs, progress=progress) as library,
    ):
        acceptance = _acceptance(min_score, min_seconds, evidence)
        found = examine_pair(library, a, b, ignore=ignore or (), trace=bool(page), **acceptance)
        _present(library, found, output, show_all, page)
    finish(found.problems, _report_note(page, quiet))


@app.command(epilog=_examples("dedupe downloads", "dedupe downloads --index library.index --report duplicates"))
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
    from msvsm.api import kept_or_scratch
    from msvsm.cli.tables import print_duplicates
    from msvsm.duplicates import Copy, find_duplicates
    from msvsm.library import Index

    page = _report_folder(report)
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
    finish(found.problems, _report_note(page, quiet))


@app.command(epilog=_examples("info --index films.index --check"))
def info(
    folder: options.IndexDir,
    output: options.OutputFormat = Format.TABLE,
    check: Annotated[bool, Option("--check", help="Verify every checksum, and say how to mend any damage.")] = False,
    files: Annotated[bool, Option("--files", help="List the indexed files in place of the totals.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Say what an index holds."""
    from msvsm.cli import tables
    from msvsm.library import Index

    library = Index(folder)
    if check and (damaged := library.check()):
        for problem in damaged:
            say(f"{problem.path}: {problem.cause}")
        raise StorageError(
            f"{folder}: the index is damaged. To mend it, run `msvsm remove --damaged --index DIR`, "
            f"then `msvsm index` again for the {counted(len(damaged), 'file')} named above"
        )
    if files:
        _print_names(library.names(), output)
    elif output is Format.TABLE:
        tables.print_info(library.info())
    elif output is Format.CSV:
        totals = rows.row_of(library.info())
        rows.print_csv(list(totals), [totals])
    else:
        rows.print_json(asdict(library.info()) | {"settings": library.config.as_table()})
    finish([], "every checksum holds" if check and not quiet else "")


@app.command(epilog=_examples("remove films/old.mkv --index films.index", "remove --missing --index films.index"))
def remove(
    folder: options.IndexDir,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", callback=options.expanded, help="Files or folders, which need not exist any more."),
    ] = None,
    missing: Annotated[
        bool, Option("--missing", help="Only the files that are gone. Refuses if a folder seems to be offline.")
    ] = False,
    damaged: Annotated[bool, Option("--damaged", help="The files that `info --check` names.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Take files out of an index.

    The space is given back. The files themselves are not touched.
    """
    if damaged == bool(paths or missing):
        raise typer.BadParameter("give files, folders or --missing; or else --damaged alone", param_hint="PATH")
    from msvsm.library import Index

    library = Index(folder)
    if damaged:
        removed = library.remove_damaged()
    else:
        removed = library.remove_missing(paths or ()) if missing else library.remove(paths or ())
    holds = counted(library.info().videos, "video")
    if not removed.space_freed:
        say(f"{folder}: the disk is too full to give the space back now; the next `index` or `remove` will")
    finish(removed.problems, "" if quiet else f"{len(removed.names):,} removed; the index holds {holds}")


def _acceptance(min_score: float | None, min_seconds: float | None, evidence: options.Kind | None) -> "Acceptance":
    return {"min_score": min_score, "min_seconds": min_seconds, "evidence": evidence.value if evidence else None}


def _report_folder(path: Path | None) -> "OutputFolder | None":
    from msvsm.support.output import OutputFolder

    return OutputFolder(path, "index.html") if path else None


def _report_note(page: "OutputFolder | None", quiet: bool) -> str:
    return f"the report is {page.path / 'index.html'}" if page and not quiet else ""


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


def _print_names(names: list[str], output: Format) -> None:
    if output is Format.TABLE:
        for name in names:
            print(printable(name))
    elif output is Format.CSV:
        rows.print_csv(["path"], ({"path": inert_path(name)} for name in names))
    else:
        rows.print_json(names)
