"""Where two frames of one moment differ, and in which of them something was drawn there."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.duplicates.inspection.registration import Image

CELLS = 16  # a side of the map that a frame's marks are kept on
_FLOOR, _BY_CONTRAST = 10.0, 0.2  # what compression may change: grey levels, and a share of the contrast nearby
_LEAST_MARK = 1.1, 2.0  # in units of that: in a clean copy, and in one whose edges ring
_BY_NOISE, _BY_RINGING = 5.0, 9.0  # in units of this frame's usual difference: everywhere, and at edges
_LEAST_AREA, _LEAST_MOVING_AREA = 6, 24  # pixels; compression leaves specks on what moves
_LARGEST_SHARE = 0.3  # of the frame; where more differs, the frames show other things
_ONE_SIDED = 2.5  # how many times more edges of its own the frame with a drawing has
_FAINT, _MOVING = 7.0, 2.5  # grey levels: between the means of all frames, and from step to step
_MARGIN = 0.22  # of the frame
_HIDDEN = 0.6  # the most that the edges under it may have of its edges' strength
_EDGE, _BOLD = 30, 50  # grey levels: within a frame, and between the two
_NEAR = np.ones((3, 3), np.uint8)
_AROUND = np.ones((5, 5), np.uint8)


class Mark(IntEnum):
    NONE = 0
    ON_FIRST = 1
    ON_SECOND = 2
    UNCLEAR = 3  # each shows something else there, or nothing tells which was altered


def differences(a: Image, b: Image, distance: Image) -> Image | None:
    """A mask of where `a` and `b`, which lie `distance` apart, differ by more than compression would make them.

    None if they are different pictures altogether.
    """
    contrast = np.maximum(*(cv2.morphologyEx(one, cv2.MORPH_GRADIENT, _AROUND) for one in (a, b)))
    excess = distance / (_FLOOR + _BY_CONTRAST * contrast)
    some, at_edges = excess[::3, ::3], contrast[::3, ::3] > _EDGE
    if (noise := float(np.quantile(some, 1 - _LARGEST_SHARE))) > 1:
        return None
    ringing = float(np.median(some[at_edges])) if at_edges.any() else 0.0  # on a slide, flat parts have no noise at all
    mask = (excess > max(np.clip(_BY_RINGING * ringing, *_LEAST_MARK), _BY_NOISE * noise)).astype(np.uint8)
    mask[:2] = mask[-2:] = mask[:, :2] = mask[:, -2:] = 0  # scalers and codecs treat a frame's rim each their own way
    return mask


class Look(NamedTuple):
    """A frame, or the mean of many, and by how much each of its pixels changes from step to step."""

    image: Image
    motion: Image

    def cut(self, box: tuple[slice, slice]) -> Look:
        return Look(self.image[box], self.motion[box])


def marks(a: Look, b: Look, mask: Image, *, lasting: bool = False) -> Image:
    """A map of `Mark`s, CELLS a side, for the patches of `mask`. With `lasting`, the looks are means."""
    found = np.zeros((CELLS, CELLS), np.uint8)
    if cv2.countNonZero(mask) < _LEAST_AREA:
        return found
    _, patches, boxes, centres = cv2.connectedComponentsWithStats(cv2.dilate(mask, _AROUND, iterations=2))
    for number, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        box = np.s_[top : top + height, left : left + width]
        own = mask[box] * (patches[box] == number)
        rows, columns = np.nonzero(own)
        moves = not lasting and min(look.motion[box].mean() for look in (a, b)) > _MOVING
        if len(rows) >= (_LEAST_MOVING_AREA if moves else _LEAST_AREA):
            in_margin = bool(np.abs(centres[number] / mask.shape[::-1] - 0.5).max() > 0.5 - _MARGIN)
            drawn = [_is_drawn(x.cut(box), y.cut(box), own, in_margin, lasting) for x, y in ((a, b), (b, a))]
            cells = (top + rows) * CELLS // mask.shape[0], (left + columns) * CELLS // mask.shape[1]
            found[cells] |= np.uint8(Mark.ON_FIRST if drawn[0] else Mark.ON_SECOND if drawn[1] else Mark.UNCLEAR)
    return found


def faint_differences(a: Image, b: Image, slack: float) -> Image:
    """A mask for the means of all frames, in which a see-through watermark stands out from the noise."""
    difference = np.abs(a - b - cv2.GaussianBlur(a - b, (0, 0), 12))
    contrast = np.minimum(*(cv2.morphologyEx(one, cv2.MORPH_GRADIENT, np.ones((7, 7))) for one in (a, b)))
    ringing = np.median(difference[contrast > _EDGE]) if contrast.max() > _EDGE else 0
    mask = (difference - 2 * slack > max(_FAINT, 8 * np.median(difference), 8 * ringing) + 0.4 * contrast).astype(
        np.uint8
    )
    mask[:4] = mask[-4:] = mask[:, :4] = mask[:, -4:] = 0
    return mask


def place_of(counts: Image) -> str:
    """In words, where most marks are. `counts` has their number in each cell."""
    rows, columns = np.nonzero(counts >= counts.max() / 4)
    if np.ptp(rows) > 0.6 * CELLS:
        return "across the frame"
    down = ("top", "", "bottom")[int(rows.mean() * 3 / CELLS + 0.1)]
    across = ("left", "", "right")[int(columns.mean() * 3 / CELLS + 0.1)]
    return f"at the {' '.join(filter(None, (down, across)))}" if down or across else "in the middle"


def edges(image: Image) -> Image:
    """Grey levels a pixel."""
    return cv2.magnitude(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)) / 8


def _is_drawn(ours: Look, theirs: Look, mask: Image, in_margin: bool, lasting: bool) -> bool:
    """Whether our patch is theirs with a drawing on it, which brings strong edges and hides only weaker ones.

    The original of a face that was blurred, or of a thing that was painted out, has edges of its own too. So a drawing
    must also stay put while the scene behind it moves, or else be where logos and subtitles go.
    """
    strengths, change = (edges(ours.image), edges(theirs.image)), ours.image - theirs.image
    own, other = (np.square(np.maximum(0, x - cv2.dilate(y, _NEAR))).sum() for x, y in (strengths, strengths[::-1]))
    near = cv2.dilate(mask, _NEAR) > 0
    if own < _ONE_SIDED * other or strengths[1][near].mean() > _HIDDEN * strengths[0][near].mean():
        return False
    our_motion, their_motion = (float(look.motion[mask > 0].mean()) for look in (ours, theirs))
    if max(our_motion, their_motion) > _MOVING:
        # If nothing moves around it, then what moves in theirs is the drawing, and ours is the scene that it hides.
        return our_motion < 0.9 * their_motion and float(ours.motion[~near].sum()) > 0.25 * their_motion * (~near).sum()
    softened = min(cv2.norm(cv2.GaussianBlur(ours.image, (0, 0), blur), theirs.image) for blur in (2, 5))
    blurred = abs(change.sum()) < 0.4 * np.abs(change).sum() and softened < 0.6 * cv2.norm(change)
    return in_margin and not blurred and (lasting or np.abs(change).max() >= _BOLD)
