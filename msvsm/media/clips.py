"""What a detector asks of a source, and what it gets."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from msvsm.records import Span

Frame = NDArray[np.uint8]
Sound = NDArray[np.float32]

SOUND_RATE = 5512
CLIP_SECONDS = 60
WHOLE = Span(0.0, math.inf)


@dataclass(frozen=True)
class Needs:
    """The frames and sound that one detector reads."""

    frame_rate: float = 0.0  # samples a second, at multiples of 1 / frame_rate; 0 for no picture
    pixels: int = 320 * 240  # larger frames shrink to about this area, keeping their shape
    colour: bool = False  # RGB in place of grey
    exact: bool = True  # False lets the decoder skip frames, so a sample may come a few frames late
    sound: bool = False
    margin: float = 0.0  # seconds of sound on each side of a clip
    moments: tuple[float, ...] = ()  # rising; a file then gives just the frame that shows at each of these times
    clip_seconds: float = CLIP_SECONDS  # less saves memory, and brings each clip sooner
    squeezed: tuple[int, int] | None = None  # a width and height: the reader will squeeze frames so, if no source has

    def size(self, width: float, height: float) -> tuple[int, int]:
        shrink = min(1.0, math.sqrt(self.pixels / (width * height)))
        return max(2, round(width * shrink)), max(2, round(height * shrink))


@dataclass(frozen=True)
class Facts:
    """What a source says of itself before it is read. Zero stands for unknown or absent."""

    seconds: float = 0.0
    width: int = 0
    height: int = 0
    bytes: int = 0
    has_sound: bool = False
    frame_rate: float = 0.0
    timecode: str = ""  # of the first frame, as HH:MM:SS:FF, or with a semicolon for drop-frame
    codec: str = ""  # of the picture
    hdr: str = ""  # "PQ" or "HLG"
    languages: tuple[str, ...] = ()  # of each sound track; "und" where it is not stated
    subtitles: tuple[str, ...] = ()  # the language of each subtitle track
    seekable: bool = False  # whether a reading can start in the middle at no cost

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Facts:
        """The inverse of `dataclasses.asdict` and a trip through JSON."""
        tupled: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in values.items()}
        return cls(**tupled)


@dataclass(frozen=True)
class Clip:
    """About a minute of a source. A detector describes the samples whose times lie in `span`."""

    name: str
    span: Span
    times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    frames: list[Frame] = field(default_factory=list)  # upright, square pixels; sizes may differ
    sound: Sound = field(default_factory=lambda: np.empty(0, np.float32))  # mono, at SOUND_RATE
    sound_offset: int = 0  # how many sound samples into the source `sound` starts
    key_frames: bool = False  # the frames were already chosen, one a shot
    damage: str = ""  # why some of the source could not be read; set on the last clip of a reading
    # By number from 2: the further sound tracks that say something of their own, and a broadcast's further programmes.
    other_tracks: Mapping[int, Clip] = field(default_factory=dict)

    @property
    def tracks(self) -> dict[int, Clip]:
        """This clip as track 1, and the others."""
        return {1: self, **self.other_tracks}


class Source(ABC):
    """A video, or something that stands for one. Small enough to send to a worker."""

    name: str

    @abstractmethod
    def facts(self) -> Facts: ...

    @abstractmethod
    def digest(self) -> str:
        """A hash of the content, in hexadecimal."""

    def parts(self) -> list[Span]:
        """Ranges that can be read apart, on a grid that depends on the source alone."""
        return [WHOLE]

    @abstractmethod
    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        """Read `part` once; yield each reader's clip, by the keys of `needs`. Clips share `overlap` seconds."""
