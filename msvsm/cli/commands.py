"""The commands."""

from pathlib import Path

import typer

from msvsm.cli import rows
from msvsm.cli.terminal import finish, progress_bar

app = typer.Typer()


@app.command()
def index(paths: list[str], index: Path = typer.Option(), config: str | None = None, jobs: int | None = None) -> None:
    from msvsm.index import Index

    with progress_bar() as progress:
        finish(Index(index, config, jobs=jobs, progress=progress).add(paths).problems)


@app.command()
def search(
    paths: list[str],
    index: Path = typer.Option(),
    config: str | None = None,
    jobs: int | None = None,
    format: str = "csv",
    all: bool = typer.Option(False, "--all"),
) -> None:
    from msvsm.index import Index

    found = Index(index, config, jobs=jobs).examine(paths, itself=False)
    rows.print_csv(rows.MATCH_COLUMNS, map(rows.row_of, found.matches if all else found.accepted()))
    finish(found.problems)


@app.command()
def compare(
    a: str,
    b: str,
    config: str | None = None,
    jobs: int | None = None,
    format: str = "csv",
    all: bool = typer.Option(False, "--all"),
) -> None:
    from msvsm.api import Index, examine_pair, scratch_folder

    with scratch_folder() as folder:
        found = examine_pair(Index(folder, config, jobs=jobs), a, b)
    rows.print_csv(rows.MATCH_COLUMNS, map(rows.row_of, found.matches if all else found.accepted()))
    finish(found.problems)
