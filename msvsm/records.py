"""The plain records that results are made of. Times are seconds from the start of playback."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import process_time
from typing import Literal, NamedTuple

Evidence = Literal["picture", "sound", "picture+sound"]
Status = Literal["copied", "clean", "partly read", "unreadable"]


class Span(NamedTuple):
    """A stretch of time."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlap(self, other: Span) -> float:
        """The seconds that the two have in common."""
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))

    def clipped(self, other: Span) -> Span:
        """The part that lies in `other`. If there is none, it ends before it starts."""
        return Span(max(self.start, other.start), min(self.end, other.end))

    def padded(self, seconds: float) -> Span:
        return Span(self.start - seconds, self.end + seconds)


class Region(NamedTuple):
    """A part of a frame as it is shown. The coordinates run from 0 to 1, across and down."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def area(self) -> float:
        """As a share of the frame."""
        return (self.right - self.left) * (self.bottom - self.top)


WHOLE_FRAME = Region()


def united(spans: Iterable[Span], across: float = 0.0) -> list[Span]:
    """The union of `spans`, in order, with gaps of up to `across` seconds closed."""
    union: list[Span] = []
    for span in sorted(span for span in spans if span.seconds > 0):
        if union and span.start <= union[-1].end + across:
            span = Span(union[-1].start, max(union.pop().end, span.end))
        union.append(span)
    return union


def covered_seconds(spans: list[Span]) -> float:
    """The length of the union of `spans`."""
    return sum((span.seconds for span in united(spans)), 0.0)


@dataclass(frozen=True, slots=True)
class Match:
    """One copied segment, found or true. Start < end on both sides, also for a backwards copy.

    A query that is a still picture starts and ends at 0.
    """

    query_id: str
    ref_id: str
    query_start: float
    query_end: float
    ref_start: float
    ref_end: float
    score: float = 1.0
    accepted: bool = True
    evidence: Evidence = "picture"
    speed: float = 1.0  # reference seconds per query second; negative when played backwards
    mirrored: bool = False
    inset: bool = False
    query_seconds: float = 0.0  # the whole videos' lengths; 0 where unknown
    ref_seconds: float = 0.0
    picture_score: float = 0.0
    sound_score: float = 0.0
    still: bool = False  # nothing changes in the segment, so the picture cannot fix its offset
    query_track: int = 0  # the sound tracks that matched, counted from 1; 0 where no sound did
    ref_track: int = 0
    query_box: Region = WHOLE_FRAME  # where each frame shows the picture that the two share
    ref_box: Region = WHOLE_FRAME
    ref_path: str = ""  # the reference's name in the index, which is its id too unless a manifest gave another
    complete: bool = False  # whether it shows the whole reference; only a search with `best` sets it
    ref_columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # a manifest's other columns

    @property
    def query_span(self) -> Span:
        return Span(self.query_start, self.query_end)

    @property
    def ref_span(self) -> Span:
        return Span(self.ref_start, self.ref_end)

    def ref_time(self, query_time: float) -> float:
        """The moment of the reference that the query shows at `query_time`."""
        share = (query_time - self.query_start) / self.query_span.seconds if self.query_span.seconds else 0.5
        return self.ref_start + (share if self.speed > 0 else 1 - share) * self.ref_span.seconds


@dataclass(frozen=True, slots=True)
class Problem:
    """A file that was skipped, or only partly read."""

    path: str
    cause: str
    partly_read: bool = False


@dataclass
class Costs:
    """CPU seconds by stage and sample comparisons by step. Both add across workers."""

    cpu_seconds: dict[str, float] = field(default_factory=dict)
    comparisons: Counter[str] = field(default_factory=Counter)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = process_time()
        try:
            yield
        finally:
            self.cpu_seconds[stage] = self.cpu_seconds.get(stage, 0.0) + process_time() - began

    def add(self, other: Costs) -> None:
        self.comparisons.update(other.comparisons)
        for stage, seconds in other.cpu_seconds.items():
            self.cpu_seconds[stage] = self.cpu_seconds.get(stage, 0.0) + seconds
