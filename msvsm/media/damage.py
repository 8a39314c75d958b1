"""Noticing what a file lacks, and saying where.

Time that no packet covers is a pause in a whole file, and a hole in a damaged one. The bytes tell which: a download
leaves zeros where a piece never came, and a demuxer that has lost its place passes over bytes or flags a packet.
"""

from __future__ import annotations

import math
from pathlib import Path

import av

from msvsm.records import Span

_LEAST_GAP = 0.2  # seconds
_LEAST_SKIP = 2048  # bytes between two packets; a container's own headers are far shorter
_ZEROS = bytes(400)  # longer than two transport packets, each of which starts with a marker
_BLOCK = 1 << 20
HARMLESS_PACKETS = 2  # a recording that stops between key frames loses a packet or two
_RECENT_PACKETS = 100
_NAMED_HOLES = 3


class Damage:
    """Follows the packets of one reading. `describe` gives the verdict."""

    def __init__(self, path: Path, format_name: str) -> None:
        self._path, self._is_transport = path, format_name == "mpegts"
        self._wastes_no_bytes = format_name.startswith("matroska") or format_name.endswith("flv")
        self._holes: list[Span] = []
        self._bad_times: list[float] = []
        self._notes: list[str] = []
        self.begin(0)

    def begin(self, first_byte: int) -> None:
        """Start on a section, whose packets' positions count from `first_byte`."""
        self._first_byte = first_byte
        self._position: int | None = None  # of the latest packet
        self._accounted = 0  # the byte up to which the packets explain the file
        self._skipped_to = -1  # the position of the latest packet that came after unexplained bytes
        self._since_flagged = math.inf  # packets
        self._latest: dict[int, tuple[int, float]] = {}  # by stream: a packet's position, and the stamp of its end

    def missing_before(self, packet: av.Packet, stamp: float, seconds: float) -> float | None:
        """The seconds of its stream that were lost just before a packet; None if nothing was. Give it every packet."""
        self._follow(packet)
        position, index = self._position or 0, packet.stream_index
        before, expected = self._latest.get(index, (position, stamp))
        self._latest[index] = position, stamp + seconds
        gap = stamp - expected if stamp - expected > max(_LEAST_GAP, 2 * seconds) else 0.0
        if not (gap or self._is_transport) or not isinstance(packet.stream, av.VideoStream | av.AudioStream):
            return None
        if self._is_transport:
            if gap and self._since_flagged < _RECENT_PACKETS and gap < 60:  # a longer one is a join
                return gap
            suspect = gap or packet.is_corrupt
            return gap if suspect and self._has_zeros(before, position + 2 * packet.size * packet.is_corrupt) else None
        if self._skipped_to <= before:
            return None
        transparent = "alpha_mode" in map(str.lower, packet.stream.metadata)  # transparency lies between the packets
        return gap if (self._wastes_no_bytes and not transparent) or self._has_zeros(before, position) else None

    def hole(self, span: Span) -> None:
        """Note that nothing could be read in `span`. Each stream reports the same hole."""
        if self._holes and span.start <= self._holes[-1].end + 1:
            earlier = self._holes.pop()
            span = Span(min(earlier.start, span.start), max(earlier.end, span.end))
        self._holes.append(span)

    def bad_packet(self, packet: av.Packet, time: float) -> None:
        if _ZEROS in bytes(packet):
            self.hole(Span(time, time))
        else:
            self._bad_times.append(time)

    def note(self, cause: str) -> None:
        if cause not in self._notes:
            self._notes.append(cause)

    def stopped(self, time: float, cause: str) -> None:
        """Note that the demuxer failed after `time`. A few stray bytes after the last packet are no damage."""
        if self._path.stat().st_size - self._first_byte - self._accounted > _LEAST_SKIP:
            self.note(f"damaged: reading stopped at {time:.1f} s ({cause})")

    def ended(self, read: float, declared: float) -> None:
        """Note that the file ended after `read` seconds, where its header promised `declared`."""
        if read < declared - max(1.0, 0.02 * declared):
            self.note(f"cut short: {read:.1f} s of {declared:.1f} s could be read")
        elif self._is_transport and self._ends_in_zeros():
            self.note(f"cut short: only zeros follow {read:.1f} s")

    def describe(self) -> str:
        """All that is wrong, in words; empty for a whole file."""
        causes = list(self._notes)
        if self._holes:
            more = len(self._holes) - _NAMED_HOLES
            places = ", ".join(map(_place, self._holes[:_NAMED_HOLES])) + f", and in {more} more places" * (more > 0)
            causes.append(f"damaged: data is missing {places}")
        elif len(self._bad_times) > HARMLESS_PACKETS:
            place = _place(Span(min(self._bad_times), max(self._bad_times)))
            causes.append(f"damaged: {len(self._bad_times)} packets could not be decoded {place}")
        return "; ".join(causes)

    def _follow(self, packet: av.Packet) -> None:
        self._since_flagged = 0 if packet.is_corrupt else self._since_flagged + 1
        position = packet.pos
        if position is not None and position != self._position:  # packets that were stored together share one
            if self._position is not None and position - self._accounted > _LEAST_SKIP:
                self._skipped_to = position
            self._position = self._accounted = position
        self._accounted += packet.size

    def _has_zeros(self, first: int, last: int) -> bool:
        with self._path.open("rb") as file:
            file.seek(self._first_byte + first)
            return any(_ZEROS in file.read(min(_BLOCK, last - at)) for at in range(first, last, _BLOCK))

    def _ends_in_zeros(self) -> bool:
        """Recorders may pad their last block, so a few zeros are no damage."""
        size = self._path.stat().st_size
        with self._path.open("rb") as file:
            file.seek(size - size // 50)
            return file.read(len(_ZEROS)) == _ZEROS


def _place(span: Span) -> str:
    start, end = max(0.0, span.start), max(0.0, span.end)
    return f"at {start:.1f} s" if span.seconds < 0.1 else f"from {start:.1f} s to {end:.1f} s"
