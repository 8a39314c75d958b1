"""ALIGN, after Tan, Wu, Ngo and Zhao (2008): align key frames cheaply, then verify the aligned pairs alone."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Floats, Indices
from msvsm.matchers.published.align.program import NULL, Program
from msvsm.matchers.published.matchings import Scale
from msvsm.matchers.published.redundancy import RedundancyMatcher, window_of


class Align(RedundancyMatcher):
    """Gives each key frame of the shorter video one partner, balancing likeness against the distortion of time.

    Each video's key frames are spread over a width of 1, one video above the other. Partners that keep time are
    joined by lines at much the same angle.
    """

    distortion: float = Field(0.1, ge=0, le=1000)
    """w_d, with w_v as 1: the cost of a radian between two neighbouring lines."""
    sigma: float = Field(1.0, gt=0, le=1000)
    """σ: how far distortion is felt, in key frames of the shorter video."""
    height: float = Field(0.5, gt=0, le=1000)
    """h: the gap between the two videos, as a share of their width."""
    outliers: float = Field(0.2, ge=0, lt=1)
    """k: the share of a fragment's key frames that may go to the null node, rounded down."""
    window: int = Field(5, ge=0, le=100_000)
    """w: key frames that the window reaches each way, beyond the difference in the videos' lengths."""
    fragment: int = Field(10, ge=1, le=100)
    """Key frames that are aligned at once; the paper advises more than five."""

    def _proposals(self, scale: Scale) -> tuple[Indices, Indices]:
        similarity = scale.similarity(scale.rows, scale.cols)
        turned = len(scale.rows) > len(scale.cols)
        partners = self.aligned(1 - (similarity.T if turned else similarity))
        frames = np.flatnonzero(partners != NULL)
        return (partners[frames], frames) if turned else (frames, partners[frames])

    def aligned(self, feature: Floats) -> Indices:
        """Sections 3.1 and 3.2: each row's column, or NULL, given their feature costs. Rows are the shorter video."""
        shorter, longer = feature.shape
        partners, taken = np.full(shorter, NULL), np.zeros(longer, bool)
        for frames in np.array_split(np.arange(shorter), max(1, round(shorter / self.fragment))):
            first, last = window_of(frames[:, None], shorter, longer, self.window)
            others = np.arange(first.min(), last.max())
            allowed = (others >= first) & (others < last) & ~taken[others]
            across = (others + 0.5) / longer - (frames[:, None] + 0.5) / shorter
            kernel = np.exp(-((frames[:, None] - frames) ** 2) / (2 * self.sigma**2)) - np.eye(len(frames))
            solution = Program(
                np.where(allowed, feature[np.ix_(frames, others)], np.inf),
                np.arctan2(self.height, across),
                self.distortion * kernel,
                max(int(self.outliers * len(frames) + 1e-9), int(np.sum(~allowed.any(axis=1)))),
            ).solve()
            kept = solution != NULL
            partners[frames[kept]] = others[solution[kept]]
            taken[others[solution[kept]]] = True
        return partners
