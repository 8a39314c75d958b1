"""A still picture, such as a screenshot. It plays as one second of video."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media.clips import Clip, Facts, Frame, Needs
from msvsm.media.tracks import Tracks

SECONDS = 1.0
_FORMATS = ["PNG", "JPEG", "WEBP", "BMP", "TIFF", "AVIF"]


def facts(path: Path, name: str) -> Facts:
    with _opened(path, name) as picture:
        return Facts(SECONDS, *picture.size, containers.size_of(path, name), codec=str(picture.format).lower())


def clips(path: Path, name: str, tracks: Tracks) -> Iterator[dict[str, Clip]]:
    """Show the picture on `tracks`."""
    tracks.pictures[1].show(lambda needs: read(path, name, needs.pixels, needs.colour), 0.0, SECONDS)
    return tracks.rest(SECONDS)


def read(path: Path, name: str, pixels: int, colour: bool = False) -> Frame:
    """The picture as a viewer shows it, turned as its EXIF data says, at about `pixels` in area or less."""
    with _opened(path, name) as stored:
        stored.draft("RGB" if colour else "L", Needs(pixels=pixels).size(*stored.size))
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith("I"):  # 16 bits, which a conversion would clip
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
        picture = picture.convert("RGB" if colour else "L")
        return np.asarray(picture.resize(Needs(pixels=pixels).size(*picture.size), Image.Resampling.BOX))


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Image.Image]:
    containers.size_of(path, name)
    Image.init()
    try:
        with warnings.catch_warnings(action="ignore"):  # of large sizes, for which we have a limit of our own
            picture = Image.open(path, formats=[one for one in _FORMATS if one in Image.OPEN])
        with picture:
            containers.refuse_if_too_large(name, *picture.size)
            yield picture
    except Image.UnidentifiedImageError as error:
        raise MediaError(name, "not readable as a picture; PNG, JPEG and WebP are") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MediaError(name, f"not readable as a picture ({error})") from error
