"""Laying a query's frames over a reference's, so that their pixels can be compared.

A homography is a 3x3 matrix from the reference's unit square to the query's.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.thumbnails import HEIGHT, WIDTH

Frames = NDArray[np.uint8]
Values = NDArray[np.float32]

_WIDEST, _TALLEST, _NARROWEST = 48, 36, 7
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
_SURROUNDINGS = 3.0  # cells over which brightness and contrast are evened out
_BLANK = 0.25  # grey levels of detail below which a frame shows nothing
_STIFFNESS = 0.3
_STRIDE = 1.7  # noise in the gradients makes plain steps fall short
# The ways in which a homography may change, as mixtures of its matrix's nine entries.
_ANY_PERSPECTIVE = np.eye(9, dtype=np.float32)[:8]
_SHIFT_ZOOM_TURN = np.vstack([_ANY_PERSPECTIVE[[0, 2, 4, 5]], 0.75 * _ANY_PERSPECTIVE[1] - 1.33 * _ANY_PERSPECTIVE[3]])


@dataclass(frozen=True)
class Grid:
    """Cells over the part of the reference that the query shows, no finer than either picture."""

    place: Floats  # from the grid's unit square to the reference's
    mask: Values  # 1 for the cells that lie inside both pictures

    @classmethod
    def over(cls, homography: Floats, ref_box: Floats, query_box: Floats, query_shape: tuple[int, ...]) -> Grid | None:
        shown = carried(np.linalg.inv(homography), query_box[:2] + _CORNERS * (query_box[2:] - query_box[:2]))
        margin = 0.75 / np.array([WIDTH, HEIGHT])  # a border's edge would look the same in any two videos
        low = np.maximum(shown.min(axis=0), ref_box[:2]) + margin
        size = np.minimum(shown.max(axis=0), ref_box[2:]) - margin - low
        place = np.array([[size[0], 0, low[0]], [0, size[1], low[1]], [0, 0, 1]])
        corners = carried(homography @ place, _CORNERS) * query_shape[::-1]
        cells = np.minimum(np.linalg.norm(corners[[1, 3]] - corners[0], axis=1), size * [WIDTH, HEIGHT])
        if not (cells >= _NARROWEST).all():
            return None
        width, height = np.minimum(np.rint(cells).astype(int), [_WIDEST, _TALLEST])
        centres = (np.mgrid[:height, :width][::-1].reshape(2, -1).T + 0.5) / [width, height]
        landed = carried(homography @ place, centres)
        inside = ((landed > query_box[:2]) & (landed < query_box[2:])).all(axis=1)
        return cls(place, inside.reshape(height, width).astype(np.float32)) if inside.mean() > 0.3 else None

    @property
    def area(self) -> float:
        """The share of the reference's frame that is compared."""
        return float(self.place[0, 0] * self.place[1, 1] * self.mask.mean())

    def detail(self, frames: Frames, homographies: Floats | None = None) -> Values:
        """Each frame's detail on the grid, of length 1 (0 if blank), with brightness and contrast evened out."""
        height, width = self.mask.shape
        to_frame = _to_pixels(*frames.shape[:0:-1]) @ (np.eye(3) if homographies is None else homographies) @ self.place
        matrices = np.broadcast_to(to_frame @ np.linalg.inv(_to_pixels(2 * width, 2 * height)), (len(frames), 3, 3))
        fine = np.empty((len(frames), 2 * height, 2 * width), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for frame, matrix, out in zip(frames, matrices, fine, strict=True):
            cv2.warpPerspective(frame, matrix, (2 * width, 2 * height), out, flags, cv2.BORDER_REPLICATE)
        smooth = _blur(height, 0.7, 2) @ (fine.astype(np.float32) @ _blur(width, 0.7, 2).T)
        down, across = _blur(height, _SURROUNDINGS, 1), _blur(width, _SURROUNDINGS, 1).T
        detail = (smooth - down @ smooth @ across) * self.mask
        energy = down @ detail**2 @ across
        overall = energy.mean(axis=(1, 2), keepdims=True)
        detail /= np.sqrt(energy + 0.15 * overall + 0.05)
        length = np.sqrt(alike(detail, detail))[:, None, None]
        return detail * ((overall > _BLANK**2) / (length + 1e-9)).astype(np.float32)

    def inner(self) -> Grid:
        """Without the rim, which a shaking picture moves in and out of view."""
        height, width = self.mask.shape
        down, across = height // 9, width // 9
        rim = np.array(
            [[1 - 2 * across / width, 0, across / width], [0, 1 - 2 * down / height, down / height], [0, 0, 1]]
        )
        return Grid(self.place @ rim, self.mask[down : height - down, across : width - across])

    def coarser(self) -> Grid:
        """Half as fine, so that alignment reaches twice as far."""
        return Grid(self.place, self.mask[::2, ::2]) if min(self.mask.shape) >= 2 * _NARROWEST else self

    def shifted(self, frames: Frames, homography: Floats, targets: Values) -> Floats:
        """For each frame, `homography` moved by the whole cells that lay it best on its target."""
        size = np.array(self.mask.shape)
        reach = size // 5
        padded = np.pad(self.detail(frames, homography), [(0, 0), *zip(reach, reach, strict=True)])
        moves = np.tile(np.eye(3), (len(frames), 1, 1))
        for move, seen, target in zip(moves, padded, targets, strict=True):
            best = cv2.minMaxLoc(cv2.matchTemplate(seen, target, cv2.TM_CCORR))[3]
            move[:2, 2] = (best - reach[::-1]) / size[::-1]
        return homography @ self.place @ moves @ np.linalg.inv(self.place)

    def aligned(
        self, frames: Frames, homographies: Floats, targets: Values, steps: int, free: bool
    ) -> tuple[Floats, Floats]:
        """Gauss-Newton steps towards the homography that lays `frames` on `targets`, and how alike each pair then looks.

        One homography is fitted to all the frames; a stack of homographies, each to its own. `free` allows any perspective.
        """
        kinds = _ANY_PERSPECTIVE if free else _SHIFT_ZOOM_TURN
        moves_x, moves_y = kinds @ _moves(*self.mask.shape)
        centred = self.place @ np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]])
        seen = self.detail(frames, homographies)
        looks = alike(seen, targets)
        for _ in range(steps):
            down, across = (slope.reshape(len(seen), -1) for slope in np.gradient((seen + targets) / 2, axis=(1, 2)))
            error = (targets - seen).reshape(len(seen), -1)
            trust = 1 / (1 + error**2 * (2 * self.mask.sum()))  # overlays and moving things count for less
            sums = [
                trust * a * b
                for a, b in [(across, across), (across, down), (down, down), (across, error), (down, error)]
            ]
            xx, xy, yy, xe, ye = (one.mean(axis=0) if homographies.ndim == 2 else one[:, None] for one in sums)
            normal = (moves_x * xx + moves_y * xy) @ moves_x.T + (moves_x * xy + moves_y * yy) @ moves_y.T
            pull = (moves_x * xe + moves_y * ye).sum(axis=-1, keepdims=True)
            change = _STRIDE * np.linalg.solve(normal + _STIFFNESS * np.eye(len(kinds)), pull)[..., 0] @ kinds
            moved = homographies @ centred @ (np.eye(3) + change.reshape(homographies.shape)) @ np.linalg.inv(centred)
            seen = self.detail(frames, moved)
            gain = alike(seen, targets) - looks
            if gain.mean() > 0:
                homographies, looks = moved, looks + gain
            if gain.mean() < 0.002:
                break
        return homographies, looks


def alike(seen: Values, targets: Values) -> Floats:
    """The correlation of each frame's detail with its target's."""
    return np.einsum("nyx,nyx->n", seen, targets)


@cache
def _moves(height: int, width: int) -> Values:
    """How far each cell moves across and down as each entry of a homography's matrix grows."""
    x, y = np.meshgrid(*((np.arange(n) + 0.5) / n * 2 - 1 for n in (width, height)))
    point = np.array([x, y, np.ones_like(x)]).reshape(3, -1)
    across = np.vstack([point, 0 * point, -point * point[0]]) * (width / 2)
    down = np.vstack([0 * point, point, -point * point[1]]) * (height / 2)
    return np.array([across, down], np.float32)


def carried(homography: Floats, points: Floats) -> Floats:
    """Where rows of (x, y) land."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[:, :2] / moved[:, 2:]


def _to_pixels(width: int, height: int) -> Floats:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


@cache
def _blur(cells: int, sigma: float, samples_a_cell: int) -> Values:
    """A Gaussian blur as a matrix: one product then filters every frame, and edges need no padding."""
    samples = (np.arange(cells * samples_a_cell) + 0.5) / samples_a_cell
    weights = np.exp(-0.5 * ((np.arange(cells)[:, None] + 0.5 - samples) / sigma) ** 2)
    weights[weights < 1e-4] = 0  # denormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
