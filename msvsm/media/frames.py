"""Single frames of a source, for people to look at."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from msvsm.media.clips import Frame, Needs, Source
from msvsm.records import Span

_RATE = 10  # frames a second to choose from
_SECONDS_A_SEEK = 2  # reading this much costs about as much as seeking


def frames_at(source: Source, times: Sequence[float], pixels: int) -> dict[float, Frame]:
    """The RGB frame at or just after each time, at about `pixels` in area. A time with no picture is left out."""
    facts = source.facts()
    if not facts.width or not times:
        return {}
    seeks = facts.seekable and len(times) < facts.seconds / _SECONDS_A_SEEK
    frames = {}
    for wanted in [[time] for time in times] if seeks else [list(times)]:
        span = Span(float(max(0, math.floor(min(wanted)))), max(wanted) + 0.5)
        for clips in source.clips({"": Needs(_RATE, pixels, colour=True)}, span):
            clip = clips[""]
            for time in wanted:
                if clip.frames and clip.span.start <= time < clip.span.end:
                    frames[time] = clip.frames[min(int(np.searchsorted(clip.times, time)), len(clip.frames) - 1)]
    return frames
