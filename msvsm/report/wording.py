"""Results in words, the same in the terminal and in a report."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msvsm.records import Match, Span, covered_seconds
from msvsm.support.names import clock, counted, printable

if TYPE_CHECKING:
    from msvsm.duplicates import Copy, Duplicates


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
    found = {
        "mirrored": match.mirrored,
        "inset": match.inset,
        "cropped": match.ref_box.area < 0.9,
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


def copy_facts(copy: Copy) -> str:
    return f"{f'{copy.width}x{copy.height}' if copy.width else 'sound only'}, {clock(copy.seconds)}, {size(copy.bytes)}"


def copy_reason(copy: Copy) -> str:
    states = ["protected"] * copy.protected + ["offline"] * (not copy.online)
    return "; ".join(dict.fromkeys([*states, *copy.reason.split("; ")]))


def duplicates_summary(found: Duplicates) -> str:
    parts = [f"no duplicates found among {counted(found.files, 'file')}"]
    if found.groups:
        spare = counted(len(found.spare), "spare copy", "spare copies")
        freed = size(sum(copy.frees for copy in found.spare))
        parts = [f"{counted(len(found.groups), 'group')} of duplicates, with {spare} that would free {freed}"]
    if found.versions:
        parts.append(f"{counted(len(found.versions), 'set')} of versions")
    if found.kept_before:
        parts.append(f"--all brings up the {counted(found.kept_before, 'file')} that you chose to keep")
    return "; ".join(parts) + ". Nothing was deleted or moved." * bool(found.groups)
