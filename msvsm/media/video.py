"""A video or sound file, decoded once into clips."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media.clips import CLIP_SECONDS, SOUND_RATE, WHOLE, Clip, Facts, Frame, Needs, Source
from msvsm.media.clock import Clock
from msvsm.media.picture import PictureTrack
from msvsm.media.sound import SoundTrack
from msvsm.records import Span

_PART_SECONDS = 5 * CLIP_SECONDS
_SEEKS_EXACTLY = ("mov", "matroska")
_RUN_UP = 2.0  # seconds decoded before a part, for codecs to settle
_LONGEST_LAG = 120.0  # a stream this far behind the others has paused or ended, and is not waited for
_BAD_PACKETS_IN_A_ROW = 2000


class VideoFile(Source):
    """A media file. Opening it never opens another file or an address."""

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        self.name = name or os.fspath(path)
        self.path = Path(path).absolute()  # a worker may have another current folder

    def facts(self) -> Facts:
        with containers.opened(self.path, self.name) as container:
            return Facts(
                containers.declared_seconds(container),
                *containers.frame_size(containers.picture_stream(container)),
                container.size or 0,
                bool(containers.sound_streams(container)),
            )

    def digest(self) -> str:
        containers.size_of(self.path, self.name)
        with containers.failing_as(self.name), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def parts(self) -> list[Span]:
        with containers.opened(self.path, self.name) as container:
            seekable = container.format.name.startswith(_SEEKS_EXACTLY)
            count = round(containers.declared_seconds(container) / _PART_SECONDS) if seekable else 1
        edges = [0.0, *(float(n * _PART_SECONDS) for n in range(1, count)), math.inf]
        return [Span(*pair) for pair in pairwise(edges)]

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        with containers.opened(self.path, self.name) as container:
            yield from _Reading(self.name, container, needs, part, overlap).clips()

    def still(self, time: float, pixels: int = 320 * 180) -> Frame:
        """The frame at `time`, in RGB."""
        needs = {"still": Needs(frame_rate=10, pixels=pixels, colour=True)}
        start = max(0.0, math.floor(time * 10) / 10)
        for clips in self.clips(needs, Span(start, start + 0.5)):
            if clips["still"].frames:
                return clips["still"].frames[0]
        raise MediaError(self.name, f"shows no picture at {time:.1f} s")


class _Reading:
    """One pass over a part of a file."""

    def __init__(
        self, name: str, container: InputContainer, needs: Mapping[str, Needs], part: Span, overlap: float
    ) -> None:
        self._name, self._container, self._needs, self._part, self._overlap = name, container, needs, part, overlap
        self._margin = max((need.margin for need in needs.values()), default=0.0)
        self._origin = containers.origin(container)
        may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        clock = Clock(self._origin, may_jump)
        viewers = {key: need for key, need in needs.items() if need.frame_rate}
        stream = containers.picture_stream(container)
        self._picture = PictureTrack(stream, clock, viewers, part.start) if stream and viewers else None
        heard = containers.sound_streams(container) if any(need.sound for need in needs.values()) else []
        self._sounds = [SoundTrack(stream, clock, part.start) for stream in heard]
        tracks: list[PictureTrack | SoundTrack] = [*self._sounds, *filter(None, [self._picture])]
        self._tracks = {track.stream.index: track for track in tracks}
        self._declared = 0.0 if may_jump else containers.declared_seconds(container)
        self._may_jump = may_jump
        self._may_seek = not may_jump and container.format.name != "avi"
        self._playing = {one.index for one in (stream, *containers.sound_streams(container)) if one}
        self._demuxed = 0.0  # how far their packets reach, decoded or not
        self._bad_packets = 0
        self._stopped_by = ""

    def clips(self) -> Iterator[dict[str, Clip]]:
        start = self._part.start
        for complete in self._decode():
            # The extra second keeps a sliver of a last clip from being cut off on its own.
            while complete > self._clip_end(start) + self._overlap + self._margin + 1:
                last = self._clip_end(start) >= self._part.end
                yield self._cut(Span(start, self._clip_end(start) + self._overlap), self._damage() if last else "")
                if last:
                    return
                start += CLIP_SECONDS
        end = self._finish()
        while end > self._clip_end(start) + self._overlap + 1 and self._clip_end(start) < self._part.end:
            yield self._cut(Span(start, self._clip_end(start) + self._overlap), "")
            start += CLIP_SECONDS
        yield self._cut(Span(start, max(start, min(end, self._part.end + self._overlap))), self._damage(end))

    def _clip_end(self, start: float) -> float:
        return min(start + CLIP_SECONDS, self._part.end)

    def _decode(self) -> Iterator[float]:
        """Feed the tracks, now and then yielding the time up to which all are complete."""
        failures = 0
        for count, packet in enumerate(self._packets()):
            if packet.pts is not None and packet.time_base and packet.stream_index in self._playing:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base) - self._origin
                self._demuxed = max(self._demuxed, end)
            if track := self._tracks.get(packet.stream_index):
                try:
                    track.feed(packet)
                    failures = 0
                except (av.FFmpegError, ValueError):
                    self._bad_packets, failures = self._bad_packets + 1, failures + 1
                    if failures >= _BAD_PACKETS_IN_A_ROW:
                        return
                containers.refuse_if_too_long(self._name, track.reached)
                if count % 8 == 0:
                    reached = [track.reached for track in self._tracks.values()]
                    yield max(min(reached), max(reached) - _LONGEST_LAG)

    def _packets(self) -> Iterator[av.Packet]:
        try:
            if self._part.start > _RUN_UP and self._may_seek:
                self._container.seek(round((self._part.start - _RUN_UP + self._origin) * av.time_base))
            yield from (packet for packet in self._container.demux() if packet.size)
        except av.FFmpegError as error:
            self._stopped_by = error.strerror or "unreadable data"
        except IndexError:  # PyAV's end of file, when a broadcast stream appeared after the header
            pass

    def _finish(self) -> float:
        """Drain the decoders, and say where playback ends."""
        for track in self._tracks.values():
            last = av.Packet()
            last.stream, last.time_base = track.stream, track.stream.time_base or Fraction(1)
            try:
                track.feed(last)
            except (av.FFmpegError, ValueError):
                self._bad_packets += 1
            track.finish()
        end = max((track.reached for track in self._tracks.values()), default=self._declared or self._demuxed)
        if end <= 0 and self._tracks and not self._part.start:
            raise MediaError(self._name, "none of its picture or sound can be decoded")
        return end if self._may_jump else max(end, min(self._demuxed, self._declared))

    def _damage(self, end: float = math.inf) -> str:
        read = max(end, self._demuxed)
        # Sound-only formats without an index declare a guess.
        if read < self._declared - max(1.0, 0.02 * self._declared) and self._container.format.name not in (
            "mp3",
            "aac",
        ):
            return f"cut short: {read:.1f} s of {self._declared:.1f} s could be read"
        if self._stopped_by:
            return f"damaged: reading stopped at {read:.1f} s ({self._stopped_by})"
        # A recording that starts or stops between key frames loses a packet or two, which is no damage.
        return f"damaged: {self._bad_packets} packets could not be decoded" if self._bad_packets > 2 else ""

    def _cut(self, span: Span, damage: str) -> dict[str, Clip]:
        keep_from = span.start + CLIP_SECONDS
        offset = max(0, round((span.start - self._margin) * SOUND_RATE))
        sound = np.zeros(round((span.end + self._margin) * SOUND_RATE) - offset if self._sounds else 0, np.float32)
        for track in self._sounds:
            track.mix_into(sound, offset, round((keep_from - self._margin) * SOUND_RATE))
        clips = {}
        for key, need in self._needs.items():
            clip = Clip(self._name, span, damage=damage)
            if need.sound:
                clip = replace(clip, sound=sound, sound_offset=offset)
            if need.frame_rate and self._picture:
                times, frames = self._picture.samplers[key].take(span, keep_from)
                clip = replace(clip, times=times, frames=frames)
            clips[key] = clip
        return clips
