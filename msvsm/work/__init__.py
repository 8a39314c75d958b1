"""Spreading work over processes or a cluster, so that one bad file costs only itself."""

import atexit
import gc

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"],
    "1",
)
"""The environment that keeps each process to one core: the processes are the parallelism."""


def collect_seldom() -> None:
    """For a process of our own. Looking for cycles among the libraries' objects is a seventh of a start and an exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
