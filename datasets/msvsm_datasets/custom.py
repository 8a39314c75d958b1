"""A user's own data set: `refs/`, `queries/` and `truth.csv`."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self
from unicodedata import normalize

from msvsm.errors import DataError
from msvsm.records import Match
from msvsm_datasets.base import Names, VideoDataset, Videos, is_media_name, videos_under
from msvsm_datasets.predictions import IDS, TIMES, read_times, whole_pair
from msvsm_datasets.tables import read_table


class Custom(VideoDataset):
    """Your own references, queries and true segments."""

    title = "a custom data set"
    expected = (
        "the folders refs/ and queries/, and truth.csv with the columns "
        f"{','.join((*IDS, *TIMES))} and, if you like, edit. A query with no copy has a blank ref_id, or no row."
    )

    segments: list[Match]  # a row with blank times gives a match that is not timed

    def load(self) -> None:
        table = self.require("truth.csv")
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
                self._edits[query, ref] = normalize("NFKC", row.optional("edit")).lower().rstrip(".")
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

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        part.queries = [query for query in self.queries if query in queries]
        part.segments = [s for s in self.segments if s.query_id in queries and (refs is None or s.ref_id in refs)]
        return part

    def queries_named(self, name: str) -> list[str]:
        """A query's id, or the number that its id ends with."""
        if (query := self.query_names(name)) in self.queries:
            return [query]
        return [query for query in self.queries if name.isdecimal() and _final_number(query) == int(name)]

    def edit(self, query_id: str, ref_id: str) -> str:
        return self._edits[query_id, ref_id]


def _names(files: dict[str, Path], ids: Collection[str] = ()) -> Names:
    return Names([*files, *ids], [(path.name, stem) for stem, path in files.items()])


def _id(text: str, named: Names) -> str:
    """The truth may name a video whose file is absent, and a dot in that name need not start an extension."""
    name = named(text)
    return name if name in named or is_media_name(Path(text)) else text


def _final_number(text: str) -> int | None:
    digits = text[len(text.rstrip("0123456789")) :]
    return int(digits) if digits else None
