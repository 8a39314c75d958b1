"""A video or sound file as a source."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from av import VideoStream

from msvsm.media import container as containers
from msvsm.media import kinds, streams
from msvsm.media.clips import CLIP_SECONDS, WHOLE, Clip, Facts, Needs, Source
from msvsm.media.picture import PictureDecoder
from msvsm.media.playback import Playback
from msvsm.media.sampler import PictureTrack
from msvsm.media.tracks import Tracks
from msvsm.records import Span

_PART_SECONDS = 5 * CLIP_SECONDS


def parts_of(facts: Facts) -> list[Span]:
    """The ranges in which a file is read."""
    count = round(facts.seconds / _PART_SECONDS) if facts.seekable else 1
    edges = [0.0, *(float(n * _PART_SECONDS) for n in range(1, count)), math.inf]
    return [Span(*pair) for pair in pairwise(edges)]


class VideoFile(Source):
    """A media file. Opening it never opens another file or an address."""

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        self.name = name or os.fspath(path)
        self.path = Path(path).absolute()  # a worker may have another current folder

    @property
    def is_picture(self) -> bool:
        return kinds.is_picture(self.path)

    def facts(self) -> Facts:
        if self.is_picture:
            from msvsm.media import pictures

            return pictures.facts(self.path, self.name)
        if kinds.is_animated_webp(self.path):
            from msvsm.media import animation

            return animation.facts(self.path, self.name)
        with containers.opened(self.path, self.name) as container:
            return streams.facts_of(container, self.name)

    def digest(self) -> str:
        containers.size_of(self.path, self.name)
        with containers.failing_as(self.name), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def parts(self) -> list[Span]:
        return parts_of(self.facts())

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        return self.play(Tracks(self.name, needs, part, overlap), part.start)

    def play(self, tracks: Tracks, start: float = 0.0) -> Iterator[dict[str, Clip]]:
        """Fill `tracks` from `start` seconds on, and yield the clips that they are cut into."""
        if self.is_picture:
            from msvsm.media import pictures

            yield from pictures.clips(self.path, self.name, tracks)
            return
        if kinds.is_animated_webp(self.path):
            from msvsm.media import animation

            yield from animation.clips(self.path, self.name, tracks)
            return
        with containers.opened(self.path, self.name, self._open) as container:
            streams.facts_of(container, self.name)  # refuses what cannot be played
            yield from Playback(
                self.path, self.name, container, tracks, start, self._picture_decoder, self._open
            ).clips()

    def _open(self) -> BinaryIO:
        """The file's bytes, for playing."""
        return self.path.open("rb")

    def _picture_decoder(self, stream: VideoStream, track: PictureTrack, origin: float, exact: bool) -> PictureDecoder:
        return PictureDecoder(stream, track, origin, exact=exact)
