"""Keeping one reference for each stretch of a query: the one that explains it best."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from msvsm.records import Match, Span
from msvsm.search.chains import as_one, chains, seconds_of
from msvsm.search.versions import Clues
from msvsm.support.scores import strength_of
from msvsm.timing.spans import excerpt, outside

_LONGEST_GAP, _SAME_OFFSET = 0.5, 0.09  # seconds; a larger jump is a cut
_SOUND_WORTH = 0.5  # of a second that is heard, beside one that is seen
_TIE = 0.8  # seconds by which two references may differ in what they explain, through their edges alone
_SLIVERS = {"picture": 1.0, "picture+sound": 1.0, "sound": 2.0}  # seconds that are left of a rival only as its edge
_EDGES = {"picture": 0.5, "picture+sound": 0.5, "sound": 1.0}  # seconds that a complete match may lack at each end
_SAME_SOUND = 0.92  # the share of the best strength that another encode of the same sound has


class _Airing(NamedTuple):
    match: Match
    worth: float  # of each of its seconds

    @property
    def rank(self) -> tuple[bool, float]:
        """The picture goes first: music that runs under many shots explains none of them."""
        return self.match.evidence != "sound", self.worth * self.match.query_span.seconds


def best(matches: Iterable[Match], clues: Clues | None = None) -> list[Match]:
    """Of some matches of one query, ones that do not overlap in it, in order, each judged `complete` or not.

    The reference that explains the longest stretch wins it. Among equals, one that is complete does, and then the
    one whose sound and picture are closest.
    """
    matches, clues = list(matches), clues or Clues()
    by_kind = ([one for one in matches if (one.evidence == "sound") == heard] for heard in (False, True))
    joined = (chain for own in by_kind for chain in chains(own, longest_gap=_LONGEST_GAP, tolerance=_SAME_OFFSET))
    chosen = [match for rivals in _overlapping(map(_airing, joined)) for match in _chosen(rivals, clues)]
    return sorted(chosen, key=lambda one: one.query_start)


def _airing(chain: list[Match]) -> _Airing:
    match = as_one(chain)
    explained = seconds_of(chain, "picture") + _SOUND_WORTH * seconds_of(chain, "sound")
    return _Airing(match, explained / match.query_span.seconds)


def _overlapping(airings: Iterable[_Airing]) -> Iterator[list[_Airing]]:
    """In groups that have no moment of the query in common."""
    group, reached = list[_Airing](), -math.inf
    for airing in sorted(airings, key=lambda one: (one.match.query_start, one.match.ref_id)):
        if airing.match.query_start >= reached:
            yield group
            group = []
        group.append(airing)
        reached = max(reached, airing.match.query_end)
    yield group


def _chosen(left: list[_Airing], clues: Clues) -> Iterator[Match]:
    while left:
        longest = max(left, key=lambda one: one.rank)
        (seen, most), span = longest.rank, longest.match.query_span
        equals = [one for one in left if one.rank >= (seen, most - _TIE) and _mostly_in(one.match, span)]
        winner = _closest(equals, span, clues)
        yield replace(winner.match, complete=_is_complete(winner.match, clues))
        left = [part for one in left if one is not winner for part in _beside(one, winner.match.query_span)]


def _mostly_in(match: Match, span: Span) -> bool:
    return match.query_span.overlap(span) > match.query_span.seconds / 2


def _beside(airing: _Airing, taken: Span) -> list[_Airing]:
    match = airing.match
    if not match.query_span.overlap(taken):
        return [airing]
    shortest = min(_SLIVERS[match.evidence], 0.7 * match.query_span.seconds)
    return [airing._replace(match=excerpt(match, span)) for span in outside(match.query_span, [taken], shortest)]


def _is_complete(match: Match, clues: Clues) -> bool:
    whole, shown = (
        clues.extents.get(match.ref_id, Span(0.0, match.ref_seconds)),
        match.ref_span.padded(_EDGES[match.evidence]),
    )
    return shown.start <= whole.start and whole.end <= shown.end


def _closest(equals: list[_Airing], span: Span, clues: Clues) -> _Airing:
    """The complete ones go first, then those whose sound is as close as any, and then the picture decides."""
    equals = [one for one in equals if _is_complete(one.match, clues)] or equals
    least = _SAME_SOUND * max(strength_of(one.match.sound_score) for one in equals)
    equals = [one for one in equals if strength_of(one.match.sound_score) >= least]
    return min(equals, key=lambda one: (clues.misfit(one.match.ref_id, span), -one.match.score))
