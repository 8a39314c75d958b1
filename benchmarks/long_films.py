"""Silent films of real footage, and copies whose key frames lie elsewhere, which is hardest for a first scan."""

from __future__ import annotations

import random
from collections.abc import Iterator
from pathlib import Path

from inputs import Inputs

from msvsm.media import VideoFile

FILMS, SECONDS = 6, 300
_LONGEST_CLIP = 60
_CODING = "-an -pix_fmt yuv420p -preset superfast -threads 1 -g 156"  # a key frame in 10.4 s, as 250 frames are at 24
_NO_CUTS = "-sc_threshold 0"
EDITS = {
    "smaller": "scale=256:144",
    "mirrored": "hflip,scale=256:144",
    "cropped to 70%": "crop=iw*0.7:ih*0.7,scale=256:144",
    "letterboxed": "scale=240:136,pad=240:180:0:22",
    "turned": "scale=256:144,transpose=1",
}


def films(inputs: Inputs, clips: Path) -> list[Path]:
    """The clips are dealt out in the order of their names, so that those that look alike are in different films.

    Every other film has its key frames on a fixed grid, and the rest also at cuts.
    """
    paths, made = sorted(clips.rglob("*.mp4")), []
    for number in range(FILMS):
        own, total = paths[number::FILMS], 0.0
        random.Random(number).shuffle(own)
        words, graph = list[str | Path](), []
        while total < SECONDS + 5:
            words += [f"-threads 1 -t {_LONGEST_CLIP} -i", path := own.pop()]
            graph.append(f"[{len(graph)}:v]fps=15,scale=384:216,setsar=1[v{len(graph)}];")
            total += min(VideoFile(path).facts().seconds, _LONGEST_CLIP)
        joined = "".join([*graph, *(f"[v{n}]" for n in range(len(graph))), f"concat={len(graph)}"])
        coding = f"-t {SECONDS} {_CODING} {_NO_CUTS * (number % 2)}"
        made.append(inputs.made(f"film {number} of {clips.name}", *words, f"-filter_complex {joined} {coding}"))
    return made


def edited(inputs: Inputs, film: Path, edit: str) -> Path:
    """It starts half the distance between two key frames later."""
    options = f"-vf {EDITS[edit]} -crf 30 {_CODING} {_NO_CUTS}"
    return inputs.made(f"{film.parent.name}, {edit}", "-threads 1 -ss 5.2 -i", film, options)


def excerpts(inputs: Inputs, film: Path, seconds: int, count: int = 4) -> Iterator[Path]:
    chance = random.Random(f"{film.parent.name} {seconds}")
    for start in (round(chance.uniform(0, SECONDS - seconds), 1) for _ in range(count)):
        options = f"-t {seconds} -vf {EDITS['smaller']} -crf 30 {_CODING}"
        yield inputs.made(f"{film.parent.name}, {seconds} s from {start}", f"-ss {start} -i", film, options)
