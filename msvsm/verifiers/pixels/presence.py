"""How surely each moment shows the copy, from the verdicts on the runs of pairs that hold it."""

from __future__ import annotations

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.timing.sampling import spacing_of
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.pixels.grid import correlation
from msvsm.verifiers.pixels.measures import Aligned, Moments
from msvsm.verifiers.pixels.overlays import has_rival_overlays

_BLANK = 0.02  # log-odds: a blank frame bridges a match, and carries one on to the video's own end
_LEVEL_PAIRS = 6  # a copy is as sure as its best so many pairs
_FAINT = 4.0  # grey levels of contrast, below which a frame may be all noise
_TOO_FAST, _UNKNOWABLE = 0.6, -0.4  # a reachable correlation, and the least that a pair under it counts for
_FRAME_JITTER = 0.02  # seconds by which a change of frame rate moves a frame
_UNLIKE_MARGIN = 0.15  # of correlation: the spread among unrelated frames


def presence(moments: Moments, odds: Floats, judged: np.ndarray, speed: float) -> Floats:
    """The log-odds that each pair adds to a run: near 0 where none can tell, and -inf outside those `judged`.

    A badly damaged copy is sure nowhere, so it is not ended by mere doubt.
    """
    surest, blank = CRITERIA.surest_moment, moments.aligned.either_blank
    if not (shown := judged & ~blank).any():
        return np.full(len(odds), -np.inf)
    best = np.convolve(odds[shown].clip(-surest, surest) + surest, np.ones(_LEVEL_PAIRS)).max()
    level = best / min(shown.sum(), _LEVEL_PAIRS) - surest
    gains = np.where(blank, _BLANK, odds + min(CRITERIA.benefit_of_doubt, (surest - level) / 2))
    reachable = _reachable(moments.aligned, speed)
    gains = np.where(reachable < _TOO_FAST, np.maximum(gains, _UNKNOWABLE), gains)
    absent = _plainly_absent(moments, shown, reachable)
    alone = np.convolve(absent, [1, 1, 1])[1:-1] == 1  # one odd frame is as likely dropped or caught at a cut
    gains[absent] = np.where(alone, -surest / 2, -surest)[absent]
    if gains[judged].clip(0).sum() > CRITERIA.absence:
        gains[has_rival_overlays(moments.aligned)] = -surest
    return np.where(judged, gains.clip(-surest, surest) / max(1, speed), -np.inf)


def _reachable(aligned: Aligned, speed: float) -> Floats:
    """The correlation that a perfect copy's pair would have. It falls where frames are out of step in fast motion."""
    steps = np.r_[0, correlation(aligned.ref[1:], aligned.ref[:-1]), 0]
    out_of_step = (aligned.lateness * speed + _FRAME_JITTER) / spacing_of(aligned.ref_times, 1)
    return 1 - 2 * (1 - np.maximum(steps[1:], steps[:-1])) * out_of_step


def _plainly_absent(moments: Moments, shown: np.ndarray, reachable: Floats) -> np.ndarray:
    """Which pairs are blacked out, or nothing alike though both have detail and neither moves too fast to tell."""
    aligned = moments.aligned
    query, ref = aligned.contrasts
    expected = ref * np.median(query[shown] / (ref[shown] + 0.5))  # a dark copy of a dark scene is blank by right
    query_blank, ref_blank = aligned.blank
    blacked_out = (query_blank & ~ref_blank & (expected > _FAINT)) | (ref_blank & ~query_blank & (query > _FAINT))
    reachable = np.minimum(reachable, np.quantile(moments.likeness[shown], 0.75))
    unlike = moments.likeness < CRITERIA.unlike_share * reachable - _UNLIKE_MARGIN
    return blacked_out | (unlike & ~query_blank & ~ref_blank & (np.maximum(query, expected) > _FAINT))
