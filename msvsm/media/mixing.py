"""Mixing channels down to one, and telling which sound tracks only repeat another."""

from __future__ import annotations

from collections.abc import Mapping

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from msvsm.media.clips import SOUND_RATE, Sound

_GAINS = {"FL": 0.5**0.5, "FR": 0.5**0.5, "FC": 1.0, "LFE": 0.0}  # the usual downmix; any other channel gets a half
_OPPOSED = -0.5  # the correlation with the channels before it below which a channel is taken for inverted
_FRAME, _HOP = 2048, 1024  # samples: long enough to hide the few milliseconds by which codecs delay a track
_BAND_EDGES = np.rint(np.geomspace(300, 2000, 25) * _FRAME / SOUND_RATE).astype(int)
_STRETCH = 11  # frames, about two seconds: the shortest difference that makes a track its own
_SAME = 0.8  # the correlation of two tracks' spectral changes from which they say the same
_SILENCE = 1e-3  # power in a band, some 70 dB below full scale


def mixed_down(frame: av.AudioFrame) -> tuple[Sound, bool]:
    """A frame's channels as one, and whether any had to be inverted so as not to cancel the others."""
    stored = frame.to_ndarray()
    channels: np.ndarray = stored if frame.format.is_planar else stored.reshape(-1, frame.layout.nb_channels).T
    if stored.dtype.kind == "f":
        channels = channels.astype(np.float32, copy=False)
        channels = channels if np.isfinite(channels).all() else np.nan_to_num(channels, posinf=0, neginf=0)
    else:
        full_scale = np.float32(1 << (8 * stored.itemsize - 1))
        channels = channels.astype(np.float32, order="C") / full_scale - np.float32(stored.dtype.kind == "u")
    mix, opposed = np.zeros(frame.samples, np.float32), False
    for number, channel in enumerate(frame.layout.channels):
        samples = channels[number]
        inverted = bool(mix @ samples < _OPPOSED * np.linalg.norm(mix) * np.linalg.norm(samples))
        mix += samples * np.float32(_GAINS.get(channel.name, 0.5) * (-1 if inverted else 1))
        opposed |= inverted
    return mix, opposed


def distinct(tracks: Mapping[int, Sound]) -> dict[int, Sound]:
    """The first track, and each later one that holds something that no earlier one does. All are of one length."""
    first, *later = tracks
    if not later or len(tracks[first]) < _FRAME + _HOP:
        return {first: tracks[first]}
    kept = {first: _changes(tracks[first])}
    for number in later:
        changes = _changes(tracks[number])
        if changes.any() and not any(_repeats(changes, earlier) for earlier in kept.values()):
            kept[number] = changes
    return {number: tracks[number] for number in kept}


def _changes(sound: Sound) -> NDArray[np.floating]:
    """How the loudness of each band changes from frame to frame, in units that no gain or equaliser alters."""
    power = np.abs(np.fft.rfft(sliding_window_view(sound, _FRAME)[::_HOP] * np.hanning(_FRAME))) ** 2
    bands = np.add.reduceat(power, _BAND_EDGES, axis=1)[:, :-1]
    # Far below the loud parts, only the codecs' noise differs.
    return np.diff(np.log(np.maximum(bands, max(_SILENCE, 1e-2 * bands.mean()))), axis=0)


def _repeats(changes: NDArray[np.floating], earlier: NDArray[np.floating]) -> bool:
    def by_stretch(products: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.convolve(products.sum(axis=1), np.ones(_STRETCH), "valid")

    own, other, shared = by_stretch(changes**2), by_stretch(earlier**2), by_stretch(changes * earlier)
    heard = own > 0.05 * own.mean()
    return bool((shared > _SAME * np.sqrt(own * other))[heard].all())
