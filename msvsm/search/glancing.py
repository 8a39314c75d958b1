"""A first look at where a still picture may be from: views of it are looked up, and it is laid beside the best hits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Description, Floats, joined
from msvsm.descriptions.collection import Collection, Track
from msvsm.detectors.base import Detector, verifier_slot
from msvsm.matchers.base import Probe
from msvsm.media import Clip, Needs
from msvsm.media.resampling import resized
from msvsm.records import WHOLE_FRAME, Costs, Region, Span
from msvsm.search.screens import cut_out, panels_of, parts_of
from msvsm.verifiers.base import Framing
from msvsm.verifiers.pixels.sighting import EXACT, UNRELATED, Sighting, least_misfit, near_hit
from msvsm.verifiers.pixels.sighting_fit import Picture

_SMALL, _LARGE = 160 * 90, 320 * 180  # pixels: at which a reference is described, and a query
_THOROUGH, _UPRIGHT = {"probes": 5}, {"turns": False}  # one small frame can afford more probes than a video
_FIRST_REFERENCES, _MOST_REFERENCES = 3, 50  # that are always glanced at; and at most, while they show the picture
_HITS, _HITS_OF_THE_FIRST = 2, 5  # that are tried in one reference
_LEAST_SHARE = 0.45  # of the best hit's score, that another hit needs
_ALIKE, _SAME_SERIES = 2.5, 3.6  # misfits: that makes a second lookup needless, and that earns one more glance
_AS_GOOD, _OUT_OF_THE_RUNNING = 0.3, 1.4  # by which a reference trails the best


class _Look(NamedTuple):
    view: Region
    pixels: int
    is_framed: bool = True  # whether the video may fill just this view
    is_sideways: bool = False


class _Lead(NamedTuple):
    """A hit: a view of the picture resembles a reference at `time`."""

    time: float
    view: Region
    homography: Floats


@dataclass(frozen=True)
class Glancer:
    """Looks pictures up with the `detector` of one `slot`, whose verifier keeps thumbnails."""

    slot: str
    detector: Detector
    collection: Collection
    costs: Costs

    def glances(self, picture: Picture) -> dict[Track, list[Sighting]]:
        """The picture laid on the thumbnails beside its best hits. The references come in order, the closest first."""
        views, found = [WHOLE_FRAME, *panels_of(picture.grey)], dict[Track, list[Sighting]]()
        self._glance(picture, _with(self.detector, _THOROUGH | _UPRIGHT), [_Look(one, _SMALL) for one in views], found)
        if min(map(least_misfit, found.values()), default=np.inf) > _ALIKE:
            parts = [_Look(one, _SMALL, is_framed=False) for one in parts_of(picture.grey)] if len(views) == 1 else []
            large, sideways = [_Look(one, _LARGE) for one in views[:2]], _Look(WHOLE_FRAME, _SMALL, is_sideways=True)
            self._glance(picture, self.detector, [*large, sideways, *parts], found)
        return dict(sorted(found.items(), key=lambda pair: least_misfit(pair[1])))

    def thumbnails(self, track: Track) -> Description:
        return self.collection.description(verifier_slot(self.slot, self.detector), track) or {}

    def _glance(
        self, picture: Picture, detector: Detector, looks: Sequence[_Look], found: dict[Track, list[Sighting]]
    ) -> None:
        """Add to `found`. The worse a reference's first hits fit, the more are tried, unless it trails by far."""
        for rank, (track, leads) in enumerate(self._leads(picture, detector, looks)):
            misfits = np.array([least_misfit(own) for own in found.values()])
            best, near = misfits.min(initial=np.inf), list[Sighting]()
            if rank > _FIRST_REFERENCES + np.sum(misfits < min(_SAME_SERIES, 1.3 * best + _AS_GOOD)):
                return
            for lead in leads[: _HITS if rank else _HITS_OF_THE_FIRST]:
                near.append(near_hit(picture, lead.view, lead.homography, self.thumbnails(track), lead.time))
                trails = rank and least_misfit(near) > min(UNRELATED - _AS_GOOD, best + _OUT_OF_THE_RUNNING)
                if trails or least_misfit(near) < EXACT * len(near):
                    break
            if related := [one for one in near if one.misfit < UNRELATED]:
                found[track] = found.get(track, []) + related

    def _leads(
        self, picture: Picture, detector: Detector, looks: Sequence[_Look]
    ) -> Iterator[tuple[Track, list[_Lead]]]:
        """The references that have hits, the best first, each with its best hits at different moments."""
        query = joined([_described(detector, picture, look, number) for number, look in enumerate(looks)])
        probe = Probe(detector, query, self.collection, self.slot, self.costs, Span(0, len(looks)))
        found = probe.look_up(probe.rows)
        scores = {ref: hits.score.max() for ref, hits in found.items()}
        least = _LEAST_SHARE * max(scores.values(), default=0)
        for ref in sorted(found, key=lambda ref: -scores[ref])[:_MOST_REFERENCES]:
            hits, pair, leads = found[ref][found[ref].score >= least], probe.pair(ref), list[_Lead]()
            while len(hits) and len(leads) < _HITS_OF_THE_FIRST:
                best = hits[[hits.score.argmax()]]
                if isinstance(pose := pair.pose(best), Framing):
                    time, look = float(pair.ref_times[best.cols[0]]), looks[best.rows[0]]
                    leads.append(
                        _Lead(time, look.view if look.is_framed else WHOLE_FRAME, _placing(look) @ pose.homography)
                    )
                hits = hits[hits.cols != best.cols[0]]
            if leads and self.thumbnails(track := self.collection.track(ref)):
                yield track, leads


def _with(detector: Detector, settings: dict[str, int] | dict[str, bool]) -> Detector:
    """The detector with those of some `settings` that it has."""
    return detector.model_copy(update={name: settings[name] for name in settings.keys() & type(detector).model_fields})


def _described(detector: Detector, picture: Picture, look: _Look, number: int) -> Description:
    view = np.ascontiguousarray(np.rot90(cut_out(picture.grey, look.view), look.is_sideways))
    small = resized(view, Needs(pixels=look.pixels).size(*view.shape[::-1]))
    clip = Clip("", Span(number, number + 1), np.array([float(number)]), [small])
    return (detector if look.pixels == _LARGE else _with(detector, _UPRIGHT)).describe_query(clip)[0].description


def _placing(look: _Look) -> Floats:
    """The homography from the unit square of what was looked up to the whole picture's."""
    left, top, right, bottom = look.view
    turn = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]]) if look.is_sideways else np.eye(3)
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]]) @ turn
