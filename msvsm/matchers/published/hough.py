"""Temporal Hough voting, as in Douze, Jégou and Schmid (2010)."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Indices
from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.multiscale.middle import densest
from msvsm.matchers.published.segments import RunMatcher


class Hough(RunMatcher):
    """Each matching votes with its similarity for an offset between the videos. A copy keeps its speed."""

    bin_seconds: float = Field(1.5, gt=0, le=60)
    """The width of the range of offsets whose votes are counted together."""
    gap_seconds: float = Field(7.0, gt=0, le=3600)
    """The greatest distance, in seconds, between neighbouring matchings of one segment."""

    def _best_run(self, matchings: Matchings) -> tuple[Indices, Indices]:
        offsets = matchings.times[:, 1] - matchings.times[:, 0]
        order = np.argsort(offsets, kind="stable")
        ends = offsets[order].searchsorted(offsets[order] + self.bin_seconds)
        votes = np.concatenate([[0], np.cumsum(matchings.weights[order])])
        start = int(np.argmax(votes[ends] - votes[:-1]))
        voters = order[start : ends[start]]
        voters = voters[np.argsort(-matchings.weights[voters], kind="stable")]
        line = voters[np.unique(matchings.rows[voters], return_index=True)[1]]
        return line, line[densest(matchings.times[line], self.gap_seconds)]
