"""Measuring cost fairly, and estimating it from a few videos."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import loky

from msvsm.config import Config
from msvsm.library import Index
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Workers
from msvsm_datasets.base import Files, size_of
from msvsm_datasets.standin.clip import FPS, Encoding, encoded
from msvsm_datasets.standin.scenes import generated_sources
from msvsm_eval.harness.subset import Subset

_LEAST_SAMPLE, _MOST_SAMPLE = 2, 16


@dataclass(frozen=True)
class Estimate:
    """What describing all the videos takes if none is in the cache yet."""

    cpu_seconds: float
    disk_bytes: float

    @classmethod
    def scaled(cls, subset: Subset, sample: Mapping[str, Files], cpu_seconds: float, index_bytes: int) -> Estimate:
        sampled = max(1, size_of(sample.values()))
        refs, queries = size_of(subset.refs.values()) / sampled, size_of(subset.queries.values()) / sampled
        # The references' features are on disk twice: in the cache, and in the index while the run lasts.
        return cls(cpu_seconds * (refs + queries), index_bytes * (2 * refs + queries))


def sample_of(videos: Mapping[str, Files]) -> dict[str, Files]:
    """A few videos, spread over the smaller half so that the estimate comes soon."""
    smaller = sorted(videos, key=lambda name: size_of([videos[name]]))[: len(videos) // 2 + 1]
    count = min(max(_LEAST_SAMPLE, len(videos) // 100), _MOST_SAMPLE)
    return {name: videos[name] for name in smaller[:: -max(1, len(smaller) // count)][:count]}


def warm_up(folder: Path, config: Config, workers: Workers, cache: Path, root: Path) -> None:
    """Have each worker load the plugins' libraries on a moment of generated video, so that no stage is charged for it.

    The videos depend on `root` and go through the cache, so they are described only when the data set's own are.
    """
    videos = OutputFolder(folder / "videos")
    sources = generated_sources(crc32(os.fsencode(root.resolve())), loky.cpu_count())
    clips = (encoded([source.read(0, 2 * FPS)], ".avi", Encoding()) for source in sources)
    paths = [videos.write(f"{number}.avi", clip) for number, clip in enumerate(clips)]
    index = Index(folder / "index", config, jobs=workers, cache=cache)
    index.add(paths)
    index.examine(paths)
