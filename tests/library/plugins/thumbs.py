"""A detector and a matcher that cost next to nothing, and sources that need no decoder."""

import hashlib
import os
import time
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path as FilePath
from typing import Annotated

import cv2
import numpy as np

from msvsm.detectors.base import Affects, Detector, Similarity
from msvsm.matchers.base import Matcher, Path
from msvsm.media import Clip, Facts, Needs, Source
from msvsm.media.clips import WHOLE
from msvsm.records import Span

TOML = FilePath(__file__).with_name("toy.toml")
RATE = 2


class Thumbnails(Detector):
    side: int = 8
    power: Annotated[int, Affects.SEARCH] = 1

    def needs(self):
        return Needs(frame_rate=RATE, pixels=48 * 27)

    def load_model(self):
        return {"signs": np.ones(self.side**2, np.float32)}

    def describe(self, clip):
        small = [cv2.resize(frame, (self.side, self.side), interpolation=cv2.INTER_AREA) for frame in clip.frames]
        small = np.array(small, np.float32).reshape(-1, self.side**2)
        small -= small.mean(axis=1, keepdims=True)
        small *= self.model["signs"] / np.maximum(np.linalg.norm(small, axis=1, keepdims=True), 20)
        return {"times": clip.times, "small": small}

    def similarity(self, query, rows, ref, cols):
        return Similarity(np.clip(query["small"][rows] @ ref["small"][cols].T, 0, 1) ** self.power)

    def still(self, description, time):
        small = description["small"][np.abs(description["times"] - time).argmin()]
        return (128 + 300 * small).clip(0, 255).astype(np.uint8).reshape(self.side, -1)


class Diagonals(Matcher):
    least_seconds: float = 2

    def match(self, probe):
        for pair in probe.pairs():
            score = pair.similarity(probe.rows, np.arange(len(pair.ref_times)), "all").score
            rows, cols = np.nonzero(score > 0.97)
            cells = sorted(zip((cols - rows).tolist(), rows.tolist(), strict=True))
            for (offset, _), run in groupby(enumerate(cells), lambda cell: (cell[1][0], cell[1][1] - cell[0])):
                first, *others = [row for _, (_, row) in run]
                seconds = (1 + len(others)) / RATE
                starts = probe.times[probe.rows[first]], pair.ref_times[first + offset]
                strength = seconds / self.least_seconds
                if strength >= 0.5:
                    spans = (Span(start, start + seconds) for start in starts)
                    yield Path(pair.ref, *spans, strength / (1 + strength), strength >= 1)


@dataclass(frozen=True)
class Noise(Source):
    """Cuts `(seed, start, end)` from endless films of noise; seed 0 is black. `fault` strikes when it is decoded."""

    name: str
    cuts: tuple
    fault: str = ""
    width: int = 8
    damage: str = ""

    def frames(self):
        moments = [(seed, n) for seed, start, end in self.cuts for n in range(round(start * RATE), round(end * RATE))]
        return [
            np.random.default_rng(moment).integers(0, 256 if moment[0] else 1, (8, 8), np.uint8) for moment in moments
        ]

    def facts(self):
        return Facts(sum(end - start for _, start, end in self.cuts), self.width, self.width, 1000)

    def digest(self):
        return hashlib.sha256(repr((self.cuts, self.width, self.damage)).encode()).hexdigest()

    def parts(self):
        return [Span(*pair) for pair in pairwise([*range(0, int(self.facts().seconds), 120), np.inf])]

    def clips(self, needs, part=WHOLE, overlap=0.0):
        self.strike()
        frames, seconds = self.frames(), self.facts().seconds
        for start in range(int(part.start), int(min(part.end, seconds)), 60):
            span = Span(start, min(start + 60 + overlap, seconds))
            kept = np.arange(start * RATE, round(span.end * RATE))
            yield dict.fromkeys(
                needs, Clip(self.name, span, kept / RATE, [frames[n] for n in kept], damage=self.damage)
            )

    def strike(self):
        kind, _, marker = self.fault.partition(" ")
        if kind == "crash-once" and not FilePath(marker).exists():
            FilePath(marker).touch()
            kind = "crash"
        if kind == "crash":
            os._exit(139)
        if kind == "bug":
            raise ZeroDivisionError("a plugin's mistake")
        if kind == "interrupt":
            raise KeyboardInterrupt
        time.sleep(600 if kind == "hang" else 0)


def films(count, seconds=6, first=1):
    return [Noise(f"film {seed:02}", ((seed, 0, seconds),)) for seed in range(first, first + count)]


def places(matches):
    return [(m.query_id, m.ref_id, m.query_start, m.query_end, m.ref_start, m.ref_end) for m in matches]
