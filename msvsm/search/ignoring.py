"""Discounting what a known clip, such as an intro or a jingle, explains."""

from __future__ import annotations

from collections.abc import Sequence

from msvsm.records import Match
from msvsm.timing.spans import excerpt, outside

_SLIVER = 2.0  # seconds; less than this beside an ignored clip is only the blur of its edge


def discounted(match: Match, ignored: Sequence[Match]) -> list[Match]:
    """What is left of `match` outside the stretches of the query that match an ignored clip.

    A jingle that is only heard discounts only sound: the pictures over it may still be a copy.
    """
    kind = "sound" if match.evidence == "sound" else "picture"
    holes = [one.query_span for one in ignored if one.evidence == kind and one.query_span.overlap(match.query_span)]
    return [excerpt(match, span) for span in outside(match.query_span, holes, _SLIVER)] if holes else [match]
