"""A stream that is still arriving, as a source of short clips. It may run for days, in constant memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media import streams
from msvsm.media.clips import SOUND_RATE, WHOLE, Clip, Facts, Needs, Source
from msvsm.media.clock import Clock
from msvsm.media.feed import Feed
from msvsm.media.mixing import distinct
from msvsm.media.picture import PictureDecoder
from msvsm.media.sampler import PictureTrack, Render
from msvsm.media.sections import SECTIONS, Section, sections
from msvsm.media.sound import SoundDecoder, SoundTrack
from msvsm.media.streams import Programme
from msvsm.records import Span

STEP_SECONDS = 9.0  # from one clip to the next; with their overlap, this decides how late an airing is known
_LONGEST_LAG = 3.0  # seconds; a track this far behind the others has paused, and is not waited for
_LONGEST_PAUSE = 60.0  # seconds; a longer leap of the stamps is a join, unless the feed stalled as well
_STALL, _STALL_PACKETS = 10.0, 200  # the seconds without data that count, and for how many packets after them
_MOST_FAILURES = 1000  # of a demuxer, with no more read
_DAY = 86400.0  # a picture's decoder counts within one, since it refuses a file that lasts longer than two


class LiveStream(Source):
    """Plays a feed once. Its times are seconds from its start, and run on through gaps and changes of format."""

    def __init__(self, feed: Feed, name: str) -> None:
        self.name, self._feed = name, feed
        self._clock: Clock | None = None
        self._failure = ""  # why the demuxer gave up
        self._lost = 0.0  # the seconds for which the feed stalled, where its stamps do not tell

    def facts(self) -> Facts:
        return Facts()

    def digest(self) -> str:
        raise MediaError(self.name, "a live stream cannot be indexed")

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        tracks = _Tracks(self.name, needs, overlap)
        for container, programme in self._sections():
            yield from self._play(container, programme, tracks)
            if self._failure:
                break
        yield from tracks.rest()
        if cause := self._feed.error or self._failure:
            raise MediaError(self.name, f"reading stopped at {tracks.reached:.1f} s ({cause})")
        if not tracks.reached:
            raise MediaError(self.name, "it ended with no picture or sound that could be decoded")

    def _sections(self) -> Iterator[tuple[InputContainer, Programme]]:
        with containers.failing_as(self.name), containers.demuxer(_Forwards(self._feed)) as container:
            if (format_name := container.format.name) not in SECTIONS:
                yield from ((container, programme) for programme in streams.programmes(container))
                return
        for section in sections(self._feed, format_name):  # type: ignore[arg-type]
            yield from self._opened(section, format_name)

    def _opened(self, section: Section, format_name: str) -> Iterator[tuple[InputContainer, Programme]]:
        try:
            container = containers.demuxer(section, format_name)
        except av.FFmpegError:  # a few packets between two changes
            return
        with container:
            programmes = streams.programmes(container, section.programme_numbers)
            if len(programmes) > 1 and not self._clock:
                raise MediaError(
                    self.name, f"it holds {len(programmes)} programmes; choose one with ffmpeg's -map 0:p:N"
                )
            yield from ((container, programme) for programme in programmes[:1])

    def _play(self, container: InputContainer, programme: Programme, tracks: _Tracks) -> Iterator[dict[str, Clip]]:
        earlier = self._clock or Clock(programme.origin, _LONGEST_PAUSE)
        clock = self._clock = earlier.continued(programme.origin, earlier.reached)
        decoders, origin, since_stall = tracks.decoders_of(programme), earlier.origin, 0
        for packet in self._packets(container):
            ticks, tick = packet.pts if packet.dts is None else packet.dts, float(packet.time_base or 0)
            if not (decoder := decoders.get(packet.stream_index)):
                continue
            if ticks is not None and tick:
                time = clock.time(packet.stream_index, ticks * tick, (packet.duration or 0) * tick)
                if clock.origin != origin and self._feed.stalled > _STALL:  # it was off the air for so long
                    self._lost, self._feed.stalled = self._lost + self._feed.stalled, 0.0
                origin, time = clock.origin, time + self._lost
                yield from tracks.reach(time)
                shift = round((time % _DAY if isinstance(decoder, PictureDecoder) else time) / tick) - ticks
                packet.pts, packet.dts = (None if one is None else one + shift for one in (packet.pts, packet.dts))
            since_stall = since_stall + 1 if self._feed.stalled > _STALL else 0
            self._feed.stalled *= since_stall < _STALL_PACKETS
            _feed(decoder, packet)
            yield from tracks.ready()
        for decoder in decoders.values():
            last = av.Packet()
            last.stream, last.time_base = decoder.stream, decoder.stream.time_base or Fraction(1)
            _feed(decoder, last)

    def _packets(self, container: InputContainer) -> Iterator[av.Packet]:
        """A demuxer that meets garbage is asked again, for as long as it gets further."""
        failed_at, failures = -1, 0
        while failures < _MOST_FAILURES:
            try:
                yield from (packet for packet in container.demux() if packet.size)
                return
            except IndexError:  # PyAV's end of file, when a stream of data appeared after the header
                return
            except av.FFmpegError as error:
                failed_at, failures = self._feed.position, failures + 1 if failed_at == self._feed.position else 0
                cause = error.strerror
        self._failure = cause or "unreadable data"


class _Forwards:
    """A feed that a demuxer cannot seek in."""

    def __init__(self, feed: Feed) -> None:
        self.read = feed.read


def _feed(decoder: PictureDecoder | SoundDecoder, packet: av.Packet) -> None:
    with suppress(av.FFmpegError, ValueError):  # a broadcast starts between key frames, and drops packets
        decoder.feed(packet)


class _Picture(PictureTrack):
    """It takes times of day, and places each on the day that the stream has reached."""

    today = 0.0  # a time of the stream that is near

    def show(self, render: Render, time: float, seconds: float) -> None:
        super().show(render, time + _DAY * round((self.today - time) / _DAY), seconds)


class _Tracks:
    """A stream's picture and sounds, cut into short clips as they fill."""

    def __init__(self, name: str, needs: Mapping[str, Needs], overlap: float) -> None:
        self._name, self._needs, self._overlap = name, needs, overlap
        self._viewers = [need for need in needs.values() if need.frame_rate]
        self._margin = max(need.margin for need in needs.values())
        self._start = 0.0  # of the next clip
        self._picture, self._sounds = _Picture(self._viewers, 0.0), dict[int, SoundTrack]()
        self._decoders: dict[int, Any] = {}

    @property
    def reached(self) -> float:
        return max([self._picture.reached, *(track.reached for track in self._sounds.values())])

    def decoders_of(self, programme: Programme) -> dict[int, PictureDecoder | SoundDecoder]:
        """A decoder for each stream that a reader needs, by its index. They replace those of the section before."""
        self._decoders = {}
        if programme.picture and programme.picture.codec_context and self._viewers:
            exact = any(need.exact for need in self._viewers)
            self._decoders[programme.picture.index] = PictureDecoder(programme.picture, self._picture, 0.0, exact=exact)
        for number, sound in enumerate(programme.sounds, 1):
            if sound.codec_context and any(need.sound for need in self._needs.values()):
                track = self._sounds.setdefault(number, SoundTrack(self._start))
                self._decoders[sound.index] = SoundDecoder(sound, track, 0.0)
        return self._decoders

    def reach(self, time: float) -> Iterator[dict[str, Clip]]:
        """Note that a packet of this time has come. After a gap, the clips end before it and start again at `time`."""
        if time > max(self._picture.today, self.reached) + STEP_SECONDS:
            yield from self.rest()
            self._start, self._picture = float(math.floor(time)), _Picture(self._viewers, math.floor(time))
            for decoder in self._decoders.values():
                decoder.track = self._picture if isinstance(decoder, PictureDecoder) else decoder.track
        self._picture.today = time

    def ready(self) -> Iterator[dict[str, Clip]]:
        """The clips that every track has now filled."""
        while self.reached > (end := self._start + STEP_SECONDS + self._overlap) + self._margin:
            slowest = min(decoder.track.reached for decoder in self._decoders.values())
            if max(slowest, self.reached - _LONGEST_LAG) <= end + self._margin:
                return
            yield self._cut(end)

    def rest(self) -> Iterator[dict[str, Clip]]:
        self._picture.finish()
        while self.reached > self._start:
            end = min(self.reached, self._start + STEP_SECONDS + self._overlap)
            yield self._cut(end)
            if end == self.reached:
                return

    def _cut(self, end: float) -> dict[str, Clip]:
        span, clips = Span(self._start, end), {}
        first, stop = max(0, round((span.start - self._margin) * SOUND_RATE)), round((end + self._margin) * SOUND_RATE)
        sounds = distinct({n: track.samples(first, stop) for n, track in self._sounds.items()}) if self._sounds else {}
        for key, need in self._needs.items():
            heard = {
                n: Clip(self._name, span, sound=one, sound_offset=first) for n, one in sounds.items() if need.sound
            }
            clips[key] = replace(heard.pop(1, Clip(self._name, span)), other_tracks=heard)
            if need.frame_rate:
                times, frames = self._picture.frames(need, span)
                clips[key] = replace(clips[key], times=times, frames=frames)
        self._start += STEP_SECONDS
        self._picture.forget(self._start)
        for track in self._sounds.values():
            track.forget(self._start - self._margin)
        return clips
