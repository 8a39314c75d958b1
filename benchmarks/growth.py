"""How the cost of `dedupe` and `index` grows where many files, or many minutes of one, are alike."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from inputs import Inputs
from measuring import Goal, measure, print_header, print_row
from speed import indexing

_SMALL = "fps=24,scale=320:180,setsar=1"


def growth(inputs: Inputs) -> list[Goal]:
    def deduplicating(make: Callable[[Inputs, int], list[Path]]) -> Callable[[int], float]:
        return lambda size: measure("msvsm", "dedupe", *make(inputs, size)).cpu

    rows: dict[str, tuple[Callable[[int], float], int, int]] = {
        "`dedupe` re-encodes of an 8 s clip": (deduplicating(_reencodes), 10, 50),
        "`dedupe` episodes of 16 s that share a 6 s intro": (deduplicating(_episodes), 5, 50),
        "`dedupe` two copies of a still slide, in minutes": (deduplicating(_stills), 2, 20),
        "`dedupe` two copies of a looped clip, in minutes": (deduplicating(_loops), 2, 8),
        "`index` identical files": (lambda size: indexing(_identical(inputs, size)).cpu, 200, 2000),
    }
    print_header("Growth", "Input", "Sizes", "CPU s", "Times the CPU", "Times the input")
    steepest = 0.0
    for name, (cost, small, large) in rows.items():
        less, more = cost(small), cost(large)
        print_row(name, f"{small}, {large}", f"{less:.1f}, {more:.1f}", more / less, large // small)
        steepest = max(steepest, (more / less) / (large / small))
    return [Goal("The steepest growth of CPU time, against that of the input", steepest, 1.2)]


def _reencodes(inputs: Inputs, count: int) -> list[Path]:
    options = (f"-t 8 -vf {_SMALL} -crf {20 + n / 5}" for n in range(count))
    return [inputs.made(f"re-encode {n}", "-ss 20 -i", inputs.film, one) for n, one in enumerate(options)]


def _episodes(inputs: Inputs, count: int) -> list[Path]:
    clips = sorted(clip for clip in inputs.clips.glob("*.mp4") if not clip.name.startswith("tears-of-steel"))
    joined = f"-filter_complex [0:v]{_SMALL}[a];[1:v]{_SMALL}[b];[a][b]concat -an"
    return [
        inputs.made(f"episode {n}", "-ss 20 -t 6 -i", inputs.film, "-t 10 -i", clip, joined)
        for n, clip in enumerate(clips[:count])
    ]


def _stills(inputs: Inputs, minutes: int) -> list[Path]:
    return _repeated(inputs, "still", f"trim=end_frame=1,tpad=stop=-1:stop_mode=clone,{_SMALL}", minutes)


def _loops(inputs: Inputs, minutes: int) -> list[Path]:
    return _repeated(inputs, "loop", _SMALL, minutes)


def _repeated(inputs: Inputs, name: str, filters: str, minutes: int) -> list[Path]:
    """Two encodes of ten seconds, each played over and over."""
    paths = []
    for crf in 23, 28:
        once = inputs.made(f"{name} at {crf}", "-ss 20 -i", inputs.film, f"-t 10 -an -vf {filters} -crf {crf}")
        loops = f"-stream_loop {6 * minutes - 1} -i"
        paths.append(inputs.made(f"{name} at {crf}, {minutes} minutes", loops, once, "-c copy"))
    return paths


def _identical(inputs: Inputs, count: int) -> Path:
    folder, one = inputs.work / f"{count} identical files", inputs.excerpt(0, 1)
    folder.mkdir(exist_ok=True)
    for number in range(len(list(folder.iterdir())), count):
        shutil.copy(one, folder / f"{number}.mp4")
    return folder
