"""What one of two copies has over the other."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msvsm.records import Span

FIRST, SECOND = SIDES = 0, 1
_MOST_PLACES = 3


@dataclass(frozen=True, slots=True)
class Merit:
    """`words` describe the copy on `side`, and `lack` the other one."""

    side: int
    words: str
    lack: str
    own: bool = True  # whether deleting the copy would lose it; if not, it only breaks a tie
    spans: tuple[Span, ...] = ()  # where it is, in that copy


def of_both(words: str, spans: Sequence[Iterable[Span]] = ((), ())) -> list[Merit]:
    """A difference that makes neither copy the better."""
    return [Merit(side, words + at(tuple(spans[side])), "", spans=tuple(spans[side])) for side in SIDES]


def at(spans: Sequence[Span]) -> str:
    """Where some stretches start, as in " at 0:25 and 1:02:03"."""
    times = [_clock(span.start) for span in spans[:_MOST_PLACES]]
    times += [f"{len(spans) - _MOST_PLACES} more"] if len(spans) > _MOST_PLACES else []
    return f" at {', '.join(times[:-1])}{' and ' * (len(times) > 1)}{times[-1]}" if times else ""


def lasting(spans: Iterable[Span]) -> str:
    seconds = sum(span.seconds for span in spans)
    return f"{seconds:.{int(seconds < 2)}f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def runs(spans: Iterable[Span], shortest: float = 0.0, gap: float = 0.1) -> tuple[Span, ...]:
    """`spans` joined where at most `gap` seconds part them, less the results that are under `shortest`."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end + gap:
            span = Span(joined[-1].start, max(span.end, joined.pop().end))
        joined.append(span)
    return tuple(span for span in joined if span.seconds >= shortest - 1e-6)


def _clock(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"
