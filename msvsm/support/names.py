"""File names as text. A name may hold any byte, and must stay text wherever it is shown."""

from __future__ import annotations

import re

_RAW_BYTE = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def printable(text: str) -> str:
    r"""For people: bytes that are not UTF-8 and control characters are spelled out, as in `caf\xe9\n`."""
    text = _RAW_BYTE.sub(lambda byte: f"\\x{ord(byte[0]) - 0xDC00:02x}", text)
    return _CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def inert_path(path: str) -> str:
    """For programs: the same path, spelled so that no spreadsheet takes it for a formula, nor a command for a flag."""
    return f"./{path}" if _FORMULA.match(path) else path


def clock(seconds: float) -> str:
    """A time as h:mm:ss."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 file" and "2,000 files"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
