"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from msvsm_datasets.standin.parts import Part


class Imitable(StrEnum):
    """The benchmarks that have a stand-in."""

    MUSCLE = "muscle"
    CCWEB = "ccweb"
    VCDB = "vcdb"
    VCSL = "vcsl"
    FIVR = "fivr"
    VSC22 = "vsc22"


class Size(StrEnum):
    SMALL = "small"
    FULL = "full"


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Root = Annotated[Path | None, Argument(help="The data set's folder. Left out, a stand-in is generated.")]
Configs = Annotated[list[str] | None, Option("--config", metavar="C", help="A preset or a TOML file; repeat it.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting in every one.")]
Sweeps = Annotated[list[str] | None, Option("--sweep", metavar="KEY=A,B,C", help="Run each value; several multiply.")]
Queries = Annotated[str, Option(metavar="1,5", help="Only these queries, by number or name.", show_default=False)]
Out = Annotated[Path | None, Option(help="The folder for the report.", show_default="results/<command>")]
Cache = Annotated[Path | None, Option(help="The folder that keeps features.", show_default="your cache folder")]
Frames = Annotated[bool, Option(help="Show frames of the videos in the report.")]
Labels = Annotated[list[str] | None, Option("--label", metavar="NAME=LABEL", help="Rename a configuration.")]
Note = Annotated[str, Option(metavar="TEXT", help="Words on the data, for the top of each page.", show_default=False)]
Stamp = Annotated[bool, Option(help="Name the data on each figure. A stand-in's figures always do.")]
Footage = Annotated[Path | None, Option(help="Cut from the videos in this folder; else generate scenes.")]
FootagePart = Annotated[Part, Option(help="Use a third of the footage's scenes, the other two thirds, or all.")]
Jobs = Annotated[
    int | None, Option(min=0, metavar="N", help="Worker processes; 0 works in this one.", show_default="one a core")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask cluster that sees the data and the cache.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Decides the stand-in.")]


def listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


@dataclass(frozen=True)
class Request:
    """What a benchmark command was asked. The fields are named as its parameters are."""

    root: Path | None
    configs: Sequence[str] | None
    settings: Sequence[str] | None
    sweeps: Sequence[str] | None
    queries: str
    out: Path | None
    cache: Path | None
    frames: bool
    jobs: int | None
    scheduler: str | None
    labels: Sequence[str] | None = None
    note: str = ""
    stamp: bool = True
    seed: int = 1
    within_topic: bool = False
