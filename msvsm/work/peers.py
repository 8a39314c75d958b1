"""Calls from a task on a Dask worker to the other workers. Importing this imports Dask.

A worker's one thread for tasks may be busy for minutes, and may itself be waiting for a call. So calls are no tasks:
they go straight from worker to worker, and each worker answers them on a thread of their own, which waits for nobody.
"""

from __future__ import annotations

import asyncio
import logging
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import cloudpickle
import dask
from dask.utils import parse_bytes
from distributed import Worker, WorkerPlugin, get_worker

T = TypeVar("T")

_CHECK_SECONDS = 1.0  # between asking the scheduler whether a worker that has not answered is still there
_log = logging.getLogger("distributed.worker")


class Peers(WorkerPlugin):
    """The other workers, as one of them sees them. Register it with a client, and each worker gets its own."""

    name, idempotent = "msvsm", True

    @classmethod
    def here(cls) -> Peers | None:
        """Those of the worker whose task this is, if it is one."""
        try:
            return cast(Peers | None, get_worker().plugins.get(cls.name))
        except ValueError:
            return None

    def setup(self, worker: Worker) -> None:
        self._worker, self._thread = worker, ThreadPoolExecutor(1)
        self.smallest_share = parse_bytes(dask.config.get("msvsm.smallest-share", "64MB"))
        worker.handlers["msvsm_answer"] = self._answer

    def teardown(self, worker: Worker) -> None:
        self._thread.shutdown(wait=False)

    @property
    def address(self) -> str:
        return self._worker.address

    def addresses(self) -> list[str]:
        """Those of all the workers that are running, this one included, in order."""
        return sorted({self.address, *self._in_loop(self._worker.scheduler.ncores_running()).result()})

    def run(self, calls: Mapping[str, Callable[[], T]]) -> dict[str, T]:
        """Make each call on the worker with that address, all at once. One that fails is logged, and has no answer."""
        others = {address: cloudpickle.dumps(call) for address, call in calls.items() if address != self.address}
        futures = {address: self._in_loop(self._ask(address, packed)) for address, packed in others.items()}
        answers = {}
        for address in sorted(calls, key=futures.__contains__):  # this worker's own first, while the others work
            try:
                answers[address] = pickle.loads(futures[address].result()) if address in futures else calls[address]()
            except Exception as error:
                _log.warning("msvsm got no answer from %s: %r", address, error)
        return answers

    def _in_loop(self, coroutine: Any) -> Future:
        return asyncio.run_coroutine_threadsafe(coroutine, self._worker.loop.asyncio_loop)  # type: ignore[attr-defined]

    async def _ask(self, address: str, packed: bytes) -> bytes:
        """Dask itself would try for half a minute to reach a worker that has died."""
        asking = asyncio.ensure_future(self._worker.rpc(address).msvsm_answer(packed=packed))
        try:
            while not (await asyncio.wait([asking], timeout=_CHECK_SECONDS))[0]:
                if address not in await self._worker.scheduler.ncores_running():
                    raise ConnectionError("it has left the cluster")
            return asking.result()
        finally:
            asking.cancel()

    async def _answer(self, packed: bytes) -> bytes:
        return await asyncio.wrap_future(self._thread.submit(lambda: pickle.dumps(pickle.loads(packed)())))
