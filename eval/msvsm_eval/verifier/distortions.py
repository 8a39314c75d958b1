"""Random edits of grey frames, from the mildest to those that barely leave a copy, to train the verifier on."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from msvsm.media.clips import Frame

Random = np.random.Generator
Edit = Callable[[list[Frame], Sequence[Frame], Random], list[Frame]]
"""Takes a copy's frames, and as many of another video to show behind or through them."""

RATE = 12
SIZE = 320, 180
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def fitted(frame: Frame, size: tuple[int, int] = SIZE) -> Frame:
    """A frame of any shape between bars."""
    scale = min(size[0] / frame.shape[1], size[1] / frame.shape[0])
    width, height = (max(2, round(side * scale)) for side in frame.shape[::-1])
    left, top, out = (size[0] - width) // 2, (size[1] - height) // 2, np.full(size[::-1], 16, np.uint8)
    out[top : top + height, left : left + width] = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    return out


def edited(frames: list[Frame], other: Sequence[Frame], rng: Random) -> list[Frame]:
    """The frames at SIZE, under at most one change of geometry and a few of their pixels."""
    if rng.random() < 0.55:
        frames = _GEOMETRY[rng.integers(len(_GEOMETRY))](frames, other, rng)
    frames = [fitted(frame) for frame in frames]
    for number in rng.permutation(len(_PIXELS))[: rng.choice(3, p=[0.3, 0.5, 0.2])]:
        frames = _PIXELS[number](frames, other, rng)
    return [np.ascontiguousarray(frame[:, ::-1]) for frame in frames] if rng.random() < 0.1 else frames


def _viewed(frames: list[Frame], corners: Callable[[float], np.ndarray]) -> list[Frame]:
    """What lies within four `corners`, which are shares of the frame and a function of time."""
    whole = np.array(frames[0].shape[::-1])
    size = np.maximum(16, np.linalg.norm((corners(0)[[1, 3]] - corners(0)[0]) * whole, axis=1)).astype(int)
    target = (_CORNERS * size).astype(np.float32)
    views = (
        cv2.getPerspectiveTransform((corners(n / RATE) * whole).astype(np.float32), target) for n in range(len(frames))
    )
    return [np.asarray(cv2.warpPerspective(*pair, size.tolist()), np.uint8) for pair in zip(frames, views, strict=True)]


def _crop(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    size = (rng.uniform(0.3, 0.6), 1.0) if rng.random() < 0.25 else np.full(2, rng.uniform(0.4, 0.95))
    corner = rng.random(2) * (1 - np.array(size))
    return _viewed(frames, lambda _: corner + _CORNERS * size)


def _panning_crop(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    width, pace, jumps = rng.uniform(0.3, 0.6), rng.uniform(0.2, 0.9), rng.random() < 0.4

    def corners(time: float) -> np.ndarray:
        place = np.sin(2.4 * (time // 3) if jumps else pace * time)
        return _CORNERS * (width, 1) + ((1 - width) * (0.5 + 0.4 * place), 0)

    return _viewed(frames, corners)


def _filmed(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    screen = (_CORNERS - 0.5) * rng.uniform(0.85, 1.3) + rng.uniform(-0.05, 0.05, (4, 2))
    shake, pace = rng.uniform(0, 0.09) * (rng.random() < 0.7), rng.uniform(1.5, 4.5, 3)

    def corners(time: float) -> np.ndarray:
        across, down, turn = shake * np.sin(pace * time + pace)
        return 0.5 + screen @ [[1, turn], [-turn / 3, 1]] + (across, down)

    frames = _viewed(frames, corners)
    trail = rng.uniform(0, 0.5)  # a camera's exposure
    return [np.uint8(a * (1 - trail) + b * trail) for a, b in zip(frames, frames[:1] + frames[:-1], strict=True)]  # type: ignore[misc]


def _tilt(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    if rng.random() < 0.4:
        return [np.ascontiguousarray(np.rot90(frame)) for frame in frames]
    size = frames[0].shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-20, 20), 1)
    return [np.asarray(cv2.warpAffine(frame, turn, size), np.uint8) for frame in frames]


def _stretch(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    wider = rng.uniform(0.5, 1.4)
    return [np.asarray(cv2.resize(frame, None, fx=wider, fy=1), np.uint8) for frame in frames]


def _inset(frames: list[Frame], other: Sequence[Frame], rng: Random) -> list[Frame]:
    scale = rng.uniform(0.27, 0.8) * SIZE[0] / max(frames[0].shape[1], frames[0].shape[0] * 1.4)
    size = np.minimum(np.maximum(8, scale * np.array(frames[0].shape[::-1])), SIZE).astype(int)
    (left, top), shown = (rng.random(2) * (SIZE - size)).astype(int), [fitted(frame) for frame in other]
    for frame, behind in zip(frames, shown, strict=True):
        behind[top : top + size[1], left : left + size[0]] = cv2.resize(
            frame, size.tolist(), interpolation=cv2.INTER_AREA
        )
    return shown


def _tone(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    contrast = rng.uniform(0.15, 0.3) if rng.random() < 0.3 else rng.uniform(0.6, 1.3)
    table = np.clip(16 + 235 * contrast * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.6, 0.6)), 0, 255)
    return [np.asarray(cv2.LUT(frame, table.astype(np.uint8)), np.uint8) for frame in frames]


def _soften(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    share = rng.uniform(0.2, 0.7)
    small = (cv2.resize(frame, None, fx=share, fy=share, interpolation=cv2.INTER_AREA) for frame in frames)
    return [np.asarray(cv2.resize(frame, SIZE), np.uint8) for frame in small]


def _grain(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    grain = rng.normal(128, rng.uniform(2, 10), (2 * SIZE[1], SIZE[0])).astype(np.uint8)
    grains = (grain[top : top + SIZE[1]] for top in rng.integers(SIZE[1], size=len(frames)))
    return [np.asarray(cv2.addWeighted(a, 1, b, 1, -128), np.uint8) for a, b in zip(frames, grains, strict=True)]


def _captions(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    left, top, lasts = int(rng.choice([6, 240])), int(rng.integers(4, 20)), rng.integers(2 * RATE, 9 * RATE)
    lines = ["".join(rng.choice(list("abdeghilmnorstu   "), 30)) for _ in range(1 + len(frames) // lasts)]
    frames, has_logo = [frame.copy() for frame in frames], rng.random() < 0.6
    for number, frame in enumerate(frames):
        for shade, thickness in (0, 3), (255, 1):
            cv2.putText(frame, lines[number // lasts], (30, 165), _FONT, 0.5, shade, thickness, cv2.LINE_AA)
        if has_logo:
            frame[top : top + 24, left : left + 70] = 80
            cv2.putText(frame, "TV 5", (left + 6, top + 18), _FONT, 0.6, 255, 2, cv2.LINE_AA)
    return frames


def _cover(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    size = (rng.uniform(0.25, 0.55), 1) if rng.random() < 0.5 else rng.uniform(0.2, 0.5, 2)
    size = np.multiply(size, SIZE).astype(int)
    corner, shade = (rng.random(2).round() * (SIZE - size)).astype(int), int(rng.integers(256))
    return [
        np.asarray(cv2.rectangle(frame.copy(), (*corner.tolist(), *size.tolist()), shade, -1), np.uint8)
        for frame in frames
    ]


def _annotations(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    """Labelled boxes that follow what moves, as an object detector draws them."""
    count, side, shade = int(rng.integers(2, 16)), int(rng.integers(8, 28)), int(rng.integers(256))
    drawn = [frame.copy() for frame in frames]
    for number, frame in enumerate(drawn):
        motion = cv2.blur(cv2.absdiff(frames[number], frames[max(0, number - 3)]), (side, side))
        for _box in range(count):
            x, y = np.subtract(cv2.minMaxLoc(motion)[3], side // 2).tolist()
            cv2.rectangle(motion, (x - side // 2, y - side // 2, 2 * side, 2 * side), 0, -1)
            cv2.rectangle(frame, (x, y, side, side), shade)
            cv2.rectangle(frame, (x, y - 4, 24, 4), shade, -1)
    return drawn


def _see_through(frames: list[Frame], other: Sequence[Frame], rng: Random) -> list[Frame]:
    share = rng.uniform(0.45, 0.8)
    pairs = zip(frames, map(fitted, other), strict=True)
    return [np.asarray(cv2.addWeighted(a, share, b, 1 - share, 0), np.uint8) for a, b in pairs]


def _choppy(frames: list[Frame], _: Sequence[Frame], rng: Random) -> list[Frame]:
    held = rng.choice([2, 2, 3, 6, 12])
    return [frames[min(number // held * held + held // 2, len(frames) - 1)] for number in range(len(frames))]


_GEOMETRY: list[Edit] = [_crop, _crop, _crop, _panning_crop, _filmed, _filmed, _tilt, _stretch, _inset, _inset]
_PIXELS: list[Edit] = [
    _tone,
    _tone,
    _soften,
    _soften,
    _grain,
    _captions,
    _captions,
    _cover,
    _annotations,
    _see_through,
    _choppy,
]
