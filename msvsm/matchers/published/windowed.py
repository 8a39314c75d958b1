"""The second step of HIRACH (Wu, Hauptmann and Ngo, 2007), and brute force."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from msvsm.descriptions.ragged import ranges
from msvsm.detectors.base import Indices
from msvsm.matchers.published.matchings import Scale
from msvsm.matchers.published.redundancy import RedundancyMatcher, window_of


class Windowed(RedundancyMatcher):
    """Verifies each sample of the shorter video against every sample of the longer in a window about its place."""

    windowing: bool = True
    """Keep to the window. Without it, every two samples are verified."""
    window: int = Field(5, ge=0, le=100_000)
    """w: samples that the window reaches each way, beyond the difference in the videos' lengths."""

    def _proposals(self, scale: Scale) -> tuple[Indices, Indices]:
        shorter, longer = sorted((len(scale.rows), len(scale.cols)))
        first, last = window_of(np.arange(shorter), shorter, longer, self.window if self.windowing else longer)
        few, many = np.repeat(np.arange(shorter), last - first), ranges(first, last - first)
        return (few, many) if len(scale.rows) == shorter else (many, few)
