"""ALIGN's integer quadratic program (sections 2.2 and 2.3) and its approximate solution."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from msvsm.detectors.base import Floats, Indices

NULL = -1

_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Program:
    """Give each key frame i a partner j, or the null node, at the least cost. A solution holds each frame's j.

    The cost (equation 3) sums the pairs' feature costs and, for every two pairs, kernel * |difference in angle|.
    """

    feature: Floats  # by i and j: the weighted feature cost, infinite where the pair is not allowed
    angles: Floats  # by i and j: θ, in radians
    kernel: Floats  # by i and m: the weighted kernel of equation 2, and 0 where m is i
    outliers: int  # k, which must cover the frames that have no allowed partner

    def solve(self) -> Indices:
        return self.descend(self.lower_bound()[0])

    def least_distortions(self) -> Floats:
        """The first n linear programs: for each pair, the least distortion that any solution can give it."""
        frames = len(self.feature)
        nearest = np.zeros((*self.angles.shape, frames))
        for other, (angles, costs) in enumerate(zip(self.angles, self.feature, strict=True)):
            if len(allowed := np.sort(angles[np.isfinite(costs)])):
                above = allowed.searchsorted(self.angles)
                either = allowed.take([above - 1, above], mode="clip")
                nearest[..., other] = np.abs(either - self.angles).min(axis=0) * self.kernel[:, other, None]
            else:
                nearest[..., other] = np.inf
        return np.sort(nearest, axis=2)[..., : frames - self.outliers].sum(axis=2)

    def lower_bound(self) -> tuple[Indices, float]:
        """The last linear program: its solution, and its value, below which no solution's cost can be."""
        costs = self.feature + self.least_distortions()
        solution, least = costs.argmin(axis=1), costs.min(axis=1)
        solution[np.argsort(least, kind="stable")[len(least) - self.outliers :]] = NULL
        return solution, float(least[solution != NULL].sum())

    def descend(self, solution: Indices) -> Indices:
        """Take the best single change until none helps: a new partner for a frame, or its place to an outlier."""
        solution = solution.copy()
        while len(kept := np.flatnonzero(solution != NULL)):
            # By kept frame, i and j. The matrix D is symmetric, so each distortion counts twice.
            gaps = np.abs(self.angles - self.angles[kept, solution[kept], None, None])
            between = 2 * self.kernel[kept, :, None] * gaps
            joining = self.feature + between.sum(axis=0)
            change = joining - between - joining[kept, solution[kept], None, None]
            change[(solution != NULL) & (kept[:, None] != np.arange(len(solution)))] = np.inf
            leaving, frame, partner = np.unravel_index(change.argmin(), change.shape)
            if change[leaving, frame, partner] > -_TOLERANCE:
                break
            solution[kept[leaving]] = NULL
            solution[frame] = partner
        return solution
