"""Differences, repeats and a manifest's values in words, the same in the terminal and on a page."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from msvsm.questions.differences import Differences
from msvsm.questions.repeats import Occurrence, Repeats
from msvsm.records import Match, Span
from msvsm.report.wording import short_name
from msvsm.support.names import clock, counted, printable


def moment(seconds: float) -> str:
    """A time as h:mm:ss.t, for where a second is too coarse."""
    whole, tenths = divmod(round(10 * seconds), 10)
    return f"{clock(whole)}.{tenths}"


def place(span: Span) -> str:
    return f"{moment(span.start)}-{moment(span.end)}" if span.seconds else f"at {moment(span.start)}"


def catalogue_entry(match: Match) -> str:
    """The id and the columns that a manifest gave the reference. Empty if none did."""
    own_id = [match.ref_id] if match.ref_id != match.ref_path else []
    return printable("; ".join(own_id + [f"{name}: {value}" for name, value in match.ref_columns.items() if value]))


def differences_summary(found: Differences) -> str:
    count = counted(len(found.changes), "change") if found.changes else "no changes"
    old, new = (
        f"{short_name(found.old)} ({clock(found.old_seconds)})",
        f"{short_name(found.new)} ({clock(found.new_seconds)})",
    )
    return f"{count} from {old} to {new}"


def item_title(item: Sequence[Occurrence]) -> str:
    seconds, files = median(one.span.seconds for one in item), len({one.path for one in item})
    return f"Item {item[0].item}: {seconds:.1f} s, {len(item):,} times in {counted(files, 'file')}"


def repeats_summary(found: Repeats) -> str:
    files = counted(len(found.seconds), "file")
    return f"{counted(len(found.items), 'repeated item')} in {files}" if found.items else f"nothing repeats in {files}"
