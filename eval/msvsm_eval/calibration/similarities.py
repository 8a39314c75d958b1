"""The range of a detector's similarities on some data. One model's unrelated frames score 0.01, and another's 0.8."""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy.special import expit, logit

from msvsm.descriptions.collection import Collection
from msvsm.detectors.base import Detector
from msvsm.timing.sampling import on_grid
from msvsm_eval.calibration.search import rounded

_VIDEOS, _SAMPLES_A_VIDEO, _STEPS = 12, 8, 7
_LOWEST, _HIGHEST = 0.005, 0.9999


def similarity_range(detector: Detector, collection: Collection, slot: str) -> tuple[float, ...]:
    """Values at even steps of odds, from the usual similarity of two samples to the highest short of identity."""
    tracks, videos = collection.tracks(slot), []
    for track in tracks[:: 1 + len(tracks) // _VIDEOS]:
        if (ref := collection.description(slot, track)) is not None and len(grid := on_grid(ref["times"], 1.0)):
            videos.append((ref, grid[max(0, len(grid) - _SAMPLES_A_VIDEO) // 2 :][:_SAMPLES_A_VIDEO]))
    found = [
        detector.similarity(detector.stored_views(query)[0].description, rows, ref, cols).score.ravel()
        for (query, rows), (ref, cols) in product(videos, repeat=2)
    ]
    scores = np.concatenate([np.empty(0), *found])
    if not len(scores := scores[scores < _HIGHEST]):
        return ()
    low, high = logit(np.maximum([np.median(scores), scores.max()], _LOWEST))
    return tuple(dict.fromkeys(map(rounded, expit(np.linspace(low, high, _STEPS)).tolist())))
