"""Animated WebP, which FFmpeg does not read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media.clips import Clip, Facts, Frame, Needs
from msvsm.media.tracks import Tracks

_SHORTEST_FRAME, _UNTIMED_FRAME = 10, 100  # milliseconds: browsers show a frame that is no longer for a tenth


def facts(path: Path, name: str) -> Facts:
    with _opened(path, name) as animation:
        return Facts(0.0, *animation.size, containers.size_of(path, name), codec="webp")


def clips(path: Path, name: str, tracks: Tracks) -> Iterator[dict[str, Clip]]:
    """Play the animation once, onto `tracks`."""
    time, damage = 0.0, ""
    with _opened(path, name) as animation:
        try:
            for frame in ImageSequence.Iterator(animation):
                picture, lasts = frame.convert("RGB"), frame.info.get("duration", 0)
                seconds = (lasts if lasts > _SHORTEST_FRAME else _UNTIMED_FRAME) / 1000
                containers.refuse_if_too_long(name, time + seconds)
                tracks.pictures[1].show(partial(_render, picture), time, seconds)
                time += seconds
                yield from tracks.ready()
        except (OSError, EOFError) as error:
            damage = f"damaged: reading stopped at {time:.1f} s ({error})"
    for by_reader in tracks.rest(time):
        yield {key: replace(clip, damage=damage) for key, clip in by_reader.items()}


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Image.Image]:
    try:
        animation = Image.open(path, formats=["WEBP"])
    except (OSError, Image.DecompressionBombError) as error:
        raise MediaError(name, f"not readable as an animation ({error})") from error
    with animation:
        containers.refuse_if_too_large(name, *animation.size)
        yield animation


def _render(picture: Image.Image, needs: Needs) -> Frame:
    small = picture.resize(needs.size(*picture.size), Image.Resampling.BOX)
    return np.asarray(small if needs.colour else small.convert("L"))
