"""The program that the commands belong to. Each imports the library only when it runs, so `--help` is instant."""

from typing import Annotated

import typer
from typer import Option

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  msvsm {line}" for line in lines)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"msvsm {version('msvsm')}")
        raise typer.Exit


@app.callback(epilog=examples("index films --index films.index", "search upload.mp4 --index films.index"))
def main(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find which parts of a video were copied from which others, by picture and by sound.

    Exit codes: 0 done, match or not; 1 failed; 2 wrong usage; 3 done, but some files were skipped or only partly read.
    """
