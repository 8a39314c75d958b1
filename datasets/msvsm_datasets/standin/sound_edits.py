"""Edits of sound alone, each at a given strength."""

from __future__ import annotations

from dataclasses import replace

import av
import av.filter
import numpy as np
from scipy import signal

from msvsm_datasets.standin.clip import SAMPLES_A_FRAME, SOUND_RATE, Clip, Sound, resampled
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.music import music

_TOP_HERTZ = 8000


def hiss(clip: Clip, rng: Random, level: float) -> Clip:
    """Under white noise whose amplitude is `level` times the sound's."""
    return _mixed(clip, rng.standard_normal(len(clip.sound)), level)


def under_music(clip: Clip, rng: Random, level: float) -> Clip:
    return _mixed(clip, music(int(rng.integers(2**63)), len(clip.sound)), level)


def low_pass(clip: Clip, rng: Random, octaves: float) -> Clip:
    """Cut off so many octaves below 8 kHz."""
    sections = signal.butter(8, _TOP_HERTZ / 2**octaves, fs=SOUND_RATE, output="sos")
    return replace(clip, sound=signal.sosfilt(sections, clip.sound).astype(np.float32))


def reverberation(clip: Clip, rng: Random, seconds: float) -> Clip:
    """In a room whose echoes fall by 60 dB in `seconds`, and grow with that time: at 1 s they are as loud as it."""
    time = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    room = rng.standard_normal(len(time)) * 10 ** (-3 * time / seconds)
    return _mixed(clip, signal.fftconvolve(clip.sound, room)[: len(clip.sound)], np.sqrt(seconds))


def pitch(clip: Clip, rng: Random, semitones: float) -> Clip:
    """Higher or lower, at the same tempo."""
    ratio = 2 ** (rng.choice((-1, 1)) * semitones / 12)
    return replace(clip, sound=resampled(_stretched(clip.sound, 1 / ratio), ratio, len(clip.sound)))


def tempo(clip: Clip, rng: Random, factor: float) -> Clip:
    """Faster, at the same pitch."""
    frames = clip.played(factor).frames
    return Clip(frames, resampled(_stretched(clip.sound, factor), 1, len(frames) * SAMPLES_A_FRAME))


def _mixed(clip: Clip, other: np.ndarray, level: float) -> Clip:
    """The sum is as loud as the sound was, so that it does not clip."""
    mix = clip.sound + other * (level * clip.sound.std() / max(float(other.std()), 1e-9))
    return replace(clip, sound=(mix / np.hypot(1, level)).astype(np.float32))


def _stretched(sound: Sound, factor: float) -> Sound:
    """`factor` times as fast at the same pitch, by FFmpeg's `atempo`."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=SOUND_RATE, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(factor)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
    frame.sample_rate = SOUND_RATE
    graph.push(frame)
    graph.push(None)
    pieces = []
    try:
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(pieces)
