"""Predictions as CSV: `query_id,ref_id,score` to rank videos, with four more columns of times to locate segments.

A ranking may also be JSON, `{query: {video: score}}`, as FIVR's own scorer reads it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import get_args

from pydantic import FiniteFloat

from msvsm.errors import DataError
from msvsm.records import Evidence, Match
from msvsm.support.tables import MAX_BYTES, Row, read_table
from msvsm_datasets.base import Dataset
from msvsm_datasets.tables import read_json

IDS = ("query_id", "ref_id")
TIMES = ("query_start", "query_end", "ref_start", "ref_end")
_EVIDENCE: dict[str, Evidence] = {name: name for name in get_args(Evidence)}


def whole_pair(query_id: str, ref_id: str, score: float = 1.0, *, accepted: bool = True) -> Match:
    """A match that does not say where the copy is."""
    return Match(query_id, ref_id, math.nan, math.nan, math.nan, math.nan, score, accepted)


def is_timed(match: Match) -> bool:
    return not math.isnan(match.query_start)


def read_times(row: Row) -> tuple[float, float, float, float]:
    query_start, query_end, ref_start, ref_end = map(row.seconds, TIMES)
    if query_end < query_start or ref_end < ref_start:
        raise row.error("a segment ends before it starts")
    return query_start, query_end, ref_start, ref_end


def read_predictions(path: Path, dataset: Dataset) -> Iterator[Match]:
    """Anyone's predictions, with their ids or file paths turned into the data set's ids."""
    query_named, ref_named = cache(dataset.query_names), cache(dataset.ref_names)
    if path.suffix.lower() == ".json":
        for name, scores in read_json(path, dict[str, dict[str, FiniteFloat]], max_bytes=MAX_BYTES).items():
            if dataset.needs_times(query := query_named(name)):
                raise DataError(f"{path}: {dataset.title} needs the times of segments, which only a CSV can give")
            yield from (whole_pair(query, ref_named(ref), score) for ref, score in scores.items())
        return
    lines: dict[tuple[str, str], int] = {}
    for row in read_table(path, (*IDS, "score")):
        pair = query_named(row.text("query_id")), ref_named(row.text("ref_id"))
        score, accepted = row.number("score"), "accepted" not in row.cells or row.flag("accepted")
        if any(map(row.optional, TIMES)) or dataset.needs_times(pair[0]):
            yield Match(*pair, *read_times(row), score, accepted, _EVIDENCE.get(row.optional("evidence"), "picture"))
        elif dataset.one_row_a_pair and lines.setdefault(pair, row.line) != row.line:
            raise row.error(f"this pair already has a score, on line {lines[pair]}")
        else:
            yield whole_pair(*pair, score, accepted=accepted)
