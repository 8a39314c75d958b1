"""A user's own data set: `refs/`, `queries/` and `truth.csv`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from copy import copy
from pathlib import Path
from typing import Self
from unicodedata import normalize

from msvsm.errors import DataError
from msvsm.records import Match
from msvsm.support.tables import read_table
from msvsm_datasets.base import Names, VideoDataset, Videos, is_media_name, videos_under
from msvsm_datasets.predictions import IDS, TIMES, is_timed, read_times, whole_pair
from msvsm_datasets.tables import csv_bytes

TRUTH_FILE = "truth.csv"


class Custom(VideoDataset):
    """Your own references, queries and true segments."""

    title = "a custom data set"
    expected = (
        "the folders refs/ and queries/, and truth.csv with the columns "
        f"{','.join((*IDS, *TIMES))} and, if you like, edit. A query with no copy has a blank ref_id, or no row."
    )

    segments: list[Match]  # a row with blank times gives a match that is not timed
    _table: Path | None = None  # None in a subclass that loads another layout

    def load(self) -> None:
        table = self._table = self.require(TRUTH_FILE)
        self._query_files, self._ref_files = self._files("queries"), self._files("refs")
        query_named, ref_named = _names(self._query_files), _names(self._ref_files)
        queries = dict.fromkeys(self._query_files)
        self._edits: dict[tuple[str, str], str] = {}
        segments = []
        for row in read_table(table, IDS):
            queries.setdefault(query := _id(row.text("query_id"), query_named))
            timed = any(map(row.optional, TIMES))
            if row.optional("ref_id") or timed:
                ref = _id(row.text("ref_id"), ref_named)
                segments.append(Match(query, ref, *read_times(row)) if timed else whole_pair(query, ref))
                self._edits[query, ref] = normalize("NFKC", row.optional("edit")).removeprefix("./").lower().rstrip(".")
        self.queries, self.segments = list(queries), list(dict.fromkeys(segments))
        self._refs = {*self._ref_files, *(true.ref_id for true in self.segments)}
        self.query_names, self.ref_names = _names(self._query_files, queries), _names(self._ref_files, self._refs)

    @property
    def provenance(self) -> str:
        return f"Custom data set {self.root.resolve().name}"

    def _files(self, name: str) -> dict[str, Path]:
        """By stem, which is a video's id."""
        files: dict[str, Path] = {}
        for path in videos_under(folder) if (folder := self.find(name)) else ():
            if files.setdefault(path.stem, path) != path:
                raise DataError(f"{files[path.stem]} and {path} would both have the id {path.stem}; rename one")
        return files

    def find_videos(self) -> Videos:
        absent = sorted({*self.queries} - {*self._query_files}) + sorted(self._refs - {*self._ref_files})
        return Videos({**self._query_files}, {**self._ref_files}, absent)

    def is_query(self, video: str) -> bool:
        """Precomputed features may have ids that the truth does not name. Those can be queries or references."""
        return video in self.query_names or video not in self.ref_names

    def is_reference(self, video: str) -> bool:
        return video in self.ref_names or video not in self.query_names

    def annotations(self) -> dict[str, bytes]:
        """The truth is rewritten with plain ids, since its own spellings are resolved by files that are not kept."""
        if self._table is None:
            return super().annotations()
        truth = [(true, self.edit(true.query_id, true.ref_id)) for true in self.segments]
        return super().annotations() | {self._table.name: truth_table(self.queries, truth)}

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        part.queries = [query for query in dict.fromkeys([*self.queries, *queries]) if query in queries]
        part.segments = [s for s in self.segments if s.query_id in queries and (refs is None or s.ref_id in refs)]
        return part

    def queries_named(self, name: str) -> list[str]:
        """A query's id, or the number that its id ends with."""
        if (query := self.query_names(name)) in self.queries:
            return [query]
        return [query for query in self.queries if name.isdecimal() and _final_number(query) == int(name)]

    def edit(self, query_id: str, ref_id: str) -> str:
        return self._edits[query_id, ref_id]


def truth_table(queries: Iterable[str], copies: Iterable[tuple[Match, str]]) -> bytes:
    """A `truth.csv` that names every one of `queries`, from true matches and their edits."""
    rows: list[tuple[object, ...]] = [(*IDS, *TIMES, "edit"), *((query, "") for query in queries)]
    for true, edit in copies:
        times = (*true.query_span, *true.ref_span) if is_timed(true) else ("",) * len(TIMES)
        rows.append((true.query_id, true.ref_id, *times, edit))
    return csv_bytes(rows)


def _names(files: dict[str, Path], ids: Collection[str] = ()) -> Names:
    return Names([*files, *ids], [(path.name, stem) for stem, path in files.items()])


def _id(text: str, named: Names) -> str:
    """The truth may name a video whose file is absent, and a dot in that name need not start an extension."""
    name = named(text)
    return name if name in named or is_media_name(Path(text)) else text.removeprefix("./")


def _final_number(text: str) -> int | None:
    digits = text[len(text.rstrip("0123456789")) :]
    return int(digits) if digits else None
