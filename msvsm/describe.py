"""Running the detectors over a part of a source. These are the units of work that go to workers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from msvsm.config import Config
from msvsm.detectors.base import Description, Detector, View, joined
from msvsm.media import Clip, Needs, Source
from msvsm.media.clips import CLIP_SECONDS, WHOLE
from msvsm.records import Costs, Span

WINDOW_OVERLAP = 4.0


@dataclass(frozen=True)
class Described:
    """A reference, or a part of one, as each detector describes it."""

    descriptions: Mapping[str, Description]
    seconds: float  # where the reading ended
    damage: str = ""

    @classmethod
    def joined(cls, parts: Sequence[Described]) -> Described:
        descriptions = {slot: joined([part.descriptions[slot] for part in parts]) for slot in parts[0].descriptions}
        return cls(descriptions, max(part.seconds for part in parts), _first_damage(parts))


@dataclass(frozen=True)
class Query:
    """A stretch of a query, as each detector views it."""

    span: Span
    views: dict[str, list[View]]
    damage: str = ""

    @classmethod
    def joined(cls, pieces: Sequence[Query]) -> Query:
        views = {slot: _joined_views([piece.views[slot] for piece in pieces]) for slot in pieces[0].views}
        return cls(Span(pieces[0].span.start, max(piece.span.end for piece in pieces)), views, _first_damage(pieces))


def describe(source: Source, detectors: Mapping[str, Detector], costs: Costs, part: Span = WHOLE) -> Described:
    """Describe `part` of a reference."""
    pieces = []
    for clips in _decoded(source, {slot: one.needs() for slot, one in detectors.items()}, costs, part, 0.0):
        descriptions = {}
        for slot, clip in clips.items():
            with costs.timing(f"describe {slot}"):
                descriptions[slot] = detectors[slot].describe(clip)
        pieces.append(Described(descriptions, clip.span.end, clip.damage))
    return Described.joined(pieces)


def describe_query(
    source: Source, detectors: Mapping[str, Detector], costs: Costs, part: Span = WHOLE, *, windowed: bool
) -> Iterator[Query]:
    """Describe `part` of a query, a clip at a time.

    With `windowed` the pieces overlap and each is searched alone. Without, join them all before searching.
    """
    needs = {slot: one.query_needs() for slot, one in detectors.items()}
    for clips in _decoded(source, needs, costs, part, WINDOW_OVERLAP if windowed else 0.0):
        views = {}
        for slot, clip in clips.items():
            with costs.timing(f"describe {slot}"):
                views[slot] = detectors[slot].describe_query(clip)
        yield Query(clip.span, views, clip.damage)


def stored_query(described: Described, config: Config) -> Iterator[Query]:
    """A reference's stored descriptions as a query, in pieces that are ready to search."""
    views = {slot: one.stored_views(described.descriptions[slot]) for slot, one in config.detectors.items()}
    start = 0.0
    while config.search.windowed and start + CLIP_SECONDS + WINDOW_OVERLAP < described.seconds:
        yield Query(Span(start, start + CLIP_SECONDS + WINDOW_OVERLAP), views)
        start += CLIP_SECONDS
    yield Query(Span(start, described.seconds), views)


def _decoded(
    source: Source, needs: Mapping[str, Needs], costs: Costs, part: Span, overlap: float
) -> Iterator[dict[str, Clip]]:
    reading = source.clips(needs, part, overlap)
    while True:
        with costs.timing("decode"):
            clips = next(reading, None)
        if clips is None:
            return
        yield clips


def _joined_views(pieces: Sequence[list[View]]) -> list[View]:
    named: dict[str, list[View]] = {}
    for views in pieces:
        for view in views:
            named.setdefault(view.name, []).append(view)
    return [replace(same[0], description=joined([view.description for view in same])) for same in named.values()]


def _first_damage(parts: Sequence[Described | Query]) -> str:
    return next((part.damage for part in parts if part.damage), "")
