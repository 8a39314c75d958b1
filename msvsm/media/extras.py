"""What a file holds that its small frames and its mono sound do not show: the sound's fullness, and subtitles."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import av
import numpy as np
from av.container import InputContainer

from msvsm.media import container as containers
from msvsm.media import kinds
from msvsm.media.video import VideoFile

_PLACES = (0.2, 0.5, 0.8)  # of a long file, where its sound is sampled
_LONG_SECONDS = 60
_FRAMES_A_PLACE = 300  # some seven seconds
_SPECTRUM = 1024
_FAINTEST_BAND = 1e-7  # of the strongest band's power; what a codec has cut off lies well below
_LEAST_SIDE = 0.003  # the power of the channels' differences, as a share of all, from which they are not one sound
_MARKUP = re.compile(r"\{[^}]*\}|<[^>]*>|\\[Nnh]")


@dataclass(frozen=True)
class Extras:
    """Of several sound tracks, the fullest counts."""

    channels: int = 0  # 1 if all carry the same sound
    highest_pitch: float = 0.0  # Hz
    pictures: int = 0  # streams, such as camera angles
    subtitles: tuple[frozenset[str], ...] = ()  # each track's words; empty for a track of pictures


def extras_of(video: VideoFile, *, with_subtitles: bool) -> Extras:
    """Sample a file's sound. `with_subtitles` reads the whole file."""
    if kinds.is_animated_webp(video.path):
        return Extras(pictures=1)
    with containers.opened(video.path, video.name) as container:
        pictures = sum(
            stream.frames != 1 and not stream.disposition & stream.disposition.attached_pic
            for stream in container.streams.video
        )
        subtitles = _subtitles(container) if with_subtitles and container.streams.subtitles else ()
        tracks = [number for number, stream in enumerate(container.streams.audio) if stream.codec_context]
    fullness = [(0, 0.0)]
    for number in tracks:
        with containers.opened(video.path, video.name) as container:
            fullness.append(_fullness(container, container.streams.audio[number]))
    return Extras(max(one for one, _ in fullness), max(pitch for _, pitch in fullness), pictures, subtitles)


def _fullness(container: InputContainer, stream: av.AudioStream) -> tuple[int, float]:
    """The number of channels that differ, and the highest pitch."""
    seconds = (container.duration or 0) / av.time_base
    seeks = seconds > _LONG_SECONDS and containers.seeks_exactly(container)
    planar, pieces = av.AudioResampler(format="fltp"), []
    for place in _PLACES if seeks else (0.0,):
        with suppress(av.FFmpegError, ValueError):  # damage, or a change of layout: what came before will do
            if place:
                container.seek(round(place * seconds * av.time_base))
            for frame in islice(container.decode(stream), _FRAMES_A_PLACE * (1 if seeks else len(_PLACES))):
                pieces += [piece.to_ndarray() for piece in planar.resample(frame)]
    sound = np.nan_to_num(np.concatenate(pieces, axis=1)) if pieces else np.zeros((1, 0))
    if sound.shape[1] < _SPECTRUM or not sound.any():
        return 0, 0.0
    mix = sound.mean(axis=0)
    differ = np.square(sound - mix).mean() > _LEAST_SIDE * np.square(sound).mean()
    blocks = mix[: len(mix) // _SPECTRUM * _SPECTRUM].reshape(-1, _SPECTRUM)
    power = np.square(np.abs(np.fft.rfft(blocks * np.blackman(_SPECTRUM)))).mean(axis=0)
    highest = np.flatnonzero(power >= _FAINTEST_BAND * power.max())[-1]
    return len(sound) if differ else 1, float(highest * stream.codec_context.sample_rate / _SPECTRUM)


def _subtitles(container: InputContainer) -> tuple[frozenset[str], ...]:
    words: dict[int, set[str]] = {stream.index: set() for stream in container.streams.subtitles}
    with suppress(av.FFmpegError, IndexError):  # PyAV may end a file with either
        for packet in container.demux(container.streams.subtitles):
            codec = container.streams[packet.stream_index].codec_context
            if packet.size and codec and codec.codec.text_sub:
                text = _MARKUP.sub(" ", bytes(packet).decode(errors="replace"))
                words[packet.stream_index].update(re.findall(r"[^\W\d]+", text.lower()))
    return tuple(map(frozenset, words.values()))
