"""What the matchers of the ALIGN paper share: each proposes pairs of key frames, and the verified ones decide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Hits, Indices
from msvsm.matchers.base import Matcher, Path, Probe
from msvsm.matchers.published.matchings import Matchings, Scale
from msvsm.matchers.published.segments import verdict
from msvsm.timing.sampling import on_grid, spacing_of

_FEWEST_SAMPLES = 3  # a video with fewer counts as having these, or one chance match would make it a copy


def window_of(frames: Indices, shorter: int, longer: int, margin: int) -> tuple[Indices, Indices]:
    """ALIGN's section 3.1: where in the longer video the window of each of `frames` starts, and stops short of."""
    reach = longer - shorter + margin
    return np.maximum(0, frames - reach), np.minimum(longer, frames + reach + 1)


class RedundancyMatcher(Matcher, ABC):
    """Compares the query with every reference. Their redundancy is the mean of their shares of matched samples."""

    step_seconds: float = Field(1.0, gt=0, le=60)
    """Seconds between the samples that are compared, where the detector's are denser than key frames."""
    near_duplicate: float = Field(0.08, gt=0, le=1)
    """The verified score from which two samples are near-duplicates."""
    threshold: float = Field(0.25, gt=0, le=1)
    """The redundancy that a copy must pass."""
    gap_seconds: float = Field(7.0, gt=0)
    """Seconds of the query without a near-duplicate, after which another segment starts."""

    @abstractmethod
    def _proposals(self, scale: Scale) -> tuple[Indices, Indices]:
        """The pairs worth verifying, as places in `scale.rows` and `scale.cols`."""

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = probe.rows[on_grid(probe.times[probe.rows], self.step_seconds)]
        for pair in probe.pairs():
            yield from self._paths(Scale(probe, pair, rows, on_grid(pair.ref_times, self.step_seconds), "similarity"))

    def _paths(self, scale: Scale) -> Iterator[Path]:
        ours, theirs = self._proposals(scale)
        rows, cols = scale.rows[ours], scale.cols[theirs]
        proposed = Matchings.of(scale.probe, scale.pair, Hits.of(rows, cols, *scale.pair.verify(rows, cols)))
        if not proposed.weights.any():
            return
        verified = proposed[proposed.weights >= self.near_duplicate]
        # Failing that, the best pair counts as a part of one, so that the reference still has a rank.
        counted = verified if len(verified) else proposed[[proposed.weights.argmax()]]
        samples = np.maximum(_FEWEST_SAMPLES, [len(scale.rows), len(scale.cols)])
        strength = np.mean([len(set(counted.rows)), len(set(counted.cols))] / samples) / self.threshold
        if not len(verified):
            strength = min(1.0, strength) * counted.weights[0] / self.near_duplicate
        steps = {"aligned": proposed.strongest(1).times, "verified": verified.strongest(1).times}
        reach = spacing_of(scale.times[0], self.step_seconds) / 2
        for segment in counted.strongest(1).split(self.gap_seconds):
            yield Path(scale.pair.ref, *segment.spans(reach, reach), *verdict(float(strength)), steps=steps)
