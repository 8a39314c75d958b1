"""Opening a media file safely."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from msvsm.errors import MediaError, NotMediaError
from msvsm.media import kinds

MAX_PIXELS = 8192 * 8192
MAX_SECONDS = 48 * 3600

Opener = Callable[[], BinaryIO]
"""Opens a file for reading, in place of `Path.open`."""

# Only formats that hold their own data. Playlists and scripts would open other files or addresses.
_FORMATS = """
    aac ac3 aiff amr ape apng asf au av1 avi avs2 avs3 bink caf cavsvideo cine dhav dirac dnxhd dsf dts dtshd dv eac3
    flac flic flv gif gxf h261 h263 h264 hevc ifv ivf ivr live_flv loas lxf m4v matroska mjpeg mlp mov mp3 mpc mpc8 mpeg
    mpegts mpegvideo mpjpeg mtv mxf nsv nut nuv obu ogg oma rm roq shn smk swf tak truehd tta ty vc1 voc vvc w64 wav wtv
    wv xwma yuv4mpegpipe""".split()  # noqa: SIM905
# Before 19, PyAV fails on tags that are not UTF-8 unless told otherwise; 19 has no such argument.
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
        raise NotMediaError(name, "not an ordinary file")
    if not status.st_size:
        raise NotMediaError(name, "the file is empty")
    return status.st_size


@contextmanager
def opened(path: Path, name: str, open_file: Opener | None = None) -> Iterator[InputContainer]:
    """The file's container. Raises `NotMediaError` if nothing in the file says that it is media."""
    size_of(path, name)
    # A bare run of JPEG frames starts just as a photograph does, so only its name can tell.
    also = ["jpeg_pipe"] if path.suffix.lower() in kinds.MOTION_JPEG_ENDINGS else []
    with failing_as(name), open_file() if open_file else path.open("rb") as file:
        try:
            container = demuxer(file, also=also)
        except av.FFmpegError as error:
            if kinds.starts_like_media(path):
                raise
            raise NotMediaError(name, f"not readable as video or sound ({error.strerror})") from error
        with container:
            yield container


def demuxer(file: Any, format_name: str | None = None, also: list[str] | None = None) -> InputContainer:
    """A container that reads the open `file`, and can open nothing else. `also` allows further formats."""
    allowed = {"protocol_whitelist": "none", "format_whitelist": ",".join([*_FORMATS, *(also or [])])}
    return av.open(file, "r", format_name, container_options=allowed, **_TAGS)


def refuse_if_too_long(name: str, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise MediaError(name, f"lasts past the limit of {MAX_SECONDS // 3600} hours")


def refuse_if_too_large(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(name, f"frames of {width}x{height} are past the limit of 8192x8192")


def seeks_exactly(container: InputContainer) -> bool:
    """Whether a reading may start in the middle. Other formats are read from their start."""
    return container.format.name.startswith(("mov", "matroska"))


def is_stream(container: InputContainer) -> bool:
    """Whether the format is one for broadcasting, whose recordings may start anywhere and restart their stamps."""
    discontinuous = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
    return discontinuous or container.format.name.endswith("flv")
