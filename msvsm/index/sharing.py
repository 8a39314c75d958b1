"""Sharing an index's lookups out among the workers of a cluster, by whole segments.

Nothing is handed out or kept track of. Each worker works the shares out from who is running, so they follow the
workers as these come and go. Who reads a segment decides only whose memory holds it, and never what is found.
"""

from __future__ import annotations

import hashlib
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msvsm.descriptions.base import Stack
from msvsm.descriptions.collection import Segment
from msvsm.descriptions.shares import Answers, SharedStacks, Task
from msvsm.index.rows import SegmentRow
from msvsm.index.segments import read_segment

if TYPE_CHECKING:
    from msvsm.work.peers import Peers


@dataclass(frozen=True)
class StoredSegment(Segment):
    """A segment that any worker can map by itself."""

    folder: Path
    row: SegmentRow

    @classmethod
    def stacks_of(cls, segments: Sequence[Self]) -> Sequence[Stack]:
        # A cluster's workers have loaded this module, and nobody else should pay for importing Dask.
        peers = (module := sys.modules.get("msvsm.work.peers")) and module.Peers.here()
        return _shared_out(segments, peers) if peers else super().stacks_of(segments)


def _shared_out(segments: Sequence[StoredSegment], peers: Peers) -> Sequence[Stack]:
    """The segments' stacks, shared out if they are large enough to gain by it."""
    stacks = [segment.stack for segment in segments]
    sizes = [segment.row.size for segment in segments]
    useful = math.ceil(sum(sizes) / max(peers.smallest_share, *sizes))
    if useful == 1 or len(team := team_of(peers.address, peers.addresses(), useful)) == 1:
        return stacks
    shares = shares_of(tuple((segment.row.name, segment.row.size) for segment in segments), team)

    def ask(task: Task[Any]) -> Answers:
        """If a share's worker has died, or a writer has merged one of its files away, this process stands in."""
        files = {worker: tuple((segments[n].folder, segments[n].row) for n in own) for worker, own in shares.items()}
        answers = peers.run({worker: partial(_on_files, task, own) for worker, own in files.items()})
        return [
            (own, answers[worker] if worker in answers else task([stacks[n] for n in own]))
            for worker, own in shares.items()
        ]

    return SharedStacks(stacks, ask)


def team_of(worker: str, workers: Sequence[str], useful: int) -> tuple[str, ...]:
    """Those who hold one copy of the lookups together with `worker`, where only so many are `useful` for that.

    If there are workers enough for several copies they form teams, or a few would do the lookups of all.
    """
    teams = max(1, len(workers) // useful)
    return tuple(workers[workers.index(worker) % teams :: teams])


@lru_cache(maxsize=8)
def shares_of(segments: tuple[tuple[str, int], ...], team: tuple[str, ...]) -> dict[str, list[int]]:
    """For each worker that gets any, the positions of its `segments`, which are given as names and sizes.

    A segment goes to the worker that draws the lowest lot for it, of those with room. So the shares are about equal,
    and few segments change hands when a worker comes or goes: rendezvous hashing, with bounded loads.
    """
    fair, loads = sum(size for _, size in segments) / len(team), dict.fromkeys(team, 0)
    shares: dict[str, list[int]] = {}
    for n, (name, size) in sorted(enumerate(segments), key=lambda one: (-one[1][1], one[1][0])):
        _, _, worker = min((max(0, loads[one] + size / 2 - fair), _lot(name, one), one) for one in team)
        loads[worker] += size
        shares.setdefault(worker, []).append(n)
    return shares


def _lot(segment: str, worker: str) -> bytes:
    return hashlib.sha256(f"{segment} {worker}".encode()).digest()


def _on_files(task: Task[Any], files: tuple[tuple[Path, SegmentRow], ...]) -> Any:
    return task(_mapped(files))


@lru_cache(maxsize=4)
def _mapped(files: tuple[tuple[Path, SegmentRow], ...]) -> list[Stack]:
    """A share stays mapped from one call to the next, and is let go soon after it has changed."""
    return [read_segment(folder, row, verify=False) for folder, row in files]
