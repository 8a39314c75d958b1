"""The part of a data set that a command runs on, and the words that say so."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from msvsm.config import Config
from msvsm.detectors.precomputed import Precomputed, StoredVideo, stored_videos
from msvsm.errors import DataError
from msvsm.support.names import counted
from msvsm_datasets.base import Files, VideoDataset, Videos
from msvsm_datasets.ccweb import CcWeb
from msvsm_datasets.custom import Custom

ENOUGH_PRESENT = 0.99  # the share of a benchmark's videos from which scores compare with published ones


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
    provenance: str  # what every table and figure says of the data
    within_topic: bool = False

    @classmethod
    def of(
        cls,
        dataset: VideoDataset,
        names: Sequence[str] = (),
        *,
        within_topic: bool = False,
        configs: Sequence[Config] = (),
    ) -> Subset:
        """`names` are those of `--queries`. If all `configs` read precomputed features, no video needs its file."""
        videos = _with_stored_features(dataset, dataset.find_videos(), configs)
        if not videos.queries or not videos.refs:
            raise dataset.wrong_root(f"it has annotations, but no {'reference' if videos.queries else 'query'} videos")
        every = dict.fromkeys([*dataset.queries, *videos.queries])
        wanted = named_queries(dataset.restricted(every), names) if names else every
        within_topic = within_topic and isinstance(dataset, CcWeb)
        part = restricted_to(dataset, [query for query in wanted if query in videos.queries], videos.refs, within_topic)
        if not part.queries:
            raise DataError(f"{dataset.root}: the queries asked for, or the videos that they copy, are absent")
        among, refs = part.candidates(), videos.refs
        if among is not None:
            needed = set().union(*among.values())
            refs = {video: files for video, files in refs.items() if video in needed}
        queries = {query: videos.queries[query] for query in part.queries}
        subset = cls(part, queries, refs, among, videos.present, videos.absent, len(every), "", within_topic)
        return replace(subset, provenance="; ".join([dataset.provenance, *subset._limits()]))

    @property
    def is_retrieval(self) -> bool:
        return self.dataset.ranks_videos

    @property
    def is_whole(self) -> bool:
        return not self.absent and len(self.queries) == self.all_queries

    @property
    def compares_with_published(self) -> bool:
        listed = self.present + len(self.absent)
        enough = self.present >= ENOUGH_PRESENT * listed and len(self.queries) == self.all_queries
        return enough and not self.dataset.stand_in and self.dataset.is_as_published(listed)

    def _limits(self) -> Iterator[str]:
        shares = []
        if self.absent:
            shares.append(f"{self.present:,} of {counted(self.present + len(self.absent), 'video')}")
        if len(self.queries) < self.all_queries:
            shares.append(f"{len(self.queries):,} of {counted(self.all_queries, 'query', 'queries')}")
        if shares:
            yield f"subset: {', '.join(shares)}"
        if any(isinstance(files, tuple) for files in self.refs.values()):
            yield "key frames only"
        if self.within_topic:
            yield "within each topic"


def restricted_to(
    dataset: VideoDataset, queries: Sequence[str], refs: Collection[str], within_topic: bool
) -> VideoDataset:
    """The data set with only these videos in its truth."""
    part = dataset.restricted(dict.fromkeys(queries), refs)
    part.query_names, part.ref_names = part.query_names.including(queries), part.ref_names.including(refs)
    return part.within_topics() if within_topic and isinstance(part, CcWeb) else part


def _with_stored_features(dataset: VideoDataset, videos: Videos, configs: Sequence[Config]) -> Videos:
    """Precomputed features stand for the files that are absent, unless a configuration would need their pixels."""
    readers = [
        [one for one in config.detectors.values() if isinstance(one, Precomputed) and not one.verifier]
        for config in configs
    ]
    if not (readers and all(readers)):
        return videos
    detector = readers[0][0]
    refs = [(video.name, video) for video in stored_videos(detector.features)]
    own = [(video.name, video) for video in stored_videos(detector.query_features)] if detector.query_features else []
    # Some of a custom data set's queries are known only by being in the queries' file.
    queries = [*(one for one in refs if not isinstance(dataset, Custom) or _is_listed(dataset, one[0])), *own]
    stored = dataset.videos_among(queries, refs)
    absent = sorted({*videos.absent} & {*stored.absent})
    return Videos(_renamed(stored.queries) | videos.queries, _renamed(stored.refs) | videos.refs, absent)


def _renamed(stored: dict[str, Files]) -> dict[str, Files]:
    """Videos of a file of features, under their ids in the data set."""
    videos = ((name, video) for name, video in stored.items() if isinstance(video, StoredVideo))
    return {name: replace(video, name=name, stored_as=video.name) for name, video in videos}


def _is_listed(dataset: VideoDataset, name: str) -> bool:
    return dataset.query_names(name) in dataset.query_names


def named_queries(dataset: VideoDataset, names: Sequence[str]) -> list[str]:
    """The ids that `--queries` means."""
    found = {name: dataset.queries_named(name) for name in names}
    if unknown := [name for name, queries in found.items() if not queries]:
        raise DataError(f"--queries: {dataset.root} has no query {unknown[0]}")
    return [query for queries in found.values() for query in queries]
