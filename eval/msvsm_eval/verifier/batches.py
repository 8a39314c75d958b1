"""Small collections with known answers, cut from series of videos: copies among their own lookalikes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from msvsm.errors import MediaError
from msvsm.media import Needs, VideoFile
from msvsm.media.clips import Frame
from msvsm.records import Problem, Span
from msvsm_eval.verifier.distortions import RATE, SIZE, Random, edited, fitted

_SOURCE_RATE = 24
_SHORTEST, _LONGEST = 4.0, 20.0  # seconds of a piece
_PIECES_A_BATCH, _COPIES = 8, 3  # and edited copies of each
_SPEEDS = (1,) * 18 + (0.25, 0.33, 0.5, 0.7, 0.9, 1.04, 1.1, 1.25, 1.5, 2, -1)


class Piece(NamedTuple):
    """A stretch of a video that no other piece overlaps."""

    path: Path
    start: float
    seconds: float

    def read(self) -> list[Frame]:
        part, needs = Span(self.start, self.start + self.seconds), Needs(_SOURCE_RATE, 400 * 225)
        return [frame for clips in VideoFile(self.path).clips({"": needs}, part) for frame in clips[""].frames]


class Truth(NamedTuple):
    """From `start` to `end`, a query shows the moments `offset + speed * time` of a reference."""

    query: str
    ref: str
    start: float
    end: float
    offset: float
    speed: float


@dataclass(frozen=True)
class Batch:
    """Pieces of one series, which are the references, and a piece of another series."""

    folder: Path
    pieces: Sequence[Piece]
    stranger: Piece
    seed: int

    def write(self) -> None:
        """Write refs/, queries/ and truth.json, unless an earlier run did."""
        if (self.folder / "truth.json").exists():
            return
        rng, stranger = np.random.default_rng(self.seed), self.stranger.read()
        pieces = [frames for piece in self.pieces if len(frames := piece.read()) >= 3 * _SOURCE_RATE]
        truth = []
        for number, frames in enumerate(pieces):
            write_video(self.folder / "refs" / f"{number}.mp4", frames, _SOURCE_RATE, 20)
            truth.append(Truth(f"{number}-whole", str(number), 0, len(frames) / _SOURCE_RATE, 0, 1))
            write_video(self.folder / "queries" / f"{number}-whole.mp4", frames[::2], RATE, int(rng.integers(18, 30)))
            for copy in range(_COPIES if stranger else 0):
                shown, own = _query(f"{number}-{copy}", number, pieces, stranger, rng)
                write_video(self.folder / "queries" / f"{number}-{copy}.mp4", shown, RATE, int(rng.integers(20, 36)))
                truth += own
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "truth.json").write_text(json.dumps(truth))

    def truth(self) -> list[Truth]:
        return [Truth(*row) for row in json.loads((self.folder / "truth.json").read_text())]


def plan_batches(
    series: Sequence[Sequence[Path]], folder: Path, most: int, seed: int
) -> tuple[list[Batch], list[Problem]]:
    """Batches for each series of videos, at `most` so many for one series; and the videos that cannot be read."""
    rng, problems = np.random.default_rng(seed), list[Problem]()
    pieces = [own for videos in series if (own := [piece for path in videos for piece in _pieces(path, rng, problems)])]
    batches: list[Batch] = []
    for number, own in enumerate(pieces if len(pieces) > 1 else []):
        for first in rng.permutation(np.arange(0, len(own), _PIECES_A_BATCH))[:most]:
            others = pieces[(number + 1 + rng.integers(len(pieces) - 1)) % len(pieces)]
            chosen, stranger = own[first : first + _PIECES_A_BATCH], others[rng.integers(len(others))]
            batches.append(Batch(folder / f"{number}-{first}", chosen, stranger, int(rng.integers(2**63))))
    return batches, problems


def _pieces(path: Path, rng: Random, problems: list[Problem]) -> Iterator[Piece]:
    try:
        facts, start = VideoFile(path).facts(), 0.0
    except MediaError as error:
        problems.append(Problem(str(path), error.cause))
        return
    while facts.width and (left := facts.seconds - start) >= _SHORTEST:
        seconds = min(left, round(rng.uniform(1.5 * _SHORTEST, _LONGEST)))
        yield Piece(path, start, seconds)
        start += seconds + 1  # or one piece's last frame would be a copy of the next one's first


def _query(
    name: str, number: int, pieces: Sequence[list[Frame]], stranger: list[Frame], rng: Random
) -> tuple[list[Frame], list[Truth]]:
    """An edited part of one piece, between unedited parts of a stranger or of its own lookalikes."""
    frames: list[Frame] = []
    truth = []
    for is_edited in False, True, False:
        source = number if is_edited else int(rng.integers(-len(pieces), len(pieces)))
        film = pieces[source] if is_edited or 0 <= source != number else stranger
        speed = rng.choice(_SPEEDS) if is_edited else 1
        seconds = rng.choice([1, 2, 3, 5, 8, 10, 12, 15]) if is_edited else rng.uniform(1, 4)
        count = int(RATE * min(seconds / min(1, abs(speed)) ** 0.5, (len(film) - 1) / _SOURCE_RATE / abs(speed)))
        steps = np.arange(count) * abs(speed) * _SOURCE_RATE / RATE
        chosen = (rng.integers(len(film) - int(steps.max(initial=0))) + steps).astype(int)[:: int(np.sign(speed))]
        shown, start = [film[n] for n in chosen], len(frames) / RATE
        behind = [stranger[2 * n % len(stranger)] for n in range(count)]
        frames += edited(shown, behind, rng) if is_edited else map(fitted, shown)
        if film is not stranger:
            offset = chosen[0] / _SOURCE_RATE - speed * start
            truth.append(Truth(name, str(source), start, len(frames) / RATE, float(offset), float(speed)))
    return frames, truth


def write_video(path: Path, frames: Sequence[Frame], rate: int, crf: int) -> None:
    """Encode grey frames with x264."""
    path.parent.mkdir(parents=True, exist_ok=True)
    width, height = (side // 2 * 2 for side in frames[0].shape[::-1]) if frames else SIZE
    with av.open(path, "w") as out:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        stream = out.add_stream("libx264", rate, options, width=width, height=height, pix_fmt="yuv420p")
        for frame in frames:
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame[:height, :width]), "gray")))
        out.mux(stream.encode(None))
