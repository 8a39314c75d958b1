"""Laying a still picture on many frames at once, pixel by pixel.

Each frame is explained, by weighted least squares, as the picture under a slight change of position, lighting, tone
and sharpness. One product of matrices so gives every frame's residual and its Gauss-Newton step, as in the inverse
compositional method. Grey levels are compared as they are, so a caption spoils only its own pixels.

A homography here runs from the frame's unit square to the picture's.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.media.clips import Frame
from msvsm.media.resampling import resized
from msvsm.verifiers.pixels.grid import CORNERS, Values, blurred, carried
from msvsm.verifiers.pixels.sighting_captions import lettering

Size = tuple[int, int]  # width and height

ROUGH, COARSE = (32, 24), (64, 48)
_SMOOTHING, _POOLING = 0.7, 1.2  # pixels: against aliasing, and over which a residual's energy is averaged
_FEWEST_PIXELS = 60
_LIGHTING = 3  # terms: a plane in x and y
_LONGEST_STEP = 1.5  # pixels
_LETTERING_TRUST = 0.004  # so that it counts only where a picture has little else
_LEAST_TRUST = 0.005
_FOOT = 0.15  # of a frame's height, where a player draws its controls
_LETTERED = 3  # of 255, in a smoothed mask
# How much each term is held back: the lighting, the picture, right, down, zoom, stretch, turn, tone, blur, chroma.
_RIDGE = np.array([1e-5, 0.3, 0.3, 1e-5, 1e-3, 1e-3, 1e-3, 0.15, 1e-3, 0.01, 0.01, 0.01, 0.02, 0.02])
_LEAST_RIDGE = np.array([1e-6] * 12 + [1.0] * 2)
_STRAIGHT = 1e-6  # of a homography's entries
_LEAST_CONTRAST = 8.0  # grey levels
_MOVES = slice(_LIGHTING + 1, _LIGHTING + 6)


class Picture:
    """A picture, grey or RGB, at every scale and with the mask of what may be its captions."""

    def __init__(self, image: Frame) -> None:
        planes = cv2.cvtColor(image if image.ndim == 3 else np.dstack([image] * 3), cv2.COLOR_RGB2YCrCb)
        self.grey, self.scales = np.asarray(cv2.extractChannel(planes, 0), np.uint8), [planes]
        self.lettering = lettering(self.grey)
        while min((last := self.scales[-1]).shape[:2]) >= 32:
            self.scales.append(resized(last, (last.shape[1] // 2, last.shape[0] // 2)))

    def footprint(self, homography: Floats) -> Floats:
        """The width and the height of the frame, in the picture's pixels."""
        corners = carried(homography, CORNERS) * self.grey.shape[::-1]
        return np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)

    def laid(self, homography: Floats, size: Size) -> Laid | None:
        """The picture in the pixels of a frame of this `size`. None if the two hardly overlap."""
        pixel = self.footprint(homography) / size
        scale = self.scales[int(np.clip(np.log2(np.sqrt(pixel.prod()) / 1.2 + 1e-9), 0, len(self.scales) - 1))]
        # The mask's 1 stands for the picture, and so 0 for what lies beyond it.
        marks = _warped(self.lettering | 1, homography, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        inside = cv2.erode(marks, None, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) > 0  # type: ignore[call-overload]
        if inside.sum() < _FEWEST_PIXELS:
            return None
        twice = _warped(scale, homography, (2 * size[0], 2 * size[1]), cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
        lettered = smoothed(marks) > _LETTERED
        lettered[round((1 - _FOOT) * size[1]) :] = True
        is_tilted = bool(np.abs(homography[0, :2]).min() > _STRAIGHT)
        planes = smoothed(resized(twice, size).transpose(2, 0, 1))
        return Laid(planes[0], planes[1:], inside, lettered & inside, float(pixel[0] / pixel[1]), is_tilted)


@dataclass(frozen=True)
class Laid:
    """A picture in a frame's pixels."""

    grey: Values
    chroma: Values  # two planes. A video's brightness mixes red, green and blue by one of several standards
    inside: np.ndarray  # where the frame has any of the picture
    lettered: np.ndarray  # where something may have been drawn over it
    pixel_shape: float  # width over height
    is_tilted: bool  # one that lies straight stays so, or it would follow a camera that turns to a wrong moment

    @cached_property
    def clear(self) -> np.ndarray:
        """The pixels that have no lettering, unless those are few."""
        clear = self.inside & ~self.lettered
        return clear if 5 * clear.sum() > self.inside.sum() else self.inside

    @cached_property
    def contrast(self) -> float:
        return max(_LEAST_CONTRAST, float(self.grey[self.clear].std()))

    @cached_property
    def detail(self) -> Values:
        """The local energy of the picture's edges."""
        return pooled((self.grey - pooled(self.grey)) ** 2)

    def explain(self, frames: Values, trust: Values | None) -> Explained:
        """The fit to each of a stack of `smoothed` frames. `trust` weighs the pixels, and comes from an earlier fit."""
        size = self.grey.shape[::-1]
        weights = self.first_trust if trust is None else self.inside * cv2.resize(trust, size)
        weights, terms = weights.ravel(), self._terms()
        weighted = terms * (weights / weights.sum())
        gram = (weighted @ terms.T).astype(float)
        lower = np.linalg.cholesky(gram + np.diag(_RIDGE * gram.diagonal() + _LEAST_RIDGE))
        whiten, flat = np.linalg.inv(lower), frames.reshape(len(frames), -1)
        flat = flat - flat @ weighted[0][:, None]
        shares = (flat @ weighted.T) @ whiten.T
        contrast, amounts = lower[_LIGHTING, _LIGHTING], shares @ whiten
        gains = np.maximum(shares[:, _LIGHTING] / contrast, 1e-3)[:, None]
        residuals = (flat - amounts.astype(np.float32) @ terms) / gains.astype(np.float32)
        residuals = residuals.reshape(frames.shape) * self.inside
        blank = np.float32(0.01 / gains[:, :, None] ** 2)  # or a blank frame would be explained perfectly
        energies = pooled(residuals**2) + blank
        return Explained(energies, gains[:, 0], amounts[:, _MOVES] / gains)

    def weights(self, of_lettering: float) -> Values:
        return np.where(self.lettered, np.float32(of_lettering), self.inside)

    def stepped(self, homography: Floats, move: Floats) -> tuple[Floats, float]:
        """The homography after one of `Explained.moves`, and the most pixels by which that moves anything."""
        height, width = self.grey.shape
        reach = float(np.abs(move[:2]).max() + np.abs(move[2:]).max())
        right, down, zoom, stretch, turn = move * min(1.0, _LONGEST_STEP / (reach + 1e-9))
        wider, taller = zoom + stretch, (zoom - stretch) * height / width
        aspect = self.pixel_shape * width / height
        change = np.array([[wider, -turn / aspect, right], [turn * self.pixel_shape, taller, down], [0, 0, 0]])
        centred = np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]])
        step = np.eye(3) + change / [[width / 2], [height / 2], [1]]
        return homography @ centred @ step @ np.linalg.inv(centred), reach

    @cached_property
    def first_trust(self) -> Values:
        """Bold lettering counts for even less than faint, which is likelier to be the video's own."""
        return self.weights(_LETTERING_TRUST) / (1 + self.lettered * pooled(self.detail, 1.5) / _LEAST_CONTRAST)

    def _terms(self) -> Values:
        """Rows: the lighting, the picture, its five moves, then its tone, its blur across and down, and its chroma."""
        height, width = self.grey.shape
        lighting, grey = _lighting(width, height), self.grey - self.grey[self.inside].mean()
        across, down, *bends = (
            cv2.Sobel(grey, cv2.CV_32F, dx, dy, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE).ravel()
            for dx, dy in ((1, 0), (0, 1), (2, 0), (0, 2))
        )
        x, y, grey, chroma = lighting[1], lighting[2], grey.ravel(), self.chroma.reshape(2, -1)
        turn = down * x * self.pixel_shape - across * y * (height / width / self.pixel_shape)
        wider, taller = across * x, down * y * (height / width)
        moves = across, down, wider + taller, wider - taller, turn * self.is_tilted
        return np.vstack([lighting, grey, *moves, grey**2 / 100, *bends, chroma - chroma.mean(axis=1, keepdims=True)])


class Explained(NamedTuple):
    """For each frame, what the picture leaves unexplained. Energies are in the picture's grey levels, squared."""

    energies: Values  # (frames, height, width)
    gains: Floats  # the frame's contrast over the picture's
    moves: Floats  # in pixels at the frame's edge: right, down, zoom, stretch and turn

    def trust(self, at: int, laid: Laid) -> Values:
        """Weights that are small where the frame `at` this position differs far more than elsewhere."""
        own = self.energies[at]
        usual = (
            4 * np.sort(some := own[laid.clear][::7])[len(some) // 2]
            + (0.15 * laid.contrast) ** 2
            + 4 * laid.detail * ~laid.lettered
        )
        is_the_videos = pooled(own, 1.5) < 0.4 * pooled(laid.detail, 1.5) + 4
        prior = np.where(laid.lettered & ~is_the_videos, laid.first_trust, 1)
        return prior * (_LEAST_TRUST + 1 / (1 + own / usual) ** 2)


def smoothed(images: np.ndarray) -> Values:
    """One image or a stack, as it is compared."""
    return _blurred(np.ascontiguousarray(images, np.float32), _SMOOTHING)


def pooled(energies: Values, times: float = 1.0) -> Values:
    return _blurred(energies, times * _POOLING)


def _blurred(images: Values, sigma: float) -> Values:
    if images.shape[-1] * images.shape[-2] <= COARSE[0] * COARSE[1]:
        return blurred(images, sigma)
    side = 2 * round(2.5 * sigma) + 1  # a product of matrices is quicker only for small images
    each = [cv2.GaussianBlur(one, (side, side), sigma) for one in images.reshape(-1, *images.shape[-2:])]
    return np.array(each, np.float32).reshape(images.shape)


def _warped(image: np.ndarray, homography: Floats, size: Size, interpolation: int, border: int) -> np.ndarray:
    height, width = image.shape[:2]
    to_pixels = np.array([[width, 0, -0.5], [0, height, -0.5]])
    to_unit = np.array([[1 / size[0], 0, 0.5 / size[0]], [0, 1 / size[1], 0.5 / size[1]], [0, 0, 1]])
    return cv2.warpAffine(
        image, to_pixels @ homography @ to_unit, size, None, interpolation | cv2.WARP_INVERSE_MAP, border
    )


@lru_cache(8)
def _lighting(width: int, height: int) -> Values:
    x, y = (axis.ravel() for axis in np.meshgrid(*((np.arange(n) + 0.5) / n * 2 - 1 for n in (width, height))))
    return np.array([np.ones_like(x), x, y], np.float32)
