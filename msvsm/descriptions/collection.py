"""The references that a search runs against, whether they are in memory or mapped from an index."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from msvsm.descriptions.base import Describer, Description, Stack
from msvsm.descriptions.described import Described
from msvsm.records import Span


class Track(NamedTuple):
    """One track of one video. A matcher takes each for a reference of its own, and knows it by its `id`."""

    video: str
    number: int = 1

    @property
    def id(self) -> str:
        return self.video if self.number == 1 else f"{self.video} track {self.number}"


@dataclass(frozen=True)
class Segment:
    """One slot's descriptions of some tracks."""

    slot: str
    tracks: Sequence[Track | None]  # by position in the stack; None for one that has been removed
    stack: Stack

    @classmethod
    def stacks_of(cls, segments: Sequence[Self]) -> Sequence[Stack]:
        """Their stacks, for a detector's `look_up`. Those of an index may come shared out among other processes."""
        return [segment.stack for segment in segments]


class Collection:
    """Tracks come in the order of their ids, so that results never depend on how they are split into segments."""

    def __init__(self, segments: Sequence[Segment], seconds: Mapping[str, float]) -> None:
        """`seconds` has the length of each video."""
        self._seconds = seconds
        self._segments: dict[str, list[Segment]] = defaultdict(list)
        self._places: dict[str, dict[Track, tuple[Stack, int]]] = defaultdict(dict)
        self._numbers: dict[str, set[int]] = defaultdict(set)
        for segment in segments:
            self._segments[segment.slot].append(segment)
            for position, track in enumerate(segment.tracks):
                if track:
                    self._places[segment.slot][track] = segment.stack, position
                    self._numbers[track.video].add(track.number)
        self._tracks = {track.id: track for places in self._places.values() for track in places}
        self._chosen: frozenset[str] | None = None
        self._left_out: frozenset[str] = frozenset()
        self._span: Span | None = None
        self.total_seconds = float(sum(seconds.values()))

    @classmethod
    def of(cls, describers: Mapping[str, Describer], videos: Mapping[str, Described]) -> Collection:
        """A collection in memory."""
        by_slot: dict[str, dict[Track, Description]] = defaultdict(dict)
        for video, described in videos.items():
            for slot, number, description in described.entries():
                by_slot[slot][Track(video, number)] = description
        segments = [
            Segment(slot, list(own), Stack.of(describers[slot], list(own.values())))
            for slot, own in by_slot.items()
            if slot in describers
        ]
        return cls(segments, {video: described.seconds for video, described in videos.items()})

    def __contains__(self, video: str) -> bool:
        chosen = self._chosen is None or video in self._chosen
        return chosen and video in self._seconds and video not in self._left_out

    def only(self, videos: Iterable[str]) -> Collection:
        """The same collection, for a search that may return only these videos."""
        part = copy(self)
        part._chosen = frozenset(video for video in videos if video in self)
        return part

    def without(self, video: str) -> Collection:
        part = copy(self)
        part._left_out = self._left_out | {video}
        return part

    def during(self, span: Span) -> Collection:
        """The same collection, for one who reads descriptions by time and must see nothing outside `span`."""
        part = copy(self)
        part._span = span
        return part

    def track(self, track_id: str) -> Track:
        return self._tracks[track_id]

    def tracks(self, slot: str) -> list[Track]:
        """All that `slot` has described and that may be returned."""
        videos = self._seconds if self._chosen is None else self._chosen
        every = (Track(video, number) for video in videos if video in self for number in self._numbers[video])
        return sorted(track for track in every if track in self._places[slot])

    def numbers(self, video: str) -> list[int]:
        """The numbers of a video's tracks."""
        return sorted(self._numbers[video])

    def seconds(self, video: str) -> float:
        return self._seconds[video]

    def description(self, slot: str, track: Track) -> Description | None:
        """None if the video was indexed without this slot, or the slot does not read that track."""
        stack, position = self._places[slot].get(track, (None, 0))
        if stack is None or self._span is None:
            return None if stack is None else stack.description(position)
        times = (arrays := stack.description(position))["times"]
        return {
            **arrays,
            "times": np.select([times < self._span.start, times > self._span.end], [-np.inf, np.inf], times),
        }

    def described(self, video: str) -> Described:
        """All that is known of one video."""
        every = ((slot, Track(video, number)) for slot in list(self._places) for number in self.numbers(video))
        entries = ((slot, track.number, self.description(slot, track)) for slot, track in every)
        return Described.of(((slot, n, one) for slot, n, one in entries if one is not None), self._seconds[video])

    def segments(self, slot: str) -> list[Segment]:
        return self._segments[slot] if self._chosen is None or self._chosen else []
