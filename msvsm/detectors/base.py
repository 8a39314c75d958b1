"""The detector contract. Only `needs`, `describe` and `similarity` are required."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import PrivateAttr

from msvsm.descriptions.base import Affects, Arrays, Describer, Description, Floats, Indices, Stack, View
from msvsm.verifiers.base import Pose, Verifier

__all__ = [
    "Affects",
    "Arrays",
    "Description",
    "Detector",
    "Floats",
    "Hits",
    "Indices",
    "Similarity",
    "Stack",
    "View",
    "describers_of",
    "verifier_slot",
]


class Similarity(NamedTuple):
    """Scores in 0..1. `shift` is seconds to add to the reference sample's time for the best fit."""

    score: Floats
    shift: Floats | None = None


@dataclass(frozen=True)
class Hits:
    """Pairs of a query sample (`rows`) and a similar reference sample (`cols`)."""

    rows: Indices
    cols: Indices
    score: Floats
    shift: Floats  # as in `Similarity`
    pose: Floats  # a vector a hit, perhaps empty; two poses agree if no component differs by more than 1
    compared: int | None = None  # pairs of samples that a lookup scored to find these, if it scored others too

    @classmethod
    def of(cls, rows: Any = (), cols: Any = (), score: Any = (), shift: Any = None, pose: Any = None) -> Hits:
        """Hits from sequences of one length. Left out, shifts are 0 and poses are empty."""
        shift = np.zeros(len(rows)) if shift is None else shift
        pose = np.zeros((len(rows), 0)) if pose is None else pose
        return cls(np.asarray(rows, np.intp), np.asarray(cols, np.intp), np.asarray(score, float), shift, pose)

    @classmethod
    def joined(cls, parts: Sequence[Hits]) -> Hits:
        """The hits of all `parts`, in order."""
        columns = ((one.rows, one.cols, one.score, one.shift, one.pose) for one in parts if len(one))
        return cls.of(*map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Hits:
        return Hits(self.rows[which], self.cols[which], self.score[which], self.shift[which], self.pose[which])


class Detector(Describer):
    """Describes samples and compares them. It knows nothing of alignment, files or the catalogue."""

    evidence: ClassVar[Literal["picture", "sound"]] = "picture"
    _verifier: Verifier | None = PrivateAttr(None)

    @abstractmethod
    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """A matrix: each of the query's samples `rows` against each of the reference's `cols`."""

    def verify(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """A costlier, surer score for each pair `(rows[n], cols[n])`. A `Verifier` judges whole alignments."""
        score = np.zeros(len(rows))
        order = np.lexsort((cols, rows))
        for same in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1) if len(rows) else []:
            score[same] = self.similarity(query, rows[same[:1]], ref, cols[same]).score[0]
        return Similarity(score)

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits] | None:
        """For each stack, its samples that resemble the query's `rows`. None asks for brute force.

        The hits must not depend on how the videos are split among the stacks.
        """
        return None

    def against(self, query: Description, stacks: Sequence[Stack]) -> Description:
        """The query as it is best compared with this collection, such as without what most references hold."""
        return query

    def pose(self, query: Description, ref: Description, hits: Hits) -> Pose | None:
        """What `hits`, which agree with each other, say of how the copy was made. It gives a verifier its start."""
        return None

    def thinned(self, seconds: float) -> Self:
        """This detector describing a sample only every `seconds`, where that saves work."""
        return self

    def default_verifier(self) -> dict[str, Any] | None:
        """The `[verifier]` table that holds unless a configuration gives another."""
        return None

    @property
    def verifier(self) -> Verifier | None:
        """The verifier that the configuration put beside this detector."""
        return self._verifier

    def with_verifier(self, verifier: Verifier | None) -> Self:
        copy = self.model_copy()
        copy._verifier = verifier
        return copy


def verifier_slot(slot: str, detector: Detector) -> str:
    """The slot that holds the arrays of the detector's verifier: its own, unless the detector's will do."""
    return slot if detector.verifier and detector.verifier.can_read(detector) else f"{slot}.verifier"


def describers_of(detectors: Mapping[str, Detector]) -> dict[str, Describer]:
    """The detectors, and those of their verifiers that keep arrays of their own, by slot."""
    describers: dict[str, Describer] = dict(detectors)
    for slot, detector in detectors.items():
        if detector.verifier:
            describers.setdefault(verifier_slot(slot, detector), detector.verifier)
    return describers
