"""A sequence of key frames that stands for a video."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from msvsm.errors import MediaError
from msvsm.media.clips import WHOLE, Clip, Facts, Frame, Needs, Source
from msvsm.records import Span


@dataclass(frozen=True)
class Images(Source):
    """Image files in order, a nominal second each, whatever rate a detector asks for."""

    name: str
    paths: tuple[Path, ...]

    def facts(self) -> Facts:
        height, width = self._picture(self.paths[0]).shape[:2] if self.paths else (0, 0)
        return Facts(len(self.paths), width, height)

    def digest(self) -> str:
        return hashlib.sha256(b"".join(hashlib.sha256(self._bytes(path)).digest() for path in self.paths)).hexdigest()

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        frames: dict[str, list[Frame]] = {key: [] for key in needs}
        for path in self.paths:
            picture = self._picture(path)
            for key, need in needs.items():
                if need.frame_rate:
                    small = cv2.resize(picture, need.size(*picture.shape[1::-1]), interpolation=cv2.INTER_AREA)
                    code = cv2.COLOR_BGR2RGB if need.colour else cv2.COLOR_BGR2GRAY
                    frames[key].append(np.asarray(cv2.cvtColor(small, code), np.uint8))
        span = Span(0.0, float(len(self.paths)))
        yield {
            key: Clip(self.name, span, np.arange(len(kept), dtype=float), kept, key_frames=True)
            for key, kept in frames.items()
        }

    def _bytes(self, path: Path) -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            raise MediaError(str(path), error.strerror or "cannot be read") from error

    def _picture(self, path: Path) -> np.ndarray:
        data = self._bytes(path)
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
        if picture is None:
            raise MediaError(str(path), "not an image")
        return picture
