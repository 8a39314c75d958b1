"""Choosing a container's streams as a player would, and what they say of themselves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from msvsm.errors import MediaError
from msvsm.media import container as containers
from msvsm.media.clips import Facts

_NEVER_PLAYED = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_PICTURE_CODECS = {"mjpeg", "png", "bmp", "gif", "webp", "tiff"}  # what posters are stored in
_LEAST_SHARE = 0.8  # of the longest picture stream; a shorter one is a poster or an extra
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}  # by their numbers in ITU-T H.273


@dataclass(frozen=True)
class Programme:
    """Streams that play together, on one clock. Only a broadcast holds more than one."""

    picture: av.VideoStream | None
    sounds: list[av.AudioStream]

    @property
    def streams(self) -> list[Stream]:
        return [*filter(None, [self.picture]), *self.sounds]

    @property
    def origin(self) -> float:
        """The time stamp at which playback starts, for picture and sound alike."""
        starts = [_seconds(stream, stream.start_time) for stream in self.streams]
        return min((start for start in starts if start is not None), default=0.0)


def programmes(container: InputContainer, numbers: Mapping[int, int] | None = None) -> list[Programme]:
    """What plays in a container. `numbers` gives a broadcast's programme number for each stream's id."""
    numbers, found = numbers or {}, []
    pictures = [stream for stream in container.streams.video if not stream.disposition & _NEVER_PLAYED]
    sounds = list(container.streams.audio)
    for number in dict.fromkeys(numbers.get(stream.id) for stream in [*pictures, *sounds]):
        picture = _main_picture([stream for stream in pictures if numbers.get(stream.id) == number])
        found.append(Programme(picture, [stream for stream in sounds if numbers.get(stream.id) == number]))
    return found


def facts_of(container: InputContainer, name: str) -> Facts:
    """What the container's header says. Refuses one that has nothing to play, or is past a limit."""
    played = programmes(container)
    if not any(stream.codec_context for programme in played for stream in programme.streams):
        raise MediaError(name, "holds no picture or sound that can be decoded")
    [programme] = played
    picture = programme.picture if programme.picture and programme.picture.codec_context else None
    seconds = declared_seconds(container, programme)
    containers.refuse_if_too_large(name, *_frame_size(picture))
    if not containers.is_stream(container):  # a stream's length is a guess from its first and last stamps
        containers.refuse_if_too_long(name, seconds)
    timecodes = (tags.get("timecode") for tags in (container.metadata, *(one.metadata for one in container.streams)))
    return Facts(
        seconds,
        *_frame_size(picture),
        container.size or 0,
        has_sound=any(stream.codec_context for stream in programme.sounds),
        frame_rate=frame_rate(picture) if picture else 0.0,
        timecode=next(filter(None, timecodes), ""),
        codec=picture.codec_context.codec.canonical_name if picture else "",
        hdr=_HDR_TRANSFERS.get(picture.codec_context.color_trc, "") if picture else "",
        languages=tuple(stream.language or "und" for stream in programme.sounds),
        subtitles=tuple(stream.language or "und" for stream in container.streams.subtitles),
        seekable=containers.seeks_exactly(container),
    )


def end_of(stream: Stream) -> av.Packet:
    """The empty packet that has a decoder give up the frames that it holds."""
    packet = av.Packet()
    packet.stream, packet.time_base = stream, stream.time_base or Fraction(1)
    return packet


def frame_rate(picture: av.VideoStream) -> float:
    return float(picture.guessed_rate or picture.average_rate or 25)


def declared_seconds(container: InputContainer, programme: Programme) -> float:
    """How long the header says that the picture and sound last. Subtitles may last longer."""
    seconds = (container.duration or 0) / av.time_base
    if all(lengths := [_length(stream) for stream in programme.streams]):
        seconds = min(seconds or math.inf, max(lengths))
    # Many headers store when playback ends rather than how long it lasts. MPEG's have no length to store.
    if 0 < programme.origin < seconds and not container.format.name.startswith("mpeg"):
        return seconds - programme.origin
    return seconds


def _main_picture(pictures: Sequence[av.VideoStream]) -> av.VideoStream | None:
    longest = max(map(_length, pictures), default=0.0)

    def rank(stream: av.VideoStream) -> tuple[bool, bool, bool, bool, int]:
        codec, length = stream.codec_context, _length(stream)
        lasts = stream.frames != 1 and (not length or length >= _LEAST_SHARE * longest)
        moves = bool(codec) and codec.name not in _PICTURE_CODECS
        return lasts, bool(codec), moves, bool(stream.disposition & Disposition.default), math.prod(_frame_size(stream))

    return max(pictures, key=rank, default=None)


def _length(stream: Stream) -> float:
    """A stream's own length in seconds, or 0. Matroska keeps it in a tag."""
    try:
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
    except (KeyError, ValueError):
        return _seconds(stream, stream.duration) or 0.0
    return 3600 * hours + 60 * minutes + seconds


def _seconds(stream: Stream, ticks: int | None) -> float | None:
    return None if ticks is None or not stream.time_base else ticks * float(stream.time_base)


def _frame_size(stream: av.VideoStream | None) -> tuple[int, int]:
    return (stream.codec_context.width, stream.codec_context.height) if stream and stream.codec_context else (0, 0)
