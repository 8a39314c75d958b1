"""Opening a media file safely, and choosing its streams."""

from __future__ import annotations

import math
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from msvsm.errors import MediaError

MAX_PIXELS = 8192 * 8192
MAX_SECONDS = 48 * 3600
MAX_SOUND_TRACKS = 4

# Only formats that hold their own data. Playlists and scripts would open other files or addresses.
_FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpeg,mpegts,mpegvideo,asf,ogg,rm,mxf,dv,nut,ivf,obu,wtv,swf,yuv4mpegpipe,gif,apng,"
    "h264,hevc,m4v,h263,vc1,mjpeg,dhav,mp3,wav,w64,flac,aac,ac3,eac3,dts,aiff,amr,ape,au,caf,wv,tta"
)
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
# PyAV 18 fails on tags that are not UTF-8 unless told otherwise; 19 has no such argument.
_TAGS: dict = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def failing_as(name: str) -> Iterator[None]:
    """Turn the system's and FFmpeg's errors into ones that name the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise MediaError(name, f"not readable as video or sound ({error.strerror})") from error
    except OSError as error:
        raise MediaError(name, error.strerror or "cannot be read") from error


def size_of(path: Path, name: str) -> int:
    """The size of an ordinary file. Pipes and devices are refused: reading one may never end."""
    with failing_as(name):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise MediaError(name, "not an ordinary file")
    if not status.st_size:
        raise MediaError(name, "the file is empty")
    return status.st_size


@contextmanager
def opened(path: Path, name: str) -> Iterator[InputContainer]:
    size_of(path, name)
    options = {"max_pixels": str(MAX_PIXELS)}  # also holds while FFmpeg decodes a frame to learn the format
    with (
        failing_as(name),
        path.open("rb") as file,
        av.open(file, "r", container_options=_OPTIONS, options=options, **_TAGS) as container,
    ):
        picture = picture_stream(container)
        if picture is None and not sound_streams(container):
            raise MediaError(name, "holds no picture or sound that can be decoded")
        width, height = frame_size(picture)
        if width * height > MAX_PIXELS:
            raise MediaError(name, f"frames of {width}x{height} are past the limit of 8192x8192")
        refuse_if_too_long(name, declared_seconds(container))
        yield container


def refuse_if_too_long(name: str, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise MediaError(name, f"lasts past the limit of {MAX_SECONDS // 3600} hours")


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The largest moving picture. Cover art is none."""
    moving = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
    ]
    return max(moving, key=lambda stream: math.prod(frame_size(stream)), default=None)


def frame_size(stream: av.VideoStream | None) -> tuple[int, int]:
    return (stream.codec_context.width, stream.codec_context.height) if stream else (0, 0)


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context][:MAX_SOUND_TRACKS]


def origin(container: InputContainer) -> float:
    """The time stamp at which playback starts, for picture and sound alike."""
    return (container.start_time or 0) / av.time_base


def declared_seconds(container: InputContainer) -> float:
    seconds = (container.duration or 0) / av.time_base
    # Matroska, NUT and ASF store when playback ends rather than how long it lasts.
    if container.format.name.startswith(("matroska", "nut", "asf")) and 0 < origin(container) < seconds:
        return seconds - origin(container)
    return seconds
