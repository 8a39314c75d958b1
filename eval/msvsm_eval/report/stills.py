"""Frames of a data set's videos, for figures and pages."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from msvsm.media import Source
from msvsm.media.clips import Frame
from msvsm.media.frames import frames_at
from msvsm.work.jobs import Failure, Job, Step, Workers
from msvsm_datasets.base import source_of
from msvsm_eval.harness.subset import Subset

_PIXELS = 176 * 132


class Moment(NamedTuple):
    side: Literal["query", "ref"]
    video: str
    time: float | None  # None for the middle


@dataclass(frozen=True)
class Stills:
    """Without `workers` it gives none, for reports on footage that may not be shown."""

    subset: Subset
    workers: Workers | None

    def of(self, moments: Iterable[Moment]) -> dict[Moment, Frame]:
        """A moment that has no picture is left out."""
        frames: dict[Moment, Frame] = {}

        def job(moment: Moment) -> Job[None]:
            videos = self.subset.queries if moment.side == "query" else self.subset.refs
            with suppress(Failure):
                source = source_of(moment.video, videos[moment.video])
                [frame] = yield Step([partial(_still, source, moment.time)])
                if frame is not None:
                    frames[moment] = frame

        if self.workers:
            self.workers.run("Taking frames", [(1, job(moment)) for moment in dict.fromkeys(moments)])
        return frames


def _still(source: Source, time: float | None) -> Frame | None:
    time = source.facts().seconds / 2 if time is None else time
    return frames_at(source, [time], _PIXELS).get(time)
