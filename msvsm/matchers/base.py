"""The matcher contract, and all that a matcher may know of a query and its references."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from msvsm.descriptions.collection import Collection, Track
from msvsm.detectors.base import Description, Detector, Floats, Hits, Indices, Similarity, verifier_slot
from msvsm.plugins import Plugin
from msvsm.records import WHOLE_FRAME, Costs, Region, Span
from msvsm.support.scores import score_of
from msvsm.verifiers.base import Finding, Pose, Proposal, Trace

_BRUTE_FORCE_TOP = 10
_BRUTE_FORCE_CELLS = 1 << 22


@dataclass(frozen=True)
class Path:
    """A stretch that a matcher found in the reference `ref`. Spans that overrun a video are trimmed later."""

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
    verified: bool = False  # if not, the slot's verifier will test it
    trace: Trace | None = None  # the verifier's evidence, if that was asked for
    boxes: tuple[Region, Region] = (WHOLE_FRAME, WHOLE_FRAME)  # the picture that they share: in the query, in the ref

    @classmethod
    def of(cls, ref: str, finding: Finding, steps: dict[str, Floats], *, verified: bool) -> Path:
        """A finding as a path. `steps` are those that led to it."""
        return cls(
            ref,
            finding.query_span,
            finding.ref_span,
            score_of(finding.strength),
            accepted=finding.strength >= 1,
            backwards=finding.alignment.speed < 0,
            mirrored=finding.mirrored,
            inset=finding.inset,
            still=finding.still,
            steps=steps | (finding.trace.steps if finding.trace else {}),
            verified=verified,
            trace=finding.trace,
            boxes=finding.boxes,
        )


@dataclass(frozen=True)
class Pair:
    """The query beside one reference. Each pair of samples that is scored counts under the `step` that asked."""

    _probe: Probe
    ref: str
    _description: Description

    @property
    def ref_times(self) -> Floats:
        """The times of the reference's samples."""
        return self._description["times"]

    @property
    def ref_cuts(self) -> np.ndarray | None:
        """Whether each of the reference's samples starts a shot, if the detector knows."""
        return self._description.get("cuts")

    @property
    def ref_seconds(self) -> float:
        return self._probe._collection.seconds(self._track.video)

    def similarity(self, rows: Indices, cols: Indices, step: str) -> Similarity:
        """The detector's (rows, cols) matrix for these samples of the query and of the reference."""
        probe = self._probe
        probe._costs.comparisons[step] += len(rows) * len(cols)
        if not len(rows) or not len(cols):
            return Similarity(np.zeros((len(rows), len(cols))))
        return probe._detector.similarity(probe._query, rows, self._description, cols)

    def verify(self, rows: Indices, cols: Indices, step: str = "verify") -> Similarity:
        """The detector's surer score for each pair `(rows[n], cols[n])`."""
        probe = self._probe
        probe._costs.comparisons[step] += len(rows)
        return probe._detector.verify(probe._query, rows, self._description, cols)

    def pose(self, hits: Hits) -> Pose | None:
        """What the detector makes of hits that agree with each other, for a `Proposal`."""
        return self._probe._detector.pose(self._probe._query, self._description, hits)

    def findings(self, proposal: Proposal) -> list[Finding] | None:
        """What the slot's verifier finds along a proposal. None if there is no verifier for this pair."""
        probe, verifier = self._probe, self._probe._detector.verifier
        if not (verifier and verifier.enabled) or probe._verifier_query is None:
            return None
        ref = probe._collection.description(verifier_slot(probe._slot, probe._detector), self._track)
        if ref is None:
            return None
        probe._costs.comparisons["proposals verified"] += 1
        return verifier.verify(probe._verifier_query, ref, replace(proposal, traced=probe._traced))

    @property
    def _track(self) -> Track:
        return self._probe._collection.track(self.ref)


@dataclass(frozen=True)
class Probe:
    """One view of a query, under one detector, against a collection."""

    _detector: Detector
    _query: Description
    _collection: Collection
    _slot: str
    _costs: Costs
    span: Span  # the stretch of the query to search
    _verifier_query: Description | None = None
    _traced: bool = False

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
    def collection_seconds(self) -> float:
        return self._collection.total_seconds

    def pair(self, ref: str) -> Pair:
        """The query beside the reference with this id."""
        description = self._collection.description(self._slot, self._collection.track(ref))
        if description is None:
            raise KeyError(ref)
        return Pair(self, ref, description)

    def pairs(self) -> Iterator[Pair]:
        """Every reference that has samples."""
        every = (self.pair(track.id) for track in self._collection.tracks(self._slot))
        return (pair for pair in every if len(pair.ref_times))

    def look_up(self, rows: Indices, step: str = "coarse") -> dict[str, Hits]:
        """Each reference's samples that resemble the query's `rows`, by the reference's id."""
        if not len(rows) or not (segments := self._collection.segments(self._slot)):
            return {}
        found = self._detector.look_up(self._query, rows, segments[0].stacks_of(segments))
        if found is None:
            return {pair.ref: hits for pair in self.pairs() if len(hits := _most_similar(pair, rows, step))}
        by_reference = {}
        for segment, hits in zip(segments, found, strict=True):
            compared, starts = hits.compared, segment.stack.starts["times"]
            hits = hits[np.lexsort((hits.rows, hits.cols))]
            self._costs.comparisons[step] += _distinct_pairs(hits) if compared is None else compared
            edges = np.searchsorted(hits.cols, starts)
            for position in np.flatnonzero(np.diff(edges)).tolist():
                if (track := segment.tracks[position]) and track.video in self._collection:
                    own = hits[edges[position] : edges[position + 1]]
                    by_reference[track.id] = replace(own, cols=own.cols - starts[position])
        return dict(sorted(by_reference.items()))


def _distinct_pairs(in_order: Hits) -> int:
    """A detector that looks up points may hit one pair of samples many times."""
    return int(np.count_nonzero(np.diff(in_order.rows, prepend=-1) | np.diff(in_order.cols, prepend=-1)))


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
    """Proposes alignments. It knows nothing of pixels, sound, or which detector it serves."""

    @abstractmethod
    def match(self, probe: Probe) -> Iterable[Path]:
        """Every stretch worth ranking, accepted or not."""

    def for_retrieval(self) -> Self:
        """This matcher without the steps that only sharpen a stretch's edges."""
        return self

    def finest_step(self) -> float:
        """The seconds between the closest samples that it reads; 0 for all of them."""
        return 0.0
