"""The part of a data set that a command runs on, and the words that say so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from msvsm.errors import DataError
from msvsm.support.names import counted
from msvsm_datasets.base import Files, VideoDataset
from msvsm_datasets.ccweb import CcWeb

COMPLETE = 0.99  # the share of a benchmark's videos from which scores compare with published ones


@dataclass(frozen=True)
class Subset:
    """The videos that are present and asked for. The truth of `dataset` is cut down to them."""

    dataset: VideoDataset
    queries: dict[str, Files]
    refs: dict[str, Files]
    among: dict[str, set[str]] | None  # the references that each query is compared with, if not all
    present: int
    absent: list[str]
    all_queries: int

    @classmethod
    def of(cls, dataset: VideoDataset, names: Sequence[str] = (), *, within_topic: bool = False) -> Subset:
        videos = dataset.find_videos()
        if not videos.queries or not videos.refs:
            raise dataset.wrong_root(f"it has annotations, but no {'reference' if videos.queries else 'query'} videos")
        wanted = named_queries(dataset, names) if names else dataset.queries
        part = dataset.restricted([query for query in wanted if query in videos.queries], videos.refs)
        if not part.queries:
            raise DataError(f"{dataset.root}: the queries asked for, or the videos that they copy, are absent")
        among, refs = None, videos.refs
        if within_topic and isinstance(part, CcWeb):
            part = part.within_topics()
            among = {topic.seed: part.members(topic) for topic in part.topics}
            needed = set().union(*among.values())
            refs = {video: files for video, files in refs.items() if video in needed}
        queries = {query: videos.queries[query] for query in part.queries}
        return cls(part, queries, refs, among, videos.present, videos.absent, len(dataset.queries))

    @property
    def is_retrieval(self) -> bool:
        """Whether whole videos are ranked, and no segment is located."""
        return isinstance(self.dataset, CcWeb)

    @property
    def is_whole(self) -> bool:
        return not self.absent and len(self.queries) == self.all_queries

    @property
    def compares_with_published(self) -> bool:
        enough = self.present >= COMPLETE * (self.present + len(self.absent))
        return self.dataset.is_as_published and enough and len(self.queries) == self.all_queries

    @property
    def provenance(self) -> str:
        """What every table and figure says of the data."""
        limits = []
        if self.absent:
            limits.append(f"{self.present:,} of {counted(self.present + len(self.absent), 'video')}")
        if len(self.queries) < self.all_queries:
            limits.append(f"{len(self.queries)} of {counted(self.all_queries, 'query', 'queries')}")
        notes = [f"subset: {', '.join(limits)}"] if limits else []
        if any(isinstance(files, tuple) for files in self.refs.values()):
            notes.append("key frames only")
        if self.among:
            notes.append("within each topic")
        return "; ".join([self.dataset.provenance, *notes])


def named_queries(dataset: VideoDataset, names: Sequence[str]) -> list[str]:
    """The ids that `--queries` means."""
    found = {name: dataset.queries_named(name) for name in names}
    if unknown := [name for name, queries in found.items() if not queries]:
        raise DataError(f"--queries: {dataset.root} has no query {unknown[0]}")
    return [query for queries in found.values() for query in queries]
