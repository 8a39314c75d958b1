"""Finding the frame of a reference that a still picture shows, and the stretch around it that looks the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Description, Floats, Indices
from msvsm.media.clips import Frame
from msvsm.records import WHOLE_FRAME, Span
from msvsm.timing.spans import within
from msvsm.verifiers.base import Framing
from msvsm.verifiers.pixels import thumbnails
from msvsm.verifiers.pixels.grid import COARSE, CORNERS, FINE, Grid, Values, blurred, carried
from msvsm.verifiers.pixels.refinement import best_shifted, refined, shift_fits
from msvsm.verifiers.pixels.registration import Registration
from msvsm.verifiers.pixels.superposing import box_on_box
from msvsm.verifiers.pixels.thumbnails import Thumbnails

_NEAR, _FAR = 0.5, 40.0  # seconds of the reference around a hit: that it is registered on, and that are then scanned
_NOISE = 0.1  # the energy of a difference, in a cell of variance 1, that means little
_MOMENTS, _APART = 8, 0.9  # the most moments that stay in the running, and the seconds between two
_DOUBT = 0.3  # the misfit by which a moment may trail the best, and stay in the running
_COVERAGE, _MOST_LEFT_OUT = 1.7, 0.3  # the misfit of leaving all of a picture out, and the share that counts at most
_SHIFTED_FRAMES = 10  # that a picture is slid over, to follow a moving camera
_FINALISTS = 2  # moments that are compared on the fine grid
_FRAME = np.array(WHOLE_FRAME)
_SAME_FRAMING, _NEARLY_WHOLE = 0.01, 0.06  # of the frame: by how much a corner is off in each case
_STILL = 0.03  # the unlikeness of two thumbnails that is only the codec's noise
_AS_GOOD = 0.07  # the misfit by which a thumbnail of a still scene may trail the best, and show the picture too


class Sighting(NamedTuple):
    """A picture laid on the frame `at` this position among some of a reference's."""

    picture: Thumbnails  # one frame, about as fine as the reference's
    ref: Thumbnails
    at: int
    registration: Registration
    grid: Grid

    @property
    def time(self) -> float:
        return float(self.ref.times[self.at])

    @property
    def around(self) -> Span:
        """Where the picture's own frame would be, if this is the thumbnail nearest to it."""
        return Span(self.time, self.time).padded(_NEAR)

    def misfit(self) -> float:
        return float(_misfits(self.differences(self.ref.frames[[self.at]]))[0]) + self.shortfall()

    def shortfall(self) -> float:
        """The misfit of leaving some of the picture out. Any moment of a pan fits the part of it that it shows."""
        return _COVERAGE * min(_MOST_LEFT_OUT, 1 - self.registration.shared()[0].area)

    def seen(self) -> Values:
        """The picture's detail."""
        return self.grid.detail(self.picture.frames, self.registration.homography)

    def differences(self, frames: np.ndarray) -> Values:
        """(frames, height, width): the local energy of the picture's difference from each frame."""
        return blurred((self.grid.detail(frames) - self.seen()) ** 2, 1.0) * self.grid.mask.sum()

    def regridded(self, most: tuple[int, int]) -> Sighting:
        return self._replace(grid=self.registration.grid(self.picture, self.ref, most) or self.grid)


def near_hit(picture: Frame, ref: Description, time: float, pose: Framing) -> Sighting | None:
    """The best thumbnail beside a hit at `time`, under the hit's pose once that is refined."""
    small, nearby = _shrunk(picture, pose.homography), thumbnails.read(ref, Span(time, time).padded(_NEAR))
    # A plain border is left out only where it is the picture's own. That of a drawing on white says where it is not.
    corners = carried(pose.homography, CORNERS)
    is_whole = np.abs(corners - corners.round().clip(0, 1)).max() < _NEARLY_WHOLE
    start = Registration(pose.homography, (_FRAME if is_whole else pose.query_boxes[0], _FRAME), negative=False)
    if not len(nearby.times) or not (grid := start.grid(small, nearby)):
        return None
    rough = _best_of(Sighting(small, nearby, 0, start, grid.halved()), np.arange(len(nearby.times)), 5)
    return _best_of(rough.regridded(COARSE), np.array([rough.at]), 3)


def likely_moments(near_hits: Sequence[Sighting], ref: Description) -> list[Sighting]:
    """The moments, in a wide stretch around the best hit, that thumbnails cannot tell from the best of all.

    Before a fixed camera a hit says little of the moment. And an exercise that is repeated may be caught by a
    thumbnail in the very pose of the picture, while the picture's own moment falls between two.
    """
    best = max(near_hits, key=lambda one: one.registration.fit)
    wide = best._replace(ref=thumbnails.read(ref, Span(best.time, best.time).padded(_FAR)))
    ranked = [(one.misfit(), one) for one in near_hits]
    for posed in filter(None, [wide, _uncropped(wide)]):
        differences = posed.differences(posed.ref.frames)
        between = np.minimum.reduce([np.roll(differences, step, axis=0) for step in (-1, 0, 1)])
        misfits = (_misfits(differences) + _misfits(between)) / 2 + posed.shortfall()
        ranked += [(misfits[at], posed._replace(at=int(at))) for at in np.argsort(misfits)[: 8 * _MOMENTS]]
    ranked.sort(key=lambda pair: pair[0])
    chosen: list[Sighting] = []
    for misfit, one in ranked:
        in_the_running = misfit < ranked[0][0] + _DOUBT and len(chosen) < _MOMENTS
        if in_the_running and all(abs(one.time - other.time) > _APART for other in chosen):
            chosen.append(one)
    return chosen + [one for one in near_hits if all(abs(one.time - other.time) > _APART for other in chosen)]


def closest(moments: Sequence[Sighting], frames: Thumbnails | None = None) -> Sighting:
    """The picture laid exactly on the best frame around any of the `moments`: among `frames`, or the thumbnails."""
    found = []
    for moment in moments if frames else moments[:_FINALISTS]:  # they are in the order of their thumbnails
        times, images = frames or moment.ref
        near = within(times, moment.around)
        own = moment._replace(ref=Thumbnails(times[near], images[near])) if near.any() else moment
        found.append(_sharpened(own, 2))
    leader = min(found, key=Sighting.misfit)
    slid = sorted(_shifted(leader), key=Sighting.misfit)
    found += [_best_of(one, np.array([one.at]), 3) for one in (slid[0], min(slid, key=Sighting.shortfall))]
    if whole := _uncropped(leader):
        found.append(_sharpened(whole._replace(ref=frames or whole.ref), 2))
    finalists = sorted(found, key=Sighting.misfit)[:_FINALISTS]
    return min((_sharpened(one.regridded(FINE), 3) for one in finalists), key=Sighting.misfit)


def stretch_of(sighting: Sighting, ref: Description) -> Span:
    """The stretch of the reference that shows the picture: from one frame to the next, or all of a still scene."""
    beside = sighting.ref.times[np.clip([sighting.at - 1, sighting.at + 1], 0, len(sighting.ref.times) - 1)]
    time, nearby = sighting.time, sighting.around
    own = Span(*((beside + time) / 2).tolist()).clipped(nearby)
    if not len((thumbs := thumbnails.read(ref, nearby)).times):
        return own
    sighting = sighting._replace(ref=thumbs).regridded(COARSE)
    misfits = _misfits(sighting.differences(thumbs.frames))
    sighting = sighting._replace(at=int(misfits.argmin()))
    still = Span(*(_end_of_still(sighting, ref, misfits.min(), way) for way in (-1, 1)))
    return Span(min(still.start, time), max(still.end, time)) if still.seconds > _NEAR else own


def _end_of_still(sighting: Sighting, ref: Description, misfit: float, way: int) -> float:
    """The time of the last thumbnail, going this `way`, up to which nothing changes."""
    own, end = sighting.grid.detail(sighting.ref.frames[[sighting.at]])[0], sighting.time
    for reach in (2.0, *[_FAR] * len(ref["times"])):  # most pictures move, so the first look is short
        times, frames = thumbnails.read(ref, Span(*sorted([end + way * 1e-3, end + way * reach])))
        if not len(times):
            break
        same = np.tensordot(sighting.grid.detail(frames), own) > 1 - _STILL
        same &= _misfits(sighting.differences(frames)) < misfit + _AS_GOOD
        count = int(np.logical_and.accumulate(same[::way]).sum())
        end = float(times[::way][count - 1]) if count else end
        if count < len(times):
            break
    return end


def _misfits(differences: Values) -> Floats:
    """A mean of logarithms, so that a caption, which differs from every frame, drowns nothing."""
    return np.log(differences + _NOISE).mean(axis=(1, 2))


def _uncropped(sighting: Sighting) -> Sighting | None:
    """With the whole picture on the whole frame, unless it is so already. A camera's pan looks like a shifted crop."""
    whole = box_on_box(_FRAME, _FRAME, sighting.registration.mirrored)
    if np.abs(carried(whole, CORNERS) - carried(sighting.registration.homography, CORNERS)).max() < _SAME_FRAMING:
        return None
    return sighting._replace(registration=Registration(whole, (_FRAME, _FRAME), negative=False)).regridded(COARSE)


def _shifted(sighting: Sighting) -> Iterator[Sighting]:
    """The picture slid to where it fits best on each of some of the frames."""
    grid, pose, count = sighting.grid, sighting.registration, len(sighting.ref.times)
    tried = np.arange(0, count, 1 + count // _SHIFTED_FRAMES)
    fits = shift_fits(sighting.seen(), grid.detail(sighting.ref.frames[tried]), np.array(grid.shape) // 4)
    for at, homography in zip(tried.tolist(), best_shifted(grid, pose.homography, fits), strict=True):
        yield sighting._replace(at=at, registration=pose._replace(homography=homography)).regridded(COARSE)


def _sharpened(sighting: Sighting, steps: int) -> Sighting:
    """Its best frame, with the homography fitted to that."""
    return _best_of(sighting, np.argsort(_misfits(sighting.differences(sighting.ref.frames)))[:2], steps)


def _best_of(sighting: Sighting, tried: Indices, steps: int) -> Sighting:
    """Of the frames `tried`, the one that fits best once each has its own homography."""
    grid, picture = sighting.grid, sighting.picture.frames
    frames, targets = (
        np.broadcast_to(picture, (len(tried), *picture.shape[1:])),
        grid.detail(sighting.ref.frames[tried]),
    )
    starts = np.tile(sighting.registration.homography, (len(tried), 1, 1))
    homographies, fits = refined(grid, frames, starts, targets, steps, free=False)
    best = int(fits.argmax())
    registration = sighting.registration._replace(homography=homographies[best], fit=float(fits[best]))
    return sighting._replace(at=int(tried[best]), registration=registration)


def _shrunk(picture: Frame, homography: Floats) -> Thumbnails:
    """The picture at the scale at which the reference's frame in it is as large as a thumbnail."""
    size = np.array(picture.shape[::-1])
    corners = carried(homography, CORNERS) * size
    sides = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
    shrink = np.minimum(1, np.array([thumbnails.WIDTH, thumbnails.HEIGHT]) / sides)
    turned = abs(homography[0, 0]) < abs(homography[0, 1])
    size = np.maximum(2, np.rint(size * (shrink[::-1] if turned else shrink))).astype(int)
    return Thumbnails(
        np.zeros(1), np.asarray(cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)[None]
    )
