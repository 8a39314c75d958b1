"""Music-like sound from a seed: a melody over a bass line, drums and the hiss of a room."""

from __future__ import annotations

import numpy as np

from msvsm_datasets.standin.clip import SOUND_RATE, Sound

_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))
_WAVE_SAMPLES = 1024


def music(seed: int, samples: int) -> Sound:
    """The first `samples` of the piece that `seed` names; a longer request continues the same piece."""
    rng = np.random.default_rng(seed)
    beat = int(SOUND_RATE * rng.uniform(0.16, 0.3))
    tonic = rng.uniform(180, 330)
    scale = np.array(_SCALES[rng.integers(len(_SCALES))])
    lead, bass = _timbre(rng), _timbre(rng)
    time = np.arange(2 * beat, dtype=np.float32) / np.float32(SOUND_RATE)
    sound = np.zeros(samples + 2 * beat, np.float32)
    for count, start in enumerate(range(0, samples, beat)):
        pitch = tonic * 2 ** (rng.choice(scale) / 12 + rng.integers(2))
        bar = 0.22 * rng.uniform(0.5, 1) * _note(lead, pitch, rng.uniform(4, 12), time)
        if count % 2 == 0:
            bar += 0.16 * _note(bass, tonic / 2 * 2 ** (rng.choice(scale) / 12), 4, time)
        drum = rng.uniform(0, 0.2) * np.exp(-rng.uniform(15, 50) * time)
        sound[start : start + 2 * beat] += bar + (drum + 0.01) * rng.standard_normal(2 * beat, np.float32)
    return sound[:samples]


def _timbre(rng: np.random.Generator) -> Sound:
    """One period of an instrument's wave."""
    harmonics = np.arange(1, 9)
    phase = np.linspace(0, 2 * np.pi, _WAVE_SAMPLES, endpoint=False)
    wave = (rng.uniform(0.2, 1, len(harmonics)) / harmonics) @ np.sin(np.outer(harmonics, phase))
    return (wave / np.abs(wave).max()).astype(np.float32)


def _note(wave: Sound, hertz: float, decay: float, time: Sound) -> Sound:
    envelope = np.exp(-decay * time) * np.minimum(1, 200 * time) * (1 - time / time[-1])
    return wave[(time * (hertz * _WAVE_SAMPLES)).astype(np.intp) % _WAVE_SAMPLES] * envelope
