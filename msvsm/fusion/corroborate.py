"""The rule of `default`, in which picture and sound bear on each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from msvsm.fusion.base import FusionRule, merged
from msvsm.records import Match, Span
from msvsm.support.scores import score_of, strength_of
from msvsm.timing.spans import agree, excerpt, outside

_EDGE_BLUR = 1.0  # seconds by which a faint sound's edges may fall short
_SLIVER = 0.75  # seconds; a rejected picture of a frame or two is chance, whatever is heard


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
                if not agree(picture, sound, self.tolerance):
                    continue
                score = score_of(strength_of(picture.picture_score) + strength_of(sound.score))
                if not picture.accepted:  # the sound speaks only for the moments in which it is heard
                    shared = picture.query_span.clipped(sound.query_span.padded(_EDGE_BLUR))
                    if score < 0.5 or shared.seconds < max(_SLIVER, picture.query_span.seconds / 2):
                        continue
                    picture = excerpt(picture, shared)
                picture = replace(merged(picture, sound, max(score, picture.score)), accepted=True)
                spans.append(picture.query_span)
            fused.append(picture)
        for sound, spans in zip(sounds, heard, strict=True):
            fused += self._leftovers(sound, spans) if spans else [sound]
        return fused

    def _leftovers(self, sound: Match, seen: list[Span]) -> list[Match]:
        return [excerpt(sound, gap) for gap in outside(sound.query_span, seen, self.overrun) if sound.accepted]


def _retimed(picture: Match, sound: Match) -> Match:
    """Move a still picture's match to the sound's offset, if they are mostly the same stretch of both videos."""
    shared = picture.query_span.clipped(sound.query_span)
    if shared.seconds < picture.query_span.seconds / 2:
        return picture
    moved = excerpt(sound, picture.query_span)
    return replace(picture, ref_start=moved.ref_start, ref_end=moved.ref_end, speed=sound.speed, still=False)
