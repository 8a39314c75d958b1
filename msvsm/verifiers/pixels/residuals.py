"""What kind of difference is left between the registered frames of a run.

A damaged copy differs by blur and by noise, everywhere and anew in each frame. Another take differs where the action
is, by things that have moved a little, and in the same way from one frame to the next.
"""

from __future__ import annotations

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.verifiers.pixels.grid import Values, blurred
from msvsm.verifiers.pixels.patches import log_energy, patch_mean, patches

WRONG_OFFSETS = 24
_FAINT_CHANGE, _PLAIN_CHANGE = 0.02, 0.05  # energies of a cell of variance 1


def measure_residuals(query: Values, ref: Values, masks: Values) -> list[float]:
    """Measures of two or more pairs of frames, whose detail has a variance of 1 within their `masks`."""
    weights, both = patches(masks), masks[1:] * masks[:-1]
    steps = [np.diff(side, axis=0) * both for side in (query, ref)]
    activity = [blurred(step * step, 1.5) for step in steps]
    return [
        *_small_changes(steps, activity),
        *_as_motion(query, ref, weights),
        *_as_blur(query, ref, masks),
        *_over_time(query - ref, masks, weights[1:], patches(np.minimum(*activity))),
    ]


def _small_changes(steps: list[Values], activity: list[Values]) -> list[float]:
    """How the steps agree wherever the reference changes at all, with a mouth counting for as much as a pan."""
    (count, height, width), (own, theirs) = steps[0].shape, activity
    if count < 3:
        return [0.0] * 3
    evened = (
        steps[0] / np.sqrt(own.mean(axis=0) + own + _FAINT_CHANGE),
        steps[1] / np.sqrt(theirs + _FAINT_CHANGE) * (theirs / (theirs + _PLAIN_CHANGE)),
    )
    flat = (side.reshape(count, -1) for side in evened)
    query, ref = (side / np.sqrt((side**2).sum(axis=1, keepdims=True) + 0.01 * height * width) for side in flat)
    table, each, shifts = query @ ref.T, np.arange(count), np.arange(2, count - 1)[:WRONG_OFFSETS]
    right = np.diagonal(table)
    wrong = table[each, (each + shifts[:, None]) % count].mean(axis=1) if len(shifts) else np.zeros(1)
    chance = np.sqrt(np.mean(wrong**2) + 4 / steps[0].size)
    return [right.mean(), *np.arcsinh([right.mean() / chance, right.mean() / (right.std() + 0.02) * np.sqrt(count)])]


def _as_motion(query: Values, ref: Values, weights: Values) -> list[float]:
    """How much of the difference a shift of each patch explains (Lucas and Kanade), and how those shifts behave."""
    error, (down, across) = query - ref, np.gradient((query + ref) / 2, axis=(1, 2))
    products = (across, across), (across, down), (down, down), (across, error), (down, error), (error, error)
    xx, xy, yy, xe, ye, ee = (blurred(patches(a, b), 0.8) for a, b in products)
    xx, yy = xx + 0.01, yy + 0.01
    x, y = (yy * xe - xy * ye) / (xx * yy - xy**2), (xx * ye - xy * xe) / (xx * yy - xy**2)
    explained = x * xe + y * ye
    share = patch_mean(explained, weights) / (patch_mean(ee, weights) + 1e-3)
    all_x, all_y = patch_mean(x, weights * xx), patch_mean(y, weights * yy)
    apart = patch_mean((x - all_x[:, None, None]) ** 2 * xx + (y - all_y[:, None, None]) ** 2 * yy, weights)
    flow = np.stack([x * np.sqrt(xx) * weights, y * np.sqrt(yy) * weights], axis=1)
    return [
        share.mean(),
        float(np.median(share)),
        *log_energy(np.median([patch_mean(explained, weights), apart, all_x**2 + all_y**2], axis=1)),
        _persistence(flow),
        _persistence(flow - flow.mean(axis=0)),
        np.median(explained.max(axis=(1, 2))) ** 0.5,
    ]


def _as_blur(query: Values, ref: Values, masks: Values) -> list[float]:
    """How much fine detail each has, and how well the fine and the broad detail agree."""

    def products(a: Values, b: Values) -> tuple[float, float, float]:
        own, theirs, shared = (_average(product, masks) for product in (a * a, b * b, a * b))
        return own, theirs, shared / np.sqrt(own * theirs + 1e-9)

    own, theirs, fine = products(query - blurred(query, 1.0), ref - blurred(ref, 1.0))
    broad = products(blurred(query, 1.5), blurred(ref, 1.5))[2]
    return [np.log(own + 1e-3), np.log(theirs + 1e-3), fine, *log_energy(np.array([1 - broad]))]


def _over_time(error: Values, masks: Values, weights: Values, action: Values) -> list[float]:
    """Of the difference that is no fixed overlay: how it lasts, and how much there is in the action and outside it."""
    error = (error - error.mean(axis=0)) * masks
    energy, busy, calm = patches(error[1:] ** 2 + error[:-1] ** 2) / 2, action * weights, weights / (action + 0.01)
    energies = _average(energy, busy), _average(energy, calm), _average(error**2, masks), _average(action, busy)
    return [_persistence(error), *log_energy(np.array(energies))]


def _persistence(values: Floats) -> float:
    return float((values[1:] * values[:-1]).sum() / ((values**2).sum() + 1e-3))


def _average(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / (weights.sum() + 1e-9))
