"""Rules that take each detector at its word."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from msvsm.fusion.base import FusionRule, merged
from msvsm.records import Match
from msvsm.timing.spans import agree, coincide


class Union(FusionRule):
    """A copy by any detector is a copy. Matches that agree or coincide become one, whose times are the picture's."""

    tolerance: float = Field(3.0, gt=0)
    """Seconds by which two matches' offsets may differ and still agree."""

    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        fused: list[Match] = []
        for match in sorted(matches, key=lambda one: (not one.accepted, one.evidence != "picture", -one.score)):
            twins = (n for n, kept in enumerate(fused) if agree(kept, match, self.tolerance) or coincide(kept, match))
            if (twin := next(twins, None)) is None:
                fused.append(match)
            elif match.accepted == fused[twin].accepted:
                fused[twin] = merged(fused[twin], match, max(fused[twin].score, match.score))
        return fused


class Both(Union):
    """A copy needs picture and sound to agree. It gives the fewest false alarms, and misses every dubbed copy."""

    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        return [
            match if match.evidence == "picture+sound" else replace(match, accepted=False, score=match.score / 2)
            for match in super().fuse(matches)
        ]
