"""Running a command and reading what it cost, with all its workers."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # the most that any one process held, mapped files aside
    output: str


class Goal(NamedTuple):
    """A figure, and the most that we aim for it to be."""

    name: str
    measured: float
    most: float


def measure(*words: object) -> Cost:
    """Run one of this environment's programs, or any by its path."""
    command = [str(Path(sys.executable).parent / str(words[0])), *map(str, words[1:])]
    before, began, most = os.times(), time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, messages = process.communicate(timeout=0.2)
                break
            with suppress(psutil.NoSuchProcess):
                held = (one.memory_info() for one in [process, *process.children(recursive=True)])
                most = max(most, *(one.rss - getattr(one, "shared", 0) for one in held))
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{messages}")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(cpu, time.perf_counter() - began, most / 1e6, output)


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_goals(goals: Sequence[Goal]) -> None:
    print_header("Goals", "Figure", "Measured", "At most", "Met")
    for name, measured, most in goals:
        if not math.isnan(measured):  # as it is against a peer that is not installed
            print_row(name, f"{measured:.3g}", f"{most:g}", "yes" if measured <= most else "**no**")
