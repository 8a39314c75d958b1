"""What searching costs, beside release 0.1 in the same run."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import Inputs
from measuring import Cost, Goal, measure, print_header, print_row

_RELEASE = "876c3b3"
_COMPARES = 5


def against_release(inputs: Inputs) -> list[Goal]:
    """The wild exam is scored too, so that a gain in speed is seen beside any loss."""
    commands = {"0.1": _release(inputs), "now": [str(Path(sys.executable).with_name("msvsm"))]}
    print_header("Searching", "Search", "0.1, CPU s", "Now, CPU s", "Ratio")

    def row(name: str, old: float, new: float, most: float = 0.5) -> Goal:
        print_row(name, float(old), float(new), new / old)
        return Goal(f"{name}, against 0.1", new / old, most)

    pair = inputs.excerpt(5, 10), inputs.excerpt(8, 10)
    comparing = (min(measure(*one, "compare", *pair).cpu for _ in range(_COMPARES)) for one in commands.values())
    goals = [row("`compare` two 10-second clips", *comparing, most=1)]
    exam, series = inputs.exam(1), sorted((inputs.shared / "wild" / "videos").glob("drills-track--*"))
    searches = {"the standard exam": ([exam / "refs"], [exam / "queries"]), "one series for itself": (series, series)}
    for name, videos in searches.items():
        goals.append(row(f"Search {name}", *(_search(command, *videos).cpu for command in commands.values())))
    wild = [_wild(inputs, command) for command in commands.values()]
    goals.append(row("Search the wild exam", *(figures["cpu_s"]["search"] for figures in wild)))
    print_header("The wild exam", "Version", "Copies", "Missed", "Strangers", "Lookalikes", "Largest process, MB")
    for version, figures in zip(commands, wild, strict=True):
        print_row(version, *(figures[key] for key in ("copies", "missed", "strangers", "lookalikes", "megabytes")))
    return [*goals, Goal("The largest process in the wild exam, MB", wild[-1]["megabytes"], 600)]


def _release(inputs: Inputs) -> list[str]:
    """The command of release 0.1, on this environment's libraries."""
    folder, project = inputs.work / "release 0.1", Path(__file__).parents[1]
    if not folder.exists():
        with TemporaryDirectory() as scratch:
            archive = Path(scratch, "msvsm.tar")
            subprocess.run(["git", "archive", "--prefix=msvsm/", "-o", archive, _RELEASE], cwd=project, check=True)
            measure("pip", "install", "--no-deps", "--no-build-isolation", "--target", folder, archive)
    return [shutil.which("env"), f"PYTHONPATH={folder}", sys.executable, "-Pc", "from msvsm.cli import main; main()"]


def _search(command: list[str], refs: list[Path], queries: list[Path]) -> Cost:
    with TemporaryDirectory() as index:
        measure(*command, "index", *refs, "--index", index)
        return measure(*command, "search", *queries, "--index", index, "--format", "csv")


def _wild(inputs: Inputs, command: list[str]) -> dict:
    script = inputs.shared / "exam" / "wild_exam.py"
    cost = measure("python", script, "--only", "search", "--msvsm", shlex.join(command))
    return json.loads(cost.output.splitlines()[-1]) | {"megabytes": round(cost.megabytes)}
