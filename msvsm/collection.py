"""The references that a search runs against, whether they are in memory or mapped from an index."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from msvsm.detectors.base import Description, Detector, Hits, Stack


@dataclass(frozen=True)
class Segment:
    """Some videos, with a stack for each detector."""

    ids: Sequence[str | None]  # None for a video that has been removed
    seconds: Sequence[float]
    stacks: Mapping[str, Stack]

    @classmethod
    def of(
        cls, detectors: Mapping[str, Detector], videos: Mapping[str, tuple[float, Mapping[str, Description]]]
    ) -> Segment:
        """Build a segment from each video's length and descriptions."""
        seconds, described = zip(*videos.values(), strict=True)
        stacks = {slot: Stack.of(detector, [one[slot] for one in described]) for slot, detector in detectors.items()}
        return cls(list(videos), seconds, stacks)


class Collection:
    """Videos by id, in the order of their ids, so that results never depend on how they are split into segments."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self._places = {
            ref: (segment, video) for segment in segments for video, ref in enumerate(segment.ids) if ref is not None
        }
        self.total_seconds = float(sum(map(self.seconds, self._places)))

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._places))

    def only(self, refs: Iterable[str]) -> Collection:
        part = copy(self)
        part._places = {ref: self._places[ref] for ref in refs if ref in self._places}
        return part

    def without(self, ref: str) -> Collection:
        part = copy(self)
        part._places = self._places.copy()
        part._places.pop(ref, None)
        return part

    def seconds(self, ref: str) -> float:
        segment, video = self._places[ref]
        return segment.seconds[video]

    def description(self, slot: str, ref: str) -> Description:
        segment, video = self._places[ref]
        return segment.stacks[slot].description(video)

    def stacks(self, slot: str) -> list[Stack]:
        return [segment.stacks[slot] for segment in self._segments]

    def by_reference(self, slot: str, found: Sequence[Hits]) -> dict[str, Hits]:
        """Split each stack's hits by video, renumbering the samples from that video's first."""
        split = {}
        for segment, hits in zip(self._segments, found, strict=True):
            hits = hits[np.lexsort((hits.rows, hits.cols))]
            starts = segment.stacks[slot].starts["times"]
            edges = np.searchsorted(hits.cols, starts)
            for video in np.flatnonzero(np.diff(edges)).tolist():
                if (ref := segment.ids[video]) in self._places:
                    own = hits[edges[video] : edges[video + 1]]
                    split[ref] = replace(own, cols=own.cols - starts[video])
        return dict(sorted(split.items()))
