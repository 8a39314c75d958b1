"""The outcome of comparing two copies."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from msvsm.duplicates.inspection.merits import FIRST, SECOND, Merit

_NEAR = 1.0  # seconds


@dataclass(frozen=True, eq=False)
class Comparison:
    """How two copies differ. Each pair in it has the first copy's value, and then the second's."""

    merits: tuple[Merit, ...]  # the weightiest first
    shares: tuple[float, float]  # how much of each the other shows, blank stretches aside
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # rows of two times that show one frame
    moments: tuple[tuple[float, float], ...] = ()  # a few of them, the most telling first
    placement: np.ndarray = field(default_factory=lambda: np.eye(3))  # from the first's frame to the second's
    inset: bool = False  # one shows the other in a small part of its frame
    lead: float = 0.0  # by how much the first is the better, however slightly; negative if the second is

    @property
    def telling(self) -> list[float]:
        """The first copy's times in `moments`."""
        return [time for time, _ in self.moments]

    def of(self, side: int) -> list[Merit]:
        return [merit for merit in self.merits if merit.side == side]

    def own(self, side: int) -> list[Merit]:
        """What deleting one copy would lose."""
        return [merit for merit in self.of(side) if merit.own]

    def other_time(self, time: float) -> float | None:
        """When the second copy shows what the first does at `time`. None if it never does."""
        gaps = time - self.pairs[:, FIRST]
        if not len(gaps) or abs(gaps[nearest := np.abs(gaps).argmin()]) > _NEAR:
            return None
        return max(0.0, float(self.pairs[nearest, SECOND] + gaps[nearest]))

    def turned(self) -> Comparison:
        """With the second copy first."""
        return replace(
            self,
            merits=tuple(replace(merit, side=1 - merit.side) for merit in self.merits),
            shares=self.shares[::-1],
            pairs=self.pairs[:, ::-1],
            moments=tuple(pair[::-1] for pair in self.moments),
            placement=np.linalg.inv(self.placement),
            lead=-self.lead,
        )
