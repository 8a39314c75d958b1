"""From the chosen keepers to what the user is told: groups, versions, and the clips that other files contain."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from msvsm.duplicates.copies import Contained, Copy, Version
from msvsm.duplicates.inspection import Comparison
from msvsm.duplicates.inspection.merits import FIRST
from msvsm.duplicates.overlaps import Overlaps

IDENTICAL = "identical"
_CONTAINED, _WHOLE = 0.5, 0.8
_MOST_REASONS = 4

Copies = Mapping[str, Sequence[Copy]]
"""The files of each content, by digest, with the best first."""
Comparisons = Mapping[tuple[str, str], Comparison]


def groups(copies: Copies, keepers: Mapping[str, str], comparisons: Comparisons, asked: set[str]) -> list[list[Copy]]:
    """The groups that hold one of the contents `asked` about."""
    members: dict[str, list[str]] = {}
    for digest, best in keepers.items():
        members.setdefault(best, []).extend([] if digest == best else [digest])
    found = []
    for best, digests in members.items():
        keeper, *twins = copies[best]
        if not (twins or digests) or asked.isdisjoint([best, *digests]):
            continue
        merits = {digest: comparisons[best, digest].of(FIRST) for digest in digests}
        others = [
            replace(
                copy,
                share=comparisons[digest, best].shares[FIRST],
                reason=_in_words(merit.lack for merit in merits[digest]) or "no better in picture or sound",
            )
            for digest in sorted(digests, key=lambda one: (len(merits[one]), copies[one][0].path))
            for copy in copies[digest]
        ]
        reason = _in_words(merit.words for own in merits.values() for merit in own)
        keeper = replace(keeper, reason=reason or ("as good as any" if others else IDENTICAL))
        found.append([keeper, *(replace(twin, reason=IDENTICAL) for twin in twins), *others])
    return sorted(found, key=lambda group: group[0].path)


def versions(copies: Copies, sets: Iterable[Sequence[str]], comparisons: Comparisons) -> list[list[Version]]:
    """Each version with what it has over the others of its set, the commonest first."""

    def own(digest: str, others: Sequence[str]) -> str:
        compared = (comparisons[digest, other] for other in others if (digest, other) in comparisons)
        words = [merit.words for comparison in compared for merit in comparison.own(FIRST)]
        return _in_words(sorted(words, key=lambda one: -words.count(one)))

    found = [[Version(**asdict(copies[digest][0]), own=own(digest, members)) for digest in members] for members in sets]
    return sorted(found, key=lambda members: members[0].path)


def contained(
    copies: Copies,
    overlaps: Overlaps,
    keepers: Mapping[str, str],
    asked: Collection[str],
    related: Callable[[str, str], bool],
) -> Iterator[Contained]:
    """Those `asked` about that other files hold most of, unless they are `related` in another way.

    The best copy stands for its group, on both sides.
    """
    for digest in sorted((one for one in asked if keepers[one] == one), key=lambda one: copies[one][0].path):
        holders = [other for other in overlaps.others(digest) if keepers.get(other, digest) != digest]
        holders = [
            other for other in holders if not related(digest, keepers[other]) and overlaps.share(digest, [other])
        ]
        within = {keepers[other] for other in holders}
        share = overlaps.share(digest, holders)
        # A film is not contained in its own excerpts, unless several of them make up nearly all of it.
        sources = [other for other in holders if overlaps.share(other, [digest]) < max(share, _WHOLE)]
        if overlaps.share(digest, sources) >= _CONTAINED or (share >= _WHOLE and len(within) > 1):
            yield Contained(copies[digest][0].path, share, tuple(sorted(copies[one][0].path for one in within)))


def _in_words(phrases: Iterable[str]) -> str:
    """Each once, and not "a little sharper" beside "sharper"."""
    distinct = dict.fromkeys(filter(None, phrases))
    return "; ".join(
        [one for one in distinct if one.removeprefix("a little ") not in distinct.keys() - {one}][:_MOST_REASONS]
    )
