"""The verifier contract: `needs`, `describe` and `verify`."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np

from msvsm.descriptions.base import Affects, Describer, Description, Floats
from msvsm.records import WHOLE_FRAME, Region, Span
from msvsm.timing.alignment import Alignment, Speeds


class Framing(NamedTuple):
    """Roughly how a reference's picture lies in a query's. Coordinates run from 0 to 1 across and down a frame."""

    homography: Floats  # (3, 3), from the reference to the query
    query_boxes: Floats  # (anchors, 4): left, top, right and bottom of the picture inside any borders
    ref_boxes: Floats


class Pitch(NamedTuple):
    """Which of the pitches that a query's sound was described at is the reference's."""

    number: int


Pose = Framing | Pitch


class Anchors(NamedTuple):
    """Pairs of moments that a detector found alike, in the order of the query's times."""

    query_times: Floats
    ref_times: Floats
    scores: Floats

    def where(self, chosen: np.ndarray) -> Anchors:
        return Anchors(*(column[chosen] for column in self))


@dataclass(frozen=True)
class Proposal:
    """An alignment that may be a copy, and all that is known of it. Times are seconds."""

    alignment: Alignment
    query_span: Span  # where it was seen; the copy may be shorter or longer
    anchors: Anchors
    tolerance: float  # by how much the alignment and the anchors may be off
    speeds: Speeds  # that the copy may have
    window: Span  # the stretch of the query that may be looked at
    ref_seconds: float
    rivals: Anchors = field(default_factory=lambda: Anchors(*np.empty((3, 0))))  # all that are as alike nearby
    pose: Pose | None = None
    may_move: bool = False  # whether the anchors disagree on the pose, which may be changing along the copy
    refuted: int = 0  # how many proposals for this stretch of the query have come to nothing, in any reference
    traced: bool = False  # whether findings should carry their `Trace`

    def clipped(self, alignment: Alignment, span: Span) -> Span:
        """The part of a span of the query that lies in the window and, along `alignment`, in the reference."""
        return span.clipped(self.window).clipped(alignment.query_span(Span(0, self.ref_seconds)))


@dataclass(frozen=True)
class Trace:
    """For figures: how alike the moments of one pair are, and the pairs of times that each step kept."""

    query_times: Floats
    ref_times: Floats
    similarity: Floats  # (query times, reference times)
    steps: dict[str, Floats]


@dataclass(frozen=True)
class Finding:
    """A stretch of the query that shows the reference throughout, if its strength is 1 or more."""

    alignment: Alignment
    query_span: Span
    strength: float
    fit: float = 1.0  # on average, in any unit: it only chooses between findings of one stretch
    still: bool = False  # nothing changes in it, so the offset is a guess
    mirrored: bool = False
    inset: bool = False
    boxes: tuple[Region, Region] = (WHOLE_FRAME, WHOLE_FRAME)  # the picture that they share: in the query, in the ref
    trace: Trace | None = None
    contested: bool = False  # whether lookalikes can come near a copy, so that other such findings speak against it

    @property
    def ref_span(self) -> Span:
        return self.alignment.ref_span(self.query_span)

    @property
    def weight(self) -> float:
        """How much it explains. A still scene fits at any speed, so there another speed than 1 counts for less."""
        return self.fit * self.query_span.seconds * (0.9 if self.still and self.alignment.speed != 1 else 1)


class Absence(NamedTuple):
    """A stretch of the query that is no copy. It is `replaced` by something else, or else one side is blank."""

    span: Span
    replaced: bool


class Verifier(Describer):
    """Tests one alignment on the content itself, and fixes its edges. It never knows how that was proposed."""

    enabled: Annotated[bool, Affects.SEARCH] = True
    """Off, the matcher's own verdicts stand. The index keeps the verifier's arrays all the same."""

    @abstractmethod
    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        """What lies along the proposal or near it, weak findings included. An empty list refutes it.

        `query` is the first view of `describe_query`, and `ref` is from `describe`.
        """

    def absences(self, query: Description, ref: Description, alignment: Alignment, span: Span) -> list[Absence]:
        """Where, along a match that other evidence has made in `span` of the query, this kind is plainly not copied."""
        return []

    def can_read(self, detector: Describer) -> bool:
        """Whether a detector's descriptions are all that this verifier needs, so that it keeps none of its own."""
        return False
