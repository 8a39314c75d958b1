"""Laying one video's frames on another's: the same place, the same brightness and the same sharpness."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.media.borders import Box, content_box, inside_marked_bars
from msvsm.media.clips import Frame
from msvsm.records import WHOLE_FRAME, Region

Image = np.ndarray
Placement = np.ndarray
"""A 3x3 affine matrix from one frame's points to another's. Coordinates run from 0 to 1, as in a `Region`."""

_ROUGH_PIXELS = 64 * 48
_SURE, _LIKELY, _HOPELESS = 0.95, 0.88, 0.5  # correlations
_SNAP = 0.004  # of the frame: a refinement that moves no corner further is only noise
_BASE_BLUR = 0.8  # pixels; hides dither, and how each file was scaled
_EXTRA_BLURS = (0.6, 1.0, 1.6, 2.4)
_OUTLIER = 30  # grey levels
_FULL_CONTRAST, _MOST_GAIN = 150, 4
_LEVELS = np.arange(256, dtype=np.float32)


class Sample(NamedTuple):
    """A frame of the first video, and the second's frames from about that moment."""

    frame: Frame
    others: Sequence[Frame]


@dataclass(frozen=True)
class Lens:
    """Shows one video's frames on the grid that the two are compared on."""

    placement: Placement  # from the grid to the frame
    size: tuple[int, int]
    tones: Image  # what each grey level becomes
    blur: float = 0.0

    def view(self, frame: Frame, shrink: int = 1) -> Image:
        """With `shrink`, a quicker view that has so many times fewer pixels a side."""
        size = max(2, self.size[0] // shrink), max(2, self.size[1] // shrink)
        image = cv2.LUT(resampled(frame, self.placement, size), self.tones)
        return cv2.GaussianBlur(image, (0, 0), float(np.hypot(_BASE_BLUR, self.blur / shrink)))


@dataclass(frozen=True)
class Registration:
    """How two videos' frames correspond."""

    placement: Placement  # from the first's frame to the second's
    shared: tuple[Region, Region]  # where each shows what both do
    lenses: tuple[Lens, Lens]
    pairs: list[tuple[Frame, Frame]]  # the samples' frames that fit


def register(samples: Sequence[Sample], hint: tuple[Region, Region], *, mirrored: bool) -> Registration | None:
    """None if the frames are not alike, however they are laid. `hint` has the boxes that a search found."""
    samples = [one for one in samples if one.frame.shape == samples[0].frame.shape]
    placement = _best_guess(samples, hint, mirrored=mirrored)
    for _ in range(2):  # a better placement may choose other frames
        fits = [_fit(sample, placement) for sample in samples]
        good = max(_HOPELESS, max(score for score, _ in fits) - 0.25)
        pairs = [(one.frame, other) for one, (score, other) in zip(samples, fits, strict=True) if score >= good]
        if not (pairs := [pair for pair in pairs if pair[1].shape == pairs[0][1].shape]):
            return None
        if (refined := _refined(pairs, placement)) is placement:
            break
        placement = refined
    shared = _shared_region(pairs, placement)
    if min(shared.right - shared.left, shared.bottom - shared.top) < 0.1:
        return None
    return Registration(placement, (shared, moved(shared, placement)), lenses_for(pairs, shared, placement), pairs)


def onto(region: Region) -> Placement:
    """The placement of a whole frame on `region`."""
    left, top, right, bottom = region
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def moved(region: Region, placement: Placement) -> Region:
    corners = _corners(placement @ onto(region))
    return Region(*corners.min(axis=1).tolist(), *corners.max(axis=1).tolist())


def extent(placement: Placement, frame: Image) -> np.ndarray:
    """How many of the frame's pixels lie along the width and the height of what is placed on it."""
    return np.linalg.norm(placement[:2, :2] * np.array(frame.shape[1::-1])[:, None], axis=0)


def resampled(frame: Image, placement: Placement, size: tuple[int, int], method: int = cv2.INTER_LINEAR) -> Image:
    """The part of `frame` on which `placement` lays a picture of `size`."""
    if (excess := float(min(extent(placement, frame) / size))) >= 2:
        frame = cv2.resize(frame, None, fx=1 / int(excess), fy=1 / int(excess), interpolation=cv2.INTER_AREA)
    matrix = _in_pixels(frame.shape[1::-1]) @ placement @ np.linalg.inv(_in_pixels(size))
    return cv2.warpAffine(frame, matrix[:2], size, flags=method | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE)


def correlation(a: Image, b: Image) -> float:
    a, b = a - np.float32(a.mean()), b - np.float32(b.mean())
    return float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-6))


def picture_region(frames: Sequence[Frame]) -> Region:
    """The part of a video's frames that lies inside its bars."""
    return _as_region(inside_marked_bars(np.array(frames)), frames[0])


def overlap(a: Region, b: Region) -> Region:
    return Region(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom))


def _in_pixels(size: Sequence[int]) -> Placement:
    return np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])


def _corners(placement: Placement) -> np.ndarray:
    return placement[:2] @ np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


def _as_region(box: Box, frame: Frame) -> Region:
    height, width = frame.shape
    return Region(box.left / width, box.top / height, box.right / width, box.bottom / height)


def _best_guess(samples: Sequence[Sample], hint: tuple[Region, Region], *, mirrored: bool) -> Placement:
    few = [Sample(one.frame, one.others[:: 1 + len(one.others) // 8]) for one in samples]
    best, best_score = np.eye(3), -1.0
    middles = [(one.frame, one.others[len(one.others) // 2]) for one in samples]
    for guesses in (
        _by_boxes(middles, hint, mirrored=mirrored),
        *(_by_keypoints(middles[::2], mirrored=one) for one in (mirrored, not mirrored)),
    ):
        for placement in guesses if best_score < _LIKELY else ():
            score = float(np.mean([_fit(sample, placement)[0] for sample in few]))
            if score > best_score + 0.01:  # a symmetric picture is not taken for a mirrored one
                best, best_score = placement, score
            if best_score > _SURE:
                break
    return best


def _by_boxes(
    middles: Sequence[tuple[Frame, Frame]], hint: tuple[Region, Region], *, mirrored: bool
) -> Iterator[Placement]:
    """Box on box, under each of the eight turns and mirrors."""
    contents = [
        Region(*np.median([_as_region(content_box(pair[side]), pair[side]) for pair in middles], axis=0))
        for side in (0, 1)
    ]
    boxes = list(dict.fromkeys([(WHOLE_FRAME, WHOLE_FRAME), (contents[0], contents[1]), hint]))
    for swap, down, across, (box, other) in product((False, True), (False, True), (mirrored, not mirrored), boxes):
        flip = onto(Region(float(across), float(down), float(not across), float(not down)))
        yield onto(other) @ (flip[[1, 0, 2]] if swap else flip) @ np.linalg.inv(onto(box))


def _by_keypoints(pairs: Sequence[tuple[Frame, Frame]], *, mirrored: bool) -> Iterator[Placement]:
    sift, ours, theirs = cv2.SIFT.create(400), [], []
    for frame, other in pairs:
        points, signatures = sift.detectAndCompute(frame, None)
        other_points, other_signatures = sift.detectAndCompute(cv2.flip(other, 1) if mirrored else other, None)
        if min(len(points), len(other_points)) >= 2:
            for best, second in cv2.BFMatcher().knnMatch(signatures, other_signatures, 2):
                if best.distance < 0.8 * second.distance:
                    ours.append(np.add(points[best.queryIdx].pt, 0.5) / frame.shape[::-1])
                    theirs.append(np.add(other_points[best.trainIdx].pt, 0.5) / other.shape[::-1])
    if len(ours) >= 8:
        matrix, _ = cv2.estimateAffine2D(np.array(ours), np.array(theirs), ransacReprojThreshold=0.01)
        if matrix is not None and abs(np.linalg.det(matrix[:, :2])) > 0.01:
            yield onto(Region(float(mirrored), 0, float(not mirrored), 1)) @ np.vstack([matrix, [0, 0, 1]])


def _common(placement: Placement) -> Region:
    return overlap(WHOLE_FRAME, moved(WHOLE_FRAME, np.linalg.inv(placement)))


def _grid_size(pair: tuple[Frame, Frame], grid: Placement, placement: Placement, pixels: float) -> tuple[int, int]:
    """No finer than either frame, nor than `pixels`."""
    size = np.maximum(8, np.minimum(extent(grid, pair[0]), extent(placement @ grid, pair[1])))
    width, height = np.rint(size * min(1.0, np.sqrt(pixels / size.prod()))).astype(int).tolist()
    return width, height


def _fit(sample: Sample, placement: Placement) -> tuple[float, Frame]:
    """The other frame that is most like the sample's, and their correlation."""
    grid = onto(_common(placement))
    size = _grid_size((sample.frame, sample.others[0]), grid, placement, _ROUGH_PIXELS)
    ours = resampled(sample.frame, grid, size)
    scores = [correlation(ours, resampled(other, placement @ grid, size)) for other in sample.others]
    return max(scores), sample.others[int(np.argmax(scores))]


def _refined(pairs: Sequence[tuple[Frame, Frame]], placement: Placement) -> Placement:
    """The median of each pair's own best placement, by Evangelidis and Psarakis's ECC."""
    grid = onto(_common(placement))
    size, found = _grid_size(pairs[0], grid, placement, 240 * 135), []
    for frame, other in pairs:
        ours, theirs = resampled(frame, grid, size), resampled(other, placement @ grid, size)
        try:
            criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
            _, warp = cv2.findTransformECC(ours, theirs, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, criteria)
        except cv2.error:  # it did not converge
            continue
        found.append(np.linalg.inv(_in_pixels(size)) @ np.vstack([warp, [0, 0, 1]]) @ _in_pixels(size))
    change = np.median(found, axis=0) if found else np.eye(3)
    if not _SNAP < np.abs(_corners(change) - _corners(np.eye(3))).max() < 0.2:
        return placement
    refined = placement @ grid @ change @ np.linalg.inv(grid)
    before, after = (np.median([_fit(Sample(a, [b]), one)[0] for a, b in pairs]) for one in (placement, refined))
    return refined if after > before else placement


def _shared_region(pairs: Sequence[tuple[Frame, Frame]], placement: Placement) -> Region:
    """Bars that only one has are left out. Those that both have stay in, as either may carry words."""
    ours = picture_region([frame for frame, _ in pairs])
    theirs = moved(picture_region([other for _, other in pairs]), np.linalg.inv(placement))
    common, inner = _common(placement), overlap(ours, theirs)
    shared = list(common)
    for side, (edge, inside) in enumerate(zip(common, inner, strict=True)):
        strip = list(common)
        strip[(side + 2) % 4] = inside
        if (inside - edge) * (1 if side < 2 else -1) > 0.015 and _hides(pairs, onto(Region(*strip)), placement):
            shared[side] = inside
    return Region(*shared)


def _hides(pairs: Sequence[tuple[Frame, Frame]], strip: Placement, placement: Placement) -> bool:
    """Whether one video is plain in `strip` while the other shows something there."""
    size = _grid_size(pairs[0], strip, placement, 200)
    views = [
        [resampled(pair[side], one, size) for pair in pairs] for side, one in enumerate((strip, placement @ strip))
    ]
    plain, other = sorted(float(np.quantile(np.abs(own - np.median(own)), 0.7)) for own in views)
    return other > 2 * plain + 6


def lenses_for(pairs: Sequence[tuple[Frame, Frame]], shared: Region, placement: Placement) -> tuple[Lens, Lens]:
    """Lenses under which the frames of each pair look as alike as they can."""
    grid = onto(shared)
    size = _grid_size(pairs[0], grid, placement, np.inf)
    first, second = Lens(grid, size, _LEVELS), Lens(placement @ grid, size, _LEVELS)

    def views(lens: Lens, side: int, shrink: int = 1) -> Image:
        return np.array([lens.view(pair[side], shrink) for pair in pairs])

    ours = views(first, 0)
    gain = float(np.clip(_FULL_CONTRAST / (np.ptp(ours) + 1), 1, _MOST_GAIN))  # or all dark scenes would be alike
    tones = _tone_curve(views(second, 1, 4).ravel(), views(first, 0, 4).ravel())
    first, second = replace(first, tones=gain * _LEVELS), replace(second, tones=gain * tones)
    plain = gain * ours, views(second, 1)

    def error(side: int, blur: float) -> float:
        blurred = views(replace((first, second)[side], blur=blur), side) if blur else plain[side]
        return float(np.square(np.minimum(np.abs(blurred - plain[1 - side]), _OUTLIER)).mean())

    options = [(error(0, 0.0), 0, 0.0)]
    for side in 0, 1:
        for blur in _EXTRA_BLURS:
            options.append((error(side, blur), side, blur))
            if min(options) != options[-1]:
                break
    _, side, blur = min(options)
    return (first, replace(second, blur=blur)) if side else (replace(first, blur=blur), second)


def _tone_curve(levels: Image, targets: Image) -> Image:
    """What each grey level must become: a straight line, unless a curve fits much better, as from HDR."""
    line, kept = np.array([1.0, 0.0]), np.ones(len(levels), bool)
    for _ in range(3):
        slope = float(np.clip((targets[kept].std() + 0.5) / (levels[kept].std() + 0.5), 0.2, 5))
        line = np.array([slope, np.median(targets[kept] - slope * levels[kept])])
        errors = np.abs(np.polyval(line, levels) - targets)
        kept = errors <= max(_OUTLIER, np.median(errors))
    straight = np.polyval(line, _LEVELS)
    shares = np.linspace(0.001, 0.999, 33)
    steps = np.quantile(levels[kept], shares) + shares * 1e-3
    curve = straight + np.interp(_LEVELS, steps, np.quantile(targets[kept], shares) - np.polyval(line, steps))
    curved_errors = np.abs(np.interp(levels, _LEVELS, curve) - targets)
    return (curve if curved_errors[kept].mean() < 0.8 * errors[kept].mean() - 0.3 else straight).astype(np.float32)
