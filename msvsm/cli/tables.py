"""Results for people. A file's name comes last in its row, so that no name is cut or upsets the columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msvsm.library import Info
from msvsm.questions.differences import Differences
from msvsm.questions.repeats import Repeats
from msvsm.records import Match, Status
from msvsm.report import wording
from msvsm.report.answers import differences_summary, item_title, moment, place, repeats_summary
from msvsm.support.names import clock, counted, printable

_NOTHING_FOUND = {"clean": "no copies found", "partly read": "no copies found in the part that could be read"}


def print_matches(
    matches: Sequence[Match], seconds: Mapping[str, float], statuses: Mapping[str, Status], *, best: bool
) -> None:
    """A table for each query in `seconds` that has a match, and a line for each of the rest."""
    by_query: dict[str, list[Match]] = {query: [] for query in seconds}
    for match in matches:
        by_query[match.query_id].append(match)
    for query, own in by_query.items():
        copied = [match.query_span for match in own if match.accepted]
        if seconds[query]:
            length, cells = clock(seconds[query]), [_match_cells(match, best=best) for match in own]
            verdict = f"{counted(len(copied), 'copied segment')}, {wording.coverage(copied, seconds[query])} of it"
        else:
            length, cells = "picture", [_picture_cells(match) for match in own]
            verdict = f"found in {counted(len(copied), 'video')}"
        print(f"{printable(query)} ({length}): {_NOTHING_FOUND.get(statuses[query], verdict)}")
        if own:
            print_columns([[heading for heading, _ in cells[0]], *([text for _, text in row] for row in cells)])
            print()


def print_changes(found: Differences) -> None:
    print(differences_summary(found))
    if found.changes:
        cells = ([one.change, one.track, place(one.old), place(one.new)] for one in found.changes)
        print_columns([["Change", "Track", "Old", "New"], *cells])


def print_repeats(found: Repeats) -> None:
    for item in found.items:
        print(item_title(item))
        cells = ([place(one.span), one.evidence, wording.short_name(one.path)] for one in item)
        print_columns([["When", "Evidence", "File"], *cells])
        print()
    print(repeats_summary(found))


def print_info(info: Info) -> None:
    rows = [
        ["Videos", f"{info.videos:,}"],
        ["Length", clock(info.seconds)],
        ["Size", f"{wording.size(info.bytes)} in {counted(info.segments, 'segment')}"],
        ["Configuration", printable(info.config)],
        ["Format", str(info.format)],
        *[["Sparse", f"{info.sparse:,}, which `msvsm index` or the next search completes"]] * bool(info.sparse),
    ]
    print_columns(rows, indent="")


def _match_cells(match: Match, *, best: bool) -> list[tuple[str, str]]:
    """Each cell's heading and text."""
    return [
        ("Query", wording.stretch(match.query_span)),
        ("Share", wording.coverage([match.query_span], match.query_seconds)),
        ("Reference", wording.stretch(match.ref_span)),
        ("Share", wording.coverage([match.ref_span], match.ref_seconds)),
        *([("Complete", "yes" if match.complete else "no")] if best else []),
        ("Score", _score(match)),
        ("Evidence", wording.evidence(match)),
        ("Changes", wording.changes(match) or "-"),
        ("Copied from", _reference(match)),
    ]


def _picture_cells(match: Match) -> list[tuple[str, str]]:
    return [
        ("Shown at", place(match.ref_span) if match.still else moment(sum(match.ref_span) / 2)),
        ("Score", _score(match)),
        ("Changes", wording.changes(replace(match, query_end=1.0)) or "-"),
        ("From", _reference(match)),
    ]


def _score(match: Match) -> str:
    return f"{match.score:.2f}" + ("" if match.accepted else " rejected")


def _reference(match: Match) -> str:
    """Its path, after any id and before any columns that a manifest gave it."""
    own_id = f"{match.ref_id}: " if match.ref_id != match.ref_path else ""
    columns = "; ".join(f"{name}: {value}" for name, value in match.ref_columns.items() if value)
    return printable(own_id) + wording.short_name(match.ref_path) + (printable(f" ({columns})") if columns else "")


def print_columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join([*map(str.ljust, row[:-1], widths), row[-1]]))
