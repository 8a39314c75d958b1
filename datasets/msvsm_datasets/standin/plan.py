"""A stand-in is planned first, which fixes its truth, and rendered afterwards on any number of cores."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from msvsm_datasets.standin.clip import Clip, Encoding, encoded, joined
from msvsm_datasets.standin.edits import EDITS, ENCODINGS, Random

Item = TypeVar("Item")


class Source(Protocol):
    """Material to cut from. Sources of one `scene` look alike, and are not copies of each other."""

    @property
    def scene(self) -> str: ...

    @property
    def frames(self) -> int: ...

    def read(self, first: int, frames: int) -> Clip: ...


@dataclass(frozen=True)
class Stretch:
    """Consecutive frames of a source, which are read together."""

    source: Source
    first: int
    frames: int

    def read(self) -> Clip:
        return self.source.read(self.first, self.frames)

    def whole(self) -> Cut:
        return Cut(self, 0, self.frames)


Reader = Callable[[Stretch], Clip]


@dataclass(frozen=True)
class Cut:
    stretch: Stretch
    first: int  # counted from the stretch's start
    frames: int


@dataclass(frozen=True)
class Passage:
    """Cuts that are shown one after another under the same edits."""

    cuts: Sequence[Cut]
    edits: Sequence[str] = ()
    heard: Sequence[Cut] = ()  # other cuts whose sound replaces theirs
    speed: float = 1.0

    @property
    def frames(self) -> int:
        return round(length(self.cuts) / self.speed)

    def render(self, read: Reader, rng: Random) -> Clip:
        clip = _spliced(self.cuts, read).played(self.speed)
        if self.heard:
            clip = Clip(clip.frames, np.resize(_spliced(self.heard, read).sound, len(clip.sound)))
        for name in self.edits:
            clip = clip if name in ENCODINGS else EDITS[name](clip, rng)
        return clip


class File(Protocol):
    """A planned file of a stand-in."""

    @property
    def path(self) -> str: ...

    def render(self, read: Reader) -> bytes: ...


@dataclass(frozen=True)
class Video:
    path: str  # within the stand-in
    passages: Sequence[Passage]
    seed: int

    def render(self, read: Reader) -> bytes:
        rng = np.random.default_rng(self.seed)
        encodings = [ENCODINGS[name] for passage in self.passages for name in passage.edits if name in ENCODINGS]
        clips = (passage.render(read, rng) for passage in self.passages)
        return encoded(clips, Path(self.path).suffix, encodings[0] if encodings else Encoding())


@dataclass(frozen=True)
class Unchanged:
    """A file that goes into the stand-in as it is."""

    path: str
    original: Path

    def render(self, read: Reader) -> bytes:
        return self.original.read_bytes()


@dataclass
class Plan:
    batches: list[list[File]] = field(default_factory=list)  # a batch's videos share material
    annotations: dict[str, str] = field(default_factory=dict)  # text by file name
    edits: dict[str, str] = field(default_factory=dict)  # as in `StandIn`
    queries: list[str] = field(default_factory=list)  # for a benchmark that lists each pair to compare
    distractors: dict[str, Path] = field(default_factory=dict)  # the file behind each name

    def annotate(self, name: str, *values: object, separator: str) -> None:
        self.annotations[name] = self.annotations.get(name, "") + separator.join(map(str, values)) + "\n"

    def add(self, videos: Mapping[str, Sequence[Passage]], rng: Random) -> None:
        """Add videos, by their paths, that share material."""
        self.batches.append([Video(path, passages, int(rng.integers(2**63))) for path, passages in videos.items()])

    def rows(self, name: str) -> int:
        return self.annotations.get(name, "").count("\n")


class Reel:
    """Hands out material from `sources` in turn. Unless it `loops`, it gives no frame twice, and may run out."""

    def __init__(self, sources: Sequence[Source], *, loops: bool = False) -> None:
        self._unused, self._loops = deque((source, 0) for source in sources), loops

    def take(self, frames: int) -> list[Cut]:
        cuts: list[Cut] = []
        while self._unused and (remaining := frames - length(cuts)):
            source, first = self._unused.popleft()
            taken = min(remaining, source.frames - first)
            cuts.append(Stretch(source, first, taken).whole())
            if self._loops or first + taken < source.frames:
                self._unused.append((source, (first + taken) % source.frames))
        return cuts


class Recipe(Protocol):
    """How large a stand-in is, and how it is planned."""

    @property
    def generated_sources(self) -> int:
        """How many sources to generate where there is no footage."""

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan: ...

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        """Annotate a further reference that nothing copies, and give its file's name. They are numbered from 0."""


def render_batch(videos: Sequence[File]) -> dict[str, bytes]:
    read: Reader = cache(Stretch.read) if len(videos) > 1 else Stretch.read
    return {video.path: video.render(read) for video in videos}


def _spliced(cuts: Sequence[Cut], read: Reader) -> Clip:
    return joined([read(cut.stretch).part(cut.first, cut.frames) for cut in cuts])


def length(cuts: Sequence[Cut]) -> int:
    return sum(cut.frames for cut in cuts)


def excerpt(cuts: Sequence[Cut], first: int, frames: int) -> list[Cut]:
    """The cuts that show `frames` frames of the sequence `cuts`, from frame `first`."""
    shown = []
    for cut in cuts:
        begin, end = max(first, 0), min(first + frames, cut.frames)
        if begin < end:
            shown.append(Cut(cut.stretch, cut.first + begin, end - begin))
        first -= cut.frames
    return shown


def some_stretch(source: Source, frames: int, rng: Random) -> Stretch:
    """At most `frames` frames, from anywhere in `source`."""
    frames = min(frames, source.frames)
    return Stretch(source, int(rng.integers(source.frames - frames + 1)), frames)


def random_name(alphabet: str, letters: int, rng: Random) -> str:
    return "".join(rng.choice(list(alphabet), letters))


def shuffled(items: Sequence[Item], rng: Random) -> list[Item]:
    return [items[number] for number in rng.permutation(len(items))]


def originals_and_others(sources: Sequence[Source], rng: Random) -> tuple[list[Source], list[Source]]:
    """Split into what may be copied and what never is, about two to one.

    A scene gives one original at most. Its other sources come first among the others, as the lookalikes.
    """
    scenes = defaultdict(list)
    for source in shuffled(sources, rng):
        scenes[source.scene].append(source)
    by_size = sorted(scenes.values(), key=len, reverse=True)
    originals, others = [scene[0] for scene in by_size], [source for scene in by_size for source in scene[1:]]
    while originals and len(others) < max(1, len(sources) // 3):
        others.append(originals.pop())
    return shuffled(originals, rng), others
