"""What a point's match is worth. Unrelated frames mostly share upright corners, repeated shapes and logos."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Indices, Stack
from msvsm.descriptions.ragged import ranges, starts_of

_FEWEST_VIDEOS = 20  # a key that fewer hold is part of a long still scene, which has to be found by it
_MOST_STOPPED = 0.25  # of a frame's points, so that a video with very many copies still finds them


def burst_sizes(counts: np.ndarray, words: np.ndarray) -> Indices:
    """For each point, how many points of its frame have its word. Each frame's `words` are in order."""
    first = np.ones(len(words) + 1, bool)
    first[1:-1] = words[1:] != words[:-1]
    first[starts_of(counts)] = True
    sizes = np.diff(np.flatnonzero(first))
    return np.repeat(sizes, sizes)


def stopped(counts: np.ndarray, keys: np.ndarray, stacks: Sequence[Stack], share: float) -> NDArray[np.bool_]:
    """The stop list (Sivic and Zisserman, 2003): which points have a key that over `share` of indexed frames hold.

    `keys` has `counts` rows for each frame of a query, and `stacks` have inverted indexes.
    """
    frames = np.sum([np.diff(stack.lookup["starts"]) for stack in stacks], axis=0)[keys]
    common = np.flatnonzero(frames > share * sum(len(stack.lookup["samples"]) for stack in stacks))
    distinct, which = np.unique(keys[common], return_inverse=True)
    common = common[np.sum([_videos_with(distinct, stack) for stack in stacks], axis=0)[which] >= _FEWEST_VIDEOS]
    owners = starts_of(counts).searchsorted(common, "right") - 1
    commonest_first = common[np.lexsort((-frames[common], owners))]
    places = np.arange(len(common)) - owners.searchsorted(owners)
    found = np.zeros(len(keys), bool)
    found[commonest_first[places + 1 <= _MOST_STOPPED * counts[owners]]] = True
    return found


def postings(keys: np.ndarray, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
    """The indexed frames that hold each of `keys`, in order and joined, and how many each key has."""
    starts = stack.lookup["starts"]
    lengths = starts[keys + 1] - starts[keys]
    return stack.lookup["frames"][ranges(starts[keys], lengths)], lengths


def _videos_with(keys: np.ndarray, stack: Stack) -> Indices:
    frames, lengths = postings(keys, stack)
    owners = np.repeat(np.arange(len(keys)), lengths)
    videos = stack.starts["times"].searchsorted(stack.lookup["samples"][frames], "right")
    new = (np.diff(owners, prepend=-1) != 0) | (np.diff(videos, prepend=-1) != 0)
    return np.bincount(owners[new], minlength=len(keys))
