"""Running many files' jobs side by side.

A job is a generator. It yields the tasks that it needs next, and is sent their results, or thrown `Failure`.
Jobs run in the calling thread and only tasks go to workers, so a job reads from top to bottom and needs no locks.
"""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, Self, TypeVar

import cloudpickle

from msvsm.errors import ConfigError, MediaError, MsvsmError, NotMediaError, StorageError
from msvsm.work import watchdog
from msvsm.work.executors import Pool, open_pool

T = TypeVar("T")
Progress = Callable[[str, float, float], None]
"""Called with a stage's name, the work done and the work in all."""

_TICK_SECONDS = 0.25


class Failure(Exception):
    """A task failed, for a reason that concerns its file alone."""


class NotMedia(Failure):
    """The reason is that the file is no media at all."""


@dataclass(frozen=True)
class Step:
    """Tasks that may run at once, and the share of their job's work that they make up."""

    tasks: Sequence[Callable[[], Any]]
    share: float = 1.0


Job = Generator[Step, list[Any], T]


class Shared(Generic[T]):
    """A value that many tasks carry. It is packed once, and unpacked once in each worker."""

    def __init__(self, value: T) -> None:
        self.value = value
        self._packed = b""

    def __reduce__(self) -> tuple[Any, ...]:
        self._packed = self._packed or cloudpickle.dumps(self.value)
        return _unpacked, (self._packed,)


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Shared[Any]:
    return Shared(pickle.loads(packed))


@dataclass
class _Running:
    job: Job[None]
    weight: float  # of the work that progress has not counted yet
    task_weight: float = 0.0
    futures: list[Future] = field(default_factory=list)
    unfinished: int = 0


class Workers:
    """Runs jobs. Its processes last until the outermost `with` block ends, or else for one `run`.

    Threads may share it. A run that fails takes back its own tasks, and leaves the others' alone.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None, progress: Progress | None = None) -> None:
        if jobs is not None and jobs < 0:
            raise MsvsmError(f"jobs is {jobs}; it must be 0 or more")
        self.patience = watchdog.PATIENCE if scheduler or jobs != 0 else 0.0  # the caller's own process is never ended
        self._jobs, self._scheduler, self._progress = jobs, scheduler, progress
        self._depth, self._closing = 0, ExitStack()
        self._pool: Pool | None = None
        self._guard = threading.Lock()

    def __enter__(self) -> Self:
        with self._guard:
            self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._depth -= 1
            if not self._depth:
                self._pool = None
                self._closing.close()

    def run(self, stage: str, jobs: Sequence[tuple[float, Job[None]]], tick: Callable[[], None] = lambda: None) -> None:
        """Run `(weight, job)` pairs to their ends, the heaviest first. `tick` is called a few times a second."""
        if not jobs:
            return
        total = sum(weight for weight, _ in jobs)
        with self:
            with self._guard:
                pool = self._pool = self._pool or self._closing.enter_context(open_pool(self._jobs, self._scheduler))
            run = _Run(pool, sorted(jobs, key=lambda pair: -pair[0]))
            try:
                while run.advance():
                    tick()
                    if self._progress:
                        self._progress(stage, min(run.done, total * 0.999), total)
            finally:
                run.cancel()
        if self._progress:
            self._progress(stage, total, total)


class _Run:
    def __init__(self, pool: Pool, jobs: Iterable[tuple[float, Job[None]]]) -> None:
        self._pool, self._jobs = pool, iter(jobs)
        self._window = 4 * pool.width  # enough to keep the workers fed while this thread writes
        self._owners: dict[Future, _Running] = {}
        self.done = 0.0

    def advance(self) -> bool:
        """Start jobs, wait a moment, and resume those whose tasks are done. False when none is left."""
        while len(self._owners) < self._window and (pair := next(self._jobs, None)):
            self._resume(_Running(pair[1], pair[0]))
        if not self._owners:
            return False
        done = wait(self._owners, _TICK_SECONDS, FIRST_COMPLETED).done
        if not done or any(future.cancelled() for future in done):
            self._pool.check()
        for future in done:
            running = self._owners.pop(future)
            running.unfinished -= 1
            running.weight -= running.task_weight
            self.done += running.task_weight
            if not running.unfinished:
                self._resume(running)
        return True

    def cancel(self) -> None:
        """Take back the tasks that have not started."""
        for future in self._owners:
            future.cancel()

    def _resume(self, running: _Running) -> None:
        try:
            if not running.futures:
                step = next(running.job)
            elif error := next(filter(None, (future.exception() for future in running.futures)), None):
                step = running.job.throw(_as_failure(error))
            else:
                step = running.job.send([future.result() for future in running.futures])
        except StopIteration:
            self.done += running.weight
            return
        running.futures = [self._pool.executor.submit(task) for task in step.tasks]
        running.unfinished, running.task_weight = len(step.tasks), running.weight * step.share / len(step.tasks)
        self._owners |= dict.fromkeys(running.futures, running)


def _as_failure(error: BaseException) -> Failure:
    if isinstance(error, StorageError | ConfigError):
        raise error  # the next file would fare no better
    if isinstance(error, NotMediaError):
        return NotMedia(error.cause)
    if isinstance(error, MsvsmError):
        return Failure(error.cause if isinstance(error, MediaError) else str(error))
    if type(error).__name__ in ("WorkerLost", "KilledWorker"):  # the second is Dask's
        return Failure("the process reading it crashed, ran out of memory or stopped responding")
    return Failure(f"could not be processed ({type(error).__name__}: {error})")
