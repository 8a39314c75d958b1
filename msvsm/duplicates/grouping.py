"""Choosing the copies to keep. Each stands in only for those that it was compared with, so likeness never chains."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from msvsm.duplicates.comparing import Comparer
from msvsm.duplicates.copies import Copy
from msvsm.duplicates.inspection import MOSTLY, Comparison
from msvsm.duplicates.inspection.merits import FIRST, SECOND
from msvsm.duplicates.overlaps import WORTH_A_LOOK, Overlaps

_MOST = 0.7  # of its keeper's time that a duplicate has; with less it is a clip
_SURELY_ALIKE = 0.8
_MOST_DISAPPOINTMENTS = 2  # doubtful likenesses of one video that may prove false before the rest are passed over
_MOST_PROMOTIONS = 2  # of a keeper that is only slightly better than the last


def stands_in(comparison: Comparison) -> bool:
    """Whether the first copy holds all that the second does, and is the same video."""
    return not comparison.own(SECOND) and min(comparison.shares) >= _MOST and not comparison.inset


class Grouping:
    """Of contents, by digest. `best` has the file that stands for each, and `apart` says which pairs to leave alone."""

    def __init__(
        self, best: Mapping[str, Copy], overlaps: Overlaps, comparer: Comparer, apart: Callable[[str, str], bool]
    ) -> None:
        self._best, self._overlaps, self._comparer, self._apart = best, overlaps, comparer, apart
        self._comparisons = comparer.comparisons
        self._disappointments = Counter[str]()
        self._promotions = Counter[str]()
        self._deposed: set[str] = set()
        self.keepers: dict[str, str] = {}
        """For each content, the one that stands in for it, which may be itself."""

    def choose(self) -> None:
        """In each round the likeliest keepers are compared with all their rivals, and win or give way to a better one.

        So n copies of a video cost a few times n comparisons.
        """
        waiting = sorted(self._best, key=self._promise)
        while waiting := [digest for digest in waiting if digest not in self.keepers]:
            contests, busy = dict[str, list[str]](), set[str]()
            for digest in sorted(waiting, key=lambda one: (one in self._deposed, -self._promotions[one])):
                if digest not in busy:
                    rivals = self._rivals(digest)
                    if busy.isdisjoint(rivals):
                        contests[digest] = rivals
                    busy.update([digest, *rivals])
            self._comparer.compare((digest, rival) for digest, rivals in contests.items() for rival in rivals)
            for digest, rivals in contests.items():
                self._decide(digest, [rival for rival in rivals if (digest, rival) in self._comparisons])

    def versions(self) -> list[list[str]]:
        """The sets of keepers that are mostly the same video."""
        sets: dict[str, set[str]] = {}
        for (a, b), comparison in self._comparisons.items():
            if a < b and self.keepers[a] == a and self.keepers[b] == b and self._are_versions(a, b, comparison):
                joined = sets.get(a, {a}) | sets.get(b, {b})
                sets |= dict.fromkeys(joined, joined)
        return [sorted(members, key=self._promise) for digest, members in sets.items() if digest == min(members)]

    def _are_versions(self, a: str, b: str, comparison: Comparison) -> bool:
        alike = min(comparison.shares) >= MOSTLY or self._overlaps.likeness(a, b) >= _SURELY_ALIKE
        return alike and not comparison.inset and all(comparison.own(side) for side in (FIRST, SECOND))

    def _rivals(self, digest: str) -> list[str]:
        rivals = []
        for other in self._overlaps.others(digest):
            if other in self._best and other not in self.keepers and not self._apart(digest, other):
                hopeful = max(self._disappointments[one] for one in (digest, other)) < _MOST_DISAPPOINTMENTS
                if self._overlaps.likeness(digest, other) >= (WORTH_A_LOOK if hopeful else _SURELY_ALIKE):
                    rivals.append(other)
        return rivals

    def _decide(self, digest: str, rivals: Sequence[str]) -> None:
        if better := [rival for rival in rivals if rival not in self._deposed and self._deposes(rival, digest)]:
            best = min(better, key=lambda one: (*self._standing(one, digest), self._promise(one)))
            self._deposed.add(digest)
            self._promotions[best] = self._promotions[digest] + 1
            return
        self.keepers[digest] = digest
        for rival in rivals:
            if stands_in(comparison := self._comparisons[digest, rival]):
                self.keepers[rival] = digest
            elif min(comparison.shares) < MOSTLY:
                self._disappointments[rival] += 1

    def _deposes(self, rival: str, digest: str) -> bool:
        if not stands_in(self._comparisons[rival, digest]):
            return False
        if not stands_in(self._comparisons[digest, rival]):
            return True
        if self._best[rival].protected != self._best[digest].protected:
            return self._best[rival].protected
        slightly_better = self._standing(rival, digest) < self._standing(digest, rival)
        return slightly_better and self._promotions[digest] < _MOST_PROMOTIONS

    def _standing(self, digest: str, other: str) -> tuple[int, bool, float]:
        """The lower, the better `digest` fares against `other`."""
        comparison = self._comparisons[digest, other]
        return -len(comparison.own(FIRST)), not self._best[digest].protected, -comparison.lead

    def _promise(self, digest: str) -> tuple[object, ...]:
        """What the header suggests. It orders the contests, and settles those that nothing else does."""
        copy = self._best[digest]
        size = -copy.width * copy.height, -round(copy.seconds), -copy.bytes
        return not copy.online, not copy.protected, copy.partly_read, not copy.has_sound, *size, *by_name(copy)


def by_name(copy: Copy) -> tuple[int, str]:
    """The shortest path comes first: "a.mp4" is more likely the original than "a (copy).mp4"."""
    return len(copy.path), copy.path
