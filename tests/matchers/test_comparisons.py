"""Every step counts pairs of samples, however the detector finds them."""

from dataclasses import replace

import numpy as np
import pytest

from msvsm.detectors.base import Hits
from msvsm.records import Costs
from toy import Moments, probe_of, video


class ByPoints(Moments):
    """Hits two pairs of samples, one of them by three points."""

    def look_up(self, query, rows, stacks):
        return [Hits.of([0, 1, 0, 0], [4, 4, 4, 4], [1, 1, 1, 1])]


class Choosy(ByPoints):
    def look_up(self, query, rows, stacks):
        return [replace(hits, compared=17) for hits in super().look_up(query, rows, stacks)]


@pytest.mark.parametrize(("detector", "pairs"), [(Moments(), 2 * 30), (ByPoints(), 2), (Choosy(), 17)], ids=type)
def test_a_lookup_counts_the_pairs_that_it_scored(detector, pairs):
    costs = Costs()
    probe_of(video((0, 10)), {"ref": video((0, 10))}, detector, costs).look_up(np.arange(2))
    assert costs.comparisons == {"coarse": pairs}
