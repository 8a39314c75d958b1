"""From a rough pose to the warp that lays a query exactly on a reference."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from msvsm.detectors.base import Description, Floats, Hits, Indices
from msvsm.detectors.keypoints import points
from msvsm.detectors.keypoints.film import Film
from msvsm.detectors.keypoints.overlay import Frames, Grid, alike, carried
from msvsm.detectors.keypoints.poses import Pose
from msvsm.sampling import nearest

_PAIRS = 6
_NEARBY = np.arange(-4, 5)  # a hit's two frames may be this many of the query's film frames out of step
_LEAST_ROUGH_LOOK, _LEAST_LOOK = 0.25, 0.4
_PLAIN_HITS = 5.0


class Placing(NamedTuple):
    warp: Floats  # one for all the query's frames, or one for each
    grid: Grid
    mirrored: bool
    inset: bool


def place(query: Description, ref: Description, hits: Hits, query_film: Film, ref_film: Film) -> Placing | None:
    """The best warp for `hits`, or None if the frames they pair do not look alike under any."""
    pose = Pose.of(np.median(hits.pose[hits.score >= np.median(hits.score)], axis=0))
    doubt = min(1.0, _PLAIN_HITS / hits.score.sum())  # the more points speak for it, the less its frames need to
    hits = _spread(hits)
    rows = nearest(query_film.times, query["times"][hits.rows])[:, None] + _NEARBY
    nearby = query_film.frames.take(rows, axis=0, mode="clip")
    ref_frames = ref_film.frames[nearest(ref_film.times, ref["times"][hits.cols])]
    query_box, ref_box = _box(query, hits.rows), _box(ref, hits.cols)
    rough = _to_unit(query, hits.rows[0]) @ pose.matrix() @ np.linalg.inv(_to_unit(ref, hits.cols[0]))
    grid = Grid.over(rough, ref_box, query_box, nearby.shape[2:])
    if grid is None:
        return None
    # Most copies show the whole picture. Trying that too guards against taking a camera's pan for a shift.
    whole = _box_to_box(ref_box, query_box, pose.mirrored)
    corners = ref_box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
    starts = [rough, whole] if np.abs(carried(whole, corners) - carried(rough, corners)).max() < 0.3 else [rough]
    warp, looks = max(
        (_aligned(grid, nearby, start, ref_frames, doubt) for start in starts), key=lambda fit: fit[1].mean()
    )
    grid = Grid.over(warp, ref_box, query_box, nearby.shape[2:])
    if grid is None or looks.max() < doubt * _LEAST_LOOK:
        return None
    shown = cv2.contourArea(carried(warp, corners).astype(np.float32)) / np.prod(query_box[2:] - query_box[:2])
    return Placing(warp, grid, pose.mirrored, bool(shown < 0.55))


def _aligned(grid: Grid, nearby: Frames, warp: Floats, ref_frames: Frames, doubt: float) -> tuple[Floats, Floats]:
    """Pair each reference frame with the most alike of its `nearby` query frames, and align coarsely, then finely."""
    coarse = grid.coarser()
    targets = coarse.detail(ref_frames)
    seen = coarse.detail(nearby.reshape(-1, *nearby.shape[2:]), warp)
    looks = alike(seen, np.repeat(targets, len(_NEARBY), axis=0)).reshape(len(targets), -1)
    if looks.max() < doubt * _LEAST_ROUGH_LOOK:
        return warp, looks
    frames = nearby[np.arange(len(nearby)), looks.argmax(axis=1)]
    warp, _ = coarse.aligned(frames, warp, targets, steps=3, free=False)
    return grid.aligned(frames, warp, grid.detail(ref_frames), steps=6, free=True)


def _spread(hits: Hits) -> Hits:
    """The strongest hit of each of a few stretches of the query."""
    hits = hits[np.argsort(hits.rows, kind="stable")]
    stretches = np.array_split(np.arange(len(hits)), min(_PAIRS, len(hits)))
    return hits[[stretch[hits.score[stretch].argmax()] for stretch in stretches]]


def _box(description: Description, samples: Indices) -> Floats:
    boxes = description["boxes"][samples] / 255
    return np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]


def _to_unit(description: Description, sample: int) -> Floats:
    size = points.frame_size(description["aspects"][sample])
    return np.array([[1 / size.real, 0, 0.5], [0, 1 / size.imag, 0.5], [0, 0, 1]])


def _box_to_box(source: Floats, target: Floats, mirrored: bool) -> Floats:
    target = target[[2, 1, 0, 3]] if mirrored else target
    zoom = (target[2:] - target[:2]) / (source[2:] - source[:2])
    shift = target[:2] - zoom * source[:2]
    return np.array([[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]], [0, 0, 1]])
