"""Results in words, the same in the terminal and in a report."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from msvsm.duplicates import Copy, Duplicates
from msvsm.records import Match, Span, covered_seconds
from msvsm.support.names import clock, counted, printable

COPY_HEADINGS = ["", "Picture", "Length", "Bit rate", "Size", "Why", "File"]


def short_name(path: str) -> str:
    """A name to show, relative to the current folder where it lies inside it."""
    inside = Path(path).is_absolute() and Path(path).is_relative_to(Path.cwd())
    return printable(str(Path(path).relative_to(Path.cwd())) if inside else path)


def stretch(span: Span) -> str:
    return f"{clock(span.start)}-{clock(span.end)}"


def coverage(spans: Iterable[Span], seconds: float) -> str:
    return percent(covered_seconds(list(spans)) / seconds if seconds else 0)


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{min(share, 1):.0%}"


def size(count: float) -> str:
    for unit in "bytes", "kB", "MB", "GB":
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def changes(match: Match) -> str:
    """What was done to the copy, where that is known."""
    # The edges of a short match are too loose to tell a small change of speed.
    faster = abs(abs(match.speed) - 1) > max(0.02, 0.4 / match.query_span.seconds) and not match.still
    left, top, right, bottom = match.ref_box
    found = {
        "mirrored": match.mirrored,
        "inset": match.inset,
        "cropped": (right - left) * (bottom - top) < 0.9,
        "backwards": match.speed < 0,
        f"{abs(match.speed):.2f}x speed": faster,
        "still picture": match.still,
    }
    return ", ".join(word for word, holds in found.items() if holds)


def evidence(match: Match) -> str:
    """The kinds of evidence, and which sound tracks matched where those are not the first."""
    tracks = {"the query's": match.query_track, "the reference's": match.ref_track}
    named = [f"{whose} track {number}" for whose, number in tracks.items() if number > 1]
    return f"{match.evidence} ({', '.join(named)})" if named else match.evidence


def copy_cells(copy: Copy, *, best: bool) -> list[str]:
    """A row under `COPY_HEADINGS`."""
    notes = [copy.reason]
    notes += [] if copy.online or copy.reason == "offline" else ["offline"]
    notes += [f"{percent(copy.share)} of it is in the best"] if copy.share < 0.9 else []
    picture = f"{copy.width}x{copy.height}" if copy.width else "none"
    facts = [picture, clock(copy.seconds), f"{copy.bit_rate / 1000:,.0f} kb/s", size(copy.bytes)]
    return ["keep" if best else "", *facts, ", ".join(notes), short_name(copy.path)]


def duplicates_summary(found: Duplicates) -> str:
    if not found.groups:
        return f"no duplicates found among {counted(found.files, 'file')}"
    spare = [copy for group in found.groups for copy in group[1:]]
    return (
        f"{counted(len(found.groups), 'group')} of duplicates; {counted(len(spare), 'other copy', 'other copies')} "
        f"beside the best, {size(sum(copy.bytes for copy in spare))} in all. Nothing was deleted or moved."
    )
