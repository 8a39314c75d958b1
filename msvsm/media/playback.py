"""One pass over a media file: from its packets to filled tracks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Stream

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media import streams
from msvsm.media.clips import Clip
from msvsm.media.clock import Clock
from msvsm.media.damage import HARMLESS_PACKETS, Damage
from msvsm.media.picture import PictureDecoder
from msvsm.media.sampler import PictureTrack
from msvsm.media.sections import SECTIONS, sections
from msvsm.media.sound import SoundDecoder
from msvsm.media.streams import Programme
from msvsm.media.tracks import Tracks
from msvsm.records import Span

_RUN_UP = 2.0  # seconds decoded before a part, for codecs to settle
# Seconds without a packet from which the stamps have leapt. A broadcast never pauses, but a live stream may.
_BROADCAST_PAUSE, _LIVE_PAUSE = 60.0, 3600.0
_GUESSED_LENGTHS = ("mp3", "aac", "ac3", "eac3", "dts", "mpegvideo", "mpeg", "mpegts", "ogg")  # or restarted ones
_HOPELESS_PACKETS = 2000  # a stream that gives no frame for so many is given up
_PACKETS_A_CHECK = 8

Decoder = PictureDecoder | SoundDecoder


class Playback:
    """Reads an open file from `start` seconds on, until `tracks` have given their last clip."""

    def __init__(
        self,
        path: Path,
        name: str,
        container: InputContainer,
        tracks: Tracks,
        start: float,
        picture_decoder: Callable[[av.VideoStream, PictureTrack, float, bool], PictureDecoder],
        open_file: containers.Opener,
    ) -> None:
        self._name, self._container, self._tracks, self._start = name, container, tracks, start
        self._picture_decoder, self._open_file = picture_decoder, open_file
        self._format = container.format.name
        self._is_stream = containers.is_stream(container)
        self._damage = Damage(path, self._format)
        self._clocks: list[Clock] = []  # one for each programme
        self._demuxed = 0.0  # how far the packets of picture and sound reach, decoded or not
        self._subtitled = 0.0  # and those of any other stream
        self._decoded = False

    def clips(self) -> Iterator[dict[str, Clip]]:
        """Each reader's clips, in order. The last ones say what was damaged."""
        for clips in self._clips():
            damage = self._damage.describe() if self._tracks.finished else ""
            yield {key: replace(clip, damage=damage) for key, clip in clips.items()}

    def _clips(self) -> Iterator[dict[str, Clip]]:
        [whole] = streams.programmes(self._container)
        declared = streams.declared_seconds(self._container, whole)
        for container, programmes in self._sections(whole):
            yield from self._play(container, programmes)
            if self._tracks.finished:
                return
        played = self._tracks.pictures or self._tracks.sounds
        if played and not self._decoded and not self._start:
            raise MediaError(self._name, "none of its picture or sound can be decoded")
        end = max(self._tracks.reached, self._demuxed if self._is_stream else min(self._demuxed, declared or math.inf))
        self._damage.ended(max(end, self._subtitled), 0.0 if self._format in _GUESSED_LENGTHS else declared)
        yield from self._tracks.rest(end)

    def _sections(self, whole: Programme) -> Iterator[tuple[InputContainer, list[Programme]]]:
        if self._format not in SECTIONS:
            if self._start > _RUN_UP and containers.seeks_exactly(self._container):
                self._container.seek(round((self._start - _RUN_UP + whole.origin) * av.time_base))
            yield self._container, [whole]
            return
        with self._open_file() as file:
            for section in sections(file, self._format):
                try:
                    container = containers.demuxer(section, self._format)
                except av.FFmpegError:  # a few packets between two changes
                    continue
                with container:
                    self._damage.begin(section.start)
                    yield container, streams.programmes(container, section.programme_numbers)

    def _play(self, container: InputContainer, programmes: Sequence[Programme]) -> Iterator[dict[str, Clip]]:
        clocks = self._clocks_of(programmes)
        decoders = self._decoders_of(programmes, clocks)
        # A decoder is handed stamps that run straight on from the origin that its clock had at first.
        origins = {index: clock.origin for index, clock in clocks.items()}
        ticks = {stream.index: float(stream.time_base or 0) for stream in container.streams}
        undecodable = {index for index in clocks if not container.streams[index].codec_context}
        failures = dict.fromkeys(decoders, 0)
        for number, packet in enumerate(self._packets(container)):
            index = packet.stream_index
            time = self._restamp(packet, ticks[index], clocks.get(index), origins.get(index, self._clocks[0].origin))
            if index in undecodable:
                self._give_up(container.streams[index], "msvsm has no decoder for it")
            if not (decoder := decoders.get(index)):
                continue
            failures[index] = 0 if self._feed(decoder, packet, time) else failures[index] + 1
            if failures[index] >= _HOPELESS_PACKETS and not decoder.started:
                del decoders[index]
                self._give_up(decoder.stream, "no frame of it can be decoded")
            containers.refuse_if_too_long(self._name, decoder.track.reached)
            if number % _PACKETS_A_CHECK == 0:
                yield from self._tracks.ready()
                if self._tracks.finished:
                    return
        for index, decoder in decoders.items():
            self._feed(decoder, streams.end_of(decoder.stream), self._demuxed)
            if failures[index] > HARMLESS_PACKETS and decoder.track.reached <= self._start:
                self._give_up(decoder.stream, "no frame of it can be decoded")

    def _clocks_of(self, programmes: Sequence[Programme]) -> dict[int, Clock]:
        """The clock of each stream that plays, by its index."""
        pause = _LIVE_PAUSE if self._format.endswith("flv") else _BROADCAST_PAUSE
        reached = max(self._demuxed, self._tracks.reached if self._decoded else 0.0)
        for number, programme in enumerate(programmes):
            if number < len(self._clocks):
                self._clocks[number] = self._clocks[number].continued(programme.origin, reached)
            else:
                self._clocks.append(Clock(programme.origin - reached, pause if self._is_stream else math.inf, reached))
        return {stream.index: self._clocks[n] for n, programme in enumerate(programmes) for stream in programme.streams}

    def _decoders_of(self, programmes: Sequence[Programme], clocks: dict[int, Clock]) -> dict[int, Decoder]:
        """A decoder for each stream that a reader needs, by its index. Tracks are numbered in the file's order."""
        tracks, decoders = self._tracks, dict[int, Decoder]()
        pictures = [programme.picture for programme in programmes if programme.picture and tracks.viewers]
        sounds = [sound for programme in programmes for sound in programme.sounds if tracks.listens]
        exact = any(need.exact for need in tracks.viewers)
        for number, picture in zip(count(1), pictures):
            if picture.codec_context:
                origin = clocks[picture.index].origin
                decoders[picture.index] = self._picture_decoder(picture, tracks.pictures[number], origin, exact)
        for number, sound in zip(count(1), sounds):
            if sound.codec_context:
                decoders[sound.index] = SoundDecoder(sound, tracks.sounds[number], clocks[sound.index].origin)
        return decoders

    def _packets(self, container: InputContainer) -> Iterator[av.Packet]:
        while self._clocks:
            try:
                yield from (packet for packet in container.demux() if packet.size)
            except av.error.BlockingIOError:  # it has passed over a run of bytes that held no packet, and can go on
                continue
            except av.FFmpegError as error:
                self._damage.stopped(self._demuxed, error.strerror or "unreadable data")
            except IndexError:  # PyAV's end of file, when a stream of data appeared after the header
                pass
            return

    def _restamp(self, packet: av.Packet, tick: float, clock: Clock | None, origin: float) -> float:
        """Close up any jump before the packet, note any hole, and return its time. Its stamps count `tick` seconds."""
        ticks = packet.pts if packet.dts is None else packet.dts
        if ticks is None or not tick:
            return self._demuxed
        stamp, seconds = ticks * tick, (packet.duration or 0) * tick
        missing = self._damage.missing_before(packet, stamp, seconds)
        if clock is None:
            self._subtitled = max(self._subtitled, stamp + seconds - origin)
            return self._demuxed
        time = clock.time(packet.stream_index, stamp, seconds, after_hole=missing is not None)
        if missing is not None:
            self._damage.hole(Span(time - missing, time))
        if shift := round((time + origin - stamp) / tick):
            packet.pts, packet.dts = (None if one is None else one + shift for one in (packet.pts, packet.dts))
        self._demuxed = max(self._demuxed, (time if packet.pts is None else packet.pts * tick - origin) + seconds)
        return time

    def _feed(self, decoder: Decoder, packet: av.Packet, time: float) -> bool:
        """Whether the packet could be used."""
        try:
            decoder.feed(packet)
        except (av.FFmpegError, ValueError):
            if decoder.started or not self._is_stream:  # a recording may well start between key frames
                self._damage.bad_packet(packet, time)
            return False
        self._decoded |= decoder.started
        return True

    def _give_up(self, stream: Stream, cause: str) -> None:
        sounds = [one.index for one in stream.container.streams.audio]
        which = f"sound track {sounds.index(stream.index) + 1}" if stream.index in sounds else "the picture"
        self._damage.note(f"{which} was left out: {cause}")
