"""Decoding a sound stream into mono samples placed by their time stamps."""

from __future__ import annotations

import av
import numpy as np

from msvsm.media.clips import SOUND_RATE, Sound
from msvsm.media.mixing import mixed_down

_DRIFT = 0.08  # seconds by which stamps may stray from the count of samples before they overrule it
_BATCH_SECONDS = 2  # resampling costs more by the call than by the sample


class SoundTrack:
    """One track's sound at SOUND_RATE, as runs of samples. A late start or a gap is left silent."""

    def __init__(self, start: float) -> None:
        self.reached = start  # the seconds up to which it is complete
        self.opposed = False  # whether a channel was found inverted
        self._runs: list[tuple[int, Sound]] = []

    def put(self, position: int, samples: Sound) -> None:
        self._runs.append((position, samples))
        self.reached = max(self.reached, (position + len(samples)) / SOUND_RATE)

    def samples(self, first: int, end: int) -> Sound:
        sound = np.zeros(end - first, np.float32)
        for position, samples in self._runs:
            start, stop = max(position, first), min(position + len(samples), end)
            if start < stop:
                sound[start - first : stop - first] = samples[start - position : stop - position]
        return sound

    def forget(self, before: float) -> None:
        self._runs = [(at, samples) for at, samples in self._runs if at + len(samples) > before * SOUND_RATE]


class SoundDecoder:
    """Puts one stream's sound on a track. Its packets are stamped in playback time, counted from `origin`."""

    def __init__(self, stream: av.AudioStream, track: SoundTrack, origin: float) -> None:
        self.stream, self.track, self._origin = stream, track, origin
        self.started = False
        self._kind: tuple[int, int, str] | None = None
        self._next_time, self._position = 0.0, 0
        self._waiting = av.AudioFifo()
        self._resampler: av.AudioResampler | None = None

    def feed(self, packet: av.Packet) -> None:
        """An empty packet marks the stream's end."""
        for frame in self.stream.decode(packet):
            rate = frame.sample_rate
            time = self._next_time if frame.time is None else frame.time - self._origin
            kind = rate, frame.layout.nb_channels, frame.format.name
            if kind != self._kind or abs(time - self._next_time) > _DRIFT:
                self._begin_run(kind, time)
            self._next_time += frame.samples / rate
            frame.pts = None
            self._waiting.write(frame)
            if self._waiting.samples >= _BATCH_SECONDS * rate:
                self._resample_waiting()
        if not packet.size:
            self._end_run()

    def _begin_run(self, kind: tuple[int, int, str], time: float) -> None:
        self._end_run()
        self._kind, self._next_time, self._position = kind, time, round(time * SOUND_RATE)
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler(format="flt", layout="mono", rate=SOUND_RATE)
        self.started = True

    def _end_run(self) -> None:
        self._resample_waiting()
        self._resample(None)
        self._resampler = None

    def _resample_waiting(self) -> None:
        if batch := self._waiting.read():
            samples, opposed = mixed_down(batch)
            self.track.opposed |= opposed
            mono = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            mono.sample_rate = batch.sample_rate
            self._resample(mono)

    def _resample(self, frame: av.AudioFrame | None) -> None:
        for piece in self._resampler.resample(frame) if self._resampler else []:
            samples = piece.to_ndarray()[0].astype(np.float32, copy=False)
            self.track.put(self._position, samples)
            self._position += len(samples)
