"""What deduplicating returns, and which of two copies is the better."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cmp_to_key

from msvsm.records import Problem


@dataclass(frozen=True, slots=True)
class Copy:
    """A file in a group of duplicates."""

    path: str
    width: int
    height: int
    seconds: float
    bit_rate: int  # bits a second, of the whole file
    bytes: int
    has_sound: bool
    partly_read: bool = False
    online: bool = True  # False for a file on an unplugged disk
    share: float = 1.0  # how much of this file the group's best copy shows
    reason: str = ""  # why it is the best copy, or why not


@dataclass(frozen=True, slots=True)
class Contained:
    """A clip or a compilation. The files `within` hold `share` of it between them, but are not its duplicates."""

    path: str
    share: float
    within: tuple[str, ...]


@dataclass
class Duplicates:
    """Each group has its best copy first."""

    groups: list[list[Copy]] = field(default_factory=list)
    contained: list[Contained] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: int = 0  # how many were looked at


@dataclass(frozen=True)
class _Merit:
    measure: Callable[[Copy], float]
    slack: float  # the share by which two measures may differ and count as equal
    more: str
    less: str


_MERITS = (
    _Merit(lambda copy: not copy.partly_read, 0, "undamaged", "damaged"),
    _Merit(lambda copy: copy.width * copy.height, 0.03, "higher resolution", "lower resolution"),
    _Merit(lambda copy: copy.seconds + 20, 0.02, "longer", "shorter"),  # equal to within 0.4 s and 2%
    _Merit(lambda copy: copy.has_sound, 0, "has sound", "no sound"),
    _Merit(lambda copy: copy.bit_rate, 0.01, "higher bit rate", "lower bit rate"),
    _Merit(lambda copy: copy.online, 0, "online", "offline"),
    _Merit(lambda copy: copy.bytes, 0, "larger", "smaller"),
)


def best_first(copies: Iterable[Copy]) -> list[Copy]:
    """Of equals, the shortest path comes first: "a.mp4" is more likely the original than "a (copy).mp4"."""
    by_name = sorted(copies, key=lambda copy: (len(copy.path), copy.path))
    return sorted(by_name, key=cmp_to_key(_order))


def difference(copy: Copy, other: Copy) -> str:
    """The first way in which `copy` is better or worse than `other`."""
    return _deciding(copy, other)[1]


def _order(copy: Copy, other: Copy) -> int:
    return -_deciding(copy, other)[0]


def _deciding(copy: Copy, other: Copy) -> tuple[int, str]:
    for merit in _MERITS:
        ours, theirs = merit.measure(copy), merit.measure(other)
        if abs(ours - theirs) > merit.slack * max(ours, theirs):
            return (1, merit.more) if ours > theirs else (-1, merit.less)
    return 0, "same quality"
