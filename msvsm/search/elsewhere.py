"""Searching a collection that holds the query itself, for the other places that show the same."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import PrivateAttr

from msvsm.config import Config
from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.matchers.base import Matcher, Pair, Path, Probe
from msvsm.records import Match, Span
from msvsm.timing.spans import within
from msvsm.verifiers.base import Finding, Proposal

_NEAREST = 2.0  # seconds; a video is like itself at any smaller offset
_BAND = 2  # seconds to either side of an offset
_FRUITLESS_BANDS = 6
_SHARED = 0.75  # seconds that the verifier gets on both sides, for an item that airs twice in a row


def searching_elsewhere(config: Config, video: str, known: Sequence[Match]) -> Config:
    """`config` for a query that is this `video` of the collection.

    It never matches a moment with itself, and looks up nothing that `known` matches have led to by the same evidence.
    """
    matchers: dict[str, Matcher] = {}
    for slot, matcher in config.matchers.items():
        matchers[slot] = wrapped = _Elsewhere()
        wrapped._inner, wrapped._video = matcher, video
        wrapped._known = [match.ref_span for match in known if config.detectors[slot].evidence in match.evidence]
    return replace(config, matchers=matchers)


class _Elsewhere(Matcher):
    """Hands the hits to another matcher in lots: the other videos', then the video's own by bands of offset.

    A matcher gives up on a reference after a few failures, and keeps only its best for each stretch. That suits a
    film, but a day's recording is like itself in too many ways.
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
        for ref, hits in own.items():
            yield from self._in_itself(probe, ref, hits)

    def _in_itself(self, probe: Probe, ref: str, hits: Hits) -> Iterator[Path]:
        fruitless, copies, ref_times = 0, list[Path](), probe.pair(ref).ref_times
        for band in _bands(probe, hits, ref_times):
            for copy in copies:
                ours, theirs = probe.times[band.rows], ref_times[band.cols]
                band = band[
                    ~(within(ours, copy.query_span.padded(_SHARED)) & within(theirs, copy.ref_span.padded(_BAND)))
                ]
            if not len(band):
                continue
            paths = self._inner.match(_Lot(**vars(probe), hits={ref: band}, is_itself=True))
            apart = [path for path in paths if _is_apart(path.query_span, path.ref_span)]
            yield from apart
            new = [one for one in apart if one.accepted and not any(_coincide(one, copy) for copy in copies)]
            copies, fruitless = copies + new, fruitless + (not new)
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
        """The verifier gets the two sides of a moment between the two places. Else it would find the video itself."""
        ours, probe = sum(proposal.query_span) / 2, self._probe
        theirs = float(proposal.alignment.ref_time(ours))
        before, after = Span(-math.inf, (ours + theirs) / 2 + _SHARED), Span((ours + theirs) / 2 - _SHARED, math.inf)
        query_side, ref_side = (before, after) if ours < theirs else (after, before)
        if probe._detector.evidence == "picture":
            probe = replace(probe, _collection=probe._collection.during(ref_side))
            proposal = replace(proposal, window=proposal.window.clipped(query_side))
        found = Pair(probe, self.ref, self._description).findings(proposal)
        return found and [one for one in found if _is_apart(one.query_span, one.ref_span)]


def _bands(probe: Probe, hits: Hits, ref_times: Floats) -> Iterator[Hits]:
    """The hits around each offset that has many, the likeliest first."""
    offsets = ref_times[hits.cols] - probe.times[hits.rows]
    hits, bins = hits[np.abs(offsets) > _NEAREST], np.rint(offsets[np.abs(offsets) > _NEAREST])
    # A sample that matches all along a fixed camera's shot says little, so its hits share one vote.
    votes = hits.score**2 / np.bincount(hits.rows)[hits.rows]
    values, which = np.unique(bins, return_inverse=True)
    left = np.ones(len(hits), bool)
    for peak in values[np.argsort(-np.bincount(which, votes), kind="stable")]:
        if left[bins == peak].any():
            band = left & (np.abs(bins - peak) <= _BAND)
            left &= ~band
            yield hits[band]


def _coincide(a: Path, b: Path) -> bool:
    return a.query_span.overlap(b.query_span) > 0 and a.ref_span.overlap(b.ref_span) > a.ref_span.seconds / 2


def _is_apart(query_span: Span, ref_span: Span) -> bool:
    return abs(query_span.start - ref_span.start) > _NEAREST
