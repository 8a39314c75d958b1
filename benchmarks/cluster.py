"""A Dask cluster on this machine's loopback address: each worker's memory, and what the death of a worker costs."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from inputs import Inputs
from measuring import Cost, measure, print_header, print_row
from scale import exam_index, fill

from msvsm import Index

_QUERIES = 24  # of the hard exam: eight minutes
_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

Command = Callable[..., Cost]
"""Runs with some further options. The output is its whole answer."""


def cluster(inputs: Inputs, hours: int) -> None:
    with exam_index(inputs) as folder:
        fill(folder, inputs, hours)
        memory(inputs, folder)
        deaths(inputs, folder)


def memory(inputs: Inputs, index: Path, counts: Sequence[int] = (1, 2, 4, 8)) -> None:
    search = _search(inputs, index)
    alone = search("--jobs", 0)
    columns = "Largest worker, MB", "Its share of the index", "Mean share", "CPU s", "Sent, MB", "Same answer"
    print_header("A cluster's memory", "Workers", *columns)
    print_row("no cluster", "", "", "", round(alone.cpu), "", "")
    for count in counts:
        with _loopback(count) as running:
            sent = _loopback_bytes()
            cost = search("--scheduler", running.address)
            sent = _loopback_bytes() - sent
            largest = max(worker.memory_info().rss for worker in running.workers)
            shares = [sum(m.rss for m in one.memory_maps() if m.path.endswith(".segment")) for one in running.workers]
            megabytes = (round(size / 1e6) for size in (largest, max(shares), sum(shares) / count))
            print_row(count, *megabytes, round(cost.cpu + running.cpu()), round(sent / 1e6), _same(cost, alone))


def deaths(inputs: Inputs, index: Path) -> None:
    """One of three workers is killed when they have done half of the work."""
    columns = "One machine, CPU s", "Cluster, CPU s", "Killed while it ran", "Same answer"
    print_header("A worker's death", "Command", *columns)
    commands = {"`search`": _search(inputs, index), "`dedupe`": _dedupe(inputs, index), "`msvsm-eval muscle`": _muscle}
    for name, command in commands.items():
        alone = command("--jobs", 0)
        with _loopback(3) as running, ThreadPoolExecutor() as thread:
            future = thread.submit(command, "--scheduler", running.address)
            while not future.done() and running.cpu() < alone.cpu / 2:
                time.sleep(0.1)
            killed = "no" if future.done() else "yes"
            running.workers[0].kill()  # it is not waited for, so its CPU time can still be read
            cost = future.result()
            print_row(name, round(alone.cpu), round(cost.cpu + running.cpu()), killed, _same(cost, alone))


def _search(inputs: Inputs, index: Path) -> Command:
    queries = sorted((inputs.exam(1, hard=True) / "queries").iterdir())[:_QUERIES]
    return lambda *options: measure("msvsm", "search", *queries, "--index", index, "--format", "csv", "--all", *options)


def _dedupe(inputs: Inputs, index: Path) -> Command:
    files = sorted(inputs.clips.with_name("pairs").glob("c*"))

    def run(*options: object) -> Cost:
        cost = measure("msvsm", "dedupe", *files, "--index", index, "--format", "json", *options)
        Index(index, jobs=0).remove(files)
        return cost

    return run


def _muscle(*options: object) -> Cost:
    with TemporaryDirectory() as folder:
        out = Path(folder, "out")
        cost = measure("msvsm-eval", "muscle", "--config", "default", "--out", out, "--cache", folder, *options)
        return cost._replace(output=(out / "predictions" / "default.csv").read_text(encoding="utf-8"))


def _same(cost: Cost, other: Cost) -> str:
    return "yes" if cost.output == other.output else "no"


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


@dataclass
class _Cluster:
    address: str
    scheduler: psutil.Process
    workers: list[psutil.Process]
    starting: float = 0.0  # the CPU seconds that it took to start

    def cpu(self) -> float:
        return sum(sum(one.cpu_times()[:2]) for one in [self.scheduler, *self.workers]) - self.starting


@contextmanager
def _loopback(count: int) -> Iterator[_Cluster]:
    """A scheduler and so many workers, which share out even a small index."""
    from distributed import Client

    with TemporaryDirectory() as folder, ExitStack() as processes:

        def start(*words: object) -> psutil.Process:
            command = [Path(sys.executable).with_name("dask"), *map(str, words), *_LOOPBACK, "--scheduler-file", file]
            env = os.environ | {"DASK_MSVSM__SMALLEST_SHARE": "0"}
            process = processes.enter_context(psutil.Popen(command, env=env, stderr=subprocess.DEVNULL))
            processes.callback(process.kill)
            return process

        file = Path(folder, "scheduler.json")
        scheduler = start("scheduler", "--port", 0)
        workers = [start("worker", "--nthreads", 1, "--memory-limit", 0, "--no-nanny") for _ in range(count)]
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(count, timeout=300)
        running = _Cluster(json.loads(file.read_text(encoding="utf-8"))["address"], scheduler, workers)
        running.starting = running.cpu()
        yield running
