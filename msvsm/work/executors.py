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
from typing import Any, NamedTuple

import loky
import psutil

from msvsm.errors import ClusterError, MsvsmError
from msvsm.work import ONE_THREAD, collect_seldom

# No dump on a crash, and no restart when memory grows: loky takes the pages of a mapped index for a leak.
_LOKY_SETTINGS = {"PYTHONFAULTHANDLER": "", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
WORKER_PATIENCE = 60.0  # seconds for a cluster to start or restart a worker


class WorkerLost(Exception):
    """A task took its process down each time that it was tried."""


class Pool(NamedTuple):
    """An executor, and how many tasks it runs at once. `check` raises if its tasks will never end."""

    executor: Executor
    width: int
    check: Callable[[], None] = lambda: None


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    """The cluster at `scheduler`, or else `jobs` processes. Leaving ends those processes and waits for them."""
    if scheduler:
        with _cluster(scheduler) as cluster:
            yield cluster
    elif jobs == 0:
        yield Pool(_ThisProcess(), 1)
    else:
        width = jobs or loky.cpu_count()
        with _Processes(width) as processes:
            yield Pool(processes, width)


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
    # New processes inherit this thread's mask, so the terminal's signals reach only the coordinator, which ends them.
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    pool = loky.ProcessPoolExecutor(
        1, initializer=_start_worker, initargs=[os.getpid()], env=ONE_THREAD | _LOKY_SETTINGS
    )
    if os.name == "posix":
        multiprocessing.resource_tracker.ensure_running()  # starting this later would let Ctrl-C through again
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return pool


def _start_worker(coordinator: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    threading.Thread(target=_leave_with, args=[coordinator], daemon=True).start()


def _leave_with(coordinator: int) -> None:
    """End this worker when the coordinator ends, even if that was killed."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client

        from msvsm.work.peers import Peers
    except ImportError as error:
        raise ClusterError("a scheduler needs Dask: install msvsm with its extra 'cluster'") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"{address}: no Dask scheduler answers there ({error})") from error

    def check() -> None:
        """Dask itself would wait for ever for a worker to come back."""
        try:
            if client.status != "running":
                raise OSError("the connection is closed")
            client.wait_for_workers(1, timeout=WORKER_PATIENCE)
        except TimeoutError as error:
            raise ClusterError(f"{address}: the scheduler has had no workers for {WORKER_PATIENCE:g} s") from error
        except OSError as error:
            raise ClusterError(f"{address}: the scheduler no longer answers ({error})") from error

    with client:
        check()
        try:
            client.register_plugin(Peers())
        except ImportError as error:
            raise ClusterError(f"{address}: a worker lacks this version of msvsm ({error})") from error
        yield Pool(client.get_executor(pure=False), sum(client.nthreads().values()), check)
