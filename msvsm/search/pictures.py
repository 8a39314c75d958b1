"""Searching for a still picture: the detector looks up views of it, and the frames beside its hits decide."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.config import Config
from msvsm.descriptions.base import Description, Floats, joined
from msvsm.descriptions.collection import Collection, Track
from msvsm.detectors.base import verifier_slot
from msvsm.errors import MediaError
from msvsm.matchers.base import Probe
from msvsm.media import Clip
from msvsm.media.clips import Frame
from msvsm.records import WHOLE_FRAME, Costs, Match, Region, Span
from msvsm.search.searcher import decided
from msvsm.support.scores import score_of
from msvsm.verifiers.base import Framing
from msvsm.verifiers.pixels import Pixels, sighting_odds, thumbnails
from msvsm.verifiers.pixels.decision import strength_of_odds
from msvsm.verifiers.pixels.sighting import Sighting, closest, likely_moments, near_hit, stretch_of

PIXELS = 1280 * 720  # the area at which a picture is read
_FIRST_REFERENCES, _MOST_REFERENCES = 3, 50  # that are always looked at; and at most, while each shows the picture
_HITS_A_REFERENCE = 3
_LEAST_SHARE = 0.45  # of the best hit's score, that another hit needs
_LEAST_FIT, _LEAST_FIT_SHARE = 0.3, 0.7  # with a thumbnail beside a hit: absolute, and of an accepted rival's
_OTHER_MOMENTS = 10
# Log-odds by the thumbnails, beyond which a video need not be opened. The second holds once another is accepted.
_HOPELESS, _OUTDONE, _SURE = -7.0, -2.5, 2.0
_AS_GOOD = 0.15  # the misfit by which another video may trail the best and be a copy of it, rather than a lookalike

OwnFrames = Callable[[str, Sequence[Span]], Iterable[tuple[float, Frame]]]
"""Given a video and some spans, its frames there with their times; none if the video is not at hand."""


class Candidate(NamedTuple):
    """The frame of one reference that is most like the picture. `measures` are those of `sighting_odds`."""

    track: Track
    sighting: Sighting
    measures: Floats

    @property
    def odds(self) -> float:
        return sighting_odds.odds(self.measures)


class _Lead(NamedTuple):
    """A hit: the picture resembles a reference at `time`."""

    score: float
    time: float
    pose: Framing


@dataclass(frozen=True)
class PictureSearcher:
    """Searches `collection` for grey pictures. It looks at a video's `own_frames` where thumbnails leave a doubt."""

    config: Config
    collection: Collection
    own_frames: OwnFrames
    costs: Costs

    def search(self, query_id: str, picture: Frame) -> list[Match]:
        """A match for each reference that was looked at, rejected ones included, the best first."""
        if not self._slot:
            raise MediaError(query_id, f"a picture, which the configuration {self.config.name!r} cannot search for")
        with self.costs.timing(f"match {self._slot}"):
            found = self.candidates(picture, [WHOLE_FRAME])
            if all(one.odds < 0 for one in found):
                found += self.candidates(picture, parts_of(picture), known=found)
            by_video = {one.track.video: one for one in sorted(found, key=lambda one: one.odds)}
            ranked = sorted(by_video.values(), key=lambda one: -one.odds)
            matches = [self._match(query_id, one, _odds_beside(one, ranked)) for one in ranked]
        return [decided(match, self.config.search.model_copy(update={"min_seconds": 0})) for match in matches]

    def candidates(self, picture: Frame, views: Sequence[Region], known: Sequence[Candidate] = ()) -> list[Candidate]:
        """Those that these views of the picture lead to, less any that would only repeat one that is `known`."""
        found: list[Candidate] = []
        for rank, (track, leads) in enumerate(self._leads(picture, views)):
            accepted = [one.sighting.registration.fit for one in found if one.odds >= 0]
            if rank >= max(_FIRST_REFERENCES, 2 + len(accepted)):
                break
            ref = self._thumbnails(track)
            near = [one for lead in leads if (one := near_hit(picture, ref, lead.time, lead.pose))]
            least = max(_LEAST_FIT, _LEAST_FIT_SHARE * max(accepted, default=0))
            near = [one for one in near if one.registration.fit > least]
            earlier = [one.sighting.registration.fit for one in known if one.track == track]
            if near and max(one.registration.fit for one in near) > max(earlier, default=0):
                found.append(self._candidate(track, likely_moments(near, ref), leads[0].score, bool(accepted)))
        return found

    def is_settled(self, by_thumbnails: Candidate, moments: int) -> bool:
        """Whether the video's own frames would change neither the verdict nor which of its `moments` is chosen."""
        return by_thumbnails.odds < _HOPELESS or (by_thumbnails.odds > _SURE and moments == 1)

    def _candidate(self, track: Track, moments: Sequence[Sighting], hit_score: float, has_rival: bool) -> Candidate:
        wide = max((one.ref.frames for one in moments), key=len)
        others, sighting = wide[:: 1 + len(wide) // _OTHER_MOMENTS], closest(moments)
        rough = Candidate(track, sighting, sighting_odds.measures(sighting, others, hit_score, exact=False))
        if self.is_settled(rough, len(moments)) or (has_rival and rough.odds < _OUTDONE) or track.number > 1:
            return rough
        if not (shown := list(self.own_frames(track.video, [one.around for one in moments]))):
            return rough
        times, frames = zip(*shown, strict=True)
        sighting = closest(moments, thumbnails.plain(np.array(times), frames))
        return Candidate(track, sighting, sighting_odds.measures(sighting, others, hit_score, exact=True))

    def _leads(self, picture: Frame, views: Sequence[Region]) -> Iterator[tuple[Track, list[_Lead]]]:
        """The references that have hits, the best first, each with its best hits at different moments."""
        query = joined([self._described(picture, view, number) for number, view in enumerate(views)])
        probe = Probe(self.config.detectors[self._slot], query, self.collection, self._slot, self.costs, Span(0, 99))
        found = probe.look_up(probe.rows)
        least = _LEAST_SHARE * max((hits.score.max() for hits in found.values()), default=0)
        for ref in sorted(found, key=lambda ref: -found[ref].score.max())[:_MOST_REFERENCES]:
            hits, pair, leads = found[ref][found[ref].score >= least], probe.pair(ref), list[_Lead]()
            while len(hits) and len(leads) < _HITS_A_REFERENCE:
                best = hits[[hits.score.argmax()]]
                if isinstance(pose := pair.pose(best), Framing):
                    time, view = float(pair.ref_times[best.cols[0]]), views[best.rows[0]]
                    leads.append(_Lead(float(best.score[0]), time, _in_whole_picture(pose, view)))
                hits = hits[hits.cols != best.cols[0]]
            if leads and self._thumbnails(track := self.collection.track(ref)):
                yield track, leads

    def _described(self, picture: Frame, view: Region, number: int) -> Description:
        detector = self.config.detectors[self._slot]
        left, top, right, bottom = np.rint(np.multiply(view, picture.shape[::-1] * 2)).astype(int)
        part = picture[top : max(bottom, top + 1), left : max(right, left + 1)]
        small = cv2.resize(part, detector.query_needs().size(*part.shape[::-1]), interpolation=cv2.INTER_AREA)
        clip = Clip("", Span(number, number + 1), np.array([float(number)]), [np.asarray(small, np.uint8)])
        return detector.describe_query(clip)[0].description

    def _match(self, query_id: str, candidate: Candidate, odds: float) -> Match:
        track, sighting, _ = candidate
        span = stretch_of(sighting, self._thumbnails(track)) if odds > _HOPELESS else sighting.around
        seconds, pose = self.collection.seconds(track.video), sighting.registration
        score = score_of(strength_of_odds(odds))
        match = Match(query_id, track.video, 0.0, 0.0, *span.clipped(Span(0.0, seconds)), score, accepted=odds >= 0)
        query_box, ref_box = pose.shared()
        match = replace(match, mirrored=pose.mirrored, inset=pose.inset, query_box=query_box, ref_box=ref_box)
        return replace(match, ref_seconds=seconds, picture_score=score, still=span.seconds > 1)

    def _thumbnails(self, track: Track) -> Description:
        return self.collection.description(verifier_slot(self._slot, self.config.detectors[self._slot]), track) or {}

    @property
    def _slot(self) -> str:
        """That of the first detector which keeps thumbnails. Empty if none does."""
        return next((slot for slot, one in self.config.detectors.items() if isinstance(one.verifier, Pixels)), "")


def _odds_beside(candidate: Candidate, ranked: Sequence[Candidate]) -> float:
    """A frame that fits clearly worse than an accepted one of another video only looks like it."""
    least = min((one.sighting.misfit() for one in ranked if one.odds >= 0), default=np.inf)
    return min(candidate.odds, -1.0) if candidate.sighting.misfit() > least + _AS_GOOD else candidate.odds


def parts_of(picture: Frame) -> list[Region]:
    """Overlapping parts of a screen, in one of which a video that fills little of it is large enough to be found."""
    height, width = picture.shape
    if height > 1.4 * width:
        return [Region(0, top, 1, top + 0.4) for top in (0, 0.2, 0.4, 0.6)]
    corners = [(0, 0), (0.4, 0), (0, 0.4), (0.4, 0.4), (0.2, 0.2)]
    return [Region(left, top, left + 0.6, top + 0.6) for left, top in corners]


def _in_whole_picture(pose: Framing, view: Region) -> Framing:
    if view == WHOLE_FRAME:
        return pose
    to_picture = np.array([[view.right - view.left, 0, view.left], [0, view.bottom - view.top, view.top], [0, 0, 1]])
    return pose._replace(homography=to_picture @ pose.homography, query_boxes=np.array([WHOLE_FRAME]))
