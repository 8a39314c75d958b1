"""FIVR-200K and FIVR-5K (Kordopatis-Zilos et al., 2019): videos of the same incident, at three levels of likeness."""

from __future__ import annotations

import re
from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self

from msvsm_datasets.base import Names, VideoDataset
from msvsm_datasets.tables import read_json, read_records

LABEL_FILE = "annotation.json"
DATABASE_FILE = "youtube_ids.txt"
TASKS = {"DSVR": ("ND", "DS"), "CSVR": ("ND", "DS", "CS"), "ISVR": ("ND", "DS", "CS", "IS")}
LABELS = {"ND": "near-duplicate", "DS": "duplicate scene", "CS": "complementary scene", "IS": "incident scene"}
QUERIES, VIDEOS = 100, 225_960
_ID = r"[\w-]{11}"


class Fivr(VideoDataset):
    """FIVR-200K or FIVR-5K: retrieval of videos of the same incident."""

    title = "FIVR"
    expected = (
        f"{LABEL_FILE} from github.com/MKLab-ITI/FIVR-200K and, in any folders below, the videos as <id>.mp4 or "
        "<id>/video.mp4. With fivr5k_queries.txt and fivr5k_database.txt (an id a line) the data set is FIVR-5K; "
        f"otherwise {DATABASE_FILE}, if present, lists the database. `msvsm-eval make fivr OUT` writes a stand-in."
    )
    ranks_videos = True

    database: set[str] | None  # None where every id counts

    def load(self) -> None:
        self._labels = read_json(self.require(LABEL_FILE), dict[str, dict[str, list[str]]])
        self.queries = self._ids("fivr5k_queries.txt") or list(self._labels)
        if unknown := [query for query in self.queries if query not in self._labels]:
            raise self.wrong_root(f"{LABEL_FILE} has no query {unknown[0]}")
        self.database = set(self._ids("fivr5k_database.txt", DATABASE_FILE)) or None
        labelled = (video for labels in self._labels.values() for videos in labels.values() for video in videos)
        self.query_names, self.ref_names = Names(self.queries), Names(self.database or labelled)

    def _ids(self, *names: str) -> list[str]:
        rows = read_records(path, {"YouTube id": _ID}) if (path := self.find(*names)) else ()
        return list(dict.fromkeys(row.text("YouTube id") for row in rows))

    def is_as_published(self, videos: int) -> bool:
        return len(self.query_names) == QUERIES and videos >= VIDEOS

    def name_of(self, path: Path) -> str:
        """Downloaders save a video as `<id>.mp4`, `<id>/video.mp4` or `Title [<id>].mp4`."""
        if titled := re.search(rf"\[({_ID})\]$", path.stem):
            return titled[1]
        return path.parent.name if path.stem.lower() == "video" else path.name

    def is_reference(self, video: str) -> bool:
        return self.database is None or video in self.database

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        part.queries = [query for query in self.queries if query in queries]
        part.database = self.database if refs is None else set(refs)
        return part

    def counts(self, query: str, video: str) -> bool:
        """Whether `video` has a place in the ranking and the truth of `query`."""
        return video != query and self.is_reference(video)

    def positives(self, query: str, task: str) -> set[str]:
        labelled = (video for label in TASKS[task] for video in self._labels[query].get(label, ()))
        return {video for video in labelled if self.counts(query, video)}

    def edit(self, query_id: str, ref_id: str) -> str:
        """The closest of the pair's labels."""
        return next((words for label, words in LABELS.items() if ref_id in self._labels[query_id].get(label, ())), "")
