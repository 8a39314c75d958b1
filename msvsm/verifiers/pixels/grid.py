"""A grid of cells over the part of a reference that a query shows, on which the frames of both are compared.

A homography here is a 3x3 matrix from the reference's unit square to the query's. A box is left, top, right and
bottom in such a square.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Floats
from msvsm.loops.detail import padded, read_on_grid, room_for
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.pixels.thumbnails import Frames

Values = NDArray[np.float32]

COARSE, FINE = (48, 36), (96, 72)  # the most cells across and down
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
_NARROWEST = 7  # cells
_BLACK, _LIT_SHARE = 24, 0.65
_OUTLINES = 8  # so many fit across a frame
_MARGIN = 0.75 / np.array([64, 48])  # of the frame: a border's edge would look the same in any two videos
_LEAST_INSIDE = 0.3  # of the cells
_SMOOTHING, _SURROUNDINGS = 0.7, 3.0  # cells: against aliasing, and over which brightness and contrast are evened out


@dataclass(frozen=True)
class Grid:
    """Cells that are no finer than either picture."""

    place: Floats  # from the grid's unit square to the reference's
    mask: Values  # 1 for the cells that lie inside both pictures: (height, width), or one such for each frame

    @classmethod
    def over(
        cls,
        homography: Floats,
        boxes: tuple[Floats, Floats],
        shapes: tuple[tuple[int, ...], ...],
        most: tuple[int, int],
    ) -> Grid | None:
        """None if the pictures hardly overlap. Of `boxes` and the frames' `shapes`, the query's come first."""
        query_box, ref_box = boxes
        shown = carried(np.linalg.inv(homography), corners_of(query_box))
        low = np.maximum(shown.min(axis=0), ref_box[:2]) + _MARGIN
        size = np.minimum(shown.max(axis=0), ref_box[2:]) - _MARGIN - low
        place = np.array([[size[0], 0, low[0]], [0, size[1], low[1]], [0, 0, 1]])
        corners = carried(homography @ place, CORNERS) * shapes[0][::-1]
        cells = np.minimum(np.linalg.norm(corners[[1, 3]] - corners[0], axis=1), size * shapes[1][::-1])
        if not (cells >= _NARROWEST).all():
            return None
        width, height = np.minimum(np.rint(cells).astype(int), most)
        grid = cls(place, np.ones((height, width), np.float32)).inside(homography, query_box)
        return grid if grid.mask.mean() > _LEAST_INSIDE else None

    @property
    def shape(self) -> tuple[int, int]:
        return self.mask.shape[-2], self.mask.shape[-1]

    def inside(self, homographies: Floats, query_box: Floats) -> Grid:
        """This grid with only the cells that land in the query's picture, under one homography or under each."""
        height, width = self.shape
        left, top, right, bottom = query_box
        # Each edge of the picture is a line, and a cell must lie on the inner side of all four.
        edges = np.array([[1, 0, -left], [0, 1, -top], [-1, 0, right], [0, -1, bottom]]) @ homographies @ self.place
        across, down, offset = np.moveaxis(edges.astype(np.float32), -1, 0)[..., None, None]
        within = (across * _centres(width) > -offset - down * _centres(height)[:, None]).all(axis=-3)
        return replace(self, mask=within.astype(np.float32))

    def without_black(self, frames: Frames, homographies: Floats) -> Grid:
        """This grid, for each frame, less the black around a filmed screen. A frame that is mostly dark stays whole."""
        black = self._sampled(frames, homographies) < _BLACK
        lit = (blurred(black.astype(np.float32), 1.0) < 0.05) * self.mask
        enough = lit.sum(axis=(1, 2), keepdims=True) > _LIT_SHARE * self.mask.sum(axis=(-2, -1), keepdims=True)
        return replace(self, mask=np.where(enough, lit, self.mask))

    def halved(self) -> Grid:
        """Half as fine, so that registration reaches twice as far."""
        return replace(self, mask=self.mask[..., ::2, ::2]) if min(self.shape) >= 2 * _NARROWEST else self

    def detail(self, frames: Frames, homographies: Floats | None = None) -> Values:
        """(frames, height, width): each frame's detail, of length 1 (0 if blank), with its contrast evened out.

        A query's frames come with a homography, or with one each. A reference's come with none.
        """
        return self._sampled(frames, homographies, detail=True)

    def outlines(self, frames: Frames, homographies: Floats | None = None) -> Values:
        """As `detail`, for only the broadest shapes of light and dark, which outlast fast motion."""
        broad = blurred(self._sampled(frames, homographies), self.shape[1] / _OUTLINES)
        broad = (broad - broad.mean(axis=(1, 2), keepdims=True)) * self.mask
        return broad / (np.sqrt(correlation(broad, broad))[:, None, None] + np.float32(1))

    def _sampled(self, frames: Frames, homographies: Floats | None, *, detail: bool = False) -> Values:
        height, width = self.shape
        halvings = int(max(width, height) <= max(COARSE))  # a fine grid is as fine as the frames
        size, place = (width << halvings, height << halvings), self.place
        to_frame = _to_pixels(*frames.shape[:0:-1]) @ (place if homographies is None else homographies @ place)
        matrices = (to_frame @ _from_pixels(*size)).reshape(-1, 3, 3)
        masks = np.ascontiguousarray(self.mask).reshape(-1, height, width)[: None if detail else 0]
        masking = masks, detail and self.mask.ndim > 2, CRITERIA.blank_detail**2
        filters = *_filters(height, halvings), *_filters(width, halvings)
        room = room_for(math.prod(frames.shape[1:]), math.prod(size), height, width)
        images = np.empty((len(frames), height, width), np.float32)
        read_on_grid(np.ascontiguousarray(frames), matrices, halvings, *masking, *filters, *room, images)
        return images


def correlation(seen: Values, targets: Values) -> Floats:
    """Of each frame's detail with its target's."""
    cells = seen.shape[1] * seen.shape[2]
    return np.vecdot(seen.reshape(-1, cells), targets.reshape(-1, cells))


def corners_of(box: Floats) -> Floats:
    """Four rows of (x, y), clockwise from the top left."""
    return box[:2] + CORNERS * (box[2:] - box[:2])


def carried(homographies: Floats, points: Floats) -> Floats:
    """Where rows of (x, y) land, under one homography or under each of a stack."""
    moved = points @ homographies[..., :2].swapaxes(-1, -2) + homographies[..., None, :, 2]
    return moved[..., :2] / moved[..., 2:]


def blurred(images: Values, sigma: float) -> Values:
    """A stack of images under a Gaussian blur of `sigma` cells."""
    if sigma < _SURROUNDINGS:
        return _blur(images.shape[-2], sigma) @ images @ _blur(images.shape[-1], sigma).T
    (shrink_rows, grow_rows), (shrink_cols, grow_cols) = (_broad_blur(cells, sigma) for cells in images.shape[-2:])
    return np.asarray(grow_rows @ (shrink_rows @ images @ shrink_cols.T @ grow_cols.T))


@cache
def _blur(cells: int, sigma: float) -> Values:
    """A Gaussian blur as a matrix: one product then filters every frame, and edges need no padding."""
    return _gaussian_weights(np.arange(cells), np.arange(cells), sigma)


@cache
def _broad_blur(cells: int, sigma: float) -> tuple[Values, Values]:
    """A blur in two halves, to a few cells and back from them, which takes less work than one."""
    every, few = np.arange(cells), np.linspace(0, cells - 1, math.ceil(cells / sigma) + 1)
    return _gaussian_weights(few, every, sigma / 2**0.5), _gaussian_weights(every, few, sigma / 2**0.5)


def _gaussian_weights(targets: np.ndarray, sources: np.ndarray, sigma: float) -> Values:
    weights = np.exp(-0.5 * ((targets[:, None] - sources) / sigma) ** 2)
    weights[weights < 1e-4] = 0  # denormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def _filters(cells: int, halvings: int) -> tuple[Values, np.ndarray]:
    """An axis's smoothing, and the halves of its broad blur: their weights, and the band of each row that is not 0."""
    # Part of the smoothing has been done by adding up a cell's samples.
    kernel = cv2.getGaussianKernel(5, math.sqrt(_SMOOTHING**2 - (1 - 4.0**-halvings) / 12), cv2.CV_32F) / 2**halvings
    smoothing = cv2.filter2D(np.eye(cells, dtype=np.float32), -1, kernel, borderType=cv2.BORDER_REFLECT)
    weights = np.zeros((3, padded(cells), padded(cells)), np.float32)
    for own, matrix in zip(weights, (smoothing, *_broad_blur(cells, _SURROUNDINGS)), strict=True):
        own[: len(matrix), : matrix.shape[1]] = matrix
    used = weights > 0
    return weights, np.stack([used.argmax(axis=2), used.argmax(axis=2) + used.sum(axis=2)], axis=2)


def _centres(cells: int) -> Values:
    return (np.arange(cells, dtype=np.float32) + 0.5) / cells


def _to_pixels(width: int, height: int) -> Floats:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


@cache
def _from_pixels(width: int, height: int) -> Floats:
    return np.linalg.inv(_to_pixels(width, height))
