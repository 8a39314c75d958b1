"""Joining the matches that lie along one alignment, such as the parts of an advert before and under a voice-over."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msvsm.records import Evidence, Match, Span, covered_seconds
from msvsm.timing.spans import excerpt


def chains(matches: Iterable[Match], *, longest_gap: float, tolerance: float) -> list[list[Match]]:
    """The matches of one query in groups, in the order of its time.

    Each in a group starts at most `longest_gap` seconds after the others' end, and within `tolerance` seconds of
    the moment of the same reference that they lead to.
    """
    found: list[list[Match]] = []
    open_ends: dict[str, list[tuple[Match, list[Match]]]] = {}  # by reference: a chain, after its furthest match
    for match in sorted(matches, key=lambda one: (one.query_start, one.query_end, one.ref_start)):
        start = match.query_start
        ends = [pair for pair in open_ends.get(match.ref_id, []) if pair[0].query_end + longest_gap >= start]
        for place, (last, chain) in enumerate(ends):
            if last.speed * match.speed > 0 and abs(last.ref_time(start) - match.ref_time(start)) <= tolerance:
                chain.append(match)
                ends[place] = max(last, match, key=lambda one: one.query_end), chain
                break
        else:
            found.append([match])
            ends.append((match, found[-1]))
        open_ends[match.ref_id] = ends
    return found


def as_one(chain: Sequence[Match], least_share: float = 1.0) -> Match:
    """One match for a chain. It has each kind of evidence that holds for `least_share` of it, or else the commoner."""
    if len(chain) == 1:
        return chain[0]
    longest = max(chain, key=lambda one: one.query_span.seconds)
    first, last = min(chain, key=lambda one: one.query_start), max(chain, key=lambda one: one.query_end)
    ref_times = first.ref_time(first.query_start), last.ref_time(last.query_end)
    whole = excerpt(longest, Span(first.query_start, last.query_end))
    seen, heard = (seconds_of(chain, kind) for kind in ("picture", "sound"))
    both = min(seen, heard) >= least_share * covered_seconds([one.query_span for one in chain])
    evidence: Evidence = "picture+sound" if both else "picture" if seen >= heard else "sound"
    return replace(
        whole,
        ref_start=min(ref_times),
        ref_end=max(ref_times),
        evidence=evidence,
        still=all(one.still for one in chain),
        picture_score=max(one.picture_score for one in chain),
        sound_score=max(one.sound_score for one in chain),
    )


def seconds_of(matches: Iterable[Match], kind: str) -> float:
    """How much of a query has evidence of this `kind`, "picture" or "sound"."""
    return covered_seconds([one.query_span for one in matches if kind in one.evidence])
