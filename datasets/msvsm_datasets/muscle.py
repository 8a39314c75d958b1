"""MUSCLE-VCD-2007 (Law-To, Joly and Boujemaa, INRIA): whole copies in task ST1, and copied segments in task ST2."""

from __future__ import annotations

import re
from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self

from msvsm.records import Match
from msvsm.support.tables import Row
from msvsm_datasets.base import Names, VideoDataset
from msvsm_datasets.tables import TIME, read_records

ST1_FILE = "ST1GroundTruth.txt"
ST2_FILE = "ST2QueriesGrt.txt"
NOT_A_COPY = "not_in_db"
MOVIES, QUERIES = 101, 18
ST2_SECONDS = {"ST2Query1": 894.0, "ST2Query2": 1054.0, "ST2Query3": 744.0}
_QUERY, _MOVIE = r"Query\d+(\.\w+)?", r"movie\d+(\.\w+)?"


class Muscle(VideoDataset):
    """MUSCLE-VCD-2007: whole copies (ST1) and copied segments (ST2)."""

    title = "MUSCLE-VCD-2007"
    expected = (
        f"{ST1_FILE}, {ST2_FILE} and, in any folders below, movie1.mpg to movie101.mpg, ST1Query1 to 15 and "
        "ST2Query1 to 3. INRIA's IMEDIA group distributes the corpus for research. "
        "`msvsm-eval make muscle OUT` writes a stand-in."
    )

    answers: dict[str, str | None]  # ST1: the movie that each query copies
    segments: list[Match]  # ST2
    st2_queries: list[str]

    def load(self) -> None:
        self.require(ST1_FILE, ST2_FILE)
        self.answers = _read_st1(path) if (path := self.find(ST1_FILE)) else {}
        self.segments = _read_st2(path) if (path := self.find(ST2_FILE)) else []
        self.st2_queries = list(dict.fromkeys(segment.query_id for segment in self.segments))
        self.queries = [*self.answers, *self.st2_queries]
        self._movies = {*filter(None, self.answers.values()), *(segment.ref_id for segment in self.segments)}
        if not self.stand_in:
            self._movies |= {f"movie{number}" for number in range(1, MOVIES + 1)}
        self.query_names, self.ref_names = Names(self.queries), Names(self._movies)

    def is_as_published(self, videos: int) -> bool:
        return len(self.query_names) == QUERIES

    def needs_times(self, query_id: str) -> bool:
        return query_id in self.st2_queries

    def name_of(self, path: Path) -> str:
        return path.name.lower()

    def is_reference(self, video: str) -> bool:
        """Further movies are distractors."""
        return re.fullmatch(r"movie\d+", video) is not None

    def query_seconds(self, queries: Collection[str]) -> float | None:
        if (measured := super().query_seconds(queries)) or self.stand_in or not ST2_SECONDS.keys() >= {*queries}:
            return measured
        return sum(ST2_SECONDS[query] for query in queries)

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        movies = self._movies if refs is None else refs
        part = copy(self)
        answerable = (query for query, movie in self.answers.items() if not movie or movie in movies)
        part.answers = {query: self.answers[query] for query in answerable if query in queries}
        part.segments = [true for true in self.segments if true.query_id in queries and true.ref_id in movies]
        part.st2_queries = [query for query in self.st2_queries if query in queries]
        part.queries = [*part.answers, *part.st2_queries]
        return part

    def queries_named(self, name: str) -> list[str]:
        """A query's name, a task (`ST2`), or a number, which means that query of each task."""
        return [query for query in self.queries if name.lower() in (query.lower(), *query.lower().split("query"))]


def _read_st1(path: Path) -> dict[str, str | None]:
    answers: dict[str, str | None] = {}
    for row in read_records(path, {"query": f"ST1{_QUERY}", "movie": f"{_MOVIE}|{NOT_A_COPY}"}):
        movie = None if row.text("movie").lower() == NOT_A_COPY else _movie(row)
        if answers.setdefault(_query(row), movie) != movie:
            raise row.error(f"a second, different answer for {_query(row)}")
    return answers


def _read_st2(path: Path) -> list[Match]:
    segments = []
    columns = {"query": f"ST2{_QUERY}", "start time": TIME, "finish time": TIME, "movie": _MOVIE, "movie time": TIME}
    for row in read_records(path, columns):
        start, end, movie_start = map(row.seconds, ("start time", "finish time", "movie time"))
        if end <= start:
            raise row.error("the segment does not end after it starts")
        segments.append(Match(_query(row), _movie(row), start, end, movie_start, movie_start + end - start))
    return list(dict.fromkeys(segments))


def _query(row: Row) -> str:
    return row.text("query").partition(".")[0].upper().replace("QUERY", "Query")


def _movie(row: Row) -> str:
    return row.text("movie").partition(".")[0].lower()
