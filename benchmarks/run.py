"""Prints the tables of docs/performance.md, docs/cluster.md and docs/default.md as Markdown."""

from __future__ import annotations

import compileall
import os
from argparse import ArgumentParser
from pathlib import Path

from msvsm.loops import loading
from msvsm.work import ONE_THREAD

PROJECT = Path(__file__).resolve().parents[1]


def main() -> None:
    os.environ.update(ONE_THREAD)  # as in a worker, and before numpy is loaded
    import accuracy
    import cluster
    import first_scan
    import growth
    import scale
    import searching
    import speed
    from inputs import Inputs
    from measuring import print_goals

    sections = {
        "exam": lambda: accuracy.exam(inputs, given.seeds, given.config),
        "first-scan": lambda: first_scan.cost(inputs),
        "first-scan-losses": lambda: first_scan.recall(inputs),
        "vpdq": lambda: speed.against_vpdq(inputs, given.peers),
        "dinov2": lambda: speed.against_dinov2(inputs, given.peers),
        "search": lambda: searching.against_release(inputs),
        "interfaces": lambda: speed.interfaces(inputs),
        "cores": lambda: speed.cores(inputs),
        "memory": lambda: speed.memory(inputs),
        "dedupe": lambda: speed.dedupe(inputs),
        "scale": lambda: scale.scale(inputs, given.hours),
        "growth": lambda: growth.growth(inputs),
        "cluster": lambda: cluster.cluster(inputs, given.hours),
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--shared", type=Path, default=PROJECT.parent / "shared", help="holds footage/ and exam/")
    parser.add_argument("--work", type=Path, default=PROJECT / "results" / "benchmarks", help="keeps the inputs")
    parser.add_argument("--peers", type=Path, help="the Python of an environment that has the exam's peers")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the exam")
    parser.add_argument("--config", default="default", help="for the exam")
    parser.add_argument("--hours", type=int, default=1000, help="the largest index; 1000 hours take 15 GB of disk")
    given = parser.parse_args()
    for package in "msvsm", "datasets", "eval":
        compileall.compile_dir(PROJECT / package, quiet=1)  # as pip does, or each worker might compile them anew
    loading.load()  # or the first command would compile the loops; `interfaces` times that
    inputs = Inputs(given.shared.absolute(), given.work.absolute())
    if goals := [goal for name in given.only for goal in sections[name]() or ()]:
        print_goals(goals)


if __name__ == "__main__":
    main()
