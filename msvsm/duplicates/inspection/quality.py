"""Which copy has the better picture, judged on the same frames at their real size. No header can say."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.duplicates.inspection.marks import CELLS, edges
from msvsm.duplicates.inspection.merits import FIRST, SIDES, Merit, of_both
from msvsm.duplicates.inspection.registration import Image, Registration, correlation, extent, onto, resampled
from msvsm.duplicates.inspection.walk import PALETTES, Walk
from msvsm.media import Facts
from msvsm.media.clips import Frame
from msvsm.records import Region

_PATCH = 640  # pixels a side, at most, in which detail is measured
_SHARPER, _BLOCKIER = (1.04, 1.2), (1.12, 1.5)  # the ratios that can be told, and those that matter
_SHARPER_AND_LARGER = 1.1  # with twice the pixels, less is enough to matter
_BACKED, _MIDDLE_WEIGHT = 0.01, 2.5  # in logarithms of ratios
_SCALER_GAIN = 0.02  # the fine detail that a good scaler seems to add
_BLOCK = 8
_FAINTEST = 0.5, 0.01, 0.02  # the energies of a patch with nothing in it
_FILTERED = 0.85  # correlation
_SMOOTHER = 1.4
_GREY, _COLOURFUL = 1.5, 2.5  # how far colours spread, beyond what brightness explains
_OTHER_COLOURS, _OTHER_BRIGHTNESS = 9.0, 22.0  # levels

Pairs = Sequence[tuple[Frame, Frame]]
"""The two copies' RGB frames of some moments."""


class Fidelity(NamedTuple):
    """The first copy's against the second's. Above 1, the first is the better."""

    detail: float = 1.0
    blocks: float = 1.0
    filtered: bool = False  # both have the same fine detail, however strongly

    @property
    def lead(self) -> float:
        return math.log(self.detail) + 0.3 * math.log(self.blocks)


def fidelity(pairs: Pairs, registration: Registration, marked: Image) -> Fidelity:
    """Compare real detail, and the damage of compression. The `marked` cells, CELLS a side, are left out.

    Both copies are brought to the finer one's size, where an upscale has no more than its source had. Detail is
    measured on the diagonal, where the edges of blocks add little, and less what the flat parts have, which is noise.
    """
    energies, blockiness, alike = np.outer(_FAINTEST, [1, 1]), np.full(2, 1e-3), [0.0]
    for pair in pairs:
        greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in pair]
        blockiness = blockiness + np.array([_blockiness(grey) for grey in greys])
        patches, clear = _patches(greys, registration, marked)
        if clear.sum() >= 100:
            energies += _energies(patches, clear)
            alike.append(correlation(*(cv2.Sobel(patch, cv2.CV_32F, 1, 1)[clear] for patch in patches)))
    fine, middle, contrast = np.log(energies[:, 0] / energies[:, 1]) / 2
    fine, middle, blocks = fine - contrast, middle - contrast, math.log(blockiness[1] / blockiness[0])
    # Artefacts are fine detail too. Real detail also shows, more weakly, an octave or two lower.
    # But nothing was lost there if one was only scaled down with care.
    scaled = _larger(pairs[0], registration) if pairs else 0
    blockier = fine * blocks < 0 and abs(blocks) >= math.log(_BLOCKIER[0])
    needed = 4 * _BACKED if blockier else -_BACKED if scaled else _BACKED
    detail = float(max(fine * (middle * np.sign(fine) >= needed), _MIDDLE_WEIGHT * middle, key=abs))
    if scaled and abs(middle) < _BACKED and not blockier:
        detail = fine - scaled * _SCALER_GAIN
    return Fidelity(math.exp(detail), math.exp(blocks), float(np.median(alike)) > _FILTERED)


def fidelity_merits(found: Fidelity, facts: Sequence[Facts]) -> Iterator[Merit]:
    for side in SIDES:
        ours, theirs = facts[side], facts[1 - side]
        detail, blocks = (ratio if side == FIRST else 1 / ratio for ratio in (found.detail, found.blocks))
        if ours.codec in PALETTES and theirs.codec not in PALETTES and theirs.width >= 0.75 * ours.width:
            continue  # what a palette adds is dither and banding
        if detail > _SHARPER[0]:
            clearly = detail > (
                _SHARPER_AND_LARGER if ours.width * ours.height > 2 * theirs.width * theirs.height else _SHARPER[1]
            )
            larger = theirs.width * theirs.height > 1.2 * ours.width * ours.height
            lack = f"{1 - 1 / detail:.0%} less fine detail{' though it is larger' * larger}"
            yield Merit(side, "sharper" if clearly else "a little sharper", lack, clearly)
        if detail > _SHARPER[1] and found.filtered and (ours.width, ours.height) == (theirs.width, theirs.height):
            yield Merit(1 - side, "softer", "")  # nothing tells a sharpened copy from the original of a softened one
        if blocks > _BLOCKIER[0] and detail > 1 / _SHARPER[0]:
            yield Merit(side, "less blocky", "blockier", blocks > _BLOCKIER[1] and detail >= 1)


def motion_merits(found: Walk, facts: Sequence[Facts]) -> Iterator[Merit]:
    """The flicker of heavy compression passes for some new frames, so more is asked where the header has no more."""
    rates = found.new_frames / max(1.0, found.moving_seconds)
    for side in SIDES if found.moving_seconds >= 1 and rates.min() >= 0.5 else ():
        needed = _SMOOTHER if facts[side].frame_rate > 1.1 * facts[1 - side].frame_rate else 1.3 * _SMOOTHER
        if rates[side] > needed * rates[1 - side] + 1.5:
            yield Merit(side, "smoother", f"{rates[1 - side]:.0f} new frames a second against {rates[side]:.0f}")


def colour_merits(pairs: Pairs, registration: Registration, facts: Sequence[Facts]) -> Iterator[Merit]:
    for side in SIDES:
        if facts[side].hdr and not facts[1 - side].hdr:
            yield Merit(side, "HDR", "no HDR")
        if facts[1 - side].codec in PALETTES and facts[side].codec not in PALETTES:
            yield Merit(side, "full colour", "a GIF, with 256 colours")
    if not pairs or facts[0].hdr != facts[1].hdr:
        return  # their numbers stand for other colours
    small = [
        np.concatenate([resampled(pair[side], lens.placement, (48, 36)) for pair in pairs])
        for side, lens in enumerate(registration.lenses)
    ]
    pixels = [cv2.cvtColor(one, cv2.COLOR_RGB2YCrCb).reshape(-1, 3).astype(np.float32) for one in small]
    spreads = [_colour_spread(one) for one in pixels]
    tints = [float(np.abs(one[:, 1:] - 128).mean()) for one in pixels]
    brighter = float(np.median(pixels[0][:, 0] - pixels[1][:, 0]))
    apart = np.quantile(np.abs(pixels[0] - pixels[1]), 0.6, axis=0)
    for side in SIDES:
        if spreads[1 - side] < min(_GREY, 0.4 * spreads[side]) and spreads[side] > _COLOURFUL:
            yield Merit(side, "in colour", "grey or tinted")
            return
        if tints[1 - side] < min(1.0, 0.25 * tints[side]) and tints[side] > _COLOURFUL:
            yield from (Merit(side, "tinted", ""), Merit(1 - side, "grey", ""))
            return
    if apart[0] > _OTHER_BRIGHTNESS:
        yield from (Merit(side, "brighter" if (brighter > 0) != side else "darker", "") for side in SIDES)
    elif max(apart[1:]) > _OTHER_COLOURS:
        yield from of_both("its own colours")


def _larger(pair: tuple[Frame, Frame], registration: Registration) -> int:
    """1 if the first frame has more pixels for the shared picture, -1 if the second has, and else 0."""
    a, b = (extent(lens.placement, frame).prod() for lens, frame in zip(registration.lenses, pair, strict=True))
    return int(a > 1.15 * b) - int(b > 1.15 * a)


def _energies(patches: Sequence[Image], clear: Image) -> Image:
    """A row each for fine detail, middling detail and coarse contrast, and a column for each patch."""

    def diagonal(patch: Image, blur: float) -> Image:
        softened = cv2.GaussianBlur(patch, (0, 0), blur) if blur else patch
        return cv2.blur(np.square(cv2.Sobel(softened, cv2.CV_32F, 1, 1)), (24, 24))[clear]

    busy = np.minimum(*(diagonal(patch, 2.5) for patch in patches))
    flat, columns = busy <= np.quantile(busy, 0.15), []
    for patch in patches:
        details = [
            max(one.mean() - one[flat].mean(), one.mean() / 5) for one in (diagonal(patch, 0), diagonal(patch, 1.5))
        ]
        coarse = cv2.GaussianBlur(cv2.resize(patch, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (0, 0), 1.2)
        columns.append([*details, np.square(cv2.resize(edges(coarse), patch.shape[::-1])[clear]).mean()])
    return np.array(columns).T


def _blockiness(grey: Image) -> float:
    """How much more neighbouring pixels differ across the lines of a codec's grid than elsewhere."""
    ratios = []
    for lines in grey[::4], grey.T[::4]:
        steps = np.minimum(np.abs(np.diff(lines.astype(np.int16))), 8).mean(axis=0)  # larger steps are real edges
        if whole := len(steps) // _BLOCK * _BLOCK:
            by_phase = steps[:whole].reshape(-1, _BLOCK).mean(axis=0) + 0.05
            ratios.append(by_phase.max() / np.median(by_phase))
    return float(np.mean(ratios or 1))


def _colour_spread(pixels: Image) -> float:
    """In a grey or sepia picture, brightness alone says what colour a pixel has."""
    powers = np.vander(pixels[:, 0] / 255, 4)
    rest = pixels[:, 1:] - powers @ np.linalg.lstsq(powers, pixels[:, 1:])[0]
    return float(np.quantile(np.linalg.norm(rest, axis=1), 0.8))


def _patches(greys: Sequence[Image], registration: Registration, marked: Image) -> tuple[list[Image], Image]:
    """The busiest part of the shared picture in each copy, and which of its pixels may be judged."""
    lenses = registration.lenses
    size = np.maximum(*(extent(lens.placement, grey) for lens, grey in zip(lenses, greys, strict=True)))
    share = np.minimum(1, _PATCH / size)
    small = (resampled(grey, lens.placement, (4 * CELLS, 4 * CELLS)) for lens, grey in zip(lenses, greys, strict=True))
    busy = np.minimum(*map(edges, small))
    busy *= 1 - cv2.resize(marked, busy.shape, interpolation=cv2.INTER_NEAREST)
    across, down = np.maximum(1, share * 4 * CELLS).astype(int)
    corner = np.array(cv2.minMaxLoc(cv2.matchTemplate(busy, np.ones((down, across), np.float32), cv2.TM_CCORR))[3])
    corner = np.floor(np.minimum(corner / (4 * CELLS), 1 - share) * size) / size
    part = onto(Region(*corner, *(corner + share)))
    width, height = np.rint(share * size).astype(int).tolist()
    patches = [
        resampled(grey, lens.placement @ part, (width, height), cv2.INTER_LANCZOS4).astype(np.float32)
        for lens, grey in zip(lenses, greys, strict=True)
    ]
    clear = resampled(marked, part, (width, height), cv2.INTER_NEAREST) == 0
    clear[:12] = clear[-12:] = clear[:, :12] = clear[:, -12:] = False
    return patches, clear
