"""From a file's time stamps to seconds of playback."""

from __future__ import annotations

from dataclasses import dataclass, field

_LONGEST_GAP = 60.0
_LONGEST_STEP_BACK = 1.0


@dataclass
class Clock:
    """Playback time for the streams of one file.

    Broadcast streams that were joined end to end restart their stamps, and players run straight through the
    join. Where `may_jump`, a step back or a long step forward is closed up; elsewhere a gap is a pause.
    """

    origin: float
    may_jump: bool
    _origins: dict[int, float] = field(default_factory=dict)
    _expected: dict[int, float] = field(default_factory=dict)

    def time(self, stream: int, stamp: float | None, seconds: float) -> float:
        """When a frame of `stream` that lasts `seconds` is shown or heard."""
        expected = self._expected.get(stream, 0.0)
        time = expected if stamp is None else stamp - self._origins.setdefault(stream, self.origin)
        if stamp is not None and self.may_jump and _jumps(time - expected):
            # The first stream to reach a join sets the new origin and the others follow, so they stay in step.
            if _jumps(stamp - self.origin - expected):
                self.origin = stamp - expected
            self._origins[stream] = self.origin
            time = stamp - self.origin
        self._expected[stream] = time + seconds
        return time


def _jumps(step: float) -> bool:
    return not -_LONGEST_STEP_BACK <= step <= _LONGEST_GAP
