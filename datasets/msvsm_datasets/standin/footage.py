"""The user's videos as material for a stand-in."""

from __future__ import annotations

import os
from dataclasses import dataclass
from math import inf
from pathlib import Path
from zlib import crc32

import cv2
import numpy as np

from msvsm import media
from msvsm.errors import DataError, MediaError
from msvsm.media import Needs, VideoFile
from msvsm.records import Problem, Span
from msvsm_datasets.base import videos_under
from msvsm_datasets.standin.clip import FPS, HEIGHT, SAMPLES_A_FRAME, SOUND_RATE, WIDTH, Clip, Image, resampled
from msvsm_datasets.standin.music import music
from msvsm_datasets.standin.parts import Part, Scenes

SHORTEST_SECONDS = 3
PIECE_SECONDS = 300  # a long video gives a source for each stretch of this length
SILENCE = 1e-3
_NEEDS = Needs(frame_rate=FPS, pixels=HEIGHT * HEIGHT * 16 // 9, colour=True, exact=False, sound=True)


@dataclass(frozen=True)
class Footage:
    """Part of a video file, cropped to fill the frame. Where it is silent, it gets music of its own."""

    path: Path
    scene: str
    start: int
    frames: int

    def read(self, first: int, frames: int) -> Clip:
        first += self.start
        span = Span(first / FPS, (first + frames) / FPS)
        clips = [one["all"] for one in VideoFile(self.path).clips({"all": _NEEDS}, span)]
        images = [_filling(frame) for clip in clips for frame in clip.frames]
        if not images:
            raise DataError(f"{self.path}: shows no picture at {first / FPS:.1f} s; move it out of the footage")
        heard, samples = np.concatenate([clip.sound for clip in clips]), frames * SAMPLES_A_FRAME
        if len(heard) and heard.std() > SILENCE:
            sound = resampled(heard, media.SOUND_RATE / SOUND_RATE, samples)
        else:
            sound = music(crc32(os.fsencode(self.path.name), first), samples)
        return Clip((images + images[-1:] * frames)[:frames], sound)


def footage_sources(folder: Path, part: Part, *, outside: Path) -> tuple[list[Footage], list[Problem]]:
    """The usable videos below `folder` but not below `outside`, and those that cannot be read."""
    if not folder.is_dir():
        raise DataError(f"{folder}: not a folder")
    scenes = Scenes(folder)
    sources, problems = [], []
    for path in videos_under(folder):
        if not part.holds(scenes(path)) or path.resolve().is_relative_to(outside.resolve()):
            continue
        try:
            frames = _readable_frames(VideoFile(path))
        except MediaError as error:
            problems.append(Problem(str(path), error.cause))
            continue
        pieces = max(1, frames // (PIECE_SECONDS * FPS)) if frames else 0
        sources += [Footage(path, scenes(path), n * (frames // pieces), frames // pieces) for n in range(pieces)]
    return sources, problems


def _readable_frames(video: VideoFile) -> int:
    """How many frames, at `FPS`, can be cut from a video: 0 for a sound file or a very short video."""
    facts = video.facts()
    if not facts.width or facts.seconds < SHORTEST_SECONDS:
        return 0
    # A file that is cut short must be found now, before the truth is planned on it.
    *_, ending = video.clips({"end": Needs(frame_rate=1, pixels=256)}, Span(max(0, facts.seconds - 5), inf))
    if ending["end"].damage or not ending["end"].frames:
        raise MediaError(video.name, ending["end"].damage or "its picture stops well before its end")
    return int((facts.seconds - 0.5) * FPS)


def _filling(image: np.ndarray) -> Image:
    """The middle of an image, scaled to fill the stand-in's frame."""
    height, width = image.shape[:2]
    scale = min(width / WIDTH, height / HEIGHT)
    left, top = int((width - scale * WIDTH) / 2), int((height - scale * HEIGHT) / 2)
    middle = image[top : height - top, left : width - left]
    interpolation = cv2.INTER_AREA if scale > 2 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(middle, (WIDTH, HEIGHT), interpolation=interpolation), np.uint8)
