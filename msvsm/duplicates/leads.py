"""Leads: single frames of two videos that look alike, where one of the two is described only sparsely."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from msvsm.config import Config
from msvsm.describe.sparse import sparse_slots
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Described
from msvsm.detectors.base import Hits
from msvsm.index.snapshot import SnapshotHandle
from msvsm.matchers.base import Pair, Probe
from msvsm.records import Costs, Span
from msvsm.work.jobs import Shared

FAINT, STRONG = 0.35, 0.5
"""Strengths. Two points that agree on a pose make a faint lead, as chance may, and three or four a strong one."""
_SAMPLES = 64  # that are looked up at once


class Lead(NamedTuple):
    strength: float
    video: str
    time: float
    other: str
    other_time: float


def find_leads(
    config: Shared[Config], queries: SnapshotHandle, index: SnapshotHandle, sparse: Shared[Set[str]], digest: str
) -> list[Lead]:
    """The leads from a video, as `queries` describes it, to the others in `index`. Some are `sparse`, by digest."""
    if digest not in (own := queries.open().collection):  # another process has just removed it
        return []
    others = index.open().collection.without(digest)
    others = others if digest in sparse.value else others.only(sparse.value)
    leads = []
    for probe in _probes(config.value, own.described(digest), others):
        for ref, hits in probe.look_up(probe.rows).items():
            pair, other = probe.pair(ref), others.track(ref).video
            for strength, row, col in _strongest(pair, hits):
                leads.append(Lead(strength, digest, float(probe.times[row]), other, float(pair.ref_times[col])))
    return leads


def _probes(config: Config, described: Described, others: Collection) -> Iterator[Probe]:
    slots = sparse_slots(config)
    for slot, _, description in (entry for entry in described.entries() if entry[0] in slots):
        edges = [*description["times"][::_SAMPLES].tolist(), described.seconds + 1]
        for span in map(Span, edges, edges[1:]):
            yield Probe(config.detectors[slot], description, others, slot, Costs(), span)


def _strongest(pair: Pair, hits: Hits) -> Sequence[tuple[float, int, int]]:
    """The strength, row and column of each hit that is the best of its row or of its column, and at least faint."""
    hits = hits[np.argsort(-hits.score, kind="stable")]
    hits = hits[np.union1d(*(np.unique(side, return_index=True)[1] for side in (hits.rows, hits.cols)))]
    # A point counts for less the more often a video shows it. That discounts a logo, but a long still too.
    if hits.score[0] < STRONG <= pair.verify(hits.rows[:1], hits.cols[:1]).score[0]:
        return [(STRONG, int(hits.rows[0]), int(hits.cols[0]))]
    hits = hits[hits.score >= FAINT]
    return list(zip(hits.score.tolist(), hits.rows.tolist(), hits.cols.tolist(), strict=True))
