"""The contract of a fusion rule."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from msvsm.plugins import Plugin
from msvsm.records import Match, Span
from msvsm.timing.spans import excerpt


class FusionRule(Plugin, ABC):
    """Merges matches. It knows nothing of features."""

    @abstractmethod
    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        """Merge all detectors' and views' matches, which share their query and reference."""


def merged(kept: Match, other: Match, score: float) -> Match:
    """`kept` with the evidence of `other` and this score. Evidence of one kind also widens it."""
    if kept.evidence == other.evidence:
        kept = excerpt(kept, Span(min(kept.query_start, other.query_start), max(kept.query_end, other.query_end)))
    return replace(
        kept,
        score=score,
        evidence=kept.evidence if kept.evidence == other.evidence else "picture+sound",
        picture_score=max(kept.picture_score, other.picture_score),
        sound_score=max(kept.sound_score, other.sound_score),
        query_track=kept.query_track or other.query_track,
        ref_track=kept.ref_track or other.ref_track,
    )
