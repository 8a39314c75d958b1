"""Approximate nearest neighbours: Faiss finds the nearest sign codes (Charikar, 2002), and the cosine ranks those.

The codes need no training, so the neighbours are the same however the videos are split among stacks.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from msvsm.detectors.base import Floats, Hits, Indices, Stack

_BITS = 512
_HITS_A_REFERENCE = 10  # for each sample of a query
_VECTORS_AT_ONCE, _CANDIDATES_AT_ONCE = 1 << 14, 1 << 16


def sign_codes(features: Floats) -> NDArray[np.uint8]:
    """For each vector, which side of each of 512 planes it lies on. Two differ in a share of angle / π of the bits."""
    planes = _planes(features.shape[1])
    blocks = np.array_split(features, 1 + len(features) // _VECTORS_AT_ONCE)
    return np.concatenate([np.packbits(block.astype(np.float32) @ planes > 0, axis=1) for block in blocks])


def nearest_hits(features: Floats, rows: Indices, stacks: Sequence[Stack], neighbours: int) -> list[Hits]:
    """For each stack, its samples among the `neighbours` nearest to each of the `rows` of `features`, with cosines."""
    rows = rows[features[rows].any(axis=1)]
    blocks = np.array_split(rows, 1 + len(rows) * neighbours // _CANDIDATES_AT_ONCE)
    found = [_block_hits(features, block, stacks, neighbours) for block in blocks]
    return [Hits.of(*map(np.concatenate, zip(*own, strict=True))) for own in zip(*found, strict=True)]


def cosines(ours: Floats, theirs: Floats) -> Floats:
    """The similarity, in 0..1, of each unit vector and its counterpart."""
    return np.clip(np.einsum("ij,ij->i", ours, theirs, dtype=np.float32), 0, 1)


@cache
def _planes(dimensions: int) -> Floats:
    """Indexes keep codes, so these come from the generator whose numbers numpy promises never to change."""
    return np.random.RandomState(0).standard_normal((dimensions, _BITS)).astype(np.float32)


def _block_hits(
    features: Floats, rows: Indices, stacks: Sequence[Stack], neighbours: int
) -> list[tuple[Indices, Indices, Floats]]:
    import faiss

    codes = sign_codes(features[rows])
    nearest = [faiss.knn_hamming(codes, stack.lookup["codes"], neighbours + 1) for stack in stacks]
    ranked = np.sort(np.hstack([distances for distances, _ in nearest]))
    # Which of those that tie for the last place were returned depends on the stacks, so none is kept, unless all tie.
    beyond = np.maximum(ranked[:, neighbours], ranked[:, 0].astype(np.intp) + 1)
    found = []
    for stack, (distances, samples) in zip(stacks, nearest, strict=True):
        kept = np.nonzero((distances < beyond[:, None]) & (samples >= 0))
        found.append(_best_of_each_reference(features, rows[kept[0]], stack, samples[kept]))
    return found


def _best_of_each_reference(
    features: Floats, rows: Indices, stack: Stack, cols: Indices
) -> tuple[Indices, Indices, Floats]:
    scores = cosines(features[rows], stack.arrays["features"][cols])
    groups = rows * len(stack) + np.searchsorted(stack.starts["times"], cols, "right") - 1
    order = np.lexsort((cols, -scores, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    best = order[(ranks < _HITS_A_REFERENCE) & (scores[order] > 0)]
    return rows[best], cols[best], scores[best]
