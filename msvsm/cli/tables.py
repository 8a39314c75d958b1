"""Results for people. A file's name comes last in its row, so that no name is cut or upsets the columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msvsm.library import Info
from msvsm.records import Match
from msvsm.report import wording
from msvsm.support.names import clock, counted, printable

_MATCH_HEADINGS = ["Query", "Share", "Reference", "Share", "Score", "Evidence", "Changes", "Copied from"]


def print_matches(matches: Sequence[Match], seconds: Mapping[str, float]) -> None:
    """A table for each query in `seconds` that has a match, and a line for each of the rest."""
    by_query: dict[str, list[Match]] = {query: [] for query in seconds}
    for match in matches:
        by_query[match.query_id].append(match)
    for query, own in by_query.items():
        copied = [match.query_span for match in own if match.accepted]
        verdict = f"{counted(len(copied), 'copied segment')}, {wording.coverage(copied, seconds[query])} of it"
        print(f"{printable(query)} ({clock(seconds[query])}): {verdict if copied else 'no copies found'}")
        if own:
            print_columns([_MATCH_HEADINGS, *map(_match_cells, own)])
            print()
    if not by_query:
        print("no copies found")


def print_info(info: Info) -> None:
    rows = [
        ["Videos", f"{info.videos:,}"],
        ["Length", clock(info.seconds)],
        ["Size", f"{wording.size(info.bytes)} in {counted(info.segments, 'segment')}"],
        ["Configuration", printable(info.config)],
        ["Format", str(info.format)],
    ]
    print_columns(rows, indent="")


def _match_cells(match: Match) -> list[str]:
    return [
        wording.stretch(match.query_span),
        wording.coverage([match.query_span], match.query_seconds),
        wording.stretch(match.ref_span),
        wording.coverage([match.ref_span], match.ref_seconds),
        f"{match.score:.2f}" + ("" if match.accepted else " rejected"),
        wording.evidence(match),
        wording.changes(match) or "-",
        wording.short_name(match.ref_id),
    ]


def print_columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join([*map(str.ljust, row[:-1], widths), row[-1]]))
