"""The pictures in a report, as data URIs: stills from the files or the index, and what the detectors saw."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from msvsm.config import Config
from msvsm.index import Index
from msvsm.index.snapshot import Ticket, redeem
from msvsm.media import VideoFile
from msvsm.media.clips import Frame
from msvsm.media.stills import frames_at
from msvsm.search import Trace
from msvsm.work.jobs import Failure, Job, Shared, Step
from msvsm.work.watchdog import Watched

Stills = dict[float, str]

_PIXELS = 320 * 180
_PLOT_SIDE = 160


@dataclass(frozen=True)
class Wanted:
    """The stills to take of one video. `online` if its file is still the one that was matched."""

    name: str
    online: bool
    times: Sequence[float]


def take_stills(index: Index, wanted: Sequence[Wanted]) -> dict[str, Stills]:
    """Each video's stills, from its file or else the index. One that neither gives is left out."""
    stills: dict[str, Stills] = {one.name: {} for one in wanted}
    from_index = partial(_from_index, Shared(index.config), index.ticket())

    def job(one: Wanted) -> Job[None]:
        with suppress(Failure):
            if one.online:
                [stills[one.name]] = yield Step(
                    [partial(_from_file, VideoFile(one.name), one.times, index.workers.patience)]
                )
        with suppress(Failure):
            if not stills[one.name]:
                [stills[one.name]] = yield Step([partial(from_index, one)])

    index.workers.run("Taking stills", [(len(one.times), job(one)) for one in wanted])
    return stills


def similarity_picture(trace: Trace) -> Mapping[str, object] | None:
    """A trace on even axes, with the query's time running right and the reference's running up."""
    if min(len(trace.query_times), len(trace.ref_times)) < 2:
        return None
    rows, cols = (
        np.interp(np.linspace(times[0], times[-1], _PLOT_SIDE), times, np.arange(len(times))).round().astype(int)
        for times in (trace.query_times, trace.ref_times)
    )
    similarity = trace.similarity[np.ix_(rows, cols)].T[::-1]
    low, high = np.median(similarity), similarity.max()
    levels = np.clip((similarity - low) / max(high - low, 1e-6) * 255, 0, 255).astype(np.uint8)
    return {
        "image": _data_uri(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)),
        "query": trace.query_times[[0, -1]].round(2).tolist(),
        "ref": trace.ref_times[[0, -1]].round(2).tolist(),
    }


def _from_file(video: VideoFile, wanted: Sequence[float], patience: float) -> Stills:
    frames = frames_at(Watched(video, patience, Watched(video, patience).facts()), wanted, _PIXELS)
    return {time: _still_uri(frame) for time, frame in frames.items()}


def _from_index(config: Shared[Config], index: Ticket, wanted: Wanted) -> Stills:
    snapshot, stills = redeem(index), {}
    if digest := snapshot.digests.get(wanted.name):
        for slot, detector in config.value.detectors.items():
            for time in wanted.times:
                if (still := detector.still(snapshot.collection.description(slot, digest), time)) is not None:
                    stills[time] = _still_uri(still)
    return stills


def _still_uri(frame: Frame) -> str:
    return _data_uri(frame[..., ::-1] if frame.ndim == 3 else frame)


def _data_uri(bgr: np.ndarray) -> str:
    jpeg = cv2.imencode(".jpg", np.ascontiguousarray(bgr), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
