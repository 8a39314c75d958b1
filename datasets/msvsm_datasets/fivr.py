"""FIVR-200K and FIVR-5K (Kordopatis-Zilos et al., 2019): videos of the same incident, at three levels of likeness."""

from __future__ import annotations

from msvsm_datasets.base import Dataset, Names
from msvsm_datasets.tables import read_json, read_records

TASKS = {"DSVR": ("ND", "DS"), "CSVR": ("ND", "DS", "CS"), "ISVR": ("ND", "DS", "CS", "IS")}


class Fivr(Dataset):
    """FIVR-200K or FIVR-5K: retrieval of videos of the same incident."""

    title = "FIVR"
    expected = (
        "annotation.json from github.com/MKLab-ITI/FIVR-200K. With fivr5k_queries.txt and fivr5k_database.txt (an id "
        "a line) the data set is FIVR-5K; otherwise youtube_ids.txt, if present, lists the database."
    )

    database: set[str] | None  # None where every id counts

    def load(self) -> None:
        self._labels = read_json(self.require("annotation.json"), dict[str, dict[str, list[str]]])
        self.queries = self._ids("fivr5k_queries.txt") or list(self._labels)
        if unknown := [query for query in self.queries if query not in self._labels]:
            raise self.wrong_root(f"annotation.json has no query {unknown[0]}")
        self.database = set(self._ids("fivr5k_database.txt", "youtube_ids.txt")) or None
        labelled = (video for labels in self._labels.values() for videos in labels.values() for video in videos)
        self.query_names, self.ref_names = Names(self.queries), Names(self.database or labelled)

    def _ids(self, *names: str) -> list[str]:
        rows = read_records(path, {"YouTube id": r"[\w-]{11}"}) if (path := self.find(*names)) else ()
        return list(dict.fromkeys(row.text("YouTube id") for row in rows))

    def counts(self, query: str, video: str) -> bool:
        """Whether `video` has a place in the ranking and the truth of `query`."""
        return video != query and (self.database is None or video in self.database)

    def positives(self, query: str, task: str) -> set[str]:
        labelled = (video for label in TASKS[task] for video in self._labels[query].get(label, ()))
        return {video for video in labelled if self.counts(query, video)}
