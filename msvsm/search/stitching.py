"""Joining the detections of one reference across the windows of a query, and across its sound tracks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msvsm.records import Match, Span
from msvsm.search.detection import Detection
from msvsm.support.scores import WHOLE_REPEAT
from msvsm.timing.spans import agree, excerpt

LONGEST_JUMP = 1.0  # seconds, in either video, between two detections that are one match
_LONGEST_DOUBT = 3.0  # seconds that a rejected detection may add to an accepted one
_LEAST_SCORE = 0.3  # of a detection that continues another


def stitched(detections: Sequence[Detection]) -> list[Match]:
    """Each detector's matches, with those that run on from one window into the next made one."""
    joined: list[Detection] = []
    for later in sorted(detections, key=lambda one: (one.window, -one.match.score)):
        others = (n for n, one in enumerate(joined) if one.slot == later.slot and one.window != later.window)
        if earlier := [n for n in others if _runs_on(joined[n], later)]:
            n = min(earlier, key=lambda n: _jump(joined[n].match, later.match))
            joined[n] = replace(later, match=_spanning(joined[n].match, later.match))
        else:
            joined.append(later)
    return [one.match for one in joined if not any(_outdoes(other, one) or _echoes(one, other) for other in joined)]


def _outdoes(longer: Detection, one: Detection) -> bool:
    """A window that sees only the end of a copy may take a lookalike moment of the reference for a repeat of it."""
    whole, part = longer.match.query_span, one.match.query_span
    beyond = whole.seconds - whole.overlap(one.window)
    covered = whole.overlap(part) > part.seconds / 2 and part.seconds <= WHOLE_REPEAT * whole.seconds
    return longer.slot == one.slot and longer.match.accepted and beyond > LONGEST_JUMP and covered


def _echoes(one: Detection, better: Detection) -> bool:
    """Whether a detection only finds on other tracks what a better one has found, as the music under two dubs."""
    ours, theirs = ((match.query_track, match.ref_track) for match in (one.match, better.match))
    if one.slot != better.slot or ours == theirs or (one.match.score, theirs) > (better.match.score, ours):
        return False
    covered = better.match.query_span.overlap(one.match.query_span) >= WHOLE_REPEAT * one.match.query_span.seconds
    return covered and agree(one.match, better.match, LONGEST_JUMP)


def _runs_on(first: Detection, second: Detection) -> bool:
    earlier, later = first.match, second.match
    weaker, surer = sorted((earlier, later), key=lambda one: one.score)
    overlap, shared = earlier.query_end - later.query_start, first.window.end - second.window.start
    # Where windows overlap, so do the two halves of a copy. Matches that only meet there have a cut between them.
    if shared < 0 or overlap < min(LONGEST_JUMP, shared - LONGEST_JUMP) or earlier.speed * later.speed < 0:
        return False
    beyond = weaker.query_span.seconds - weaker.query_span.overlap(surer.query_span)
    if weaker.score < _LEAST_SCORE or (surer.accepted and not weaker.accepted and beyond > _LONGEST_DOUBT):
        return False
    return _jump(earlier, later) <= LONGEST_JUMP or (earlier.still and later.still)


def _jump(earlier: Match, later: Match) -> float:
    join = (later.query_start + min(earlier.query_end, later.query_end)) / 2
    return abs(earlier.ref_time(join) - later.ref_time(join))


def _spanning(earlier: Match, later: Match) -> Match:
    surer = max(earlier, later, key=lambda one: one.score)
    span = Span(min(earlier.query_start, later.query_start), max(earlier.query_end, later.query_end))
    if earlier.still and later.still:
        return replace(excerpt(earlier, span), score=surer.score, accepted=surer.accepted)
    first = min(earlier, later, key=lambda one: one.query_start).ref_time(span.start)
    last = max(earlier, later, key=lambda one: one.query_end).ref_time(span.end)
    return replace(
        surer,
        query_start=span.start,
        query_end=span.end,
        ref_start=min(first, last),
        ref_end=max(first, last),
        speed=(last - first) / span.seconds,
        still=False,
    )
