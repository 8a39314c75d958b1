"""What deduplicating returns."""

from __future__ import annotations

from dataclasses import dataclass, field

from msvsm.duplicates.inspection import Comparison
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
    protected: bool = False
    frees: int = 0  # the bytes that removing it gives back: none for a link, or a file with another name
    sha256: str = ""

    @property
    def removable(self) -> bool:
        """Whether a plan may take it away, if it is not the first of its group."""
        return self.online and not self.protected


@dataclass(frozen=True, slots=True)
class Version(Copy):
    """One of some files that are mostly the same video, none of which can stand in for another."""

    own: str = ""  # what it has that the others lack


@dataclass(frozen=True, slots=True)
class Contained:
    """A clip or a compilation. The files `within` hold `share` of it between them, but are not its duplicates."""

    path: str
    share: float
    within: tuple[str, ...]


@dataclass
class Duplicates:
    """The first file of each group holds all that the others do. Among `versions`, it stands for its group."""

    groups: list[list[Copy]] = field(default_factory=list)
    contained: list[Contained] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: int = 0  # how many were looked at
    versions: list[list[Version]] = field(default_factory=list)
    copies: dict[str, Copy] = field(default_factory=dict, repr=False)  # by path: all files that were compared
    comparisons: dict[tuple[str, str], Comparison] = field(default_factory=dict, repr=False)  # by `sha256`, both ways
    kept_before: int = 0  # how many files were left out of the groups because the user chose to keep them

    @property
    def spare(self) -> list[Copy]:
        """The files that a plan would remove."""
        return [copy for group in self.groups for copy in group[1:] if copy.removable]
