"""Comparing videos as wholes, with no alignment: SIG_CH, and the first step of HIRACH."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from msvsm.matchers.base import Matcher, Path, Probe
from msvsm.matchers.published.segments import verdict
from msvsm.records import Span
from msvsm.timing.sampling import on_grid

_CELLS_AT_ONCE = 1 << 20


class WholeVideo(Matcher):
    """The similarity of two videos is the mean, over the query's samples, of each one's best in the reference."""

    step_seconds: float = Field(1.0, gt=0, le=60)
    """Seconds between the samples that are compared."""
    threshold: float = Field(0.94, gt=0, lt=1)
    """The similarity that a copy must pass."""
    floor: float = Field(0.0, ge=0, lt=1)
    """The similarity that a reference must pass to be returned at all, and so to get past a prefilter."""
    doubt: float = Field(1.0, gt=0, le=1)
    """Scales a rejected reference's strength. Make it small in a prefilter, so that the next detector ranks."""

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = probe.rows[on_grid(probe.times[probe.rows], self.step_seconds)]
        for pair in probe.pairs():
            cols = on_grid(pair.ref_times, self.step_seconds)
            blocks = np.array_split(rows, 1 + len(rows) * len(cols) // _CELLS_AT_ONCE)
            best = [pair.similarity(some, cols, "similarity").score.max(axis=1) for some in blocks]
            if (similarity := float(np.concatenate(best).mean())) > self.floor:
                # Distances tell copies apart near 1, where similarities are all much the same.
                strength = (1 - self.threshold) / max(1 - similarity, 1e-6)
                if strength <= 1:
                    strength *= self.doubt
                yield Path(pair.ref, probe.span, Span(0.0, pair.ref_seconds), *verdict(strength))
