"""The matcher contract, and the only window a matcher has on a query and its references."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from msvsm.collection import Collection
from msvsm.detectors.base import Closeup, Description, Detector, Floats, Hits, Indices, Similarity
from msvsm.plugins import Plugin
from msvsm.records import Costs, Span

_BRUTE_FORCE_TOP = 10
_BRUTE_FORCE_CELLS = 1 << 22


@dataclass(frozen=True)
class Path:
    """A segment that a matcher found in the reference `ref`. Spans that overrun a video are trimmed later."""

    ref: str
    query_span: Span
    ref_span: Span
    score: float  # 0..1, comparable across queries; above 0.5 when accepted, and below when not
    accepted: bool
    backwards: bool = False
    mirrored: bool = False
    inset: bool = False
    still: bool = False
    steps: dict[str, Floats] = field(default_factory=dict)  # for figures: each step's (query time, ref time) pairs


@dataclass(frozen=True)
class Pair:
    """The query beside one reference. Every comparison is counted, under the name of the `step` that asked."""

    _probe: Probe
    ref: str
    _description: Description

    @property
    def ref_times(self) -> Floats:
        return self._description["times"]

    @property
    def ref_cuts(self) -> np.ndarray | None:
        """Whether each of the reference's samples starts a shot, if the detector knows."""
        return self._description.get("cuts")

    @property
    def ref_seconds(self) -> float:
        return self._probe._collection.seconds(self.ref)

    def similarity(self, rows: Indices, cols: Indices, step: str) -> Similarity:
        probe = self._probe
        probe._costs.comparisons[step] += len(rows) * len(cols)
        if not len(rows) or not len(cols):
            return Similarity(np.zeros((len(rows), len(cols))))
        return probe._detector.similarity(probe._query, rows, self._description, cols)

    def verify(self, rows: Indices, cols: Indices, step: str = "verify") -> Similarity:
        probe = self._probe
        probe._costs.comparisons[step] += len(rows)
        return probe._detector.verify(probe._query, rows, self._description, cols)

    def closeup(self, hits: Hits, query_span: Span, ref_span: Span) -> Closeup | None:
        probe = self._probe
        closeup = probe._detector.closeup(probe._query, self._description, hits, (query_span, ref_span))
        if closeup is not None:
            probe._costs.comparisons["fine"] += len(closeup.query_times) * len(closeup.ref_times)
        return closeup


@dataclass(frozen=True)
class Probe:
    """One view of a query, under one detector, against a collection."""

    _detector: Detector
    _query: Description
    _collection: Collection
    _slot: str
    _costs: Costs
    span: Span  # the stretch of the query to search

    @property
    def times(self) -> Floats:
        """The times of all the query's samples."""
        return self._query["times"]

    @property
    def cuts(self) -> np.ndarray | None:
        """Whether each of the query's samples starts a shot, if the detector knows."""
        return self._query.get("cuts")

    @property
    def rows(self) -> Indices:
        """The query's samples within `span`."""
        return np.arange(*np.searchsorted(self.times, self.span))

    @property
    def has_closeups(self) -> bool:
        return self._detector.has_closeups

    @property
    def collection_seconds(self) -> float:
        return self._collection.total_seconds

    def pair(self, ref: str) -> Pair:
        return Pair(self, ref, self._collection.description(self._slot, ref))

    def pairs(self) -> Iterator[Pair]:
        """Every reference that has samples."""
        return (pair for pair in map(self.pair, self._collection) if len(pair.ref_times))

    def look_up(self, rows: Indices, step: str = "coarse") -> dict[str, Hits]:
        """Each reference's samples that resemble the query's `rows`."""
        if not len(rows) or not len(self._collection):
            return {}
        found = self._detector.look_up(self._query, rows, self._collection.stacks(self._slot))
        if found is None:
            return {pair.ref: hits for pair in self.pairs() if len(hits := _most_similar(pair, rows, step))}
        self._costs.comparisons[step] += sum(map(len, found))
        return self._collection.by_reference(self._slot, found)


def _most_similar(pair: Pair, rows: Indices, step: str) -> Hits:
    cols = np.arange(len(pair.ref_times))
    top = min(_BRUTE_FORCE_TOP, len(cols))
    found = []
    for block in np.array_split(rows, min(len(rows), 1 + len(rows) * len(cols) // _BRUTE_FORCE_CELLS)):
        score, shift = pair.similarity(block, cols, step)
        cells = np.repeat(np.arange(len(block)), top), np.argpartition(-score, top - 1)[:, :top].ravel()
        found.append(
            (block[cells[0]], cells[1], score[cells], np.zeros(len(cells[0])) if shift is None else shift[cells])
        )
    hits = Hits.of(*map(np.concatenate, zip(*found, strict=True)))
    return hits[hits.score > 0]


class Matcher(Plugin, ABC):
    """Finds copied segments. It knows nothing of pixels, sound, or which detector it serves."""

    @abstractmethod
    def match(self, probe: Probe) -> Iterable[Path]:
        """Every segment worth ranking, accepted or not."""

    def for_retrieval(self) -> Self:
        """This matcher without the steps that only sharpen a segment's edges."""
        return self

    def finest_step(self) -> float:
        """The seconds between the closest samples that it reads; 0 for all of them."""
        return 0.0
