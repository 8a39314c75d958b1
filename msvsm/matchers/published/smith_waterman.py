"""Local alignment by the Smith-Waterman algorithm, as Yeh and Cheng (2009) apply it to video."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Floats, Indices
from msvsm.matchers.published.heaviest_path import heaviest_path
from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.segments import RunMatcher


class SmithWaterman(RunMatcher):
    """A matching scores its similarity. Passing over a sample of either video, or one of each, costs a penalty.

    Only matchings score, so the table is filled at those alone: the cheapest way between two of them costs a
    penalty for each sample passed over in whichever video has more.
    """

    penalty: float = Field(1.0, gt=0, le=100)
    """The cost of a gap or a mismatch, as a multiple of `threshold`."""
    gap_seconds: float = Field(10.0, gt=0, le=3600)
    """The longest break that one alignment may bridge, however much it has scored."""

    def _best_run(self, matchings: Matchings) -> tuple[Indices, Indices]:
        path = heaviest_path(matchings, self.gap_seconds, self._penalties)
        return path, path

    def _penalties(self, moves: Floats) -> Floats:
        return self.penalty * self.threshold * np.maximum(0, np.rint(moves / self.step_seconds) - 1)
