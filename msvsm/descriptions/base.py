"""What detectors and verifiers have in common: each describes clips as named arrays, which an index keeps."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PrivateAttr

from msvsm.media import Clip, Needs
from msvsm.plugins import Plugin

Arrays = Mapping[str, np.ndarray]
Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

Description = Arrays
"""Named arrays, among them "times": each sample's time, rising. No object arrays.

The descriptions of consecutive clips, or of many videos, are joined along the first axis of each array.
So ragged data is kept as counts beside a flat array, never as offsets.
"""


def as_arrays(record: Any) -> dict[str, np.ndarray]:
    """A named tuple of arrays as a description, less the fields that are None. `Record(**description)` undoes it."""
    return {name: array for name, array in record._asdict().items() if array is not None}


def joined(descriptions: Sequence[Description]) -> dict[str, np.ndarray]:
    """The descriptions of consecutive clips, or of several videos, as one. A single one is not copied."""
    if len(descriptions) == 1:
        return {name: np.asarray(array) for name, array in descriptions[0].items()}
    return {name: np.concatenate([one[name] for one in descriptions]) for name in descriptions[0]}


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
    retry: bool = False  # a second reading: where it and another view find one stretch, the better counts
    track: int = 1  # filled in by the pipeline, which describes each of a clip's tracks apart


class Describer(Plugin, ABC):
    """A plugin that keeps arrays for each video."""

    _model: Arrays | None = PrivateAttr(None)

    @abstractmethod
    def needs(self) -> Needs:
        """The frames or sound that `describe` reads."""

    @abstractmethod
    def describe(self, clip: Clip) -> Description:
        """Describe a reference's clip. With no frames or sound, return the same arrays with no rows."""

    def query_needs(self) -> Needs:
        """The frames or sound that `describe_query` reads."""
        return self.needs()

    def describe_query(self, clip: Clip) -> list[View]:
        """Describe a query's clip, in one way or several."""
        return self.stored_views(self.describe(clip))

    def stored_views(self, description: Description) -> list[View]:
        """Use a reference's description as a query, without reading its file again."""
        return [View(description)]

    def build_lookup(self, joined: Description) -> Arrays:
        """Arrays that speed up searching, from the joined descriptions of many videos."""
        return {}

    def still(self, description: Description, time: float) -> NDArray[np.uint8] | None:
        """A small picture of the moment, grey or RGB, if the description keeps any."""
        return None

    def load_model(self) -> Arrays:
        """Trained arrays, such as a vocabulary. An index keeps its own copy; read them through `model`."""
        return {}

    @property
    def model(self) -> Arrays:
        if self._model is None:
            self._model = dict(self.load_model())
        return self._model

    def with_model(self, model: Arrays) -> Self:
        """This plugin with an index's copy of its trained arrays."""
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


@dataclass(frozen=True)
class Stack:
    """Many videos' descriptions joined end to end, with the lookup built from them."""

    arrays: Description
    starts: Arrays  # for each array, where each video's rows start, and then the total
    lookup: Arrays

    @classmethod
    def of(cls, describer: Describer, descriptions: Sequence[Description]) -> Stack:
        arrays = joined(descriptions)
        starts = {name: np.cumsum([0, *(len(one[name]) for one in descriptions)]) for name in arrays}
        return cls(arrays, starts, describer.build_lookup(arrays))

    def __len__(self) -> int:
        return len(self.starts["times"]) - 1

    def description(self, video: int) -> Description:
        """The description at this position, as views of the joined arrays."""
        return {name: self.arrays[name][starts[video] : starts[video + 1]] for name, starts in self.starts.items()}
