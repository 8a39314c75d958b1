"""The commands that make an index and look after it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from msvsm.cli import options, rows
from msvsm.cli.app import app, examples
from msvsm.cli.options import Format
from msvsm.cli.terminal import finish, progress_bar, say
from msvsm.errors import StorageError
from msvsm.support.names import counted, inert_path, printable


@app.command(
    epilog=examples(
        "index films adverts --index library.index --exclude '*.proxy.mp4'",
        "index --manifest assets.csv --index library.index",
    )
)
def index(
    folder: options.IndexDir,
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH", callback=options.expanded, help="Files, or folders to look through.")
    ] = None,
    manifest: Annotated[
        Path | None,
        Option(
            "--manifest",
            metavar="FILE",
            help="A table of files: path, and any id and columns to give back with matches.",
        ),
    ] = None,
    config: options.ConfigName = None,
    exclude: options.Exclude = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Add videos to an index, or bring it up to date.

    Only new and changed files are read. Work is saved as it goes, so a run that was stopped can be run again.
    """
    if not (paths or manifest):
        raise typer.BadParameter("give files or folders, or --manifest", param_hint="PATH")
    from msvsm.library import Index

    with progress_bar(quiet) as progress:
        library = Index(folder, config, jobs=jobs, scheduler=scheduler, progress=progress)
        added = library.add(paths or (), exclude=exclude or (), manifest=manifest)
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


@app.command(epilog=examples("info --index films.index --check"))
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


@app.command(epilog=examples("remove films/old.mkv --index films.index", "remove --missing --index films.index"))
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


def _print_names(names: list[str], output: Format) -> None:
    if output is Format.TABLE:
        for name in names:
            print(printable(name))
    elif output is Format.CSV:
        rows.print_csv(["path"], ({"path": inert_path(name)} for name in names))
    else:
        rows.print_json(names)
