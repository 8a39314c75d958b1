"""Telling media from other files, by name and by their first bytes."""

from __future__ import annotations

import re
from pathlib import Path

_MEDIA = """
    264 265 266 3g2 3gp aa aac aax ac3 aif aifc aiff amr amv ape apng arf asf au av1 avi bik braw caf cine crm dav dff
    dif divx dnxhd dnxhr dsf dts dtshd dv dvr-ms eac3 ec3 evo f4v flac flc fli flv gif gxf h261 h263 h264 h265 h266 hevc
    insv ismv ivf lrv lxf m1v m2p m2t m2ts m2v m4a m4b m4p m4v mj2 mjpeg mjpg mk3d mka mkv mlp mlv mov mp2 mp3 mp4 mpa
    mpc mpe mpeg mpg mpv mts mxf nsv nut nuv obu oga ogg ogm ogv opus qt r3d ra rm rmvb smk spx tak thd tod tp trp ts
    tta vc1 vob vro vvc w64 wav weba webm wma wmv wtv wv xvid y4m"""
_NOT_MEDIA = """
    7z aae arw ass bat bmp bup cfg cr2 cr3 css csv cue db dmg dng doc docx exe gz heic heif htm html ico idx ifo ini
    jpeg jpg js json log lrc m3u m3u8 md md5 nef nfo npy npz odt pdf pls ppt pptx psd py rar rtf segment sfv sh smi
    sqlite srt ssa sub sup svg tar thm tif tiff toml torrent tsv txt url vtt xls xlsx xml xmp yaml yml zip"""
MEDIA_ENDINGS, _OTHER_ENDINGS = ({f".{ending}" for ending in text.split()} for text in (_MEDIA, _NOT_MEDIA))
MOTION_JPEG_ENDINGS = {".mjpeg", ".mjpg"}

_ANIMATED_WEBP = rb"(?s)\ARIFF.{4}WEBPVP8X.{14,}?ANIM"
_CONTAINERS = rb"(?s)\A(.{4}ftyp(?!hei|mif1|avif|crx)|\x1aE\xdf\xa3|RIFF.{4}(AVI|AMV|WAVE)|FLV\x01|OggS|0&\xb2u|\.RMF)"
# Most files with these endings are pictures or data. The pattern, within so many bytes, marks one that moves.
_SOMETIMES_MEDIA = {
    ".webp": (_ANIMATED_WEBP, 1 << 14),
    ".png": (rb"(?s)\A\x89PNG((?!IDAT).)*acTL", 1 << 12),
    ".avif": (rb"(?s)\A.{4}ftypavis", 12),
    ".iso": (rb"VIDEO_TS|BDMV", 1 << 20),
}


_PICTURE_ENDINGS = {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_PICTURES = rb"(?s)\A(\x89PNG|\xff\xd8\xff|RIFF.{4}WEBP|.{4}ftyp(hei|mif1|avif))"


def is_named_as_picture(path: Path) -> bool:
    return path.suffix.lower() in _PICTURE_ENDINGS


def is_picture(path: Path) -> bool:
    """Whether a file is a still picture: by its first bytes, or else by its name."""
    if path.suffix.lower() in MOTION_JPEG_ENDINGS:
        return False
    if _holds(path, _PICTURES, 16):
        return not any(_holds(path, *_SOMETIMES_MEDIA[ending]) for ending in (".webp", ".png"))
    return is_named_as_picture(path) and not _holds(path, _CONTAINERS + rb"|\AGIF8", 16)


def may_be_media(path: Path) -> bool:
    """Whether a file that was met in a folder is worth opening."""
    if (ending := path.suffix.lower()) in _SOMETIMES_MEDIA:
        return _holds(path, *_SOMETIMES_MEDIA[ending])
    return ending not in _OTHER_ENDINGS


def starts_like_media(path: Path) -> bool:
    """Whether a file that does not open is media all the same, such as half a download or a disc image."""
    return _holds(path, *_SOMETIMES_MEDIA.get(path.suffix.lower(), (_CONTAINERS, 16)))


def is_animated_webp(path: Path) -> bool:
    return _holds(path, *_SOMETIMES_MEDIA[".webp"])


def _holds(path: Path, pattern: bytes, within: int) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(re.search(pattern, file.read(within)))
    except OSError:
        return False
