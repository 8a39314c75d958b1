"""MWBG, the baseline of ALIGN's section 2.1: the best one-to-one pairs, in any order of time."""

from __future__ import annotations

from msvsm.detectors.base import Indices
from msvsm.matchers.published.matchings import Scale
from msvsm.matchers.published.multiscale.coarse import maximum_weight_matching
from msvsm.matchers.published.redundancy import RedundancyMatcher


class Bipartite(RedundancyMatcher):
    """Verifies the pairs of the maximum weight matching of the two videos' samples."""

    def _proposals(self, scale: Scale) -> tuple[Indices, Indices]:
        return maximum_weight_matching(scale.similarity(scale.rows, scale.cols))
