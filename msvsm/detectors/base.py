"""The detector contract. Only `needs`, `describe` and `similarity` are required."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PrivateAttr

from msvsm.media import Clip, Needs
from msvsm.plugins import Plugin
from msvsm.records import Span

Arrays = Mapping[str, np.ndarray]
Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

Description = Arrays
"""Named arrays, among them "times": each sample's time, rising. No object arrays.

The descriptions of consecutive clips, or of many videos, are joined along the first axis of each array.
So ragged data is kept as counts beside a flat array, never as offsets.
"""


class Affects(Enum):
    """Marks a setting, as in `Annotated[int, Affects.SEARCH]`. An unmarked one shapes every description."""

    QUERIES = "only how queries are described"
    SEARCH = "no description"


@dataclass(frozen=True)
class View:
    """One way of looking at a query. The matcher runs on each."""

    description: Description
    name: str = "plain"  # views of consecutive clips are joined by name
    mirrored: bool = False
    inset: bool = False
    retry: bool = False  # searched only when the other views find no copy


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

    @classmethod
    def of(cls, rows: Any = (), cols: Any = (), score: Any = (), shift: Any = None, pose: Any = None) -> Hits:
        shift = np.zeros(len(rows)) if shift is None else shift
        pose = np.zeros((len(rows), 0)) if pose is None else pose
        return cls(np.asarray(rows, np.intp), np.asarray(cols, np.intp), np.asarray(score, float), shift, pose)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Hits:
        return Hits(*(getattr(self, field.name)[which] for field in fields(self)))


@dataclass(frozen=True)
class Stack:
    """Many videos' descriptions joined end to end, with the lookup built from them."""

    arrays: Description
    starts: Arrays  # for each array, where each video's rows start, and then the total
    lookup: Arrays

    @classmethod
    def of(cls, detector: Detector, descriptions: Sequence[Description]) -> Stack:
        arrays = joined(descriptions)
        starts = {name: np.cumsum([0, *(len(one[name]) for one in descriptions)]) for name in arrays}
        return cls(arrays, starts, detector.build_lookup(arrays))

    def __len__(self) -> int:
        return len(self.starts["times"]) - 1

    def description(self, video: int) -> Description:
        return {name: self.arrays[name][starts[video] : starts[video + 1]] for name, starts in self.starts.items()}


def joined(descriptions: Sequence[Description]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([one[name] for one in descriptions]) for name in descriptions[0]}


class Verdict(NamedTuple):
    """How good a run of sample pairs is. A `strength` of 1 is just enough to call it a copy."""

    strength: float
    still: bool = False


class Closeup(ABC):
    """A detector's closest look at one query and one reference, under one pose, at its finest sampling."""

    query_times: Floats
    ref_times: Floats
    reach: float  # seconds by which a line of hits may be off
    cuts: Floats | None = None  # for each query sample, how abruptly it differs from the one before, 0..1
    may_be_still: bool = False  # whether a copy can lack all sign of its offset
    mirrored: bool = False
    inset: bool = False

    def hits(self) -> Hits:
        """Further pairs worth voting on, beyond those that led here."""
        return Hits.of()

    @abstractmethod
    def fit(self, rows: Indices, cols: Indices) -> Floats:
        """Higher where a pair is better aligned. `rows` has a candidate run in each row, all against `cols`."""

    @abstractmethod
    def presence(self, rows: Indices, cols: Indices) -> Floats:
        """For each pair of a run: near 1 where the copy is present, near -1 where not, near 0 if none can tell."""

    @abstractmethod
    def verdict(self, rows: Indices, cols: Indices) -> Verdict: ...

    def refitted(self, rows: Indices, cols: Indices) -> Self | None:
        """This closeup under a pose that fits a run clearly better, if there is one."""
        return None

    def steadied(self, cols: Indices) -> Self | None:
        """This closeup with each query sample posed on its own, to fit `cols`: for a picture that shakes."""
        return None


class Detector(Plugin, ABC):
    """Describes samples and compares them. It knows nothing of alignment, files or the catalogue."""

    evidence: ClassVar[Literal["picture", "sound"]] = "picture"
    _model: Arrays | None = PrivateAttr(None)

    @abstractmethod
    def needs(self) -> Needs: ...

    @abstractmethod
    def describe(self, clip: Clip) -> Description:
        """Describe a reference's clip. With no frames or sound, return the same arrays with no rows."""

    @abstractmethod
    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """A matrix: each of the query's samples `rows` against each of the reference's `cols`."""

    def query_needs(self) -> Needs:
        return self.needs()

    def describe_query(self, clip: Clip) -> list[View]:
        return self.stored_views(self.describe(clip))

    def stored_views(self, description: Description) -> list[View]:
        """Use a reference's description as a query, without reading its file again."""
        return [View(description)]

    def verify(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """A costlier, surer score for each pair `(rows[n], cols[n])`."""
        score = np.zeros(len(rows))
        order = np.lexsort((cols, rows))
        for same in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1) if len(rows) else []:
            score[same] = self.similarity(query, rows[same[:1]], ref, cols[same]).score[0]
        return Similarity(score)

    def build_lookup(self, joined: Description) -> Arrays:
        """Arrays that speed up `look_up`, from the joined descriptions of many videos."""
        return {}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits] | None:
        """For each stack, its samples that resemble the query's `rows`. None asks for brute force.

        The hits must not depend on how the videos are split among the stacks.
        """
        return None

    @property
    def has_closeups(self) -> bool:
        return False

    def closeup(self, query: Description, ref: Description, hits: Hits, spans: tuple[Span, Span]) -> Closeup | None:
        """Look closely at `spans` of the query and the reference, under the pose of `hits`. None refutes the hits."""
        return None

    def still(self, description: Description, time: float) -> NDArray[np.uint8] | None:
        """A small picture of the moment, if the description keeps any."""
        return None

    def thinned(self, seconds: float) -> Self:
        """This detector describing a sample only every `seconds`, where that saves work."""
        return self

    def load_model(self) -> Arrays:
        """Trained arrays, such as a vocabulary. An index keeps its own copy; read them through `model`."""
        return {}

    @property
    def model(self) -> Arrays:
        if self._model is None:
            self._model = dict(self.load_model())
        return self._model

    def with_model(self, model: Arrays) -> Self:
        copy = self.model_copy()
        copy._model = dict(model)
        return copy

    def shaping(self, *, queries: bool = False) -> dict[str, Any]:
        """All that decides how references (or queries) are described: equal values mean equal descriptions."""
        ignored = {Affects.SEARCH} if queries else set(Affects)
        declared = type(self).model_fields
        names = {name for name, field in declared.items() if not any(mark in field.metadata for mark in ignored)}
        digest = hashlib.sha256(b"".join(self.model[name].tobytes() for name in sorted(self.model)))
        return self.model_dump(mode="json", include=names) | {"model": digest.hexdigest()[:16]}
