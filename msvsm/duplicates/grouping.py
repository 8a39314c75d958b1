"""From overlaps to groups of duplicates, and to the clips and compilations that other files contain."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from msvsm.duplicates.copies import Contained, Copy, best_first, difference
from msvsm.duplicates.overlaps import Overlaps

_CONTAINED, _WHOLE = 0.5, 0.8

Copies = Mapping[str, Sequence[Copy]]
"""The files of each content, by digest, with the best first."""


def leaders(copies: Copies, overlaps: Overlaps) -> dict[str, str]:
    """For each content, the best one that it duplicates. Likeness does not chain: each is like its leader itself."""
    digests = {files[0].path: digest for digest, files in copies.items()}
    leader: dict[str, str] = {}
    for best in (digests[copy.path] for copy in best_first(files[0] for files in copies.values())):
        if best not in leader:
            leader[best] = best
            for other in overlaps.others(best):
                if other in copies and other not in leader and overlaps.alike(best, other):
                    leader[other] = best
    return leader


def groups(copies: Copies, overlaps: Overlaps, leader: Mapping[str, str], asked: Collection[str]) -> list[list[Copy]]:
    """The groups that hold one of the contents `asked` about."""
    members: dict[str, list[str]] = {}
    for digest, best in leader.items():
        members.setdefault(best, []).append(digest)
    found = []
    for best, digests in members.items():
        keeper, *twins = copies[best]
        others = best_first(
            replace(copy, share=overlaps.share(digest, [best]), reason=difference(copy, keeper))
            for digest in digests
            for copy in copies[digest]
            if digest != best
        )
        if (twins or others) and any(digest in asked for digest in digests):
            reason = difference(keeper, others[0]) if others else "identical"
            found.append(
                [replace(keeper, reason=reason), *(replace(one, reason="identical") for one in twins), *others]
            )
    return sorted(found, key=lambda group: group[0].path)


def contained(copies: Copies, overlaps: Overlaps, leader: Mapping[str, str], asked: Collection[str]) -> list[Contained]:
    """Those `asked` about that other files hold most of. The best copy stands for its group, on both sides."""
    found = []
    for digest in (digest for digest in asked if leader[digest] == digest):
        holders = [other for other in overlaps.others(digest) if leader.get(other, digest) != digest]
        holders = [other for other in holders if overlaps.share(digest, [other])]
        within = {leader[other] for other in holders}
        share = overlaps.share(digest, holders)
        # A film is not contained in its own excerpts, unless several of them make up nearly all of it.
        sources = [other for other in holders if overlaps.share(other, [digest]) < max(share, _WHOLE)]
        if overlaps.share(digest, sources) >= _CONTAINED or (share >= _WHOLE and len(within) > 1):
            found.append(Contained(copies[digest][0].path, share, tuple(sorted(copies[d][0].path for d in within))))
    return sorted(found, key=lambda one: one.path)
