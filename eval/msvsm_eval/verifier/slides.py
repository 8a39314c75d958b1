"""Generated talks whose slides share a template. Few collections have enough of these to learn from."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from msvsm.media.clips import Frame
from msvsm_eval.verifier.batches import write_video
from msvsm_eval.verifier.distortions import Random

_TEMPLATES, _TALKS, _RATE = 6, 8, 4
_WIDTH, _HEIGHT = 480, 270
_FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX


def slide_series(folder: Path, seed: int) -> list[list[Path]]:
    """Write the talks into `folder`, and return those of each template."""
    rng, series = np.random.default_rng(seed), list[list[Path]]()
    for number in range(_TEMPLATES):
        template, font, size = _template(rng), _FONTS[number % len(_FONTS)], rng.uniform(0.45, 0.9)
        series.append([folder / f"{number}-{talk}.mp4" for talk in range(_TALKS)])
        for path in series[-1]:
            slides = [_slide(template, font, size, rng) for _ in range(rng.integers(1, 3))]
            write_video(path, [slide for slide in slides for _ in range(_RATE * rng.integers(4, 7))], _RATE, 20)
    return series


def _template(rng: Random) -> Frame:
    ground = int(rng.choice([20, 235, 250]))
    slide, band = np.full((_HEIGHT, _WIDTH), ground, np.uint8), int(rng.integers(25, 60))
    slide[:band], slide[-rng.integers(1, 25) :] = rng.integers(60, 200, 2)
    slide[4 : band - 4, -70:-6] = cv2.resize(rng.integers(256, size=(4, 7), dtype=np.uint8), (64, band - 8))
    cv2.putText(slide, _words(rng), (10, band - 9), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255 - ground, 2, cv2.LINE_AA)
    return slide


def _slide(template: Frame, font: int, size: float, rng: Random) -> Frame:
    slide, ink = template.copy(), 255 - int(template[_HEIGHT // 2, 0])
    for line in range(rng.integers(2, 7)):
        cv2.putText(slide, f"- {_words(rng)}", (20, 90 + round(38 * size) * line), font, size, ink, 1, cv2.LINE_AA)
    return slide


def _words(rng: Random) -> str:
    return "".join(rng.choice(list("aabcdeeefghiilmnnooprssttuvy     "), rng.integers(10, 36)))
