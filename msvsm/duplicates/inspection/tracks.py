"""Further tracks, and fuller sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msvsm.duplicates.inspection.merits import SIDES, Merit
from msvsm.duplicates.inspection.sound import language_name
from msvsm.media import Facts
from msvsm.media.extras import Extras

_MUFFLED, _FULLER = 9000, 1.7  # Hz below which sound is audibly dull, and how many times higher the other must reach
_SAME_WORDS = 0.9


def track_merits(facts: Sequence[Facts], extras: Sequence[Extras], *, both_heard: bool) -> Iterator[Merit]:
    for side in SIDES:
        ours, theirs = extras[side], extras[1 - side]
        for language in _further_subtitles(facts[side], ours, facts[1 - side], theirs):
            words = f"{language_name(language)} subtitles".lstrip()
            yield Merit(side, words, f"lacks the {words}")
        if ours.pictures > max(1, theirs.pictures):
            yield Merit(side, f"{ours.pictures} picture tracks", "fewer picture tracks")
        if both_heard and ours.channels > theirs.channels > 0:
            words = "stereo sound" if ours.channels == 2 else f"{ours.channels} channels of sound"
            yield Merit(side, words, "mono sound" if theirs.channels == 1 else "fewer channels of sound")
        if both_heard and 0 < theirs.highest_pitch < min(_MUFFLED, ours.highest_pitch / _FULLER):
            yield Merit(side, "clearer sound", f"no sound above {theirs.highest_pitch / 1000:.0f} kHz")


def _further_subtitles(facts: Facts, extras: Extras, other_facts: Facts, other_extras: Extras) -> Iterator[str]:
    """The languages of the tracks that have no counterpart. Text is known by its words, and pictures by language."""
    nothing = frozenset[str]()
    spare = list(
        zip(other_facts.subtitles, other_extras.subtitles or [nothing] * len(other_facts.subtitles), strict=True)
    )
    for language, words in zip(facts.subtitles, extras.subtitles or [nothing] * len(facts.subtitles), strict=True):
        for other_language, other_words in spare:
            if len(words & other_words) >= _SAME_WORDS * len(words) if words else language == other_language:
                spare.remove((other_language, other_words))
                break
        else:
            yield language
