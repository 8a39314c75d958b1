"""What can be heard in each copy that cannot in the other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from msvsm.duplicates.inspection.merits import SIDES, Merit, at, lasting, runs
from msvsm.duplicates.routes import Route
from msvsm.media import SOUND_RATE, Facts, Needs, Source
from msvsm.records import Span

Bands = np.ndarray
"""Decibels, with a row for each frame and a column for each band."""

_FRAME, _HOP = 512, 106  # samples
_RATE = SOUND_RATE / _HOP  # frames a second
_EDGES = np.unique(np.rint(np.geomspace(120, 2400, 25) * _FRAME / SOUND_RATE).astype(int))
_SILENCE = -65.0  # decibels below full scale, in a band
_RANGE = 35.0  # decibels below a track's loud parts, under which only the codecs' noise differs
_MOST_LAG = 0.6  # seconds by which sound may have slipped against the picture
_STRETCH = 1.0  # seconds that are judged together
_MOST_GAIN = 8.0  # decibels
_LOUDER = 6.0  # decibels by which a band must exceed the other copy's to hold something more
_MORE, _UNLIKE = 0.08, 0.55  # the share of audible bands that do; the correlation below which two sounds differ
_SHORTEST = 0.75  # seconds
_LANGUAGES = {
    "ara": "Arabic", "chi": "Chinese", "zho": "Chinese", "dut": "Dutch", "nld": "Dutch", "eng": "English",
    "fre": "French", "fra": "French", "ger": "German", "deu": "German", "hin": "Hindi", "ita": "Italian",
    "jpn": "Japanese", "kor": "Korean", "pol": "Polish", "por": "Portuguese", "rus": "Russian", "spa": "Spanish",
    "swe": "Swedish", "tur": "Turkish",
}  # fmt: skip


def language_name(code: str) -> str:
    """Of a code in ISO 639-2. Nothing for one that is not stated."""
    return _LANGUAGES.get(code, code) if code.isalpha() and code != "und" else ""


def listen(source: Source) -> dict[int, Bands]:
    """Each track that says something of its own, by its number. Silent tracks are left out."""
    pieces: dict[int, list[tuple[int, Bands]]] = {}
    frames = 0
    for clips in source.clips({"": Needs(sound=True, margin=_FRAME / SOUND_RATE)}) if source.facts().has_sound else ():
        first, frames = (round(time * _RATE) for time in clips[""].span)
        for number, clip in clips[""].tracks.items():
            padded = np.pad(clip.sound, (_FRAME // 2, 2 * _FRAME))
            windows = sliding_window_view(padded, _FRAME)[max(0, first * _HOP - clip.sound_offset) :: _HOP]
            spectra = np.fft.rfft(windows[: frames - first] * np.hanning(_FRAME).astype(np.float32)) * (4 / _FRAME)
            power = np.add.reduceat(np.square(np.abs(spectra)), _EDGES, axis=1)[:, :-1]
            pieces.setdefault(number, []).append((first, 10 * np.log10(power + 1e-12)))
    tracks = {number: np.full((frames, len(_EDGES) - 1), -120, np.float32) for number in pieces}
    for number, own in pieces.items():
        for first, bands in own:
            tracks[number][first : first + len(bands)] = bands
    return {number: bands for number, bands in tracks.items() if (bands.max(axis=1) > _SILENCE).sum() > _RATE / 4}


def own_sound(ours: Bands, others: Sequence[Bands], times: np.ndarray) -> tuple[tuple[Span, ...], bool]:
    """Where a track has sound that none of `others` has, and whether one of them has it anywhere.

    `times` has the others' time for each of its frames, or NaN where they have none.
    """
    floor = _floor(ours)
    audible = ours.max(axis=1) > floor + 6
    own = audible.copy()
    for theirs in others:
        own &= _departs(ours, _in_step(ours, theirs, times), floor)
    heard = runs((Span(n / _RATE, (n + 1) / _RATE) for n in np.flatnonzero(own)), _SHORTEST, gap=0.3)
    return runs(heard, gap=2), bool(own.sum() < 0.5 * audible.sum())


def sound_merits(
    tracks: Sequence[Mapping[int, Bands]], facts: Sequence[Facts], route: Route, own_time: Sequence[Sequence[Span]]
) -> list[Merit]:
    """Sound in a copy's `own_time` goes without saying."""
    merits, laid_over = [], set()
    for side in SIDES:
        others = list(tracks[1 - side].values())
        for number, bands in tracks[side].items():
            times = other_times(len(bands), route, side)
            spans, mostly_shared = own_sound(bands, others, times)
            if spans and not others:
                merits.append(Merit(side, "sound", "silent" if facts[1 - side].has_sound else "no sound", spans=spans))
            elif spans := tuple(one for one in spans if _seconds_outside(one, own_time[side]) >= _SHORTEST):
                name = _track_name(number, facts[side], facts[1 - side])
                words = f"{lasting(spans)} of its own sound{at(spans)}" if mostly_shared else name
                lack = f"lacks {lasting(spans)} of sound" if mostly_shared else f"no {name.removeprefix('its own ')}"
                merits.append(Merit(side, words, lack, spans=spans))
                if len(tracks[side]) <= len(others) and _sounds_during(others[0], times, spans):
                    laid_over.add(side)
    # Music without the voice that the other copy lays over it is a sound of its own too.
    plain = (1 - side for side in laid_over if all(merit.side == side for merit in merits))
    return [*merits, *(Merit(side, "the sound with nothing laid over it", "") for side in plain)]


def other_times(frames: int, route: Route, side: int) -> np.ndarray:
    """For each frame of the sound on one side of `route`, the time on the other side; NaN where there is none."""
    own, other = np.arange(frames) / _RATE, np.full(frames, np.nan)
    for number, (span, alignment) in enumerate(route.legs):
        span = Span(span.start if number else -1e6, span.end if number < len(route.legs) - 1 else 1e6)
        start, end = alignment.ref_span(span) if side else span
        on_leg = (own >= start) & (own < end)
        other[on_leg] = (alignment.query_time if side else alignment.ref_time)(own[on_leg])
    return other


def _seconds_outside(span: Span, others: Sequence[Span]) -> float:
    return span.seconds - sum(span.overlap(other.padded(_STRETCH / 2)) for other in others)


def _track_name(number: int, facts: Facts, other: Facts) -> str:
    language = language_name(facts.languages[number - 1]) if number <= len(facts.languages) else ""
    if language and language not in map(language_name, other.languages):
        return f"{language} sound"
    return f"sound track {number}" if number > 1 else "its own sound"


def _floor(bands: Bands) -> float:
    return max(_SILENCE, float(np.quantile(bands.max(axis=1), 0.95)) - _RANGE)


def _sounds_during(theirs: Bands, times: np.ndarray, spans: Sequence[Span]) -> bool:
    """Whether their track is heard for most of our `spans`."""
    during = np.concatenate([times[round(start * _RATE) : round(end * _RATE)] for start, end in spans])
    return bool(np.mean(_frames_at(theirs, during).max(axis=1) > _floor(theirs)) > 0.6)


def _frames_at(bands: Bands, times: np.ndarray) -> Bands:
    """Silence where there is none."""
    places = np.rint(np.nan_to_num(times, nan=-1) * _RATE).astype(int)
    inside = (places >= 0) & (places < len(bands))
    return np.where(inside[:, None], bands[places * inside], np.float32(-120))


def _in_step(ours: Bands, theirs: Bands, times: np.ndarray) -> Bands:
    """Their frames for each of ours, at the lag that fits each half minute best. Silence where they have none."""

    def changes(bands: Bands) -> Bands:
        levels = np.maximum(bands, _SILENCE)
        return np.clip(levels[3:] - levels[:-3], -10, 10)

    reach, parts = round(_MOST_LAG * _RATE), []
    lags = sorted(np.arange(-reach, reach + 1) / _RATE, key=abs)
    for part in np.array_split(np.arange(len(ours)), max(1, round(len(ours) / _RATE / 30))):
        own, options = changes(ours[part]), [_frames_at(theirs, times[part] + lag) for lag in lags]
        parts.append(options[int(np.argmax([np.vdot(own, changes(one)) for one in options]))])
    return np.concatenate(parts)


def _departs(ours: Bands, theirs: Bands, floor: float) -> np.ndarray:
    """For each of our frames, whether the other copy has less there, or something else."""

    def around(values: np.ndarray, seconds: float = _STRETCH) -> np.ndarray:
        columns = values.astype(np.float32).reshape(len(ours), -1)
        return cv2.blur(columns, (1, round(seconds * _RATE))).reshape(values.shape)

    both = (ours > floor) & (theirs > -100)
    if not both.any():
        return np.ones(len(ours), bool)
    # An equaliser changes each band's level, and a compressor each moment's. Neither makes another sound.
    gaps = np.ma.masked_array(ours - theirs, ~both)
    by_band = np.ma.median(gaps, axis=0).filled(np.ma.median(gaps))
    by_moment = around(np.ma.median(gaps - by_band, axis=1).filled(0).clip(-_MOST_GAIN, _MOST_GAIN), _STRETCH / 4)
    ours, theirs = np.maximum(ours, floor), np.maximum(theirs + by_band + by_moment[:, None], floor)
    audible = around(((ours > floor) | (theirs > floor)).sum(axis=1)) + 1
    more, less = (
        around((x > cv2.dilate(y, np.ones((5, 1))) + _LOUDER).sum(axis=1)) / audible > _MORE
        for x, y in ((ours, theirs), (theirs, ours))
    )
    a, b = ours - around(ours), theirs - around(theirs)
    own, other, shared = (around(products.sum(axis=1), 2 * _STRETCH) for products in (a * a, b * b, a * b))
    unlike = (shared < _UNLIKE * np.sqrt(np.abs(own * other))) & (np.minimum(own, other) > ours.shape[1])
    return more | less | unlike
