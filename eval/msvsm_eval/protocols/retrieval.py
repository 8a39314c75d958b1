"""From the segments that a search finds to one score for each pair of videos, as CC_WEB_VIDEO and FIVR rank them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from msvsm.records import Match, covered_seconds
from msvsm_eval.metrics.segments import by_pair

_REJECTED, _BY_SOUND, _BY_PICTURE = range(3)  # tiers, which are the thirds of the range of scores


def pair_scores(matches: Iterable[Match], *, needs_picture: bool = True) -> list[Match]:
    """One match for each pair of videos, its best, with a score for the pair that grows with the share matched.

    Pairs accepted by picture fill the top third of 0..1, pairs accepted by sound alone the middle, the rest the bottom.
    With `needs_picture`, only the first stay accepted: the same song does not make a duplicate.
    """
    pairs, least = [], _BY_PICTURE if needs_picture else _BY_SOUND
    for segments in by_pair(matches).values():
        tier = max(map(_tier, segments))
        counted = sorted((match for match in segments if _tier(match) == tier), key=lambda match: -match.score)
        strength = share = 0.0
        for count, match in enumerate(counted, start=1):
            before, share = share, _share(counted[:count])
            strength += match.score * (share - before)
        pairs.append(replace(counted[0], score=(tier + strength) / 3, accepted=tier >= least))
    return pairs


def _tier(match: Match) -> int:
    if not match.accepted:
        return _REJECTED
    return _BY_SOUND if match.evidence == "sound" else _BY_PICTURE


def _share(matches: Sequence[Match]) -> float:
    """The mean of the shares of the two videos that `matches` cover."""
    sides = (
        (covered_seconds([match.query_span for match in matches]), matches[0].query_seconds),
        (covered_seconds([match.ref_span for match in matches]), matches[0].ref_seconds),
    )
    return fmean(covered / whole if covered < whole else 1.0 for covered, whole in sides)
