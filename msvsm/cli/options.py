"""The options that several commands share."""

import glob
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from msvsm.config import Acceptance


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


class SearchFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    EDL = "edl"
    OTIO = "otio"


class Kind(StrEnum):
    ANY = "any"
    PICTURE = "picture"
    SOUND = "sound"
    BOTH = "picture+sound"


def expanded(paths: list[str] | None) -> list[str] | None:
    """Expand * and ? in paths on Windows, whose shells do not, and whose names cannot hold them. Brackets stay."""
    if paths is None or sys.platform != "win32":
        return paths
    return [name for path in paths for name in sorted(glob.glob(path.replace("[", "[[]"))) or [path]]  # noqa: PTH207


def acceptance(min_score: float | None, min_seconds: float | None, evidence: Kind | None) -> "Acceptance":
    return {"min_score": min_score, "min_seconds": min_seconds, "evidence": evidence.value if evidence else None}


IndexDir = Annotated[Path, Option("--index", metavar="DIR", help="The index's folder.", readable=False)]
IndexDirs = Annotated[
    list[Path], Option("--index", metavar="DIR", help="An index's folder. Several are searched as one.", readable=False)
]
ConfigName = Annotated[
    str | None,
    Option("--config", metavar="C", help="A preset's name or a TOML file. Left out: the index's own, else 'default'."),
]
OutputFormat = Annotated[Format, Option("--format", case_sensitive=False, help="A table is for people.")]
ShowAll = Annotated[bool, Option("--all", help="Also print the candidates that were not accepted.")]
Report = Annotated[
    Path | None, Option("--report", metavar="DIR", help="Write DIR/index.html, a page that shows the evidence.")
]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", min=0, help="Worker processes. Left out: one a core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, which sees the same files.")
]
Exclude = Annotated[
    list[str] | None,
    Option("--exclude", metavar="GLOB", help="Pass over the files and folders that fit. Repeatable."),
]
Ignore = Annotated[
    list[str] | None, Option("--ignore", metavar="CLIP", help="Discount a known intro or jingle. Repeatable.")
]
MinScore = Annotated[
    float | None, Option("--min-score", metavar="S", min=0, max=1, help="Accept from this score up, in place of 0.5.")
]
MinSeconds = Annotated[float | None, Option("--min-seconds", metavar="T", min=0, help="Accept no shorter segment.")]
Evidence = Annotated[
    Kind | None, Option("--evidence", case_sensitive=False, help="Accept only segments that have this evidence.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress or summary. Problems are still named.")]
