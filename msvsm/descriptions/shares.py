"""Lookups that are shared out among processes, each of which reads only some of the stacks.

A detector's `look_up` hands the work that reads lookups to `each` or `total`. Where nothing is shared out, they simply
call it. Elsewhere it is pickled, so it should hold no stack and no more of the query than it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from msvsm.descriptions.base import Indices, Stack

T = TypeVar("T")
Task = Callable[[Sequence[Stack]], T]
Answers = list[tuple[list[int], Any]]
"""For each share, the positions of its stacks and what a task made of them."""


class SharedStacks(list[Stack]):
    """Stacks that this process can read, but whose lookups others hold. `ask` runs a task on each share."""

    def __init__(self, stacks: Iterable[Stack], ask: Callable[[Task[Any]], Answers]) -> None:
        super().__init__(stacks)
        self.ask = ask


def are_shared(stacks: Sequence[Stack]) -> bool:
    return isinstance(stacks, SharedStacks)


def each(stacks: Sequence[Stack], task: Task[list[T]]) -> list[T]:
    """What `task` gives for each stack. It is called with the stacks of each share, and answers for each of them."""
    by_position = {n: one for positions, own in _answers(stacks, task) for n, one in zip(positions, own, strict=True)}
    return [by_position[n] for n in range(len(stacks))]


def total(stacks: Sequence[Stack], task: Task[np.ndarray]) -> Indices:
    """The sum of the counts that `task` gives for the stacks of each share."""
    return reduce(np.add, (counts.astype(np.intp) for _, counts in _answers(stacks, task)))


def _answers(stacks: Sequence[Stack], task: Task[Any]) -> Answers:
    return stacks.ask(task) if isinstance(stacks, SharedStacks) else [(list(range(len(stacks))), task(stacks))]
