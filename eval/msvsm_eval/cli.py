"""The `msvsm-eval` command."""

from pathlib import Path

import typer

from msvsm_datasets.standin.parts import Part

app = typer.Typer()


@app.callback()
def commands() -> None:
    """Measure how well configurations find copies."""


@app.command()
def make(
    benchmark: str,
    out: Path,
    footage: Path | None = None,
    seed: int = 1,
    part: Part = Part.ALL,
    groups: Path | None = None,
    jobs: int | None = None,
) -> None:
    """Write a stand-in."""
    from msvsm_datasets.standin.make import make_stand_in

    make_stand_in(benchmark, out, seed=seed, footage=footage, part=part, groups=groups, jobs=jobs)


def main() -> None:
    app()
