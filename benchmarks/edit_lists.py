"""How many cuts an edit list gets to the frame: prints the figure of docs/sources.md.

Each edit joins moving shots of one to three seconds, from real clips of 30 frames a second, and is encoded anew.
"""

from __future__ import annotations

import time
from argparse import ArgumentParser
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import av
import numpy as np

from msvsm import Index, edit_list

RATE = 30
_LEAST_MOTION = 1.0  # grey levels by which each frame differs from the one before, on average
_LATEST_START = 600  # frames
_DROPPED = 4, 45  # frames, at a jump cut


class Shot(NamedTuple):
    source: str
    source_in: int
    source_out: int
    record_in: int
    record_out: int


def make_edit(index: Index, path: Path, count: int, seed: int, jumps: float) -> list[Shot]:
    random, shots = Random(seed), list[Shot]()
    files = [one for one in index.files().values() if abs(one.facts.frame_rate - RATE) < 0.04]
    files = [one for one in files if one.facts.width > one.facts.height]  # no editor stretches an upright clip
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", RATE, width=480, height=270, options={"preset": "veryfast", "crf": "25"})
        while len(shots) < count:
            file, length = random.choice(files), random.randint(RATE, 3 * RATE)
            first = random.randrange(min(_LATEST_START, round(RATE * file.seconds) - length))
            if shots and jumps and random.random() < jumps:
                file, first = index.files()[shots[-1].source], shots[-1].source_out + random.randint(*_DROPPED)
            with av.open(file.name) as source:
                shown = islice(source.decode(video=0), first, first + length)
                frames = np.array([frame.to_ndarray(width=480, height=270, format="yuv420p") for frame in shown])
            if len(frames) == length and _moves(frames):
                at = shots[-1].record_out if shots else 0
                shots.append(Shot(file.name, first, first + length, at, at + length))
                for planes in frames:
                    out.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        out.mux(stream.encode(None))
    return shots


def _moves(frames: np.ndarray) -> bool:
    steps = np.abs(np.diff(frames[:, :270:4, ::4].astype(int), axis=0)).mean(axis=(1, 2))
    return bool(np.quantile(steps, 0.1) > _LEAST_MOTION)


def score(index: Index, path: Path, shots: list[Shot]) -> None:
    began, events = time.process_time(), edit_list(path, index).events
    got = [Shot(one.match.ref_path, one.source_in, one.source_out, one.record_in, one.record_out) for one in events]
    edges = [{(one.source, *edge) for one in own for edge in (one[1::2], one[2::2])} for own in (shots, got)]
    print(*(f"not exact: {shot}" for shot in shots if shot not in got), sep="\n")
    print(f"{len(edges[0] & edges[1])} of {2 * len(shots)} ins and outs are exact in both the source and the edit")
    print(f"{len(got)} events for {shots[-1].record_out / RATE:.0f} s, in {time.process_time() - began:.1f} CPU s")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, help="of ../shared/footage/clips")
    parser.add_argument("edit", type=Path, help="where to write the edit, an .mp4")
    parser.add_argument("--shots", type=int, default=100)
    parser.add_argument("--seed", type=int, default=17)
    parser.add_argument(
        "--jumps", type=float, default=0.0, help="the chance that a shot goes on with the take before it"
    )
    given = parser.parse_args()
    rushes = Index(given.index, jobs=0)
    score(rushes, given.edit, make_edit(rushes, given.edit, given.shots, given.seed, given.jumps))
