"""The 2023 Video Similarity Challenge (Pizzi et al.): edited copies of a few seconds, among many distractors."""

from __future__ import annotations

import re
from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self

from msvsm.records import Match
from msvsm.support.tables import read_table
from msvsm_datasets.base import Names, VideoDataset
from msvsm_datasets.predictions import IDS, TIMES, read_times

TRUTH_FILE = "train_matching_ground_truth.csv"
QUERY_FILE, REF_FILE = "train_query_metadata.csv", "train_reference_metadata.csv"
SEGMENTS, VIDEOS = 2_707, 8_404 + 40_311  # of the training set
_ID = re.compile(r"([QR]\d*?)\d{1,5}", re.IGNORECASE)  # the group tells queries from references, and the splits apart


class Vsc22(VideoDataset):
    """VSC22 (DVSC23): its descriptor and matching tracks."""

    title = "VSC22"
    expected = (
        f"one file named like {TRUTH_FILE} and, in any folders below, the videos, named like Q100001.mp4 and "
        "R100001.mp4; github.com/facebookresearch/vsc2022 has the links. `msvsm-eval make vsc22 OUT` writes a stand-in."
    )
    lists_all_queries = False
    one_row_a_pair = True

    segments: list[Match]
    _chosen: frozenset[str] | None = None  # the queries of a subset

    def load(self) -> None:
        if len(tables := self._tables("ground_truth.csv")) != 1:
            raise self.wrong_root(f"it has {len(tables)} files of ground truth")
        rows = read_table(tables[0], (*IDS, *TIMES))
        self.segments = [
            Match(row.text("query_id").upper(), row.text("ref_id").upper(), *read_times(row)) for row in rows
        ]
        self._listed_segments = len(self.segments)
        queries, refs = [true.query_id for true in self.segments], [true.ref_id for true in self.segments]
        self._query_series, self._ref_series = ({*map(_series, ids)} - {None} for ids in (queries, refs))
        queries += [video for video in self._listed("query_metadata.csv") if _series(video) in self._query_series]
        refs += [video for video in self._listed("reference_metadata.csv") if _series(video) in self._ref_series]
        self.queries = sorted(set(queries))
        self.query_names, self.ref_names = Names(queries), Names(refs)

    def _tables(self, ending: str) -> list[Path]:
        return [self.as_annotation(path) for path in sorted(self.root.iterdir()) if path.name.lower().endswith(ending)]

    def _listed(self, ending: str) -> list[str]:
        return [row.text("video_id").upper() for path in self._tables(ending) for row in read_table(path, ["video_id"])]

    def is_as_published(self, videos: int) -> bool:
        return self._listed_segments == SEGMENTS and videos >= VIDEOS

    def is_query(self, video: str) -> bool:
        """Most queries hold no copy, and so are not in the truth."""
        return video in self.query_names or _series(video) in self._query_series

    def is_reference(self, video: str) -> bool:
        return video in self.ref_names or _series(video) in self._ref_series

    def counts(self, query: str) -> bool:
        """Whether predictions for `query` are scored."""
        return self._chosen is None or query in self._chosen

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        part.queries, part._chosen = sorted(queries), frozenset(queries)
        part.segments = [s for s in self.segments if s.query_id in queries and (refs is None or s.ref_id in refs)]
        return part


def _series(video: str) -> str | None:
    """`Q1` for Q100009: a query of the training set."""
    return parts[1].upper() if (parts := _ID.fullmatch(video)) else None
