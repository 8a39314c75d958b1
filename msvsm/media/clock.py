"""From a file's time stamps to seconds of playback."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

_LONGEST_STEP_BACK = 1.0


@dataclass
class Clock:
    """Playback time for the streams of one programme.

    Recordings that were joined end to end restart their stamps, and players run straight through the join. So a
    step back, or one forward by over `longest_pause` seconds, is closed up. With no such limit, nothing is.
    """

    origin: float
    longest_pause: float = math.inf
    reached: float = 0.0
    _origins: dict[int, float] = field(default_factory=dict)
    _expected: dict[int, float] = field(default_factory=dict)

    def time(self, stream: int, stamp: float, seconds: float, *, after_hole: bool = False) -> float:
        """When a packet of `stream` that lasts `seconds` is decoded. The time that a hole took is kept."""
        origin = self._origins.setdefault(stream, self.origin)
        if self._jumps(stream, stamp - origin, after_hole):
            # The first stream to reach a join sets the new origin and the others follow, so they stay in step.
            if self._jumps(stream, stamp - self.origin, after_hole):
                self.origin = stamp - self._expected.get(stream, self.reached)
            origin = self._origins[stream] = self.origin
        self._expected[stream] = stamp - origin + seconds
        self.reached = max(self.reached, self._expected[stream])
        return stamp - origin

    def continued(self, first_stamp: float, reached: float) -> Clock:
        """The clock of the next section, whose stamps may run on from this one's, which played up to `reached`."""
        runs_on = -_LONGEST_STEP_BACK <= first_stamp - self.origin - reached <= self.longest_pause
        return Clock(self.origin if runs_on else first_stamp - reached, self.longest_pause, reached)

    def _jumps(self, stream: int, time: float, after_hole: bool) -> bool:
        if self.longest_pause == math.inf:
            return False
        earliest = self._expected.get(stream, self.reached - self.longest_pause) - _LONGEST_STEP_BACK
        return time < earliest or (time > self.reached + self.longest_pause and not after_hole)
