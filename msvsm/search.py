"""From a described query to matches: run each detector's matcher, join the windows, fuse, and decide."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msvsm.collection import Collection
from msvsm.config import Config, SearchSettings
from msvsm.describe import Query
from msvsm.detectors.base import Floats, Indices, View
from msvsm.fusion import WHOLE_REPEAT, excerpt
from msvsm.matchers.base import Path, Probe
from msvsm.records import Costs, Match, Span

_LONGEST_JUMP = 1.0
_TRACE_SIDE = 160


@dataclass(frozen=True)
class Trace:
    """For figures: what one detector saw of one pair, and the time pairs that each step of its matcher kept."""

    query_times: Floats
    ref_times: Floats
    similarity: Floats
    steps: dict[str, Floats]


@dataclass(frozen=True)
class Sighting:
    """One detector's match in one piece of a query."""

    slot: str
    window: Span
    match: Match
    trace: Trace | None = None


def sight(
    query_id: str, query: Query, collection: Collection, config: Config, costs: Costs, *, trace: bool = False
) -> list[Sighting]:
    """Run every matcher on one piece of a query. With `trace`, each accepted match carries its `Trace`."""

    def run(slot: str, views: Iterable[View], among: Collection) -> list[Sighting]:
        found = []
        for view in views:
            probe = Probe(config.detectors[slot], view.description, among, slot, costs, query.span)
            with costs.timing(f"match {slot}"):
                paths = list(config.matchers[slot].match(probe)) if len(probe.rows) else []
            for path in paths:
                if match := _as_match(query_id, path, view, config, slot, query.span, among.seconds(path.ref)):
                    traced = _trace(replace(probe, _costs=Costs()), path) if trace and path.accepted else None
                    found.append(Sighting(slot, query.span, match, traced))
        return found

    sightings, first = [], config.search.prefilter
    if first:
        sightings = run(first, query.views[first], collection)
        collection = collection.only(one.match.ref_id for one in sightings if not one.match.accepted)
    for slot, views in query.views.items():
        if slot != first:
            found = run(slot, (view for view in views if not view.retry), collection)
            if not any(one.match.accepted for one in found):
                found += run(slot, (view for view in views if view.retry), collection)
            sightings += found
    return sightings


def conclude(sightings: Sequence[Sighting], query_seconds: float, config: Config) -> list[Match]:
    """One query's matches, rejected ones included, from the sightings in all its pieces."""
    by_ref: dict[str, list[Sighting]] = {}
    for sighting in sightings:
        by_ref.setdefault(sighting.match.ref_id, []).append(sighting)
    matches = []
    for seen in by_ref.values():
        for fused in config.fusion.fuse(_stitched(seen)):
            if match := _trimmed(replace(fused, query_seconds=query_seconds), Span(0, query_seconds)):
                matches.append(decided(match, config.search))
    return sorted(matches, key=lambda one: (not one.accepted, one.query_start, -one.score, one.ref_id, one.ref_start))


def decided(match: Match, settings: SearchSettings) -> Match:
    """Apply the user's conditions for accepting a match."""
    sure = match.accepted if settings.min_score is None else match.score >= settings.min_score
    evident = settings.evidence == "any" or settings.evidence in match.evidence
    return replace(match, accepted=sure and evident and match.query_span.seconds >= settings.min_seconds)


def _as_match(
    query_id: str, path: Path, view: View, config: Config, slot: str, window: Span, ref_seconds: float
) -> Match | None:
    if path.query_span.seconds <= 0 or path.ref_span.seconds <= 0:
        return None
    evidence, score = config.detectors[slot].evidence, float(path.score)
    match = Match(
        query_id,
        path.ref,
        *(float(path.query_span.start), float(path.query_span.end)),
        *(float(path.ref_span.start), float(path.ref_span.end)),
        score=score,
        accepted=bool(path.accepted),
        evidence=evidence,
        speed=float(path.ref_span.seconds / path.query_span.seconds) * (-1 if path.backwards else 1),
        mirrored=path.mirrored != view.mirrored,
        inset=path.inset or view.inset,
        ref_seconds=ref_seconds,
        picture_score=score * (evidence == "picture"),
        sound_score=score * (evidence == "sound"),
        still=path.still,
    )
    return _trimmed(match, window)


def _trimmed(match: Match, window: Span) -> Match | None:
    start, end = max(match.query_start, window.start), min(match.query_end, window.end)
    ref_start, ref_end = max(match.ref_start, 0.0), min(match.ref_end, match.ref_seconds)
    if start >= end or ref_start >= ref_end:
        return None
    return replace(match, query_start=start, query_end=end, ref_start=ref_start, ref_end=ref_end)


def _stitched(sightings: Sequence[Sighting]) -> list[Match]:
    """Join each detector's matches that run on from one window into the next."""
    joined: list[Sighting] = []
    for later in sorted(sightings, key=lambda one: (one.window, -one.match.score)):
        for n, earlier in enumerate(joined):
            if earlier.slot == later.slot and earlier.window != later.window and _runs_on(earlier.match, later.match):
                joined[n] = replace(later, match=_spanning(earlier.match, later.match))
                break
        else:
            joined.append(later)
    return [one.match for one in joined if not any(_outdoes(other, one) for other in joined)]


def _outdoes(longer: Sighting, one: Sighting) -> bool:
    """A window that sees only the end of a copy may take a lookalike moment of the reference for a repeat of it."""
    whole, part = longer.match.query_span, one.match.query_span
    beyond = whole.seconds - whole.overlap(one.window)
    covered = whole.overlap(part) > part.seconds / 2 and part.seconds <= WHOLE_REPEAT * whole.seconds
    return longer.slot == one.slot and longer.match.accepted and beyond > _LONGEST_JUMP and covered


def _runs_on(earlier: Match, later: Match) -> bool:
    if later.query_start > earlier.query_end + _LONGEST_JUMP or earlier.speed * later.speed < 0:
        return False
    if min(earlier.score, later.score) < 0.3:
        return False
    join = (later.query_start + min(earlier.query_end, later.query_end)) / 2
    return abs(earlier.ref_time(join) - later.ref_time(join)) <= _LONGEST_JUMP or (earlier.still and later.still)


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


def _trace(probe: Probe, path: Path) -> Trace:
    pair = probe.pair(path.ref)
    rows = probe.rows[_around(probe.times[probe.rows], path.query_span)]
    cols = _around(pair.ref_times, path.ref_span)
    similarity = pair.similarity(rows, cols, "trace").score.astype(np.float32)
    return Trace(np.array(probe.times[rows]), np.array(pair.ref_times[cols]), similarity, path.steps)


def _around(times: Floats, span: Span) -> Indices:
    first, last = np.searchsorted(times, span.padded(max(10.0, span.seconds / 2)))
    return np.arange(first, last, 1 + (last - first) // _TRACE_SIDE)
