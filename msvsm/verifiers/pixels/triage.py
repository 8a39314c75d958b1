"""Cheap measures, from which `decision` says whether the next and dearer step could find a copy.

In a series nearly every proposal is a lookalike. Most give themselves away by their hits, before any frame is
registered, and most of the rest at a glance on the coarse grid.
"""

from __future__ import annotations

import math

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.verifiers.base import Anchors, Finding, Framing, Proposal
from msvsm.verifiers.pixels.comparison import FrameComparison
from msvsm.verifiers.pixels.decision import Decision, Look
from msvsm.verifiers.pixels.registration import Registration

_WINDOWS = (3, 8, 20)  # pairs; a short copy may lie in a long stretch that only looks alike
_OFF_THE_LINE = 1.5  # seconds
_MOST_REFUTED = 6  # about the most that the networks have seen


class Triage:
    """Takes each dear step for one proposal only if it is promising. With no pose to go by, every step is."""

    def __init__(self, decision: Decision, proposal: Proposal) -> None:
        self._decision = decision
        self._hits = measure_hits(proposal, proposal.pose) if isinstance(proposal.pose, Framing) else None
        # The more proposals for one stretch have come to nothing, the less likely is the next to be a copy.
        self._prior = -math.log(max(1, proposal.refuted / _MOST_REFUTED))

    def by_hits(self, register: Look) -> list[Finding]:
        return (
            register() if self._hits is None else self._decision.if_promising("hits", self._hits, self._prior, register)
        )

    def at_a_glance(self, glance: Floats, look_closely: Look) -> list[Finding]:
        if self._hits is None:
            return look_closely()
        return self._decision.if_promising("glance", np.r_[glance, self._hits], self._prior, look_closely)


def measure_hits(proposal: Proposal, pose: Framing) -> Floats:
    """One row of measures: how strong a proposal's hits are, how they stand out from their rivals, and their pose."""
    anchors, rivals, speed = proposal.anchors, proposal.rivals, proposal.alignment.speed
    times = np.unique(anchors.query_times)
    near = proposal.alignment.near(rivals.query_times, rivals.ref_times, _OFF_THE_LINE)
    elsewhere = rivals.where(~near & np.isin(rivals.query_times, times))
    best = _best_scores(anchors, times)
    margins, seconds = best - _best_scores(elsewhere, times), np.ptp(times) + 0.5
    errors = np.abs(anchors.ref_times - proposal.alignment.ref_time(anchors.query_times))
    homography = pose.homography / pose.homography[2, 2]
    linear, shift = homography[:2, :2], homography[:2] @ [0.5, 0.5, 1] - 0.5
    zooms = np.linalg.svdvals(linear)
    return np.array(
        [
            *map(math.log, (best.sum(), len(times), seconds, len(anchors.scores) / len(times))),
            *(best.max(), np.median(best), len(times) / seconds, np.average(errors, weights=anchors.scores)),
            *np.log1p([len(elsewhere.scores) / len(times), rivals.scores.sum() / anchors.scores.sum()]),
            *(np.mean(margins > 0), np.mean(margins == 0), margins.sum() / best.sum()),
            *np.arcsinh([margins.sum(), margins.clip(0).sum()]),
            *(speed != 1, abs(np.log(abs(speed))), speed < 0, np.linalg.det(homography) < 0, proposal.may_move),
            *np.log([np.abs(np.abs(linear) - np.eye(2)).max() + 0.02, np.abs(shift).max() + 0.02]),
            *np.log([zooms.prod(), zooms[0] / zooms[1], 1 + min(proposal.refuted, _MOST_REFUTED)]),
        ]
    )


def measure_glance(comparison: FrameComparison, registration: Registration, alignment: Alignment, span: Span) -> Floats:
    """One row of measures for the two or more pairs in `span` of the query."""
    pairs = comparison.pairs(alignment, span)
    likeness, fits = comparison.correlations(pairs), comparison.fit(*pairs)
    changes = fits / likeness.clip(0.05) - 1
    motion = comparison.ref_steps[pairs.cols], comparison.cuts[pairs.rows]
    return np.array(
        [
            *(peak for values in (likeness, fits, changes) for peak in (values.mean(), *_best_means(values))),
            np.log(1.001 - np.median(likeness)),
            np.log(len(fits)),
            *(np.log(np.median(steps) + 1e-4) for steps in motion),
            alignment.speed != 1,
            registration.fit,
            *comparison.prominence(alignment, span),
            *registration.oddness(),
        ]
    )


def _best_means(values: Floats) -> list[float]:
    return [np.convolve(values, np.ones(size)).max() / min(size, len(values)) for size in _WINDOWS]


def _best_scores(anchors: Anchors, times: Floats) -> Floats:
    best = np.zeros(len(times))
    np.maximum.at(best, np.searchsorted(times, anchors.query_times), anchors.scores)
    return best
