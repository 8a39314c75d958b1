"""Generated footage: a camera drifts over textured backdrops while objects cross in front, in short shots."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from msvsm_datasets.standin.clip import FPS, HEIGHT, SAMPLES_A_FRAME, WIDTH, Clip, Image
from msvsm_datasets.standin.music import music

_BACKDROP = (2 * WIDTH, 2 * HEIGHT)
_ACTOR = 72  # pixels a side


@dataclass(frozen=True)
class Generated:
    """A generated video. Those of one `scene` share their colours and their actors, so they look alike."""

    scene: str
    look_seed: int
    seed: int
    frames: int

    def read(self, first: int, frames: int) -> Clip:
        look = np.random.default_rng(self.look_seed)
        palette = np.clip(look.uniform(30, 225, (6, 1)) + look.normal(0, 35, (6, 3)), 0, 255)
        actors = [_painting(look, palette, (_ACTOR, _ACTOR), shapes=9) for _ in range(4)]
        images: list[Image] = []
        start = 0
        for shot in count():
            rng = np.random.default_rng((self.seed, shot))
            length = int(rng.integers(4 * FPS, 9 * FPS))
            if wanted := range(max(first - start, 0), min(first + frames - start, length)):
                images += _shot(rng, palette, actors, [number / length for number in wanted])
            if (start := start + length) >= first + frames:
                break
        return Clip(images, music(self.seed, (first + frames) * SAMPLES_A_FRAME)[first * SAMPLES_A_FRAME :])


def generated_sources(seed: int, videos: int, *, seconds: int = 24) -> list[Generated]:
    """Every third video looks like the one before it."""
    seeds = np.random.default_rng(seed).integers(2**63, size=(videos, 2)).tolist()
    looks = [number - (number % 3 == 2) for number in range(videos)]
    return [Generated(f"scene {look}", seeds[look][0], seeds[n][1], seconds * FPS) for n, look in enumerate(looks)]


def _shot(rng: np.random.Generator, palette: np.ndarray, actors: list[Image], moments: list[float]) -> Iterator[Image]:
    """The frames at `moments`, which run from 0 to 1 over the shot."""
    backdrop = _painting(rng, palette, _BACKDROP, shapes=int(rng.integers(60, 160)))
    # A pose is the centre's place, the turn in degrees and the zoom.
    poses = rng.uniform((0.8 * WIDTH, 0.8 * HEIGHT, -5, 0.9), (1.2 * WIDTH, 1.2 * HEIGHT, 5, 1.2), (2, 4))
    cast = [actors[number] for number in rng.choice(len(actors), 2, replace=False)]
    walks = rng.uniform(0, (WIDTH - _ACTOR, HEIGHT - _ACTOR), (len(cast), 2, 2))
    outline = cv2.circle(np.zeros((_ACTOR, _ACTOR), np.uint8), (_ACTOR // 2, _ACTOR // 2), _ACTOR // 2, 1, -1)
    for moment in moments:
        x, y, turn, zoom = poses[0] + moment * (poses[1] - poses[0])
        camera = cv2.getRotationMatrix2D((x, y), turn, zoom)
        camera[:, 2] += (WIDTH / 2 - x, HEIGHT / 2 - y)
        image = np.asarray(cv2.warpAffine(backdrop, camera, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT), np.uint8)
        for actor, (begin, end) in zip(cast, walks, strict=True):
            left, top = (begin + moment * (end - begin)).astype(int)
            cv2.copyTo(actor, outline, image[top : top + _ACTOR, left : left + _ACTOR])
        yield image


def _painting(rng: np.random.Generator, palette: np.ndarray, size: tuple[int, int], *, shapes: int) -> Image:
    """Shapes on a wash of colour, under a grain."""
    wash = palette[rng.integers(len(palette), size=(4, 5))].astype(np.uint8)
    image = cv2.resize(wash, size, interpolation=cv2.INTER_CUBIC)
    for _ in range(shapes):
        colour = np.clip(palette[rng.integers(len(palette))] * rng.uniform(0.3, 1.4), 0, 255).tolist()
        centre, radius = rng.uniform(0, size), rng.uniform(5, 14) * rng.choice((1, 1, 2, 3))
        if rng.random() < 0.3:
            axes = (int(radius), int(radius * rng.uniform(0.3, 1)))
            cv2.ellipse(image, centre.astype(int).tolist(), axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        else:
            corners = centre + radius * rng.uniform(-1.3, 1.3, (rng.integers(3, 7), 2))
            cv2.fillPoly(image, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    grain = rng.integers(0, 256, (size[1] // 8, size[0] // 8), np.uint8)
    grain_image = cv2.cvtColor(cv2.resize(grain, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(image, 0.9, grain_image, 0.16, -8), np.uint8)
