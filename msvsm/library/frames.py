"""Frames of videos for people to look at: from the files, or else from the small ones that an index keeps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msvsm.config import Config
from msvsm.index.snapshot import SnapshotHandle
from msvsm.library.index import Index
from msvsm.media import VideoFile
from msvsm.media.clips import Frame
from msvsm.media.frames import frames_at
from msvsm.work.jobs import Failure, Job, Shared, Step
from msvsm.work.watchdog import Watched

T = TypeVar("T")

_PIXELS = 320 * 180


def take_frames(
    index: Index,
    times: Mapping[str, Sequence[float]],
    online: set[str],
    encode: Callable[[Frame], T],
    pixels: int = _PIXELS,
) -> dict[str, dict[float, T]]:
    """Each video's frames at its `times`, as `encode` makes them in a worker. One that cannot be had is left out.

    Only the files that are named in `online` are opened.
    """
    frames: dict[str, dict[float, T]] = {name: {} for name in times}
    from_index = partial(_from_index, Shared(index.config), index.snapshot_handle(), encode)

    def job(name: str) -> Job[None]:
        with suppress(Failure):
            if name in online:
                [frames[name]] = yield Step(
                    [partial(_from_file, VideoFile(name), times[name], index.workers.patience, encode, pixels)]
                )
        with suppress(Failure):
            if not frames[name]:
                [frames[name]] = yield Step([partial(from_index, name, times[name])])

    index.workers.run("Taking frames", [(len(own), job(name)) for name, own in times.items() if own])
    return frames


def _from_file(
    video: VideoFile, times: Sequence[float], patience: float, encode: Callable[[Frame], T], pixels: int
) -> dict[float, T]:
    watched = Watched(video, patience, Watched(video, patience).facts())
    return {time: encode(frame) for time, frame in frames_at(watched, times, pixels).items()}


def _from_index(
    config: Shared[Config], index: SnapshotHandle, encode: Callable[[Frame], T], name: str, times: Sequence[float]
) -> dict[float, T]:
    snapshot, frames = index.open(), {}
    if digest := snapshot.digests.get(name):
        descriptions = snapshot.collection.described(digest).descriptions
        for slot, describer in config.value.describers.items():
            for time in times if slot in descriptions else ():
                if (frame := describer.still(descriptions[slot], time)) is not None:
                    frames[time] = encode(frame)
    return frames
