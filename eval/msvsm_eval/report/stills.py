"""Frames of a data set's videos, for figures and pages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

import cv2
import numpy as np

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


Jpegs = Mapping[Moment, bytes]


def take_stills(subset: Subset, moments: Iterable[Moment], workers: Workers) -> Jpegs:
    """A moment that has no picture is left out."""
    jpegs: dict[Moment, bytes] = {}

    def job(moment: Moment) -> Job[None]:
        videos = subset.queries if moment.side == "query" else subset.refs
        with suppress(Failure):
            [jpeg] = yield Step([partial(_still, source_of(moment.video, videos[moment.video]), moment.time)])
            if jpeg:
                jpegs[moment] = jpeg

    wanted = dict.fromkeys(moments)
    workers.run("Taking frames", [(1, job(moment)) for moment in wanted])
    return {moment: jpegs[moment] for moment in wanted if moment in jpegs}


def decoded(jpeg: bytes) -> Frame:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)[..., ::-1]


def _still(source: Source, time: float | None) -> bytes | None:
    time = source.facts().seconds / 2 if time is None else time
    if (frame := frames_at(source, [time], _PIXELS).get(time)) is None:
        return None
    return cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
