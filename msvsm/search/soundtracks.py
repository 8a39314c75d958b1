"""What the sound says of a match by picture: where it is the same, and where it is plainly not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from msvsm.config import Config
from msvsm.descriptions.collection import Collection, Track
from msvsm.descriptions.described import Window
from msvsm.detectors.base import verifier_slot
from msvsm.records import Match, Span, covered_seconds
from msvsm.search.detection import Detection
from msvsm.support.scores import score_of, strength_of
from msvsm.timing.alignment import Alignment
from msvsm.timing.spans import agree, excerpt, outside
from msvsm.verifiers.base import Absence
from msvsm.verifiers.criteria import CRITERIA

_SAME_MATCH = 1.0  # seconds between two offsets
_SLIVER = 1.0  # seconds; a shorter part of a match is only the blur of an edge


class Dub(NamedTuple):
    """The `spans` of a match by picture in which the sound is not the reference's."""

    picture: Match
    spans: list[Span]


def with_sound_weighed(
    detections: Sequence[Detection], window: Window, collection: Collection, config: Config
) -> tuple[list[Detection], list[Dub]]:
    """The detections, with a higher bar for pictures whose sound is plainly different; and where that is."""
    weighed, dubs = [], []
    heard = [one.match for one in detections if one.match.evidence == "sound" and one.match.accepted]
    for detection in detections:
        match = detection.match
        own = [one.query_span for one in heard if one.ref_id == match.ref_id and agree(one, match, _SAME_MATCH)]
        is_certain = strength_of(match.score) >= CRITERIA.dubbed_bar(still=match.still)
        if match.evidence == "picture" and match.accepted and (own or not is_certain):
            absences = _absences(match, window, collection, config)
            dubs.append(
                Dub(match, [part for one in absences for part in outside(one.span, own, CRITERIA.shortest_dub)])
            )
            different = covered_seconds([one.span for one in absences if one.replaced])
            if not own and different > match.query_span.seconds / 2:
                score = score_of(strength_of(match.score) / CRITERIA.dubbed_bar(still=match.still))
                detection = replace(detection, match=replace(match, score=score, picture_score=score, accepted=False))
        weighed.append(detection)
    return weighed, [dub for dub in dubs if dub.spans]


def split_at_dubs(match: Match, dubs: Sequence[Dub]) -> list[Match]:
    """A match by picture and sound, with each stretch whose sound is not the reference's as one by picture alone."""
    own = (dub for dub in dubs if dub.picture.ref_id == match.ref_id and agree(dub.picture, match, _SAME_MATCH))
    holes = [span for dub in own for span in dub.spans if span.overlap(match.query_span)]
    if match.evidence != "picture+sound" or not holes:
        return [match]
    heard = outside(match.query_span, holes, _SLIVER)
    seen = replace(match, evidence="picture", score=match.picture_score, sound_score=0.0, query_track=0, ref_track=0)
    parts = [excerpt(seen, span) for span in outside(match.query_span, heard, _SLIVER)]
    return parts + [excerpt(match, span) for span in heard]


def _absences(match: Match, window: Window, collection: Collection, config: Config) -> list[Absence]:
    """For the pair of sound tracks that lacks the least."""
    alignment = Alignment.between(match.query_span, match.ref_span, backwards=match.speed < 0)
    found = []
    for slot, detector in config.detectors.items():
        if detector.evidence == "sound" and (verifier := detector.verifier) and verifier.enabled:
            arrays = verifier_slot(slot, detector)
            refs = (collection.description(arrays, Track(match.ref_id, n)) for n in collection.numbers(match.ref_id))
            for view, ref in product(window.views[arrays], [ref for ref in refs if ref is not None]):
                found.append(verifier.absences(view.description, ref, alignment, match.query_span))
    return min(found, key=lambda absences: sum(one.span.seconds for one in absences), default=[])
