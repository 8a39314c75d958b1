"""Finding the frame of a reference that a still picture shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Description, Floats, Indices
from msvsm.media.clips import Frame, Needs
from msvsm.media.resampling import resized
from msvsm.records import WHOLE_FRAME, Region, Span
from msvsm.timing.spans import within
from msvsm.verifiers.pixels import thumbnails
from msvsm.verifiers.pixels.grid import CORNERS, Values, carried
from msvsm.verifiers.pixels.registration import Registration
from msvsm.verifiers.pixels.sighting_fit import COARSE, ROUGH, Laid, Picture, Size, pooled, smoothed
from msvsm.verifiers.pixels.superposing import box_on_box

# Misfits: of the very frame; of one that other poses are tried for; and of one that is not worth a closer look.
EXACT, _LOOSE, UNRELATED = 0.45, 1.5, 5.0
_NEAR, _FAR = 0.5, 40.0  # seconds of the reference around a hit: that it is registered on, and that are then scanned
_NOISE, _GROSS = 0.06, 1.0  # of a picture's contrast: a difference that means little, and one past which all are alike
_LETTERING, _DETAIL_WEIGHTS = 0.03, (0.3, 2.0)  # of a pixel in a misfit: under lettering, and from plain to busy
_SLID_LETTERING = 0.3  # its weight when a picture is slid over a frame
_MOMENTS, _APART = 9, 0.6  # the most moments that stay in the running, and the seconds between two
_DOUBT = 0.3  # the misfit by which a moment may trail the best, and stay in the running
_COVERAGE = (0, 0.01, 0.6), (0, 0.08, 1.5)  # shares of a picture that are left out, and the misfit that each adds
_NO_MOVE, _NEARBY = np.zeros(2), 0.03  # the second is the share of a frame over which a move is reliable
_SETTLED, _LEAST_GAIN = 0.1, 0.01  # a step, in pixels and in misfit, after which no other is taken
_FINE_PIXELS, _FINALISTS, _FINAL_FRAMES = 192 * 108, 2, 4
_NO_TIME = Span(0.0, 0.0)
_FRAME = np.array(WHOLE_FRAME)
_SAME_FRAMING, _NEARLY_WHOLE = 0.01, 0.35  # of the frame: by how much a corner is off, and a side's length
_NO_TILT, _SLIGHT_TILT = 0.1, 0.45  # slopes in the unit square


class Reel:
    """Frames of a reference, which are shrunk and smoothed when a size is first asked for."""

    def __init__(self, times: Floats, frames: Sequence[Frame] | np.ndarray) -> None:
        self.times, self.frames, self._sized = times, frames, dict[Size, Values]()

    @classmethod
    def of_thumbnails(cls, ref: Description, span: Span) -> Reel:
        return cls(*thumbnails.read(ref, span))

    def sized(self, size: Size) -> Values:
        if size not in self._sized:
            twice = 2 * size[0], 2 * size[1]  # halving is several times quicker than shrinking by any other factor
            quick = size in (ROUGH, COARSE)
            small = [resized(cv2.resize(one, twice) if quick else one, size) for one in self.frames]
            self._sized[size] = smoothed(np.array(small))
        return self._sized[size]

    def only(self, positions: Indices) -> Reel:
        part = Reel(self.times[positions], [self.frames[at] for at in positions])
        part._sized = {size: stack[positions] for size, stack in self._sized.items()}
        return part


class Sighting(NamedTuple):
    """A picture laid on the frame `at` this position in a `reel`."""

    picture: Picture
    view: Region  # the part of the picture that should be the video's
    homography: Floats
    reel: Reel
    at: int = 0
    size: Size = ROUGH  # at which it was last compared
    misfits: Floats = np.array([np.inf])  # of each frame of the reel
    trust: Values | None = None

    @property
    def time(self) -> float:
        return float(self.reel.times[self.at])

    @property
    def around(self) -> Span:
        """Where the picture's own frame would be, if this is the thumbnail nearest to it."""
        return Span(self.time, self.time).padded(_NEAR)

    @property
    def misfit(self) -> float:
        """Near 0 for the very frame, and about 5 for an unrelated one."""
        return float(self.misfits[self.at])

    @property
    def registration(self) -> Registration:
        return Registration(self.homography, (_FRAME, _FRAME), negative=False)

    def laid(self) -> Laid | None:
        return self.picture.laid(self.homography, self.size)

    def on(self, reel: Reel) -> Sighting:
        return Sighting(self.picture, self.view, self.homography, reel, trust=self.trust)

    def left_out(self, moves: Floats = _NO_MOVE) -> Floats:
        """How far the view and the frame each stick out of the other, after each of some `Explained.moves`.

        It is a share of their area, and 0 for a crop or an inset.
        """
        corners, view = carried(self.homography, CORNERS), np.array(self.view)
        shifts = (moves[..., :2] / self.size).clip(-_NEARBY, _NEARBY) @ self.homography[:2, :2].T
        low, high = corners.min(axis=0) + shifts, corners.max(axis=0) + shifts
        shared = (np.minimum(high, view[2:]) - np.maximum(low, view[:2])).clip(0)
        return 1 - (shared / np.minimum(high - low, view[2:] - view[:2])).prod(axis=-1)

    def misfits_of(self, energies: Values, moves: Floats, laid: Laid) -> Floats:
        """A mean of logarithms, so that a caption, which differs from every frame, drowns nothing.

        Any moment of a pan fits the part of the picture that it shows, so leaving some out has a cost.
        """
        detail = np.sqrt(laid.detail)
        weights = laid.weights(_LETTERING) * np.clip(detail / (detail[laid.clear].mean() + 0.1), *_DETAIL_WEIGHTS)
        misfits = np.log1p(np.minimum(energies / (_NOISE * laid.contrast) ** 2, (_GROSS / _NOISE) ** 2))
        return np.tensordot(misfits, weights / weights.sum()) + np.interp(self.left_out(moves), *_COVERAGE)

    def settled(self, size: Size, steps: int) -> Sighting:
        """On its reel's best frame, with the homography fitted to that in up to so many `steps`."""
        now = self._replace(size=size, at=0, misfits=np.array([np.inf]))
        for _ in range(steps):
            if not (len(self.reel.times) and (laid := now.laid())):
                return now
            fit = laid.explain(self.reel.sized(size), now.trust)
            misfits = now.misfits_of(fit.energies, fit.moves, laid)
            at = int(misfits.argmin())
            homography, reach = laid.stepped(now.homography, fit.moves[at])
            had_trust, before, trust = now.trust is not None, now.misfit, fit.trust(at, laid)
            now = now._replace(homography=homography, at=at, misfits=misfits, trust=trust)
            if had_trust and (reach < _SETTLED or now.misfit > UNRELATED + _DOUBT or now.misfit > before - _LEAST_GAIN):
                break
        return now

    def beyond(self, thumbnails: Reel) -> list[Sighting]:
        """The moment that follows on, if this frame is at an end of those that were read, so the fit may improve."""
        times = self.reel.times
        ways = [way for way, gap in ((-1, self.time - times[0]), (1, times[-1] - self.time)) if gap < _NEAR / 4]
        nearest = (int(np.abs(thumbnails.times - self.time - way * _NEAR).argmin()) for way in ways)
        return [
            self.on(thumbnails)._replace(at=at, misfits=np.full(len(thumbnails.times), self.misfit)) for at in nearest
        ]

    def narrowed(self, count: int) -> Sighting:
        """With only the best frames in its reel."""
        return self.on(self.reel.only(np.sort(np.argsort(self.misfits)[:count])))


def near_hit(picture: Picture, view: Region, homography: Floats, ref: Description, time: float) -> Sighting:
    """The best thumbnail beside a hit at `time`, from the hit's rough `homography`."""
    start = Sighting(picture, view, homography, Reel.of_thumbnails(ref, Span(time, time).padded(_NEAR + 0.2)))
    best = (straight := _straightened(start)).settled(ROUGH, 4)
    if best.misfit > EXACT and (whole := _uncropped(straight)):
        best = _best([best, whole.settled(ROUGH, 3)])
    if best.misfit > _LOOSE and np.abs(straight.homography - homography).max() > _NO_TILT:
        best = tilted if (tilted := start.settled(ROUGH, 4)).misfit < best.misfit - _LOOSE / 2 else best
    return best.settled(COARSE, 2) if best.misfit < UNRELATED - 2 * _DOUBT else best


def likely_moments(near_hits: Sequence[Sighting], ref: Description, but: Span = _NO_TIME) -> list[Sighting]:
    """The moments, in a wide stretch around the best hit, that thumbnails cannot tell from the best of all.

    Before a fixed camera a hit says little of the moment. And an exercise that is repeated may be caught by a
    thumbnail in the very pose of the picture, while the picture's own moment falls between two.
    Any moment may come `but` those in that span, which is how lookalikes are made to fit the weights.
    """
    best = _best(near_hits)
    wide, ranked = best.on(Reel.of_thumbnails(ref, Span(best.time, best.time).padded(_FAR))), []
    for posed in filter(None, [wide, _uncropped(wide), _slid(wide) if best.misfit > _LOOSE else None]):
        if not (laid := (posed := posed._replace(size=COARSE)).laid()):
            continue
        energies, _, moves = laid.explain(posed.reel.sized(COARSE), posed.trust)
        between = np.minimum.reduce([np.roll(energies, step, axis=0) for step in (-1, 0, 1)])
        misfits, hopes = (posed.misfits_of(one, moves, laid) for one in (energies, between))
        hopes = np.where(within(posed.reel.times, but), np.inf, (misfits + hopes) / 2)
        ranked += [(hopes[at], posed._replace(at=int(at), misfits=misfits)) for at in np.argsort(hopes)[: 4 * _MOMENTS]]
    ranked.sort(key=lambda pair: pair[0])
    running = [one for hope, one in ranked if hope < 1.15 * ranked[0][0] + _DOUBT]
    hits = [one for one in near_hits if one.misfit < best.misfit + 5 * _DOUBT and not but.start <= one.time < but.end]
    hits.sort(key=lambda one: one.misfit)
    return _apart([*_apart(running)[:_MOMENTS], *(_among(one, wide.reel) for one in hits)])


def closest(moments: Sequence[Sighting], frames: Reel | None = None) -> Sighting:
    """The picture laid exactly on the best frame around any of the `moments`: among `frames`, or the thumbnails."""
    found = []
    for moment in moments if frames else moments[:_FINALISTS]:  # they are in the order of their thumbnails
        reel = frames or moment.reel
        own = moment.on(reel.only(np.flatnonzero(within(reel.times, moment.around))))
        found.append(own.settled(COARSE, 1))
        if frames and (len(found) == 1 or least_misfit(found) > EXACT):
            found += [one.settled(COARSE, 1) for one in (_slid(own), _uncropped(own)) if one]
    found.sort(key=lambda one: one.misfit)
    found = [one.settled(COARSE, 4) for one in found[:_FINALISTS] if one.misfit <= found[0].misfit + 2 * _DOUBT]
    return _best(_sharpened(one) for one in found if one.misfit <= least_misfit(found) + _DOUBT)


def least_misfit(sightings: Iterable[Sighting]) -> float:
    return _best(sightings).misfit


def _among(sighting: Sighting, reel: Reel) -> Sighting:
    """At the same frame of a longer `reel`, if that has it."""
    if not len(sighting.reel.times) or not (here := reel.times == sighting.time).any():
        return sighting
    return sighting._replace(reel=reel, at=int(here.argmax()), misfits=np.where(here, sighting.misfit, np.inf))


def _best(sightings: Iterable[Sighting]) -> Sighting:
    return min(sightings, key=lambda one: one.misfit)


def _apart(sightings: Iterable[Sighting]) -> list[Sighting]:
    chosen: list[Sighting] = []
    for one in sightings:
        if all(abs(one.time - other.time) > _APART for other in chosen):
            chosen.append(one)
    return chosen


def _sharpened(sighting: Sighting) -> Sighting:
    """Its best few frames compared as finely as both sides allow. The result has its whole reel again."""
    if np.isinf(sighting.misfit):
        return sighting
    most = Needs(pixels=_FINE_PIXELS).size(*sighting.reel.frames[sighting.at].shape[::-1])
    width, height = np.clip(sighting.picture.footprint(sighting.homography), ROUGH, most).astype(int).tolist()
    fine = sighting.narrowed(_FINAL_FRAMES).settled((width, height), 3)
    return _among(fine, sighting.reel)


def _uncropped(sighting: Sighting) -> Sighting | None:
    """With all the picture, or the view, on the whole frame if it is nearly so. A pan looks like a shifted crop."""
    for view in WHOLE_FRAME, sighting.view:
        whole = box_on_box(_FRAME, np.array(view), sighting.registration.mirrored)
        off = carried(np.linalg.inv(whole) @ sighting.homography, CORNERS) - CORNERS
        if np.abs(off).max() < _SAME_FRAMING:
            break
        if np.ptp(off, axis=0).max() < _NEARLY_WHOLE:
            return sighting._replace(homography=whole, view=view, trust=None)
    return None


def _straightened(sighting: Sighting) -> Sighting:
    """Without a slight tilt, which is most often the error of a hit's pose."""
    matrix = sighting.homography[:2, :2]
    kept = np.abs(matrix) > _SLIGHT_TILT * np.abs(matrix).max(axis=1, keepdims=True)
    if kept.sum() != 2 or not matrix[~kept].any():
        return sighting
    straight = sighting.homography.copy()
    straight[:2, :2] *= kept
    straight[:2, 2] += (matrix * ~kept).sum(axis=1) / 2
    return sighting._replace(homography=straight)


def _slid(sighting: Sighting) -> Sighting | None:
    """The picture slid to where it best fits any frame, to follow a moving camera. None if that is where it lies."""
    size, reach = np.array(ROUGH), np.array(ROUGH) // 3
    wider = np.vstack([np.c_[np.diag(1 + 2 * reach / size), -reach / size], [0, 0, 1]])
    laid = sighting.picture.laid(sighting.homography @ wider, tuple((size + 2 * reach).tolist()))
    if not (laid and len(sighting.reel.times)):
        return None
    seen, frames = _edges(laid.grey) * laid.weights(_SLID_LETTERING), _edges(sighting.reel.sized(ROUGH))
    fits = np.array([cv2.matchTemplate(seen, one, cv2.TM_CCORR) / (np.linalg.norm(one) + 1) for one in frames])
    at, row, column = np.unravel_index(fits.argmax(), fits.shape)
    if not (shift := np.array([column, row]) - reach).any():
        return None
    move = np.eye(3)
    move[:2, 2] = shift / size
    slid = sighting._replace(homography=sighting.homography @ move, trust=None)
    return slid.on(sighting.reel.only(np.array([at]))).settled(ROUGH, 3).on(sighting.reel)


def _edges(images: Values) -> Values:
    detail = images - pooled(images, 1.5)
    return detail / np.sqrt(detail**2 + (detail**2).mean(axis=(-2, -1), keepdims=True) + 0.1)
