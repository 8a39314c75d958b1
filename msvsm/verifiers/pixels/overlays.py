"""Noticing where two videos each show an overlay of their own, as two versions of an advert show two prices.

Something drawn over only one of them is no reason to end a match. Here both change in one place at one moment,
and then hold still there, each with other detail.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from msvsm.verifiers.pixels.grid import Values
from msvsm.verifiers.pixels.measures import Aligned
from msvsm.verifiers.pixels.patches import patches

# Energies of patches, in units of a frame's mean.
_DETAILED, _UNLIKE, _CHANGED, _HELD = 0.3, 0.5, 0.4, 0.15
_CUT = 1.2  # the median change of a frame's patches at a cut, where a new caption on one side would look the same
_HELD_PAIRS = 3
_LEAST_SHARE = 0.01  # of the patches
_MOST_OF_IT = 0.3  # of all that is unlike; under a see-through picture much else is
_ABOVE_SUBTITLES = 0.8  # of the height; one film with subtitles in two languages is a copy all the same


def has_rival_overlays(aligned: Aligned) -> NDArray[np.bool_]:
    """For each pair, whether it lies under such overlays."""
    if len(aligned.query) < _HELD_PAIRS + 2 or aligned.moving:
        return np.zeros(len(aligned.query), bool)
    scale, rows = np.sqrt(aligned.mask.sum()), round(_ABOVE_SUBTITLES * len(aligned.mask))
    query, ref = aligned.query[:, :rows] * scale, aligned.ref[:, :rows] * scale
    least = np.minimum(patches(query**2), patches(ref**2))
    unlike = (least > _DETAILED) & (patches((query - ref) ** 2) > 2 * _UNLIKE * least)
    changes = np.stack([patches(np.diff(side, axis=0) ** 2) for side in (query, ref)])
    return _from_their_start(unlike, changes) | _from_their_start(unlike[::-1], changes[:, ::-1])[::-1]


def _from_their_start(unlike: NDArray[np.bool_], changes: Values) -> NDArray[np.bool_]:
    """`unlike` is (pairs, rows, columns), and `changes` has each side's steps between those pairs."""
    steady = (changes.max(axis=0) < _HELD)[1:] & unlike[2:]
    held = np.asarray(sliding_window_view(steady, _HELD_PAIRS, axis=0).all(axis=-1))
    appears = (changes.min(axis=0) > _CHANGED) & ~unlike[:-1] & unlike[1:]
    appears &= np.median(changes.min(axis=0), axis=(1, 2), keepdims=True) < _CUT
    found, overlays = np.zeros(len(unlike), bool), appears[: len(held)] & held
    for step in np.flatnonzero(overlays.mean(axis=(1, 2)) >= _LEAST_SHARE):
        if overlays[step].sum() < _MOST_OF_IT * unlike[step + 1 : step + 1 + _HELD_PAIRS].sum(axis=(1, 2)).mean():
            continue
        lasts = np.logical_and.accumulate(unlike[step + 1 :, overlays[step]].mean(axis=1) > 0.5)
        # What stops differing though neither video changes is a part of the set, which something had passed over.
        if lasts.all() or changes[:, step + lasts.sum(), overlays[step]].mean(axis=1).max() > _HELD:
            found[step + 1 :] |= lasts
    return found
