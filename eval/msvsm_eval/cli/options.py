"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Imitable(StrEnum):
    """The benchmarks that have a stand-in."""

    MUSCLE = "muscle"
    CCWEB = "ccweb"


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
    seed: int = 1
    within_topic: bool = False
