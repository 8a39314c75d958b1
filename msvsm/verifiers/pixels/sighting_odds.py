"""Deciding whether a still picture is the very frame that it was laid on, or only looks like it.

A picture has no motion to compare. What counts is how much of it fits, whether what does not is something drawn over
it, and whether it has what sets this frame apart from the reference's other moments. `benchmarks/pictures.py` fits
the weights: one set for a video's own frames, and one for its thumbnails.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.decision import Networks
from msvsm.verifiers.pixels.grid import Values
from msvsm.verifiers.pixels.sighting import EXACT, Reel, Sighting
from msvsm.verifiers.pixels.sighting_fit import COARSE, Laid, pooled

SHIPPED = Path(__file__).with_name("sighting_odds.npz")
Kind = Literal["thumbnails", "frames"]  # what a picture was compared with
KINDS = get_args(Kind)
_NOISE, _PLAIN = 0.3, 100.0  # energies, in grey levels squared: that means nothing, and that anyone would see
_SMALLEST, _MOST_HIDDEN = 0.03, 0.62  # shares: of a picture that a frame must fill, and of that under captions
_TWO_WAYS = 0.045  # the energy of the edges that fit, across their main direction, over that along it
_MARGIN = 0.4  # log-odds asked for beyond the fitted threshold, since the fitted clips hold no long series
_COVERED = 0.3  # the share of a row of lettering's own energy that is unexplained, if the frame lacks it


def measures(sighting: Sighting, other_moments: Reel) -> Floats | None:
    """One row. `other_moments` are thumbnails from around it. None if too little of the picture is left to judge."""
    if np.isinf(sighting.misfit) or not (laid := sighting.laid()):
        return None
    count = len(sighting.reel.times)
    steps = np.clip(sighting.at + np.array([0, -1, 1, -count // 3, count // 3]), 0, count - 1)
    frames = sighting.reel.only(steps).sized(sighting.size)
    fit = laid.explain(frames, sighting.trust)
    frames = frames / np.float32(max(fit.gains[0], 0.05))
    ours, theirs = _detail(laid.grey), _detail(frames[0])
    hidden = _under_captions(laid, fit.energies[0], ours)
    if (clear := laid.inside & ~hidden).sum() < laid.inside.sum() / 4:
        return None
    activity = _activity(other_moments, sighting)
    middle = np.zeros_like(clear)
    middle[len(clear) // 6 : -len(clear) // 4, clear.shape[1] // 8 : -clear.shape[1] // 8] = True
    broad = pooled(fit.energies[0] * clear, 2.5) / (pooled((ours + theirs) * clear, 2.5) + _PLAIN / 4)
    changes = pooled((frames[1:] - frames[0]) ** 2)
    some = clear & (np.indices(clear.shape).sum(axis=0) % (1 + clear.sum() // 2500) == 0)  # the maps are smooth
    left, own, known, active = (one[some] for one in (fit.energies[0], ours, theirs, activity))
    unlike, detail = np.log((left + _NOISE) / (own + known + 2 * _NOISE)), np.sqrt(own + known)
    differs = (left > _PLAIN) & (left > 0.3 * (own + known))
    rare = [differs, differs & (own > 2 * known), differs & (known > 2 * own), differs & middle[some]]
    columns = [
        *np.log(np.quantile(left, (0.5, 0.9, 0.99)) + _NOISE),
        *_quantiles(unlike, detail, (0.1, 0.5, 0.8, 0.95)),
        *_quantiles(unlike, detail * active**2, (0.2, 0.5, 0.8, 0.95)),
        *np.log([broad.max() + 1e-3, broad[middle].max() + 1e-3, np.mean(broad[some] > 0.1) + 2e-3]),
        *np.log(np.mean(rare, axis=1) + 1e-3),
        np.log(np.average(differs, weights=active**2 + 1e-6) + 1e-3),
        *(
            value
            for pair in (slice(0, 2), slice(2, 4))
            for value in _motion(left, fit.energies[1:][pair][:, some], changes[pair][:, some])
        ),
        *_quantiles(
            np.log((fit.energies[:3].min(axis=0)[some] + _NOISE) / (detail**2 + 2 * _NOISE)), detail, (0.5, 0.9, 0.98)
        ),
        np.log(np.mean(active) + 0.01),
        np.log(laid.contrast),
        np.log(np.mean(known > _PLAIN / 10) + 0.01),
        np.log(clear.sum()),
        hidden.sum() / laid.inside.sum(),
        (activity**2)[hidden].sum() / ((activity**2)[laid.inside].sum() + 1e-6),
        theirs[hidden].sum() / (theirs[laid.inside].sum() + 1e-6),
        min(float(sighting.left_out()), 0.4),
        np.log(sighting.misfit + 0.05),
        np.log(np.sum(left) / np.sum(own + known + _NOISE) + 1e-4),
        np.log(np.abs(np.sin(2 * np.arctan2(*sighting.homography[0, :2]))) + 0.003),
    ]
    return np.array(columns, float)


def is_distinct(sighting: Sighting) -> bool:
    """Whether what fits could be only this video.

    A speck of a picture fits many. So do one straight edge and what is left between lines of text, unless exactly.
    """
    if not (laid := sighting.laid()) or sighting.trust is None:
        return False
    shown = sighting.picture.footprint(sighting.homography).prod() * laid.inside.mean()
    slopes, trust = np.reshape(np.gradient(laid.grey), (2, -1)), cv2.resize(sighting.trust, sighting.size) * laid.inside
    least, most = np.linalg.eigvalsh(slopes * trust.ravel() @ slopes.T)
    [left] = laid.explain(sighting.reel.only(np.array([sighting.at])).sized(sighting.size), sighting.trust).energies
    hidden = _under_captions(laid, left, _detail(laid.grey)).sum() / laid.inside.sum()
    has_shape = sighting.misfit < EXACT or (least > _TWO_WAYS * most and hidden < _MOST_HIDDEN)
    return bool(has_shape and shown > _SMALLEST * sighting.picture.grey.size)


def odds(row: Floats, kind: Kind) -> float:
    """The log-odds for some `measures` on one of the `KINDS`, less those that are just enough to accept."""
    return float(_networks(kind).odds(row)) - _MARGIN


@cache
def _networks(kind: Kind) -> Networks:
    with np.load(SHIPPED) as stored:
        return Networks(*(stored[f"{kind} {name}"] for name in Networks._fields))


def _detail(image: Values) -> Values:
    return pooled((image - pooled(image, 2.0)) ** 2)


def _under_captions(laid: Laid, unexplained: Values, detail: Values) -> np.ndarray:
    """The rows of the picture's lettering that the frame does not have."""
    own = ((_COVERED * detail + _PLAIN / 4) * laid.lettered).sum(axis=1)
    rows = pooled(((unexplained * laid.lettered).sum(axis=1) > own)[:, None].astype(np.float32), 1.5) > 0.05
    return (pooled((laid.lettered & rows).astype(np.float32)) > 0.05) & laid.inside


def _activity(moments: Reel, sighting: Sighting) -> Values:
    """How much each place of the video changes over time, beside a frame's contrast."""
    frames = moments.sized(COARSE)[:: 1 + len(moments.times) // 24]
    even = (frames - frames.mean(axis=(1, 2), keepdims=True)) / (frames.std(axis=(1, 2), keepdims=True) + 1)
    return np.asarray(cv2.resize(even.std(axis=0), sighting.size), np.float32)


def _motion(left: Values, left_by_others: Values, changes: Values) -> list[float]:
    """Where two frames on either side differ from this one: how much they do, and whether the picture follows them."""
    change = changes.mean(axis=0)
    gain = np.log((left_by_others + _NOISE) / (left + _NOISE))
    gains = (gain * np.sqrt(changes)).sum(axis=1) / (np.sqrt(changes).sum(axis=1) + 1e-6)
    beside = _quantiles(np.log((left + _NOISE) / (change + _NOISE)), change, (0.2, 0.5, 0.8))
    return [np.log(change.mean() + _NOISE / 10), gains.min(), gains.max(), *beside]


def _quantiles(values: Floats, weights: Floats, shares: tuple[float, ...]) -> Floats:
    return np.quantile(values, shares, weights=weights.astype(float) + 1e-9, method="inverted_cdf")
