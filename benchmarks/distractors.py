"""Synthetic videos' descriptions, for filling an index past the real footage.

Their statistics follow real ones, though no real video is in them. They start from real footage that has been
turned into its negative, with its sound reversed. Each signature is then spliced from those of two points and
blurred by a few flipped bits, and each sub-fingerprint from those of two moments.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from msvsm import load_config
from msvsm.describe import Described
from msvsm.descriptions.base import joined
from msvsm.media import VideoFile

_LOW_HALF = 0xFFFF
_SEEING = "picture", "picture.verifier"


class Distractors:
    def __init__(self, videos: Sequence[Path]) -> None:
        detectors = load_config("default").describers
        pictures, sounds = [], []
        for path in videos:
            clips = next(VideoFile(path).clips({slot: one.needs() for slot, one in detectors.items()}))
            picture, sound = clips["picture"], clips["sound"]
            negatives = {
                slot: replace(clips[slot], frames=[255 - one for one in clips[slot].frames]) for slot in _SEEING
            }
            pictures.append(
                (picture.span.seconds, {slot: detectors[slot].describe(negatives[slot]) for slot in _SEEING})
            )
            sounds.append(detectors["sound"].describe(replace(sound, sound=sound.sound[::-1].copy()))["bits"])
        self._pictures, self._bits = pictures, np.concatenate(sounds)
        self._signatures = np.concatenate([shot["picture"]["signatures"] for _, shot in pictures])
        self._block_seconds = 8 * 64 / 5512

    def make(self, seconds: float, seed: int) -> Described:
        """A video of about `seconds`, with sound throughout."""
        rng, end, shots = np.random.default_rng(seed), 0.0, []
        while end < seconds:
            length, shot = self._pictures[rng.integers(len(self._pictures))]
            shots.append({slot: {**arrays, "times": arrays["times"] + end} for slot, arrays in shot.items()})
            end += length
        picture, thumbnails = (joined([shot[slot] for shot in shots]) for slot in _SEEING)
        count = len(picture["signatures"])
        high, low = (self._signatures[rng.integers(len(self._signatures), size=count)] for _ in range(2))
        noise = np.bitwise_and.reduce(rng.integers(1 << 64, size=(3, count), dtype=np.uint64))  # one bit in eight
        picture["signatures"] = (high >> 32 << 32 | low << 32 >> 32) ^ noise
        blocks = np.arange(int(end / self._block_seconds))
        high, low = (self._bits.take(blocks + rng.integers(len(self._bits)), axis=0, mode="wrap") for _ in range(2))
        sound = {"times": blocks * self._block_seconds, "bits": high >> 16 << 16 | low & _LOW_HALF}
        return Described({"picture": picture, "picture.verifier": thumbnails, "sound": sound}, end)
