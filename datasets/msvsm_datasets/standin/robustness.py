"""The videos of `msvsm-eval robustness`: the same excerpts under each edit, alone, at each of its strengths.

A query has only the track that was edited, so that the other cannot answer for it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from msvsm.errors import ConfigError
from msvsm.records import Match
from msvsm_datasets.custom import TRUTH_FILE, truth_table
from msvsm_datasets.robustness import SCALES_FILE, Scale
from msvsm_datasets.standin import edits, sound_edits
from msvsm_datasets.standin.clip import FPS, HEIGHT, WIDTH, Clip, Encoding, encoded
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import Cut, File, Passage, Plan, Reader, Source, Video, shuffled, some_stretch

_MARGIN = 4 * FPS  # a reference is this much longer than its excerpt
_PLAIN = {"picture": Encoding(sound_kbps=0, crf=23), "sound": Encoding(kbps=0)}


class Graded(NamedTuple):
    """An edit that has a strength. It changes the clip, or else how that is encoded."""

    track: str
    unit: str
    strengths: tuple[float, ...]  # rising; the first changes nothing
    change: Callable[[Clip, Random, float], Clip] | None = None
    encoding: Callable[[Encoding, float], Encoding] | None = None
    is_speed: bool = False  # whether the strength is a speed, which shortens the copy


def _faster(clip: Clip, rng: Random, speed: float) -> Clip:
    return clip.played(speed)


def _compressed(encoding: Encoding, crf: float) -> Encoding:
    return replace(encoding, crf=crf)


def _smaller(encoding: Encoding, factor: float) -> Encoding:
    return replace(encoding, size=(2 * round(WIDTH / factor / 2), 2 * round(HEIGHT / factor / 2)))


GRADED = {
    "crop": Graded("picture", "Share of the width cut", (0, 0.1, 0.2, 0.35, 0.5, 0.65), edits.crop),
    "inset": Graded("picture", "Times narrower than the frame", (1, 1.5, 2, 3, 4, 6), edits.inset),
    "overlay": Graded("picture", "Share of the frame hidden", (0, 0.1, 0.25, 0.4, 0.55, 0.7), edits.overlay),
    "rotation": Graded("picture", "Degrees", (0, 3, 8, 15, 25, 45), edits.rotation),
    "blur": Graded("picture", "Gaussian σ (pixels)", (0, 1, 2, 4, 7, 12), edits.blur),
    "noise": Graded("picture", "Deviation (grey levels)", (0, 10, 20, 40, 60, 90), edits.noise),
    "gamma": Graded("picture", "Exponent, or its inverse", (1, 1.5, 2, 3, 5, 8), edits.gamma),
    "resize": Graded("picture", "Times smaller", (1, 2, 3, 5, 8, 12), encoding=_smaller),
    "compression": Graded("picture", "H.264 CRF", (23, 30, 36, 41, 46, 51), encoding=_compressed),
    "speed": Graded("picture", "Times as fast", (1, 1.1, 1.25, 1.5, 2, 2.5), _faster, is_speed=True),
    "hiss": Graded("sound", "Noise amplitude / sound's", (0, 0.1, 0.3, 1, 2, 4), sound_edits.hiss),
    "music": Graded("sound", "Music amplitude / sound's", (0, 0.25, 0.5, 1, 2, 4), sound_edits.under_music),
    "low-pass": Graded("sound", "Octaves cut below 8 kHz", (0, 2, 3, 4, 5, 6), sound_edits.low_pass),
    "reverberation": Graded("sound", "Seconds to fall 60 dB", (0, 0.25, 0.5, 1, 2, 4), sound_edits.reverberation),
    "pitch": Graded("sound", "Semitones", (0, 0.25, 0.5, 1, 2, 4), sound_edits.pitch),
    "tempo": Graded("sound", "Times as fast", (1, 1.02, 1.05, 1.1, 1.25, 1.5), sound_edits.tempo, is_speed=True),
}


def edits_named(names: Iterable[str]) -> tuple[str, ...]:
    """The edits that `--edit` means; `picture` and `sound` each mean all of theirs. With no names, all."""
    chosen: list[str] = []
    for name in names:
        spelling = re.sub(r"[\s_]+", "-", name.strip().lower())
        if not (meant := [edit for edit, graded in GRADED.items() if spelling in (edit, graded.track)]):
            raise ConfigError(f"--edit {name}: no such edit; there are {', '.join(GRADED)}, or all picture or sound")
        chosen += meant
    return tuple(dict.fromkeys(chosen or GRADED))


@dataclass(frozen=True)
class _EditedCopy:
    path: str
    cut: Cut
    edit: str
    strength: float
    seed: int  # the same at each strength, so that only the strength differs

    def render(self, read: Reader) -> bytes:
        graded, rng = GRADED[self.edit], np.random.default_rng(self.seed)
        clip, encoding = Passage([self.cut]).render(read, rng), _PLAIN[graded.track]
        if self.strength != graded.strengths[0]:
            clip = graded.change(clip, rng, self.strength) if graded.change else clip
            encoding = graded.encoding(encoding, self.strength) if graded.encoding else encoding
        return encoded([clip], ".mp4", encoding)


@dataclass(frozen=True)
class RobustnessRecipe:
    edits: Sequence[str]
    copies: int  # at each strength, each of its own reference
    seconds: int  # of an excerpt, before any change of speed

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        """With few or short sources there are fewer or shorter copies."""
        plan, truth, wanted = Plan(), [], self.seconds * FPS
        scales = {edit: _scale(edit) for edit in self.edits}
        steps = {
            label: (edit, strength)
            for edit, scale in scales.items()
            for strength, label in zip(scale.strengths, scale.labels, strict=True)
        }
        long_first = sorted(shuffled(sources, rng), key=lambda source: -min(source.frames, wanted + _MARGIN))
        by_scene = {source.scene: source for source in reversed(long_first)}
        chosen = [source for source in long_first if by_scene[source.scene] is source][: self.copies]
        for number, source in enumerate(chosen, start=1):
            stretch, ref, seed = some_stretch(source, wanted + _MARGIN, rng), f"ref{number}", int(rng.integers(2**63))
            frames = min(wanted, stretch.frames)
            cut = Cut(stretch, int(rng.integers(stretch.frames - frames + 1)), frames)
            batch: list[File] = [Video(f"refs/{ref}.mp4", [Passage([stretch.whole()])], seed)]
            plan.batches.append(batch)
            for label, (edit, strength) in steps.items():
                query = f"{label.replace(' ', '-')}-of-{ref}"
                batch.append(_EditedCopy(f"queries/{query}.mp4", cut, edit, strength, seed))
                seconds = round(frames / (strength if GRADED[edit].is_speed else 1)) / FPS
                truth.append((Match(query, ref, 0, seconds, cut.first / FPS, (cut.first + frames) / FPS), label))
        plan.annotations[SCALES_FILE] = json.dumps({edit: scale._asdict() for edit, scale in scales.items()}, indent=1)
        plan.annotations[TRUTH_FILE] = truth_table([], truth).decode()
        return plan


def _scale(edit: str) -> Scale:
    """All the edits of a track share their unedited copies."""
    track, unit, strengths, *_ = GRADED[edit]
    return Scale(track, unit, strengths, (f"unedited {track}", *(f"{edit} {one:g}" for one in strengths[1:])))
