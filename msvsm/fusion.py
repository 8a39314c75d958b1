"""Rules that merge the detectors' matches between one query and one reference."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from msvsm.plugins import Plugin
from msvsm.records import Match, Span

WHOLE_REPEAT = 0.85  # the share of a copy that another moment of the reference must match, to be a repeat of it


def score_of(strength: float) -> float:
    """The common scale of scores. A strength of 1, just enough to accept, scores 0.5."""
    return max(strength, 0.0) / (1 + max(strength, 0.0))


def strength_of(score: float) -> float:
    return score / max(1 - score, 1e-9)


def excerpt(match: Match, span: Span) -> Match:
    """The part of `match`, or of its continuation, that lies in `span` of the query."""
    ref_start, ref_end = sorted(map(match.ref_time, span))
    return replace(match, query_start=span.start, query_end=span.end, ref_start=ref_start, ref_end=ref_end)


def agree(a: Match, b: Match, tolerance: float) -> bool:
    """Whether two matches overlap in the query, and there point at the same moments of the reference."""
    shared = Span(max(a.query_start, b.query_start), min(a.query_end, b.query_end))
    if shared.seconds <= 0:
        return False
    middle = sum(shared) / 2
    return a.speed * b.speed > 0 and abs(a.ref_time(middle) - b.ref_time(middle)) <= tolerance


def coincide(a: Match, b: Match) -> bool:
    """Whether two matches are mostly the same stretch of both videos. In a still scene their offsets may differ."""
    sides = (a.query_span, b.query_span), (a.ref_span, b.ref_span)
    return a.speed * b.speed > 0 and all(x.overlap(y) > min(x.seconds, y.seconds) / 2 for x, y in sides)


class FusionRule(Plugin, ABC):
    """Merges matches. It knows nothing of features."""

    @abstractmethod
    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        """Merge all detectors' and views' matches, which share their query and reference."""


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
                fused[twin] = _merged(fused[twin], match, max(fused[twin].score, match.score))
        return fused


class Both(Union):
    """A copy needs picture and sound to agree. It gives the fewest false alarms, and misses every dubbed copy."""

    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        return [
            match if match.evidence == "picture+sound" else replace(match, accepted=False, score=match.score / 2)
            for match in super().fuse(matches)
        ]


class Corroborate(FusionRule):
    """Picture and sound that agree in time add their strengths, so two weak matches can make a strong one.

    Sound also fixes the offset of a still picture. Sound that runs on past the picture is a match of its own.
    """

    tolerance: float = Field(0.5, gt=0)
    """Seconds by which the two offsets may differ and still agree."""
    floor: float = Field(0.3, ge=0, le=1)
    """The least score that counts as evidence beside the other kind."""
    overrun: float = Field(3.0, gt=0)
    """Seconds by which sound must outlast the picture to be reported apart."""

    def fuse(self, matches: Sequence[Match]) -> list[Match]:
        ranked = sorted(matches, key=lambda one: -one.score)
        sounds = [match for match in ranked if match.evidence == "sound"]
        heard: list[list[Span]] = [[] for _ in sounds]
        fused = []
        for picture in (match for match in ranked if match.evidence != "sound"):
            for sound, spans in zip(sounds, heard, strict=True):
                if min(picture.score, sound.score) < self.floor:
                    continue
                if picture.still and picture.evidence == "picture" and sound.accepted:
                    picture = _retimed(picture, sound)
                if agree(picture, sound, self.tolerance):
                    score = score_of(strength_of(picture.picture_score) + strength_of(sound.score))
                    picture = _merged(picture, sound, max(score, picture.score))
                    picture = replace(picture, accepted=picture.score >= 0.5)
                    spans.append(picture.query_span)
            fused.append(picture)
        for sound, spans in zip(sounds, heard, strict=True):
            fused += self._leftovers(sound, spans) if spans else [sound]
        return fused

    def _leftovers(self, sound: Match, seen: list[Span]) -> list[Match]:
        gaps, reached = [], sound.query_start
        for span in sorted(seen):
            gaps.append(Span(reached, span.start))
            reached = max(reached, span.end)
        gaps.append(Span(reached, sound.query_end))
        return [excerpt(sound, gap) for gap in gaps if gap.seconds >= self.overrun and sound.accepted]


def _retimed(picture: Match, sound: Match) -> Match:
    """Move a still picture's match to the sound's offset, if they are mostly the same stretch of both videos."""
    shared = Span(max(picture.query_start, sound.query_start), min(picture.query_end, sound.query_end))
    if shared.seconds < picture.query_span.seconds / 2:
        return picture
    moved = excerpt(sound, picture.query_span)
    return replace(picture, ref_start=moved.ref_start, ref_end=moved.ref_end, speed=sound.speed, still=False)


def _merged(kept: Match, other: Match, score: float) -> Match:
    if kept.evidence == other.evidence:
        kept = excerpt(kept, Span(min(kept.query_start, other.query_start), max(kept.query_end, other.query_end)))
    return replace(
        kept,
        score=score,
        evidence=kept.evidence if kept.evidence == other.evidence else "picture+sound",
        picture_score=max(kept.picture_score, other.picture_score),
        sound_score=max(kept.sound_score, other.sound_score),
    )
