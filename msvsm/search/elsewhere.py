"""Searching a collection that holds the query itself, for the other places that show the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import PrivateAttr

from msvsm.config import Config
from msvsm.detectors.base import Hits, Indices
from msvsm.matchers.base import Matcher, Pair, Path, Probe
from msvsm.records import Span
from msvsm.timing.spans import within
from msvsm.verifiers.base import Finding, Proposal

_NEAREST = 2.0  # seconds; a video is like itself at any smaller offset
_BAND = 60.0  # seconds of offset
_FRUITLESS_BANDS = 4


def searching_elsewhere(config: Config, video: str, known: Mapping[str, Sequence[Span]]) -> Config:
    """`config` for a query that is this `video` of the collection.

    It never matches a moment with itself, and does not look up the spans that are `known` by each kind of evidence.
    """
    matchers: dict[str, Matcher] = {}
    for slot, matcher in config.matchers.items():
        matchers[slot] = wrapped = _Elsewhere()
        wrapped._inner, wrapped._video, wrapped._known = matcher, video, known[config.detectors[slot].evidence]
    return replace(config, matchers=matchers)


class _Elsewhere(Matcher):
    """Hands the hits to another matcher in lots: the other videos', then the video's own by bands of offset.

    A matcher gives up on a reference after a few failures, and keeps only its best for each stretch. That suits a
    film, but a day's recording is as many references as it has minutes.
    """

    _inner: Matcher = PrivateAttr()
    _video: str = PrivateAttr()
    _known: Sequence[Span] = PrivateAttr()

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = probe.rows
        for span in self._known:
            rows = rows[~within(probe.times[rows], span)]
        found = probe.look_up(rows)
        own = {ref: found.pop(ref) for ref in list(found) if probe._collection.track(ref).video == self._video}
        yield from self._inner.match(_Lot(**vars(probe), hits=found))
        bands = (band for ref, hits in own.items() for band in _bands(probe, ref, hits))
        fruitless = 0
        for ref, hits in sorted(bands, key=lambda band: -_votes(band[1])):
            paths = self._inner.match(_Lot(**vars(probe), hits={ref: hits}, is_itself=True))
            apart = [path for path in paths if _is_apart(path.query_span, path.ref_span)]
            yield from apart
            fruitless += not any(path.accepted for path in apart)
            if fruitless == _FRUITLESS_BANDS:
                return


@dataclass(frozen=True)
class _Lot(Probe):
    """A probe that sees only these hits."""

    hits: Mapping[str, Hits] = field(default_factory=dict)
    is_itself: bool = False

    def look_up(self, rows: Indices, step: str = "coarse") -> dict[str, Hits]:
        return {ref: own for ref, hits in self.hits.items() if len(own := hits[np.isin(hits.rows, rows)])}

    def pair(self, ref: str) -> Pair:
        return _WithItself(**vars(super().pair(ref))) if self.is_itself else super().pair(ref)


class _WithItself(Pair):
    def findings(self, proposal: Proposal) -> list[Finding] | None:
        found = super().findings(proposal)
        return found and [one for one in found if _is_apart(one.query_span, one.ref_span)]


def _bands(probe: Probe, ref: str, hits: Hits) -> Iterator[tuple[str, Hits]]:
    offsets = probe.pair(ref).ref_times[hits.cols] - probe.times[hits.rows]
    hits, bands = hits[np.abs(offsets) > _NEAREST], offsets[np.abs(offsets) > _NEAREST] // _BAND
    order = np.argsort(bands, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(bands[order])) + 1) if len(order) else ():
        yield ref, hits[own]


def _votes(hits: Hits) -> float:
    """A sample that matches all along a fixed camera's shot says little, so its hits share one vote."""
    _, row, counts = np.unique(hits.rows, return_inverse=True, return_counts=True)
    return float((hits.score**2 / counts[row] ** 1.5).sum())


def _is_apart(query_span: Span, ref_span: Span) -> bool:
    return abs(query_span.start - ref_span.start) > _NEAREST
