"""What it takes to choose among references that all match one stretch, as the versions of an advert do.

A score says that a stretch is a copy, and a copy may have a small price changed. So here each rival's frames are
compared with the query's again, by the places where they differ most.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from msvsm.config import Config
from msvsm.descriptions.base import Description
from msvsm.descriptions.collection import Collection, Track
from msvsm.descriptions.described import Window
from msvsm.detectors.base import verifier_slot
from msvsm.records import Match, Span
from msvsm.search.detection import Detection
from msvsm.timing.spans import within
from msvsm.verifiers.pixels import Pixels, thumbnails
from msvsm.verifiers.pixels.grid import blurred
from msvsm.verifiers.pixels.superposing import Superposition, paired

_LONGEST_LEADER = 15.0  # seconds of blank picture at either end of a reference that are looked for
_BLANK = 12  # grey levels between the darkest and the brightest pixel
_HELD = 3  # pairs for which a difference must last; one that comes of motion between two samples does not


class Misfit(NamedTuple):
    """How much the query differs from a reference at each of some times."""

    ref: str
    times: np.ndarray
    amounts: np.ndarray


@dataclass
class Clues:
    """Gathered window by window, while the query's frames are at hand. References go by the collection's names."""

    misfits: list[Misfit] = field(default_factory=list)
    extents: dict[str, Span] = field(default_factory=dict)  # of each reference, less its blank ends

    @classmethod
    def joined(cls, parts: Iterable[Clues]) -> Clues:
        whole = cls()
        for part in parts:
            whole.misfits += part.misfits
            whole.extents |= part.extents
        return whole

    def misfit(self, ref: str, span: Span) -> float:
        """The mean over a span of the query; 0 where it was not measured."""
        own = [one.amounts[within(one.times, span)] for one in self.misfits if one.ref == ref]
        return float(np.concatenate([[0], *own]).sum() / max(1, sum(map(len, own))))


def gather_clues(window: Window, detections: Sequence[Detection], collection: Collection, config: Config) -> Clues:
    """From the accepted matches by picture among one window's `detections`."""
    clues = Clues()
    seen = [one for one in detections if one.match.accepted and isinstance(config.detectors[one.slot].verifier, Pixels)]
    for slot, match in ((one.slot, one.match) for one in seen):
        arrays = verifier_slot(slot, config.detectors[slot])
        if (ref := collection.description(arrays, Track(match.ref_id))) is None:
            continue
        if match.ref_id not in clues.extents:
            clues.extents[match.ref_id] = _extent(ref, match.ref_seconds)
        if any(one.match.ref_id != match.ref_id and one.match.query_span.overlap(match.query_span) > 1 for one in seen):
            clues.misfits += _misfits(match, window.views[arrays][0].description, ref)
    return clues


def _extent(ref: Description, seconds: float) -> Span:
    ends = Span(0.0, _LONGEST_LEADER), Span(seconds - _LONGEST_LEADER, seconds)
    head, tail = (
        times[np.ptp(frames, axis=(1, 2)) > _BLANK] for times, frames in (thumbnails.read(ref, end) for end in ends)
    )
    return Span(float(head.min(initial=ends[0].end)), float(tail.max(initial=ends[1].start)))


def _misfits(match: Match, query: Description, ref: Description) -> Iterator[Misfit]:
    ours, theirs = thumbnails.read(query, match.query_span), thumbnails.read(ref, match.ref_span)
    if min(len(ours.times), len(theirs.times)) < _HELD:
        return
    times, seen, known = paired(match, ours, theirs)
    if laid := Superposition.of(match, seen, known):
        laid = laid.fitted(seen, known)
        local = blurred((laid.of_query(seen) - laid.of_ref(known)) ** 2, 1.0) * laid.grid.mask.sum()
        lasting = np.lib.stride_tricks.sliding_window_view(local, _HELD, axis=0).min(axis=-1)
        yield Misfit(match.ref_id, times[1:-1], (lasting**2).mean(axis=(1, 2)))
