"""The edits that copies carry. Each takes a clip and a random generator, which draws any strength not given."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import cv2
import numpy as np

from msvsm_datasets.standin.clip import FPS, HEIGHT, SOUND_RATE, WIDTH, Clip, Encoding, Image
from msvsm_datasets.standin.music import music
from msvsm_datasets.standin.scenes import generated_sources

Random = np.random.Generator

_SIZE = (WIDTH, HEIGHT)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SCRIPT = "we never said that you could come back here before the night train leaves so tell me what they want"


def colour(clip: Clip, rng: Random) -> Clip:
    """A change of gamma, contrast and tint."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.choice((-1, 1)) * rng.uniform(0.25, 0.5))
    levels = (levels - 0.5) * rng.uniform(0.75, 1.25) + 0.5 + rng.uniform(-0.1, 0.1, 3)
    table = np.clip(255 * levels, 0, 255).astype(np.uint8)[None]
    return _showing(clip, (cv2.LUT(frame, table) for frame in clip.frames))


def grey(clip: Clip, rng: Random) -> Clip:
    luma = np.tile((0.299, 0.587, 0.114), (3, 1))
    return _showing(clip, (cv2.transform(frame, luma) for frame in clip.frames))


def blur(clip: Clip, rng: Random, sigma: float | None = None) -> Clip:
    sigma = sigma or rng.uniform(1.2, 2)
    return _showing(clip, (cv2.GaussianBlur(frame, (0, 0), sigma) for frame in clip.frames))


def noise(clip: Clip, rng: Random, deviation: float | None = None) -> Clip:
    grain = rng.normal(128, deviation or rng.uniform(8, 14), (2 * HEIGHT, WIDTH, 3)).clip(0, 255).astype(np.uint8)
    grains = (grain[top : top + HEIGHT] for top in rng.integers(HEIGHT, size=len(clip.frames)))
    return _showing(clip, (cv2.addWeighted(f, 1, g, 1, -128) for f, g in zip(clip.frames, grains, strict=True)))


def crop(clip: Clip, rng: Random, cut: float | None = None) -> Clip:
    """Without the share `cut` of its width and of its height."""
    width, height = ((1 - cut if cut else rng.uniform(0.75, 0.9)) * np.array(_SIZE)).astype(int)
    left, top = rng.integers((WIDTH - width + 1, HEIGHT - height + 1))
    return _showing(clip, (cv2.resize(frame[top : top + height, left : left + width], _SIZE) for frame in clip.frames))


def borders(clip: Clip, rng: Random) -> Clip:
    """Black bars above and below, at the sides, or all round."""
    x, y = ((0, 30), (36, 0), (28, 21))[rng.integers(3)]
    shrunk = (cv2.resize(frame, (WIDTH - 2 * x, HEIGHT - 2 * y)) for frame in clip.frames)
    return _showing(clip, (cv2.copyMakeBorder(frame, y, y, x, x, cv2.BORDER_CONSTANT) for frame in shrunk))


def flip(clip: Clip, rng: Random) -> Clip:
    return _showing(clip, (cv2.flip(frame, 1) for frame in clip.frames))


def logo(clip: Clip, rng: Random) -> Clip:
    """One of three stations' marks, so that unrelated videos share one."""
    name, tint = (("TV5", (200, 30, 30)), ("WEB", (20, 70, 190)), ("N24", (20, 130, 60)))[rng.integers(3)]
    mark = np.full((36, 72, 3), tint, np.uint8)
    cv2.putText(mark, name, (6, 27), _FONT, 0.9, (255, 255, 255), 2, cv2.LINE_AA)
    return _showing(clip, (_pasted(mark, frame, WIDTH - 84, 12) for frame in clip.frames))


def subtitles(clip: Clip, rng: Random) -> Clip:
    frames = [frame.copy() for frame in clip.frames]
    for first in range(0, len(frames), 3 * FPS):
        line = " ".join(rng.choice(_SCRIPT.split(), 5))
        for frame in frames[first : first + 3 * FPS]:
            cv2.putText(frame, line, (31, HEIGHT - 19), _FONT, 0.6, (0, 0, 0), 2, cv2.LINE_AA)
            cv2.putText(frame, line, (30, HEIGHT - 20), _FONT, 0.6, (255, 255, 220), 1, cv2.LINE_AA)
    return _showing(clip, frames)


def camcording(clip: Clip, rng: Random) -> Clip:
    """Filmed off a screen by hand: at an angle, shaking, soft, flickering, and heard across the room."""
    corners = np.array([(0, 0), (WIDTH, 0), (WIDTH, HEIGHT), (0, HEIGHT)], np.float32)
    screen = corners + rng.uniform(0, 0.11, (4, 2)) * (np.array(_SIZE) - 2 * corners)
    hertz, phase = rng.uniform(0.15, 0.9, (3, 2)), rng.uniform(0, 2 * np.pi, (3, 2))
    frames = []
    for number, frame in enumerate(clip.frames):
        shake = 1.5 * np.sin(2 * np.pi * hertz * number / FPS + phase).sum(axis=0)
        view = cv2.getPerspectiveTransform(corners, (screen + shake).astype(np.float32))
        filmed = cv2.GaussianBlur(cv2.warpPerspective(frame, view, _SIZE), (3, 3), 0.8)
        frames.append(cv2.convertScaleAbs(filmed, alpha=rng.uniform(0.8, 0.86), beta=18))
    return degraded_sound(_showing(clip, frames), rng)


def inset(clip: Clip, rng: Random, shrinking: float | None = None) -> Clip:
    """Shrunk, by default to about half its width, over a generated video."""
    width, height = ((1 / shrinking if shrinking else rng.uniform(0.45, 0.6)) * np.array(_SIZE)).astype(int)
    left, top = rng.integers(10, (WIDTH - width - 10, HEIGHT - height - 10))
    behind = _other_frames(clip, rng)
    shrunk = (cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA) for frame in clip.frames)
    return _showing(clip, (_pasted(small, frame, left, top) for small, frame in zip(shrunk, behind, strict=True)))


def gamma(clip: Clip, rng: Random, exponent: float) -> Clip:
    """Darker or lighter."""
    table = (255 * np.linspace(0, 1, 256) ** exponent ** rng.choice((-1.0, 1.0))).round().astype(np.uint8)
    return _showing(clip, (cv2.LUT(frame, table) for frame in clip.frames))


def rotation(clip: Clip, rng: Random, degrees: float | None = None) -> Clip:
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.choice((-1, 1)) * (degrees or rng.uniform(4, 15)), 1)
    return _showing(clip, (cv2.warpAffine(frame, turn, _SIZE) for frame in clip.frames))


def overlay(clip: Clip, rng: Random, covered: float | None = None) -> Clip:
    """The share `covered` of the frame is hidden behind a generated video."""
    width, height = (np.sqrt(covered or rng.uniform(0.1, 0.2)) * np.array(_SIZE)).astype(int)
    left, top = rng.integers((WIDTH - width + 1, HEIGHT - height + 1))
    pairs = zip(_other_frames(clip, rng), clip.frames, strict=True)
    return _showing(clip, (_pasted(front[:height, :width], frame, left, top) for front, frame in pairs))


def other_camera(clip: Clip, rng: Random) -> Clip:
    """Half of the view, at an angle and in other colours: as near as one camera's footage comes to a second's."""
    return camcording(colour(crop(clip, rng, 0.5), rng), rng)


def dubbed(clip: Clip, rng: Random) -> Clip:
    return replace(clip, sound=music(int(rng.integers(2**63)), len(clip.sound)))


def degraded_sound(clip: Clip, rng: Random) -> Clip:
    """Muffled, with an echo, under noise 12 to 20 dB down."""
    muffled = np.convolve(clip.sound, np.ones(4) / 4, mode="same")
    echoing = muffled + 0.3 * np.roll(muffled, int(rng.uniform(0.02, 0.06) * SOUND_RATE))
    hiss = rng.standard_normal(len(echoing)) * echoing.std() * 10 ** (-rng.uniform(12, 20) / 20)
    return replace(clip, sound=(0.7 * (echoing + hiss)).astype(np.float32))


EDITS: dict[str, Callable[[Clip, Random], Clip]] = {
    edit.__name__.replace("_", " "): edit
    for edit in (
        colour,
        grey,
        blur,
        noise,
        crop,
        borders,
        flip,
        logo,
        subtitles,
        camcording,
        inset,
        rotation,
        overlay,
        other_camera,
        dubbed,
        degraded_sound,
    )
}
# These are done by the encoder, so they apply to a whole file.
ENCODINGS = {
    "re-encoding": Encoding(kbps=200, sound_kbps=48),
    "strong compression": Encoding(kbps=60, sound_kbps=32),
    "resize": Encoding(kbps=160, size=(192, 144)),
}


def _showing(clip: Clip, frames: Iterable[np.ndarray]) -> Clip:
    return replace(clip, frames=list(frames))


def _other_frames(clip: Clip, rng: Random) -> list[Image]:
    return generated_sources(int(rng.integers(2**63)), 1)[0].read(0, len(clip.frames)).frames


def _pasted(patch: np.ndarray, frame: np.ndarray, left: int, top: int) -> np.ndarray:
    result = frame.copy()
    result[top : top + patch.shape[0], left : left + patch.shape[1]] = patch
    return result
