"""Differences that only frames of the real size, in colour, can show."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from msvsm.duplicates.inspection.marks import CELLS, Look, differences, marks, place_of
from msvsm.duplicates.inspection.merits import FIRST, Merit, of_both
from msvsm.duplicates.inspection.registration import (
    Image,
    Registration,
    extent,
    lenses_for,
    resampled,
)
from msvsm.duplicates.inspection.walk import Step
from msvsm.media.clips import Frame, Needs

_OTHER_COLOUR = 28  # levels of Cb or Cr


def small_print(pairs: Sequence[tuple[Frame, Frame]], steps: Sequence[Step], registration: Registration) -> list[Merit]:
    """A changed digit is too small for the walk, but shows in the `pairs` of real frames, one from each of `steps`."""
    greys = [(_screen_sized(a), _screen_sized(b)) for a, b in pairs]
    if not greys or not np.allclose(registration.placement, np.eye(3)):
        return []  # so fine a comparison needs an exact placement
    lenses = lenses_for(greys, registration.shared[FIRST], registration.placement)
    if lenses[FIRST].size[0] < 1.5 * registration.lenses[FIRST].size[0]:
        return []
    maps = np.zeros((len(greys), CELLS, CELLS), bool)
    for found, pair in zip(maps, greys, strict=True):
        a, b = (lens.view(frame) for lens, frame in zip(lenses, pair, strict=True))
        if (mask := differences(a, b, cv2.absdiff(a, b))) is not None:
            found[:] = marks(Look(a, 0 * a), Look(b, 0 * b), mask)
    # A difference in timing, as of a moving pointer, is not in one place twice.
    maps &= maps.sum(axis=0) >= max(2, len(maps) / 3)
    return _seen_twice("small differences", maps, steps)


def coloured_marks(
    pairs: Sequence[tuple[Frame, Frame]], steps: Sequence[Step], registration: Registration
) -> list[Merit]:
    """Thin coloured lines, and things that changed only their colour, are lost on the walk's small grey frames."""
    maps, lenses = np.zeros((len(pairs), CELLS, CELLS), bool), registration.lenses
    for found, pair in zip(maps, pairs, strict=True):
        width, height = np.minimum(*(extent(lens.placement, frame) for lens, frame in zip(lenses, pair, strict=True)))
        size = Needs(pixels=960 * 540).size(width, height)
        small = (resampled(frame, lens.placement, size) for lens, frame in zip(lenses, pair, strict=True))
        a, b = (cv2.blur(cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb)[..., 1:], (3, 3)) for frame in small)
        reach = np.ones((9, 9), np.uint8)  # codecs smear colour
        beyond = [
            cv2.subtract(x, cv2.dilate(y, reach)) for x, y in ((a, b), (b, a), (255 - a, 255 - b), (255 - b, 255 - a))
        ]
        rows, columns = np.nonzero(np.max(beyond, axis=(0, 3)) > _OTHER_COLOUR)
        found[rows * CELLS // size[1], columns * CELLS // size[0]] = len(rows) >= 30
    return _seen_twice("its own colours", maps, steps)


def _seen_twice(words: str, maps: Image, steps: Sequence[Step]) -> list[Merit]:
    marked = [step for step, one in zip(steps, maps, strict=True) if one.any()]
    if len(marked) < 2:
        return []
    return of_both(f"{words} {place_of(maps.sum(axis=0))}", ([marked[0].span], [marked[0].other_span]))


def _screen_sized(frame: Frame) -> Frame:
    size = Needs(pixels=1280 * 720).size(*frame.shape[1::-1])
    return np.asarray(cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA), np.uint8)
