"""Searching one window of a query: each slot's matcher proposes, and its verifier decides."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from msvsm.config import Config
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Window
from msvsm.detectors.base import View, verifier_slot
from msvsm.matchers.base import Path, Probe
from msvsm.records import Costs, Match, Span
from msvsm.search.verification import verified
from msvsm.timing.sampling import around
from msvsm.verifiers.base import Trace


@dataclass(frozen=True)
class Detection:
    """One detector's match in one window of a query. `trace` has the evidence that decided, if that was asked for."""

    slot: str
    window: Span
    match: Match
    trace: Trace | None = None


def detect(
    query_id: str, window: Window, collection: Collection, config: Config, costs: Costs, *, trace: bool = False
) -> list[Detection]:
    """Every slot's matches in one window, rejected ones included. With `trace`, accepted ones carry a `Trace`."""

    def run(slot: str, views: Iterable[View], among: Collection) -> list[Detection]:
        detector, found = config.detectors[slot], list[Detection]()
        stacks = [segment.stack for segment in among.segments(slot)]
        for view in views:
            for_verifier = (
                one for one in window.views.get(verifier_slot(slot, detector), ()) if one.track == view.track
            )
            verifier_query = next((one.description for one in for_verifier), None)
            with costs.timing(f"match {slot}"):
                query = detector.against(view.description, stacks) if stacks else view.description
                probe = Probe(detector, query, among, slot, costs, window.span, verifier_query, trace)
                paths = list(verified(config.matchers[slot].match(probe), probe)) if len(probe.rows) else []
            found += _detections(query_id, paths, view, probe, trace=trace)
        return found

    detections, first = [], config.search.prefilter
    if first:
        detections = run(first, window.views[first], collection)
        collection = collection.only(one.match.ref_id for one in detections if not one.match.accepted)
    for slot in config.detectors:
        if slot != first:
            found = run(slot, (view for view in window.views[slot] if not view.retry), collection)
            retried = run(slot, (view for view in window.views[slot] if view.retry), collection)
            detections += [*_unbeaten(found, retried, wins_ties=True), *_unbeaten(retried, found, wins_ties=False)]
    return detections


def trimmed(match: Match, window: Span) -> Match | None:
    """`match` cut to a window of the query and to the reference's length. None if nothing is left."""
    query, ref = match.query_span.clipped(window), match.ref_span.clipped(Span(0.0, match.ref_seconds))
    if query.seconds <= 0 or ref.seconds <= 0:
        return None
    return replace(match, query_start=query.start, query_end=query.end, ref_start=ref.start, ref_end=ref.end)


def _unbeaten(own: list[Detection], rivals: list[Detection], *, wins_ties: bool) -> Iterator[Detection]:
    """A picture that is nearly symmetric matches both plain and flipped. Only the better of the two is the copy."""
    by_reference = defaultdict(list)
    for rival in rivals:
        by_reference[rival.match.ref_id].append(rival.match)
    for one in own:
        span, score = one.match.query_span, one.match.score
        same = (rival for rival in by_reference[one.match.ref_id] if rival.query_span.overlap(span) > span.seconds / 2)
        if all(score >= rival.score if wins_ties else score > rival.score for rival in same):
            yield one


def _detections(query_id: str, paths: Iterable[Path], view: View, probe: Probe, *, trace: bool) -> Iterator[Detection]:
    evidence = probe._detector.evidence
    for path in paths:
        if path.query_span.seconds <= 0 or path.ref_span.seconds <= 0:
            continue
        track, score = probe._collection.track(path.ref), float(path.score)
        match = Match(
            query_id,
            track.video,
            *(float(path.query_span.start), float(path.query_span.end)),
            *(float(path.ref_span.start), float(path.ref_span.end)),
            score=score,
            accepted=bool(path.accepted),
            evidence=evidence,
            speed=float(path.ref_span.seconds / path.query_span.seconds) * (-1 if path.backwards else 1),
            # A verifier sees the query as it is, whichever view led to it.
            mirrored=bool(path.mirrored != (view.mirrored and not path.verified)),
            inset=bool(path.inset or (view.inset and not path.verified)),
            ref_seconds=probe._collection.seconds(track.video),
            picture_score=score * (evidence == "picture"),
            sound_score=score * (evidence == "sound"),
            still=bool(path.still),
            query_track=view.track * (evidence == "sound"),
            ref_track=track.number * (evidence == "sound"),
            query_box=path.boxes[0],
            ref_box=path.boxes[1],
        )
        if kept := trimmed(match, probe.span):
            yield Detection(probe._slot, probe.span, kept, _trace(probe, path) if trace and path.accepted else None)


def _trace(probe: Probe, path: Path) -> Trace:
    """The verifier's evidence, or else the detector's similarities, on which the matcher decided."""
    if path.trace:
        return replace(path.trace, steps=path.steps)
    pair = replace(probe, _costs=Costs()).pair(path.ref)
    rows = probe.rows[around(probe.times[probe.rows], path.query_span)]
    cols = around(pair.ref_times, path.ref_span)
    similarity = pair.similarity(rows, cols, "trace").score.astype(np.float32)
    return Trace(np.array(probe.times[rows]), np.array(pair.ref_times[cols]), similarity, path.steps)
