"""How a video's points are stored, and read back as geometry.

Geometry uses complex numbers: the frame's centre is 0 and its area is 1, so pixels stay square.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.ragged import ranges, starts_of
from msvsm.detectors import hamming_index
from msvsm.detectors.base import Arrays, Floats, Indices
from msvsm.detectors.keypoints import features, signatures
from msvsm.detectors.keypoints.scale_space import ScaleSpace
from msvsm.loops.choosing import PERSISTS, SPOTS, flag_persisting
from msvsm.loops.matching import FLAGS, QUARTER, SIZES_AN_OCTAVE, SMALLEST_OCTAVE, TURNS, WHOLE_FRAME, locate
from msvsm.media.borders import Box, content_box
from msvsm.media.clips import Frame

TURN = math.pi / 8  # between the angles at which a query's patches are read
NEGATIVE = 8  # a flag: light and dark are swapped

_TURNED, _STORED_TURNED = 60, 8  # the best points, which are also described turned: of a query, and of a reference
_NEGATIVE_EVERY = 3  # samples
_REFRESH = 4  # every this many samples, persisting points count as new
_SAME_FRAME = 0.08  # of its contrast, that no pixel of a repeated frame differs by


class Points(NamedTuple):
    """The description of a video: a row for each sample, and `counts` of them rows for each point."""

    times: Floats
    aspects: NDArray[np.float16]  # width over height
    boxes: NDArray[np.uint8]  # left, top, right and bottom of the picture inside any borders, in 255ths of the frame
    counts: NDArray[np.uint16]
    places: NDArray[np.uint8]  # (points, 4): X and Y in 255ths of the frame, the SIZE's logarithm, and FLAGS
    signatures: NDArray[np.uint64]
    weak: NDArray[np.uint8] | None = None  # (points, n): a query's least certain bits

    @property
    def firsts(self) -> Indices:
        """Where each sample's points start, and then their total."""
        return starts_of(self.counts)


class Recipe(NamedTuple):
    """How frames are described: at an area of `pixels`, with at `most` so many points."""

    pixels: int
    most: int
    cut_borders: bool
    whole_frames: bool
    turns: bool = False  # at many angles, for a query. A reference has only a few points, at a quarter turn
    is_query: bool = False  # it has negatives too, and every other sample is read at a third of the pixels


class Geometry(NamedTuple):
    """Points' positions and sizes. `aspect` is 0, except for the point that stands for a whole picture."""

    position: NDArray[np.complex64]
    size: NDArray[np.float32]
    aspect: NDArray[np.float32]


def describe(times: Floats, frames: Sequence[Frame], recipe: Recipe, model: Arrays) -> Points:
    """The points of grey `frames`, with signatures from the trained `model`."""
    boxes = [content_box(frame) if recipe.cut_borders else Box(0, 0, *frame.shape[::-1]) for frame in frames]
    places, values = [np.empty((0, 4), np.uint8)], [np.empty((0, signatures.BITS), np.float32)]
    described: Frame | None = None
    for n, (frame, box) in enumerate(zip(frames, boxes, strict=True)):
        if described is not None and n % _REFRESH and _repeats(frame, described):
            place, value = places[-1].copy(), values[-1]
            place[:, FLAGS] |= PERSISTS
        else:
            lighter = recipe._replace(pixels=recipe.pixels // 3, most=recipe.most // 3)
            own = lighter if recipe.is_query and n % 2 else recipe
            place, patches = _points(frame, box, own, _variants(n, recipe))
            value, described = signatures.project(patches, model), frame
            earlier = -2 if recipe.is_query else -1
            if n % _REFRESH and n + earlier >= 0:
                flag_persisting(place, value, places[earlier], values[earlier], np.zeros(SPOTS, np.int16))
        places.append(place)
        values.append(value)
    shapes = np.array([frame.shape[::-1] * 2 for frame in frames]).reshape(-1, 4)
    every = np.concatenate(values)
    return Points(
        np.asarray(times),
        (shapes[:, 0] / shapes[:, 1]).astype(np.float16),
        np.rint(255 * np.reshape(boxes, (-1, 4)) / shapes).astype(np.uint8),
        np.array([len(place) for place in places[1:]], np.uint16),
        np.concatenate(places),
        signatures.pack(every > 0),
        hamming_index.weakest(every),
    )


def points_of(firsts: Indices, samples: Indices) -> tuple[Indices, Indices]:
    """All points of `samples`, each with the position in `samples` of its own."""
    counts = firsts[samples + 1] - firsts[samples]
    return np.repeat(np.arange(len(samples)), counts), ranges(firsts[samples], counts)


def frame_size(aspect: Floats) -> NDArray[np.complex64]:
    """Width + height * 1j of a frame of area 1."""
    width = np.sqrt(np.asarray(aspect, np.float32))
    return (width + 1j / width).astype(np.complex64)


def geometry(described: Points, samples: Indices, points: Indices) -> Geometry:
    """Where `points` are. `samples` names the sample of each."""
    found = Geometry(np.empty(len(points), np.complex64), *np.empty((2, len(points)), np.float32))
    widths = _widths().take(described.aspects.view(np.uint16).take(samples))
    locate(described.places, described.boxes, points, samples, widths, *found)
    return found


@cache
def _widths() -> NDArray[np.float32]:
    """A frame's width, by the bits of its aspect. Converting half floats is slow."""
    return np.sqrt(np.arange(np.float16(np.inf).view(np.uint16), dtype=np.uint16).view(np.float16), dtype=np.float32)


def _points(frame: Frame, box: Box, recipe: Recipe, variants: list[int]) -> tuple[NDArray[np.uint8], features.Values]:
    picture = box.cut(frame)
    shrink = math.sqrt(recipe.pixels / picture.size)
    if shrink < 0.95:
        size = max(2, round(picture.shape[1] * shrink)), max(2, round(picture.shape[0] * shrink))
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    space = ScaleSpace(picture)
    points = space.points(recipe.most)
    count, best = len(points), min(len(points), _TURNED if recipe.is_query else _STORED_TURNED)
    flags = np.array([0, *variants]).repeat([count] + [best] * len(variants))
    points = np.concatenate([points, *[points[:best]] * len(variants)])
    patches = space.patches(points, (flags & TURNS) * TURN)
    patches[flags == NEGATIVE] *= -1
    wholes = [one for one in (0, *variants) if one in (0, QUARTER, NEGATIVE)] if recipe.whole_frames and count else []
    (x, y, scale), (height, width) = points.T, frame.shape
    across, down = (box.right - box.left) / picture.shape[1], (box.bottom - box.top) / picture.shape[0]
    places = np.empty((4, len(points) + len(wholes)))
    places[:, : len(points)] = (
        ((x + 0.5) * across + box.left) * (255 / width),
        ((y + 0.5) * down + box.top) * (255 / height),
        SIZES_AN_OCTAVE * (np.log2(scale * (across / math.sqrt(frame.size))) + SMALLEST_OCTAVE),
        flags,
    )
    if wholes:
        centre = 127.5 * (box.left + box.right) / width, 127.5 * (box.top + box.bottom) / height
        places.T[len(points) :], whole = [(*centre, WHOLE_FRAME, one) for one in wholes], features.whole_patch(picture)
        ways = {0: whole, QUARTER: whole.swapaxes(1, 2)[:, ::-1], NEGATIVE: -whole}
        patches = np.concatenate([patches, *(ways[one] for one in wholes)])
    return np.rint(places.T).astype(np.uint8, order="C"), patches


def _variants(sample: int, recipe: Recipe) -> list[int]:
    """The flags of the further ways in which a sample is described. Half turns come free with the signatures."""
    if not recipe.is_query:
        return [QUARTER] * (sample % 2 == 0)  # so that `dedupe`, which has only stored points, finds a turned copy
    # Slight tilts and quarter turns often, other angles now and then.
    turns = [(1, QUARTER, 7)[sample % 3], (2, 6, 3, 5, QUARTER)[sample % 5]] if recipe.turns else []
    return [*dict.fromkeys(turns), *[NEGATIVE] * (sample % _NEGATIVE_EVERY == 0)]


def _repeats(frame: Frame, earlier: Frame) -> bool:
    if frame.shape != earlier.shape:
        return False
    darkest, brightest = cv2.minMaxLoc(frame)[:2]
    return cv2.norm(frame, earlier, cv2.NORM_INF) <= _SAME_FRAME * (brightest - darkest)
