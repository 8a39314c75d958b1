"""Registration: from a rough pose, or from none, to the homography that lays a query exactly on a reference."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.media.borders import content_box, inside_marked_bars
from msvsm.records import WHOLE_FRAME, Region
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import nearest, spacing_of
from msvsm.verifiers.base import Anchors, Framing, Proposal
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.pixels.grid import COARSE, CORNERS, Grid, carried, corners_of, correlation
from msvsm.verifiers.pixels.refinement import best_shifted, refined, refined_simply, shift_fits
from msvsm.verifiers.pixels.thumbnails import Frames, Thumbnails

_PAIRS = 6  # of frames, that a homography is fitted to
_NEARBY = 4  # frames of the query, to either side of an anchor, among which its partner is sought
_PLAIN_SCORES = 5.0  # the sum of anchors' scores from which their frames need not fit as well
_NEARLY_WHOLE = 0.3  # of the frame: a pose whose corners are this near the picture's own may be no crop at all
_SLIGHT = 0.015, 0.15  # of the frame, by which a crop moves its corners
_OTHER_MOMENTS = 7  # frames of the reference, to either side of an anchor, that are then tried
_WHOLE_PRIOR = 0.02  # and the correlation by which a crop must fit better
_DOUBTFUL_FIT, _LONG_ENOUGH = 0.8, 3.0  # a correlation, and seconds of anchors, from which other offsets are tried
_WORTH_A_SEARCH = 1.5  # the sum of anchors' scores from which that is so even if nothing fits yet
_DELAYS = np.arange(-9, 10) / 6  # seconds
_INSET = 0.55  # a reference that covers less of the query's picture is an inset
_FRAME = np.array(WHOLE_FRAME)
_SAME_EDGE = 0.04  # of the frame
_ZOOMS = (1.0, 1.12, 1.25, 1.45)  # tried about the centre, for a detector that gives no pose


class Registration(NamedTuple):
    """How a reference's picture lies in a query's."""

    homography: Floats
    boxes: tuple[Floats, Floats]  # the pictures inside any borders: the query's, then the reference's
    negative: bool  # whether light and dark are swapped
    fit: float = 0.0  # the mean correlation of the frames that it was found from

    def grid(self, query: Thumbnails, ref: Thumbnails, most: tuple[int, int] = COARSE) -> Grid | None:
        return Grid.over(self.homography, self.boxes, (query.frames.shape[1:], ref.frames.shape[1:]), most)

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.homography) < 0)

    def without_slight_crop(self) -> Registration | None:
        """The one that lays frame on frame, if this one is only a little way from that."""
        whole = _box_to_box(_FRAME, _FRAME, self.mirrored)
        distance = np.abs(carried(self.homography, CORNERS) - carried(whole, CORNERS)).max()
        return self._replace(homography=whole) if _SLIGHT[0] < distance < _SLIGHT[1] else None

    def oddness(self) -> list[float]:
        """How far it is from laying one whole picture on the other, as it does between two takes of a series."""
        query_box, ref_box = self.boxes
        corners = (carried(self.homography, corners_of(ref_box)) - query_box[:2]) / (query_box[2:] - query_box[:2])
        corners = corners[[1, 0, 3, 2]] if self.mirrored else corners
        sides = corners[[1, 2, 3, 2]] - corners[[0, 3, 0, 1]]  # top, bottom, left and right
        across, down = np.log(np.linalg.norm(sides, axis=1).reshape(2, 2).mean(axis=1) + 1e-6)
        turn, keystone = abs(np.arctan2(sides[0, 1], sides[0, 0])), np.abs(sides[::2] - sides[1::2]).max()
        amounts = np.abs(corners - CORNERS).max(), abs(across), abs(down), abs(across - down), turn, keystone
        return [*np.log(np.minimum(amounts, 2) + 0.02), float(np.clip(across + down, -2, 2))]

    def shared(self) -> tuple[Region, Region]:
        """Where each frame shows the picture that the two share: the query's, then the reference's."""
        back = np.linalg.inv(self.homography)
        frame, picture = (_bounds(carried(back, corners_of(box))) for box in (_FRAME, self.boxes[0]))
        # A border that both have, such as a slide's white margin, was copied too.
        same_border = np.abs(picture - self.boxes[1]) < _SAME_EDGE
        in_ref = np.where(same_border, _intersection(frame, _FRAME), _intersection(picture, self.boxes[1]))
        in_query = _intersection(_bounds(carried(self.homography, corners_of(in_ref))), _FRAME)
        return _region(in_query), _region(in_ref)

    @property
    def inset(self) -> bool:
        """Whether the query's picture is mostly something else than the reference's frame."""
        shown = _intersection(_bounds(carried(self.homography, CORNERS)), self.boxes[0])
        return bool(np.prod(shown[2:] - shown[:2]) < _INSET * np.prod(self.boxes[0][2:] - self.boxes[0][:2]))


def register(query: Thumbnails, ref: Thumbnails, proposal: Proposal) -> Registration | None:
    """The best registration of the frames that a proposal's anchors pair, or None if they fit under none."""
    anchors, pose = proposal.anchors, proposal.pose if isinstance(proposal.pose, Framing) else None
    chosen = spread(anchors, _PAIRS)
    doubt = min(1.0, _PLAIN_SCORES / anchors.scores.sum()) if pose else 1.0
    reach = _NEARBY if pose else max(_NEARBY, round(proposal.tolerance / spacing_of(query.times, 1)))
    rows = nearest(query.times, anchors.query_times[chosen])[:, None] + np.arange(-reach, reach + 1)
    nearby = query.frames.take(rows, axis=0, mode="clip")
    cols = nearest(ref.times, anchors.ref_times[chosen])
    targets = ref.frames[cols]
    boxes = boxes_of(pose, chosen) if pose else (_content(nearby[:, reach]), _content(targets))
    inner = _unbarred(boxes[0], nearby[:, reach]), _unbarred(boxes[1], targets)
    # What marks the bars may be the copy itself, as an inset.
    boxes = boxes if pose and not Registration(pose.homography, inner, False).grid(query, ref) else inner
    starts = (Registration(start, boxes, False) for start in ([pose.homography] if pose else _unposed(boxes)))
    rough = [_paired(start, grid.halved(), nearby, targets) for start in starts if (grid := start.grid(query, ref))]
    if pose and (whole := _as_whole_pictures(pose, boxes, query, ref, nearby, cols)):
        rough.append(whole)
    rough = sorted((one for one in rough if one.fits.max() >= doubt * CRITERIA.least_rough_fit), key=_merit)
    best = max((_refined(one, query, ref) for one in rough[-2:]), key=_merit, default=None)
    is_doubtful = best.fits.mean() < _DOUBTFUL_FIT if best else anchors.scores.sum() >= _WORTH_A_SEARCH
    if pose and is_doubtful and np.ptp(anchors.query_times) > _LONG_ENOUGH:
        start = Registration(pose.homography, boxes, bool(best and best.registration.negative))
        if other := _at_another_offset(start, query, ref, proposal.alignment, cols):
            best = max(best or other[0], other[0], key=_merit)
    if best is None or best.fits.max() < doubt * CRITERIA.least_registered_fit:
        return None
    if max(region.area for region in best.registration.shared()) < CRITERIA.least_shared:
        return None
    return best.registration._replace(fit=float(best.fits.mean()))


def register_along(
    start: Registration, query: Thumbnails, ref: Thumbnails, alignment: Alignment, cols: Indices
) -> tuple[Registration, Alignment] | None:
    """The shift of `start` and of `alignment` under which the reference's frames `cols` fit best.

    The `query` is as it is compared, so no longer a negative.
    """
    if not (found := _at_another_offset(start._replace(negative=False), query, ref, alignment, cols)):
        return None
    return start._replace(homography=found[0].registration.homography, fit=float(found[0].fits.mean())), found[1]


def spread(anchors: Anchors, count: int) -> Indices:
    """The strongest anchor of each of up to `count` stretches of the query."""
    stretches = np.array_split(np.arange(len(anchors.scores)), min(count, len(anchors.scores)))
    return np.array([stretch[anchors.scores[stretch].argmax()] for stretch in stretches])


def boxes_of(pose: Framing, anchors: Indices) -> tuple[Floats, Floats]:
    """The boxes that hold the query's picture and the reference's at all these anchors."""
    return _enclosing(pose.query_boxes[anchors]), _enclosing(pose.ref_boxes[anchors])


class _Trial(NamedTuple):
    registration: Registration
    frames: Frames  # of the query, one for each target
    targets: Frames
    fits: Floats
    prior: float = 0.0  # in correlation


def _merit(trial: _Trial) -> float:
    return float(trial.fits.mean()) + trial.prior


def _paired(start: Registration, grid: Grid, nearby: Frames, targets: Frames) -> _Trial:
    """Pair each of the reference's frames with the best of its `nearby` frames of the query."""
    seen = grid.detail(nearby.reshape(-1, *nearby.shape[2:]), start.homography)
    fits = correlation(seen, np.repeat(grid.detail(targets), nearby.shape[1], axis=0)).reshape(len(targets), -1)
    negative = bool(np.mean(fits.max(axis=1) + fits.min(axis=1)) < -CRITERIA.least_rough_fit)
    fits = -fits if negative else fits
    frames = nearby[np.arange(len(nearby)), fits.argmax(axis=1)]
    return _Trial(start._replace(negative=negative), ~frames if negative else frames, targets, fits.max(axis=1))


def _as_whole_pictures(
    pose: Framing, boxes: tuple[Floats, Floats], query: Thumbnails, ref: Thumbnails, nearby: Frames, cols: Indices
) -> _Trial | None:
    """Most copies show the whole picture. A pose that is nearly that may be another moment of a moving camera."""
    corners, mirrored = corners_of(boxes[1]), np.linalg.det(pose.homography) < 0

    def distance(homography: Floats) -> float:
        return float(np.abs(carried(homography, corners) - carried(pose.homography, corners)).max())

    # A box may have lost a plain sky with its bars, so frame is laid on frame unless the pose speaks for the boxes.
    frames, pictures = _box_to_box(_FRAME, _FRAME, mirrored), _box_to_box(boxes[1], boxes[0], mirrored)
    start = Registration(frames if distance(frames) < distance(pictures) + _SAME_EDGE / 2 else pictures, boxes, False)
    if distance(start.homography) >= _NEARLY_WHOLE or not (grid := start.grid(query, ref)):
        return None
    grid = grid.halved()
    others = (cols[:, None] + np.arange(-_OTHER_MOMENTS, _OTHER_MOMENTS + 1)).clip(0, len(ref.times) - 1)
    wanted, places = np.unique(others, return_inverse=True)
    known = grid.detail(ref.frames[wanted])[places.reshape(others.shape)]
    seen = grid.detail(nearby.reshape(-1, *nearby.shape[2:]), start.homography).reshape(*nearby.shape[:2], -1)
    fits = (seen @ known.reshape(*others.shape, -1).swapaxes(1, 2)).reshape(len(cols), -1)
    rows, moments = np.divmod(fits.argmax(axis=1), others.shape[1])
    each = np.arange(len(cols))
    return _Trial(start, nearby[each, rows], ref.frames[others[each, moments]], fits.max(axis=1), _WHOLE_PRIOR)


def _at_another_offset(
    start: Registration, query: Thumbnails, ref: Thumbnails, alignment: Alignment, cols: Indices
) -> tuple[_Trial, Alignment] | None:
    """While a camera pans, a wrong offset and a wrong shift hide each other, so here both are searched at once."""
    if not (grid := start.grid(query, ref)):
        return None
    grid, targets = grid.halved(), ref.frames[cols]
    frames = query.frames[nearest(query.times, alignment.query_time(ref.times[cols]) + _DELAYS[:, None])]
    frames = ~frames if start.negative else frames
    seen = grid.detail(frames.reshape(-1, *frames.shape[2:]), start.homography).reshape(*frames.shape[:2], *grid.shape)
    fits = shift_fits(seen, grid.detail(targets), np.array(grid.shape) // 3).mean(axis=1)
    best = int(fits.max(axis=(1, 2)).argmax())
    [homography] = best_shifted(grid, start.homography, fits[best : best + 1])
    trial = _Trial(start._replace(homography=homography), frames[best], targets, np.zeros(len(targets)))
    return _refined(trial, query, ref), alignment._replace(offset=alignment.offset - alignment.speed * _DELAYS[best])


def _refined(trial: _Trial, query: Thumbnails, ref: Thumbnails) -> _Trial:
    if not (grid := trial.registration.grid(query, ref)):
        return trial
    coarse, frames, targets = grid.halved(), trial.frames, trial.targets
    homography, _ = refined(coarse, frames, trial.registration.homography, coarse.detail(targets), 3, free=False)
    homography, fits = refined_simply(grid, frames, homography, grid.detail(targets), 5)
    if trial.prior:
        plain = correlation(grid.detail(frames, trial.registration.homography), grid.detail(targets))
        if plain.mean() + trial.prior > fits.mean():
            return trial._replace(fits=plain)
    return _Trial(trial.registration._replace(homography=homography), frames, targets, fits)


def _unposed(boxes: tuple[Floats, Floats]) -> Iterator[Floats]:
    query_box, ref_box = boxes
    centre = np.tile((ref_box[:2] + ref_box[2:]) / 2, 2)
    for zoom, mirrored in product(_ZOOMS, (False, True)):
        yield _box_to_box(centre + (ref_box - centre) / zoom, query_box, mirrored)


def _content(frames: Frames) -> Floats:
    return _enclosing(np.array([content_box(frame) for frame in frames]) / (frames.shape[:0:-1] * 2))


def _unbarred(box: Floats, frames: Frames) -> Floats:
    return _intersection(box, np.array(inside_marked_bars(frames)) / (frames.shape[:0:-1] * 2))


def _bounds(points: Floats) -> Floats:
    return np.r_[points.min(axis=0), points.max(axis=0)]


def _intersection(one: Floats, other: Floats) -> Floats:
    return np.r_[np.maximum(one[:2], other[:2]), np.minimum(one[2:], other[2:])]


def _region(box: Floats) -> Region:
    return Region(*np.where(np.abs(box - _FRAME) < _SAME_EDGE / 2, _FRAME, box).tolist())


def _enclosing(boxes: Floats) -> Floats:
    return np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]


def _box_to_box(source: Floats, target: Floats, mirrored: bool) -> Floats:
    target = target[[2, 1, 0, 3]] if mirrored else target
    zoom = (target[2:] - target[:2]) / (source[2:] - source[:2])
    shift = target[:2] - zoom * source[:2]
    return np.array([[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]], [0, 0, 1]])
