"""Single frames of a source."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from msvsm.media.clips import Frame, Needs, Source
from msvsm.records import Span

_RATE = 10  # frames a second to choose from, in a source that cannot pick moments
_SECONDS_A_SEEK = 6  # reading this much costs about as much as seeking


def frames_at(source: Source, times: Sequence[float], pixels: int) -> dict[float, Frame]:
    """The RGB frame that shows at each time, at no more than about `pixels` in area.

    A time with no picture is left out.
    """
    facts, frames = source.facts(), {}
    for wanted in _readings(times, seekable=facts.seekable) if facts.width else ():
        needs = Needs(_RATE, pixels, colour=True, moments=tuple(wanted), clip_seconds=_SECONDS_A_SEEK)
        for clips in source.clips({"": needs}, Span(float(max(0, math.floor(wanted[0]))), wanted[-1] + 0.5)):
            clip = clips[""]
            for time in wanted:
                if clip.frames and clip.span.start <= time < clip.span.end:
                    frames[time] = clip.frames[int(np.abs(clip.times - time).argmin())]
    return frames


def _readings(times: Sequence[float], *, seekable: bool) -> Iterator[list[float]]:
    """The times in order, in runs that are cheaper to read through than to seek in."""
    run: list[float] = []
    for time in sorted(set(times)):
        if seekable and run and time - run[-1] > _SECONDS_A_SEEK:
            yield run
            run = []
        run.append(time)
    if run:
        yield run
