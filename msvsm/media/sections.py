"""Cutting an MPEG recording where its streams change.

A demuxer is told its streams once, when it opens. A recording that changes channel, or was joined from several,
has others later. So it is read as a row of sections, each opened as a file of its own. The layouts of the tables
and headers are those of ISO/IEC 13818-1.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

_BLOCK = 16 * 9024  # whole transport packets, of 188 or of 192 bytes
_TABLE = re.compile(rb"\xb0(?<=\x00[\x00\x02]\xb0)")  # a pointer, the id of a PAT or a PMT, and its flags
_PACK = re.compile(rb"(?s)\x00\x00\x01\xba(.{5})")
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_CLOCK_RATE = 90000
_STEP_BACK, _STEP_FORWARD = 1.0, 10.0  # seconds between two packs that mark a join


class Section:
    """A file's bytes from `start` to the next change of streams. It reads forwards only, as a pipe does."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self.start = start
        self.end: int | None = None  # known once the change has been read
        self.programme_numbers: dict[int, int] = {}  # by the id of each stream
        self._file, self._position, self._unread = file, start, b""

    def read(self, size: int) -> bytes:
        if not self._unread and self.end is None:
            self._file.seek(self._position)
            self._unread = self._file.read(_BLOCK)
            if (change := self._change_in(self._unread)) is not None:
                self._unread, self.end = self._unread[:change], self._position + change
            self._position += len(self._unread)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def skip_to_end(self) -> None:
        while self.read(_BLOCK):
            pass

    def _change_in(self, block: bytes) -> int | None:
        raise NotImplementedError


class TransportSection(Section):
    """It ends where the list of programmes changes, or the list of one programme's streams."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        super().__init__(file, start)
        self._tables: dict[int | None, object] = {}  # each programme's streams, and under None the programmes

    def _change_in(self, block: bytes) -> int | None:
        for found in _TABLE.finditer(block, 0, len(block) - 1):
            first = found.start() - 1
            table = block[first : first + 3 + block[first + 2]]
            if len(table) < 16 or zlib.crc32(table.translate(_BITS_REVERSED)) != 0xFFFFFFFF:
                continue
            number = int.from_bytes(table[3:5]) if table[0] else None
            streams = dict(_streams_in(table)) if table[0] else {}
            content = streams if table[0] else table[8:-4]
            if self._tables.setdefault(number, content) != content:
                return max(0, block.rfind(b"\x47", 0, max(0, first - 4)))
            self.programme_numbers |= dict.fromkeys(streams, number or 0)
        return None


class ProgramSection(Section):
    """A VOB or MPG file has no list of its streams, so it ends wherever its clock jumps."""

    _clock: float | None = None

    def _change_in(self, block: bytes) -> int | None:
        for found in _PACK.finditer(block):
            if (clock := _pack_time(int.from_bytes(found[1]))) is None:
                continue
            if self._clock is not None and not -_STEP_BACK <= clock - self._clock <= _STEP_FORWARD:
                return found.start()
            self._clock = clock
        return None


SECTIONS: dict[str, type[Section]] = {"mpegts": TransportSection, "mpeg": ProgramSection}
"""By FFmpeg's name for the format."""


def sections(file: BinaryIO, format_name: str) -> Iterator[Section]:
    """The sections of an open file, in order. Finish with each before taking the next."""
    start: int | None = 0
    while start is not None:
        section = SECTIONS[format_name](file, start)
        yield section
        section.skip_to_end()
        start = section.end and max(section.end, start + 1)


def _streams_in(table: bytes) -> Iterator[tuple[int, int]]:
    """The packet id and the type of each stream in a programme map."""
    at = 12 + (int.from_bytes(table[10:12]) & 0xFFF)
    while at + 5 <= len(table) - 4:
        yield int.from_bytes(table[at + 1 : at + 3]) & 0x1FFF, table[at]
        at += 5 + (int.from_bytes(table[at + 3 : at + 5]) & 0xFFF)


def _pack_time(header: int) -> float | None:
    """The clock in the 40 bits after a pack's start code. None if they only happened to follow such bytes."""
    if header & 0xC4_0004_0004 == 0x44_0004_0004:  # MPEG-2
        header >>= 2
    elif header & 0xF1_0001_0001 != 0x21_0001_0001:  # MPEG-1
        return None
    return ((header >> 33 & 7) << 30 | (header >> 17 & 0x7FFF) << 15 | header >> 1 & 0x7FFF) / _CLOCK_RATE
