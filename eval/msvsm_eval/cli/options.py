"""The options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from msvsm_datasets.standin.parts import Part


class Benchmark(StrEnum):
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
    """The names in a comma-separated list."""
    return [name.strip() for name in text.split(",") if name.strip()]


def require_footage(part: Part, footage: Path | None) -> None:
    if part is not Part.ALL and not footage:
        raise BadParameter("it splits footage, so it needs --footage", param_hint="--part")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options of every command that runs configurations."""

    configs: Configs = None
    settings: Settings = None
    sweeps: Sweeps = None
    out: Out = None
    cache: Cache = None
    frames: Frames = True
    jobs: Jobs = None
    scheduler: Scheduler = None
    labels: Labels = None
    note: Note = ""


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer an option for each field of `RunOptions`, in place of the command's parameter `options`."""
    shared = signature(RunOptions).parameters
    own = [parameter for name, parameter in signature(command).parameters.items() if name != "options"]

    @wraps(command)
    def expanded(**given: Any) -> None:
        options = RunOptions(**{name: given.pop(name) for name in shared})
        command(options, **given)

    expanded.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared.values())}
    return expanded
