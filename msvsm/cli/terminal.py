"""How a command talks to a terminal, and how it ends. Results go to standard output; all else to standard error."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from msvsm.errors import MsvsmError
from msvsm.records import Problem
from msvsm.support.names import printable
from msvsm.support.output import OutputFolder
from msvsm.work import ONE_THREAD, collect_seldom

if TYPE_CHECKING:
    from msvsm.work.jobs import Progress

FAILED, INCOMPLETE, INTERRUPTED = 1, 3, 130


def run(app: typer.Typer, name: str) -> None:
    """Run a command line. A failure is one line and exit code 1; set MSVSM_DEBUG to see its traceback."""
    os.environ.update(ONE_THREAD | dict(os.environ))
    collect_seldom()
    for stop in (one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP", "SIGBREAK")):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)  # so that workers and scratch files go with us
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # a name's bytes come out as they are
    try:
        typer.main.get_command(app)(prog_name=name, windows_expand_args=False)  # it would expand quoted globs too
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if os.environ.get("MSVSM_DEBUG"):
            raise
        expected = isinstance(error, MsvsmError | OSError)
        say(f"{name}: {error}" if expected else f"{name}: unexpected {error!r}; MSVSM_DEBUG=1 shows where")
        sys.exit(FAILED)


def say(message: str) -> None:
    """Print a line for people, on standard error."""
    print(printable(message), file=sys.stderr)


def name_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        say(f"{'partly read' if problem.partly_read else 'skipped'} {problem.path}: {problem.cause}")


def finish(problems: Sequence[Problem], summary: str = "") -> None:
    """Name each file that was skipped or only partly read, and exit with 3 if there are any."""
    sys.stdout.flush()
    name_problems(problems)
    if summary:
        say(summary)
    if problems:
        raise typer.Exit(INCOMPLETE)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Progress | None]:
    """A bar with the time left, for an `Index` to report to. None when standard error is not a terminal."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    bars = progress.Progress(
        *columns,
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=600,
    )
    shown: dict[str, progress.TaskID] = {}

    def report(stage: str, done: float, total: float) -> None:
        if stage not in shown:
            shown[stage] = bars.add_task(stage)
            bars.start()
        bars.update(shown[stage], completed=done, total=total)
        if done >= total:
            bars.remove_task(shown.pop(stage))
        if not shown:
            bars.stop()  # between stages the terminal is free for results

    try:
        yield report
    finally:
        bars.stop()


def report_folder(path: Path | None) -> OutputFolder | None:
    """The folder for `--report`, if one was asked for. It is checked now, before the long work."""
    return OutputFolder(path, "index.html") if path else None


def report_note(page: OutputFolder | None, quiet: bool) -> str:
    return f"the report is {page.path / 'index.html'}" if page and not quiet else ""
