"""CC_WEB_VIDEO (Wu, Hauptmann and Ngo, 2007): 24 topics, each a seed video to be found again among web videos."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from msvsm_datasets.base import Files, Names, VideoDataset, Videos, files_under, videos_under
from msvsm_datasets.tables import WHOLE, read_json, read_records

LIST_FILE = "Video_List.txt"
SEED_FILE = "Seed.txt"
CLEANED_FILE = "cleaned_excluded.json"
POSITIVE = {"E": "exact", "S": "similar", "V": "other version", "M": "major change", "L": "long version"}
NEGATIVE = "X"
MISSING = "-1"
TOPICS, VIDEOS = 24, 12_790


@dataclass(frozen=True)
class Topic:
    """One query. Videos are known by their VideoID."""

    number: str  # the QueryID
    seed: str
    labels: dict[str, str]  # the judged videos
    excluded: frozenset[str]  # left out by the cleaned protocols

    @property
    def positives(self) -> set[str]:
        return {video for video, label in self.labels.items() if label in POSITIVE}


class CcWeb(VideoDataset):
    """CC_WEB_VIDEO: near-duplicate retrieval among web videos."""

    title = "CC_WEB_VIDEO"
    expected = (
        f"{LIST_FILE}, {SEED_FILE}, GT/GT_<query>.rst (from Ground.zip) and either the videos, in any folders below, "
        "or Keyframes/. The VIREO group of City University of Hong Kong distributes them. "
        "`msvsm-eval make ccweb OUT` writes a stand-in."
    )
    ranks_videos = True

    topics: list[Topic]
    cleaned: bool  # whether the cleaned protocols' exclusions are known
    across_topics = True  # whether a seed is compared with other topics' videos too

    def load(self) -> None:
        columns = {"VideoID": WHOLE, "QueryID": WHOLE, "Source": ".+", "VideoName": r"[^/]+\.\w+"}
        rows = list(read_records(self.require(LIST_FILE), columns))
        self._file_names = {str(row.whole("VideoID")): row.text("VideoName") for row in rows}
        self._topic_of = {str(row.whole("VideoID")): str(row.whole("QueryID")) for row in rows}
        cleaned = self.find(CLEANED_FILE)
        self.cleaned = cleaned is not None
        excluded = read_json(cleaned, dict[int, list[int]]) if cleaned else {}
        self.topics = [
            Topic(str(number), seed, self._read_labels(number), frozenset(map(str, excluded.get(number, ()))))
            for number, seed in sorted(self._read_seeds().items())
        ]
        aliases = [(text, video) for video, name in self._file_names.items() for text in (name, Path(name).stem)]
        self.ref_names = Names(self._file_names, aliases)
        seeds = self.queries = [topic.seed for topic in self.topics]
        self.query_names = Names(seeds, [(text, video) for text, video in aliases if video in seeds])

    def _read_seeds(self) -> dict[int, str]:
        seeds: dict[int, str] = {}
        for row in read_records(self.require(SEED_FILE), {"QueryID": rf"\**{WHOLE}\**", "VideoID": WHOLE}):
            row.cells["QueryID"] = row.text("QueryID").strip("*")
            seed = str(row.whole("VideoID"))
            if seeds.setdefault(row.whole("QueryID"), seed) != seed:
                raise row.error("a second, different seed for this query")
        return seeds

    def _read_labels(self, number: int) -> dict[str, str]:
        folder = self.find("GT", "Ground") or self.root
        files = (path for path in files_under(folder) if re.fullmatch(rf"gt_?{number}\.rst", path.name.lower()))
        if (path := next(files, None)) is None:
            raise self.wrong_root(f"it has no GT/GT_{number}.rst")
        labels: dict[str, str] = {}
        columns = {"VideoID": WHOLE, "label": "|".join((*POSITIVE, NEGATIVE, MISSING))}
        for row in read_records(self.as_annotation(path), columns):
            label = row.text("label").upper()
            if labels.setdefault(str(row.whole("VideoID")), label) != label:
                raise row.error("a second, different label for this video")
        return labels

    def is_as_published(self, videos: int) -> bool:
        return len(self._file_names) >= VIDEOS and len(self.query_names) == TOPICS

    def within_topics(self) -> Self:
        part = copy(self)
        part.across_topics = False
        return part

    def candidates(self) -> dict[str, set[str]] | None:
        return None if self.across_topics else {topic.seed: self._members(topic) for topic in self.topics}

    def _members(self, topic: Topic) -> set[str]:
        """The videos that the web search for this topic returned."""
        return {video for video, number in self._topic_of.items() if number == topic.number} | set(topic.labels)

    def find_videos(self) -> Videos:
        """The video files or, where they cover more of the data set, the key frames."""
        found = max(self._video_files(), self._key_frames(), key=len)
        return self.videos_among(found.items(), found.items())

    def videos_among(self, queries: Iterable[tuple[str, Files]], refs: Iterable[tuple[str, Files]]) -> Videos:
        videos = super().videos_among(queries, refs)
        never_released = {video for topic in self.topics for video, label in topic.labels.items() if label == MISSING}
        return replace(videos, absent=[video for video in videos.absent if video not in never_released])

    def _video_files(self) -> dict[str, Files]:
        found: dict[str, Files] = {}
        for path in videos_under(self.root):
            video = self.ref_names(path.name)
            # A file under its listed name beats one converted to another format.
            if video in self.ref_names and (video not in found or path.name == self._file_names[video]):
                found[video] = path
        return found

    def _key_frames(self) -> dict[str, Files]:
        if (folder := self.find("Keyframes")) is None:
            return {}
        owners = {}
        if shots := self.find("Shot_Info.txt"):
            rows = read_records(shots, {"SerialID": WHOLE, "KeyframeName": r"\d.*", "VideoID": WHOLE})
            owners = {row.text("KeyframeName").removesuffix(".jpg"): str(row.whole("VideoID")) for row in rows}
        frames = defaultdict(list)
        for path in files_under(folder):
            video = owners.get(path.stem) or path.stem.partition("_")[0]
            if path.suffix.lower() == ".jpg" and video in self.ref_names:
                frames[video].append(path)
        return {video: tuple(sorted(paths, key=_numbers_in_name)) for video, paths in frames.items()}

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        part.topics = [
            replace(topic, labels={v: label for v, label in topic.labels.items() if refs is None or v in refs})
            for topic in self.topics
            if topic.seed in queries
        ]
        part.queries = [topic.seed for topic in part.topics]
        return part

    def queries_named(self, name: str) -> list[str]:
        """A QueryID, from 1 to 24."""
        return [topic.seed for topic in self.topics if topic.number == name]

    def edit(self, query_id: str, ref_id: str) -> str:
        labels = next(topic.labels for topic in self.topics if topic.seed == query_id)
        return super().edit(query_id, ref_id) or POSITIVE.get(labels.get(ref_id, NEGATIVE), "")


def _numbers_in_name(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path.stem)]
