"""Decoding a sound stream into mono samples placed by their time stamps."""

from __future__ import annotations

import av
import numpy as np
from numpy.typing import NDArray

from msvsm.media.clips import SOUND_RATE
from msvsm.media.clock import Clock

_DRIFT = 0.08  # seconds by which stamps may stray from the count of samples before they overrule it
_BATCH_SECONDS = 2  # resampling costs more by the call than by the sample


class SoundTrack:
    """One stream's sound, as runs of samples. A late start or a gap is left silent."""

    def __init__(self, stream: av.AudioStream, clock: Clock, start: float) -> None:
        self.stream, self._clock = stream, clock
        self.reached = start  # how far `mix_into` is complete
        self._runs: list[tuple[int, NDArray[np.float32]]] = []
        self._kind: tuple[int, int, str] | None = None
        self._next_time, self._position = 0.0, 0
        self._waiting = av.AudioFifo()
        self._resampler: av.AudioResampler | None = None

    def feed(self, packet: av.Packet) -> None:
        for frame in self.stream.decode(packet):
            rate = frame.sample_rate
            seconds = frame.samples / rate
            time = self._clock.time(self.stream.index, frame.time, seconds)
            kind = rate, frame.layout.nb_channels, frame.format.name
            if kind != self._kind or abs(time - self._next_time) > _DRIFT:
                self._begin_run(kind, time)
            self._next_time += seconds
            frame.pts = None
            self._waiting.write(frame)
            if self._waiting.samples >= _BATCH_SECONDS * rate:
                self._resample(self._waiting.read())

    def finish(self) -> None:
        if self._waiting.samples:
            self._resample(self._waiting.read())
        self._resample(None)
        self._resampler = None

    def mix_into(self, sound: NDArray[np.float32], offset: int, keep_from: int) -> None:
        """Add this track to `sound`, which starts `offset` samples in, and forget what ends before `keep_from`."""
        for position, samples in self._runs:
            first, last = max(position, offset), min(position + len(samples), offset + len(sound))
            if first < last:
                sound[first - offset : last - offset] += samples[first - position : last - position]
        self._runs = [(position, samples) for position, samples in self._runs if position + len(samples) > keep_from]

    def _begin_run(self, kind: tuple[int, int, str], time: float) -> None:
        self.finish()
        self._kind, self._next_time, self._position = kind, time, round(time * SOUND_RATE)
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler(format="flt", layout="mono", rate=SOUND_RATE)

    def _resample(self, frame: av.AudioFrame | None) -> None:
        for piece in self._resampler.resample(frame) if self._resampler else []:
            samples = np.nan_to_num(piece.to_ndarray()[0], posinf=0, neginf=0).astype(np.float32, copy=False)
            self._runs.append((self._position, samples))
            self._position += len(samples)
            self.reached = max(self.reached, self._position / SOUND_RATE)
