"""From a rough pose to the homography that lays a query exactly on a reference."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.timing.sampling import nearest
from msvsm.verifiers.base import Anchors, Framing, Proposal
from msvsm.verifiers.pixels.grid import Frames, Grid, alike, carried
from msvsm.verifiers.pixels.thumbnails import Thumbnails

_PAIRS = 6
_NEARBY = np.arange(-4, 5)  # a hit's two frames may be this many of the query's film frames out of step
_LEAST_ROUGH_LOOK, _LEAST_LOOK = 0.25, 0.4
_PLAIN_HITS = 5.0


class Registration(NamedTuple):
    homography: Floats  # one for all the query's frames, or one for each
    grid: Grid
    mirrored: bool
    inset: bool


def register(query: Thumbnails, ref: Thumbnails, proposal: Proposal) -> Registration | None:
    anchors, pose = proposal.anchors, proposal.pose
    if not isinstance(pose, Framing):
        return None
    doubt = min(1.0, _PLAIN_HITS / anchors.scores.sum())
    chosen = _spread(anchors)
    rows = nearest(query.times, anchors.query_times[chosen])[:, None] + _NEARBY
    nearby = query.frames.take(rows, axis=0, mode="clip")
    ref_frames = ref.frames[nearest(ref.times, anchors.ref_times[chosen])]
    query_box, ref_box = _box(pose.query_boxes[chosen]), _box(pose.ref_boxes[chosen])
    rough = pose.homography
    mirrored = bool(np.linalg.det(rough) < 0)
    grid = Grid.over(rough, ref_box, query_box, nearby.shape[2:])
    if grid is None:
        return None
    # Most copies show the whole picture. Trying that too guards against taking a camera's pan for a shift.
    whole = _box_to_box(ref_box, query_box, mirrored)
    corners = ref_box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)
    starts = [rough, whole] if np.abs(carried(whole, corners) - carried(rough, corners)).max() < 0.3 else [rough]
    homography, looks = max(
        (_aligned(grid, nearby, start, ref_frames, doubt) for start in starts), key=lambda fit: fit[1].mean()
    )
    grid = Grid.over(homography, ref_box, query_box, nearby.shape[2:])
    if grid is None or looks.max() < doubt * _LEAST_LOOK:
        return None
    shown = cv2.contourArea(carried(homography, corners).astype(np.float32)) / np.prod(query_box[2:] - query_box[:2])
    return Registration(homography, grid, mirrored, bool(shown < 0.55))


def _aligned(grid: Grid, nearby: Frames, homography: Floats, ref_frames: Frames, doubt: float) -> tuple[Floats, Floats]:
    """Pair each reference frame with the most alike of its `nearby` query frames, and align coarsely, then finely."""
    coarse = grid.coarser()
    targets = coarse.detail(ref_frames)
    seen = coarse.detail(nearby.reshape(-1, *nearby.shape[2:]), homography)
    looks = alike(seen, np.repeat(targets, len(_NEARBY), axis=0)).reshape(len(targets), -1)
    if looks.max() < doubt * _LEAST_ROUGH_LOOK:
        return homography, looks
    frames = nearby[np.arange(len(nearby)), looks.argmax(axis=1)]
    homography, _ = coarse.aligned(frames, homography, targets, steps=3, free=False)
    return grid.aligned(frames, homography, grid.detail(ref_frames), steps=6, free=True)


def _spread(anchors: Anchors) -> Indices:
    """The strongest anchor of each of a few stretches of the query."""
    stretches = np.array_split(np.arange(len(anchors.scores)), min(_PAIRS, len(anchors.scores)))
    return np.array([stretch[anchors.scores[stretch].argmax()] for stretch in stretches])


def _box(boxes: Floats) -> Floats:
    return np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]


def _box_to_box(source: Floats, target: Floats, mirrored: bool) -> Floats:
    target = target[[2, 1, 0, 3]] if mirrored else target
    zoom = (target[2:] - target[:2]) / (source[2:] - source[:2])
    shift = target[:2] - zoom * source[:2]
    return np.array([[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]], [0, 0, 1]])
