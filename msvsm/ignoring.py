"""Discounting what a known clip, such as an intro or a jingle, explains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msvsm.config import SearchSettings
from msvsm.fusion import excerpt
from msvsm.records import Match, Span
from msvsm.search import Sighting, decided

_SLIVER = 2.0  # seconds; less than this beside an ignored clip is only the blur of its edge


def discounted(matches: list[Match], ignored: Sequence[Sighting], settings: SearchSettings) -> list[Match]:
    """`matches` without the stretches of the query where an ignored clip was sighted.

    A jingle that is only heard discounts only sound: the pictures over it may still be a copy.
    """
    known = [sighting.match for sighting in ignored if sighting.match.accepted]
    kept = []
    for match in matches:
        kind = "sound" if match.evidence == "sound" else "picture"
        if holes := [
            one.query_span for one in known if one.evidence == kind and one.query_span.overlap(match.query_span)
        ]:
            kept += [decided(excerpt(match, span), settings) for span in _outside(match.query_span, holes)]
        else:
            kept.append(match)
    return kept


def _outside(span: Span, holes: list[Span]) -> Iterator[Span]:
    reached = span.start
    for hole in [*sorted(holes), Span(span.end, span.end)]:
        if hole.start - reached >= _SLIVER:
            yield Span(reached, hole.start)
        reached = max(reached, hole.end)
