"""The places where tasks run: this process, processes of our own, or a Dask cluster."""

from __future__ import annotations

import multiprocessing.resource_tracker
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import loky
import psutil

from msvsm.errors import MsvsmError
from msvsm.work import ONE_THREAD

# No dump on a crash, and no restart when memory grows: loky takes the pages of a mapped index for a leak.
_LOKY_SETTINGS = {"PYTHONFAULTHANDLER": "", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class WorkerLost(Exception):
    """A task took its process down each time that it was tried."""


@contextmanager
def open_executor(jobs: int | None, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many tasks it runs at once. Leaving ends its processes and waits for them."""
    if scheduler:
        with _cluster(scheduler) as cluster:
            yield cluster
    elif jobs == 0:
        yield _ThisProcess(), 1
    else:
        width = jobs or loky.cpu_count()
        with _Processes(width) as processes:
            yield processes, width


class _ThisProcess(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except MsvsmError as error:
            future.set_exception(error)
        return future


class _Processes(ThreadPoolExecutor):
    """A pool for each process, so that a crash is laid at one task's door. Each starts when it is first needed."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._busy: set[loky.ProcessPoolExecutor] = set()
        self._guard = threading.Lock()
        self._closed = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._run, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        with self._guard:
            self._closed = True
        for pool in [*self._idle, *self._busy]:
            pool.shutdown(kill_workers=pool in self._busy)
        super().shutdown(wait)

    def _run(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        for _ in range(2):  # the first death may have been no fault of the task's
            with self._guard:
                if self._closed:
                    break
                pool = self._idle.pop() if self._idle else _new_pool()
                self._busy.add(pool)
            try:
                future = pool.submit(fn, *args, **kwargs)
                if isinstance(error := future.exception(), loky.BrokenProcessPool):
                    raise error
            except loky.BrokenProcessPool:
                pool.shutdown()
                continue
            with self._guard:
                if not self._closed:
                    self._busy.remove(pool)
                    self._idle.append(pool)
            return future.result()
        raise WorkerLost


def _new_pool() -> loky.ProcessPoolExecutor:
    pool = loky.ProcessPoolExecutor(
        1, initializer=_start_worker, initargs=[os.getpid()], env=ONE_THREAD | _LOKY_SETTINGS
    )
    if os.name == "posix":  # the worker inherits this thread's mask, so Ctrl-C cannot catch it starting up
        multiprocessing.resource_tracker.ensure_running()  # starting this later would lift the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return pool


def _start_worker(coordinator: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with, args=[coordinator], daemon=True).start()


def _leave_with(coordinator: int) -> None:
    """End this worker when the coordinator ends, even if that was killed."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise MsvsmError("a scheduler needs Dask: install msvsm with its extra 'cluster'") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MsvsmError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise MsvsmError(f"{address}: the scheduler has no workers") from error
        yield client.get_executor(pure=False), sum(client.nthreads().values())
