"""The temporal network of Tan, Ngo, Hong and Chua (2009)."""

from __future__ import annotations

from pydantic import Field

from msvsm.detectors.base import Indices
from msvsm.matchers.published.heaviest_path import heaviest_path
from msvsm.matchers.published.matchings import Matchings
from msvsm.matchers.published.segments import RunMatcher


class TemporalNetwork(RunMatcher):
    """Matchings are nodes, and an edge leads a little forward in both videos. A copy is the heaviest path."""

    gap_seconds: float = Field(5.0, gt=0, le=3600)
    """The furthest that an edge may lead, in either video."""

    def _best_run(self, matchings: Matchings) -> tuple[Indices, Indices]:
        path = heaviest_path(matchings, self.gap_seconds, lambda moves: 0.0)
        return path, path
