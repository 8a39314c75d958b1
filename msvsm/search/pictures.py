"""Searching for a still picture: the references that a glance leaves in the running are judged by their frames."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from msvsm.config import Config
from msvsm.descriptions.base import Floats
from msvsm.descriptions.collection import Collection, Track
from msvsm.errors import MediaError
from msvsm.media.borders import content_box
from msvsm.media.clips import Frame
from msvsm.records import Costs, Match, Span
from msvsm.search.glancing import Glancer
from msvsm.search.searcher import decided
from msvsm.support.scores import score_of
from msvsm.verifiers.pixels import Pixels, sighting_odds
from msvsm.verifiers.pixels.decision import strength_of_odds
from msvsm.verifiers.pixels.sighting import EXACT, UNRELATED, Reel, Sighting, closest, least_misfit, likely_moments
from msvsm.verifiers.pixels.sighting_fit import Picture
from msvsm.verifiers.pixels.sighting_odds import Kind
from msvsm.verifiers.pixels.sighting_stretch import stretch_of

PIXELS = 1280 * 720  # the area at which a picture is read
_FIRST_MOMENTS = 2  # of a video that are read before the others
_MOST_REJECTED = 4  # references that are looked at closely in vain
# Misfits by which a reference may trail the best: to be looked at, and to be a copy of it rather than a lookalike.
_TRAILING, _AS_GOOD = 1.0, 0.3
_HOPELESS = 4.0  # the misfit of a thumbnail that no frame beside it can make up for
_IN_PLACE = 0.01  # of a picture; one that sticks out of a thumbnail further is from another moment of a pan
_LOOKALIKE = 2.4  # that of a video's first frames, up to which the picture may be at another moment
# Log-odds beyond which no more of a video is read. The second holds once another video has been accepted.
_SURE, _OUTDONE, _UNLIKE = 1.5, -2.8, -4.3
_DOUBTED = -1.0  # those of a frame that fits, and is rejected all the same

OwnFrames = Callable[[str, Sequence[Span]], Iterable[tuple[float, Frame]]]
"""Given a video and some spans, its frames there with their times; none if the video is not at hand."""


class Candidate(NamedTuple):
    """The frame of one reference that is most like the picture. The last three are those of `sighting_odds`."""

    track: Track
    sighting: Sighting
    measures: Floats
    kind: Kind
    odds: float


@dataclass(frozen=True)
class PictureSearcher:
    """Searches `collection` for pictures. It looks at a video's `own_frames` where thumbnails leave a doubt."""

    config: Config
    collection: Collection
    own_frames: OwnFrames
    costs: Costs

    def search(self, query_id: str, image: Frame) -> list[Match]:
        """A match for each reference that was looked at closely, rejected ones included, the best first."""
        if not self._slot:
            raise MediaError(query_id, f"a picture, which the configuration {self.config.name!r} cannot search for")
        with self.costs.timing(f"match {self._slot}"):
            found = self._candidates(self.glancer.glances(Picture(image)))
            ranked = sorted(((_odds_beside(one, found), one) for one in found), key=lambda pair: -pair[0])
            matches = [self._match(query_id, one, odds) for odds, one in ranked]
        return [decided(match, self.config.search.model_copy(update={"min_seconds": 0})) for match in matches]

    @property
    def glancer(self) -> Glancer:
        return Glancer(self._slot, self.config.detectors[self._slot], self.collection, self.costs)

    def judged(self, track: Track, moments: Sequence[Sighting], kind: Kind) -> Candidate | None:
        """The best frame around some `moments`, by the thumbnails or by the video's own frames if it is at hand."""
        frames = None
        if kind == "frames":
            if track.number > 1 or not (shown := list(self.own_frames(track.video, [one.around for one in moments]))):
                return None
            frames = Reel(np.array([time for time, _ in shown]), [frame for _, frame in shown])
        sighting, widest = closest(moments, frames), max(moments, key=lambda one: len(one.reel.times)).reel
        if (measures := sighting_odds.measures(sighting, widest)) is None:
            return None
        odds = sighting_odds.odds(measures, kind)
        is_a_chance = odds > _DOUBTED and not sighting_odds.is_distinct(sighting)
        return Candidate(track, sighting, measures, kind, _DOUBTED if is_a_chance else odds)

    def _candidates(self, glances: dict[Track, list[Sighting]]) -> list[Candidate]:
        found, rejected, least = list[Candidate](), 0, min(map(least_misfit, glances.values()), default=0.0)
        for track, near in glances.items():
            has_rival = len(found) > rejected
            most = least + _TRAILING / (1 + has_rival + rejected // 2)
            if rejected == _MOST_REJECTED or least_misfit(near) > min(most, UNRELATED - _AS_GOOD):
                break
            if one := self._candidate(track, likely_moments(near, self.glancer.thumbnails(track)), has_rival):
                found.append(one)
                rejected += one.odds < 0
        return found

    def _candidate(self, track: Track, moments: Sequence[Sighting], has_rival: bool) -> Candidate | None:
        """The video is opened only if its thumbnails leave a doubt, and at first only at the likeliest moments."""
        rough = self.judged(track, moments, "thumbnails")
        is_sure = rough and rough.odds > _SURE and len(moments) == 1 and _is_in_place(rough.sighting)
        is_unlike = rough and rough.odds < (_OUTDONE if has_rival else _UNLIKE)
        if is_sure or is_unlike or (rough.sighting.misfit if rough else least_misfit(moments)) > _HOPELESS:
            return rough
        if not (first := self.judged(track, moments[:_FIRST_MOMENTS], "frames")):
            return rough
        rest = [*first.sighting.beyond(moments[0].reel), *moments[_FIRST_MOMENTS:]]
        if not rest or first.sighting.misfit > _LOOKALIKE or (first.odds > _SURE and first.sighting.misfit < EXACT):
            return first
        return min(first, self.judged(track, rest, "frames") or first, key=lambda one: one.sighting.misfit)

    def _match(self, query_id: str, candidate: Candidate, odds: float) -> Match:
        track, sighting = candidate.track, candidate.sighting
        span = stretch_of(sighting, self.glancer.thumbnails(track)) if odds > _OUTDONE else sighting.around
        seconds, pose = self.collection.seconds(track.video), sighting.registration
        score = score_of(strength_of_odds(odds))
        match = Match(query_id, track.video, 0.0, 0.0, *span.clipped(Span(0.0, seconds)), score, accepted=odds >= 0)
        query_box, ref_box = pose.shared()
        match = replace(match, mirrored=pose.mirrored, inset=_is_inset(sighting), query_box=query_box, ref_box=ref_box)
        return replace(match, ref_seconds=seconds, picture_score=score, still=span.seconds > 1)

    @property
    def _slot(self) -> str:
        """That of the first detector which keeps thumbnails. Empty if none does."""
        return next((slot for slot, one in self.config.detectors.items() if isinstance(one.verifier, Pixels)), "")


def _is_in_place(sighting: Sighting) -> bool:
    return bool(sighting.misfit < 2 * EXACT and sighting.left_out() < _IN_PLACE)


def _is_inset(sighting: Sighting) -> bool:
    """Bars around a frame do not make it one."""
    grey, pose = sighting.picture.grey, sighting.registration
    return pose._replace(boxes=(np.divide(content_box(grey), grey.shape[::-1] * 2), pose.boxes[1])).inset


def _odds_beside(candidate: Candidate, others: Sequence[Candidate]) -> float:
    """A frame that fits clearly worse than an accepted one of another video only looks like it."""
    rivals = (one.sighting.misfit for one in others if one.odds >= 0 and one.kind == candidate.kind)
    is_outdone = candidate.sighting.misfit > min(rivals, default=np.inf) + _AS_GOOD
    return min(candidate.odds, _DOUBTED) if is_outdone else candidate.odds
