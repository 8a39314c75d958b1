"""What it takes to choose among references that all match one stretch, as the versions of an advert do.

A score says that a stretch is a copy, and a copy may have a small price changed. So here each rival's frames are
compared with the query's again, in the places where the rivals differ from each other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.config import Config
from msvsm.descriptions.base import Description
from msvsm.descriptions.collection import Collection, Track
from msvsm.descriptions.described import Window
from msvsm.detectors.base import verifier_slot
from msvsm.media.resampling import resized
from msvsm.records import Match, Span
from msvsm.search.detection import Detection
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import nearest
from msvsm.timing.spans import within
from msvsm.verifiers.pixels import Pixels, thumbnails
from msvsm.verifiers.pixels.grid import FINE, Values, blurred, correlation
from msvsm.verifiers.pixels.superposing import Superposition
from msvsm.verifiers.pixels.thumbnails import Thumbnails

_LONGEST_LEADER = 15.0  # seconds of blank picture at either end of a reference that are looked for
BLANK_RANGE = 12  # grey levels between the darkest and the brightest pixel of a blank frame
_DELAYS = np.arange(-4, 5)[:, None] / 12  # seconds
_BLOCK, _FEWEST_PAIRS = 2.0, 3  # the seconds over which differences are averaged, and the frames that this takes


class Misfit(NamedTuple):
    """How much the query differs from a reference around a time."""

    ref: str
    time: float
    amount: float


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
        """The mean over a span of the query; infinite where it was not measured."""
        own = [one.amount for one in self.misfits if one.ref == ref and span.start <= one.time <= span.end]
        return sum(own) / len(own) if own else np.inf


def gather_clues(window: Window, detections: Sequence[Detection], collection: Collection, config: Config) -> Clues:
    """From the accepted matches by picture among one window's `detections`."""
    clues, blocks = Clues(), defaultdict[int, dict[str, Values]](dict)
    seen = [one for one in detections if one.match.accepted and isinstance(config.detectors[one.slot].verifier, Pixels)]
    contested: list[tuple[Match, Thumbnails, Thumbnails]] = []
    for slot, match in ((one.slot, one.match) for one in seen):
        arrays = verifier_slot(slot, config.detectors[slot])
        if (ref := collection.description(arrays, Track(match.ref_id))) is None:
            continue
        if match.ref_id not in clues.extents:
            clues.extents[match.ref_id] = _extent(ref, match.ref_seconds)
        if any(one.match.ref_id != match.ref_id and _contend(one.match, match) for one in seen):
            ours = thumbnails.read(window.views[arrays][0].description, match.query_span)
            contested.append((match, ours, thumbnails.read(ref, match.ref_span)))
    for match, ours, theirs in contested:
        # All at the size of the smallest rival. Fine print would otherwise alias, and fit no version.
        shape = min((own.frames.shape[1:] for other, _, own in contested if _contend(other, match)))
        for block, residual in _residuals(match, ours if match.inset else _at(ours, shape), _at(theirs, shape)):
            blocks[block][match.ref_id] = residual
    clues.misfits = [one for block, own in blocks.items() for one in _misfits((block + 0.5) * _BLOCK, own)]
    return clues


def _contend(a: Match, b: Match) -> bool:
    return a.query_span.overlap(b.query_span) > 1


def _at(given: Thumbnails, shape: tuple[int, ...]) -> Thumbnails:
    return given._replace(frames=np.array([resized(frame, (shape[1], shape[0])) for frame in given.frames]))


def _extent(ref: Description, seconds: float) -> Span:
    ends = Span(0.0, _LONGEST_LEADER), Span(seconds - _LONGEST_LEADER, seconds)
    head, tail = (
        times[np.ptp(frames, axis=(1, 2)) > BLANK_RANGE]
        for times, frames in (thumbnails.read(ref, end) for end in ends)
    )
    return Span(float(head.min(initial=ends[0].end)), float(tail.max(initial=ends[1].start)))


def _residuals(match: Match, ours: Thumbnails, theirs: Thumbnails) -> Iterator[tuple[int, Values]]:
    """For each block of the query's time, its mean difference from the reference. That of motion averages out."""
    if not (len(ours.times) and len(theirs.times)):
        return
    if laid := Superposition.of(match, ours.frames, theirs.frames, FINE):
        alignment = Alignment.between(match.query_span, match.ref_span, backwards=match.speed < 0)
        times = alignment.query_time(theirs.times)
        seen, known, rows = laid.of_query(ours.frames), laid.of_ref(theirs.frames), nearest(ours.times, times + _DELAYS)
        # The offsets of a slow scene are loose, and the rival with the better one must not win by that.
        best = max(rows, key=lambda own: correlation(seen[own], known).sum())
        seen = laid.fitted(ours.frames[best], theirs.frames).of_query(ours.frames[best])
        differences = (seen - known) * np.sqrt(laid.grid.mask.sum())
        blocks, counts = np.unique(times // _BLOCK, return_counts=True)
        for block in blocks[(counts >= _FEWEST_PAIRS) & within((blocks + 0.5) * _BLOCK, match.query_span)]:
            mean = differences[times // _BLOCK == block].mean(axis=0)
            yield int(block), np.asarray(cv2.resize(mean, FINE), np.float32)


def _misfits(time: float, residuals: Mapping[str, Values]) -> Iterator[Misfit]:
    """Only where the references differ from each other. A station's logo differs from them all, and does not count."""
    every = np.array(list(residuals.values()))
    telling = blurred(every.var(axis=0)[None], 1.0)[0] ** 2
    for ref, residual in residuals.items() if len(residuals) > 1 else ():
        yield Misfit(ref, time, float(np.mean(telling * (residual**2 - (every**2).min(axis=0)))))
