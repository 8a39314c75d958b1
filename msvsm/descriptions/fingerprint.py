"""Sub-fingerprints after Haitsma and Kalker (2002): 32 bits for each 0.37 s of sound, every 11.6 ms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from msvsm.loops.pooling import sum_bands
from msvsm.media import SOUND_RATE, Clip

FRAME, HOP = 2048, 64
STEP_SECONDS = HOP / SOUND_RATE
MARGIN_SECONDS = 0.25  # half a frame, and the frame before
BITS = 32
SILENT = 0  # stands for a frame of silence, which matches nothing

_BAND_EDGES = np.geomspace(300, 2000, BITS + 2)
_QUIETEST = 1e-4  # the power in the bands, all told, of noise some 90 dB below full scale
_BLOCK = 32  # frames that are transformed at once, and then stay in the cache
_TAPS = 4  # transformed frames that each of the others is interpolated from

Spectrum = Callable[[NDArray[np.float32], int], NDArray[np.complex64]]


def librosa_spectrum(sound: NDArray[np.float32], hop: int) -> NDArray[np.complex64]:
    import librosa  # its first call costs seconds

    return librosa.stft(sound, n_fft=FRAME, hop_length=hop, center=False).T


def quick_spectrum(sound: NDArray[np.float32], hop: int) -> NDArray[np.complex64]:
    """The same magnitudes from OpenCV, which is loaded already and takes half of scipy's time."""
    packed = np.zeros((1 + (len(sound) - FRAME) // hop, FRAME + 2), np.float32)
    cv2.dft(sliding_window_view(sound, FRAME)[::hop] * _hann(), packed[:, 1:-1], cv2.DFT_ROWS)
    return packed.view(np.complex64)


def differences(
    clip: Clip, spectrum: Spectrum, pitches: Sequence[float] = (1.0,), stride: int = 1
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The times of the clip's frames, and by frame and pitch the 32 values whose signs are the bits.

    Frame n is centred on n * STEP_SECONDS, whichever clip holds it. A pitch of 1.06 reads sound that was raised
    by that ratio. Silent frames are all zeros. With a `stride`, only one frame in so many is transformed, and the
    energies of the others are interpolated: a frame is 32 hops long, so they change slowly.
    """
    first, last = (math.ceil(time / STEP_SECONDS - 1e-6) for time in clip.span)
    if last <= first or not clip.sound.any():
        return np.empty(0), np.empty((0, len(pitches), BITS), np.float32)
    weights, before = _interpolation(stride), (first - 1) // stride
    taps = weights.shape[1]
    frames = range(before - (taps - 1) // 2, (last - 1) // stride + 1 + taps // 2)
    energy = _energies(clip, spectrum, tuple(pitches), frames, stride * HOP)
    slopes = -np.diff(energy, axis=2).reshape(len(frames), -1)
    wanted = slice(first - 1 - before * stride, last - before * stride)
    filled = (weights @ sliding_window_view(slopes, taps, axis=0).swapaxes(1, 2)).reshape(-1, len(pitches), BITS)
    change = np.diff(filled[wanted], axis=0)
    nearest = (np.arange(first, last) + stride // 2) // stride - frames.start
    change[(energy.sum(axis=2) < _QUIETEST)[nearest]] = 0
    return np.arange(first, last, dtype=float) * STEP_SECONDS, change


def sub_fingerprints(change: NDArray[np.float32]) -> NDArray[np.uint32]:
    return np.packbits(change > 0, axis=-1, bitorder="little").view("<u4")[..., 0]


def _energies(
    clip: Clip, spectrum: Spectrum, pitches: tuple[float, ...], frames: range, hop: int
) -> NDArray[np.float32]:
    """By frame, pitch and band, for the frames that are centred on these multiples of `hop` samples."""
    sound = np.pad(clip.sound, 2 * FRAME)[frames.start * hop + 3 * FRAME // 2 - clip.sound_offset :]
    cuts, bands = _bands(pitches)
    energy = np.empty((len(frames), len(bands)), np.float32)
    for start in range(0, len(energy), _BLOCK):
        own = energy[start : start + _BLOCK]
        waves = spectrum(sound[start * hop : (start + len(own) - 1) * hop + FRAME], hop)
        sum_bands(np.ascontiguousarray(waves, np.complex64), cuts, bands, np.empty(len(cuts)), own)
    return energy.reshape(len(frames), len(pitches), BITS + 1)


@cache
def _interpolation(stride: int) -> NDArray[np.float32]:
    """Lagrange's weights: for each of `stride` steps from a known value, those of the known values around."""
    known = np.arange(_TAPS) - (_TAPS - 1) // 2 if stride > 1 else np.zeros(1)
    powers = np.vander(np.arange(stride) / stride, len(known))
    return (powers @ np.linalg.inv(np.vander(known))).astype(np.float32)


@cache
def _hann() -> NDArray[np.float32]:
    return np.hanning(FRAME + 1)[:-1].astype(np.float32)


@cache
def _bands(pitches: tuple[float, ...]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The bins at which any band starts or ends; and the two of those for each pitch's bands, which share most."""
    edges = np.minimum(np.rint(np.outer(pitches, _BAND_EDGES) * FRAME / SOUND_RATE).astype(int), FRAME // 2)
    cuts = np.unique(edges)
    return cuts, np.searchsorted(cuts, np.column_stack([edges[:, :-1].ravel(), edges[:, 1:].ravel()]))
