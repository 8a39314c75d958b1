"""How long a reference shows the frame that a still picture was found in."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from msvsm.descriptions.base import Description
from msvsm.records import Span
from msvsm.verifiers.pixels.sighting import Reel, Sighting
from msvsm.verifiers.pixels.sighting_fit import COARSE, Laid

_CHANGE, _DRIFT = 0.12, 0.12  # the most in a still scene: at any spot, as a share of its contrast; and in pixels
_SHORTEST_STILL, _REACH = 0.5, 40.0  # seconds; the second are read at a time


def stretch_of(sighting: Sighting, ref: Description) -> Span:
    """The stretch of the reference that shows the picture: from one frame to the next, or all of a still scene."""
    times, time = sighting.reel.times, sighting.time
    beside = times[np.clip([sighting.at - 1, sighting.at + 1], 0, len(times) - 1)]
    own = Span(*((beside + time) / 2).tolist()).clipped(sighting.around)
    nearby = Reel.of_thumbnails(ref, sighting.around)
    if not (len(nearby.times) and (laid := sighting._replace(size=COARSE).laid())):
        return own
    at = int(np.abs(nearby.times - time).argmin())
    shown = replace(laid, grey=nearby.sized(COARSE)[at], chroma=0 * laid.chroma, lettered=np.zeros_like(laid.inside))
    still = Span(*(_end_of_still(shown, float(nearby.times[at]), ref, way) for way in (-1, 1)))
    return Span(min(still.start, time), max(still.end, time)) if still.seconds > _SHORTEST_STILL else own


def _end_of_still(shown: Laid, end: float, ref: Description, way: int) -> float:
    """The time of the last thumbnail, going this `way` from one that is `shown`, up to which nothing changes."""
    for reach in (2.0, *[_REACH] * len(ref["times"])):  # most pictures move, so the first look is short
        reel = Reel.of_thumbnails(ref, Span(*sorted([end + way * 1e-3, end + way * reach])))
        if not len(reel.times):
            break
        fit = shown.explain(reel.sized(COARSE), None)
        same = fit.energies.max(axis=(1, 2)) < (_CHANGE * shown.contrast) ** 2
        same &= np.abs(fit.moves).max(axis=1) < _DRIFT
        count = int(np.logical_and.accumulate(same[::way]).sum())
        end = float(reel.times[::way][count - 1]) if count else end
        if count < len(reel.times):
            break
    return end
