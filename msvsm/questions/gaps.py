"""A second way to the short shots of an edit that a search has missed: a frame of each is searched for as a picture."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap

import cv2
import numpy as np

from msvsm.library import Index
from msvsm.media import Clip, Source, VideoFile
from msvsm.media.clips import Frame
from msvsm.media.excerpts import frames_in
from msvsm.media.files import full_name
from msvsm.media.shots import find_cuts
from msvsm.questions.conforming import BATCH, time_to_read
from msvsm.records import Match, Span
from msvsm.timing.sampling import nearest
from msvsm.work.jobs import Failure, Job, Step
from msvsm.work.watchdog import deadline

_PIXELS = 320 * 180
_SHORTEST_SHOT = 0.4  # seconds
_LONGEST_GAP = 10.0  # seconds; a search misses short shots, so a longer gap is from elsewhere
_LEAST_SCORE = 0.25  # of a picture, for its shot to be compared frame by frame
_SHARES = np.array([0.3, 0.7])  # of a shot, at which its frames are taken

_Sample = tuple[Span, float, bytes]  # a shot, and the time and the PNG of a frame in it


def suspected_shots(video: Source, gaps: Sequence[Span], index: Index) -> list[Match]:
    """Rejected matches, each of a whole shot in one of the `gaps`, for `conform` to confirm."""
    gaps, samples = [gap for gap in gaps if _SHORTEST_SHOT <= gap.seconds <= _LONGEST_GAP], list[_Sample]()

    def job(own: Sequence[Span]) -> Job[None]:
        with suppress(Failure):
            [taken] = yield Step([partial(_samples, video, own, index.workers.patience)])
            samples.extend(taken)

    size = BATCH // 4
    index.workers.run("Looking in the gaps", [(1.0, job(gaps[n : n + size])) for n in range(0, len(gaps), size)])
    own = full_name(video.path) if isinstance(video, VideoFile) else video.name
    files = [io.BytesIO(picture) for _, _, picture in samples]
    for number, file in enumerate(files):
        file.name = str(number)
    found = (one for one in index.examine(files).matches if one.score >= _LEAST_SCORE) if files else ()
    return [_as_shot(one, video.name, *samples[int(one.query_id)][:2]) for one in found if one.ref_path != own]


def _as_shot(picture: Match, name: str, shot: Span, time: float) -> Match:
    offset = sum(picture.ref_span) / 2 - time
    match = replace(picture, query_id=name, query_start=shot.start, query_end=shot.end, accepted=False, still=False)
    return replace(match, ref_start=shot.start + offset, ref_end=shot.end + offset)


def _samples(video: Source, gaps: Sequence[Span], patience: float) -> list[_Sample]:
    with deadline(time_to_read(gaps, patience)):
        shown = list(frames_in(video, gaps, _PIXELS))
    return [one for gap in gaps for one in _in_gap(gap, [pair for pair in shown if gap.start <= pair[0] < gap.end])]


def _in_gap(gap: Span, shown: Sequence[tuple[float, Frame]]) -> Iterator[_Sample]:
    times, frames = np.array([time for time, _ in shown]), [frame for _, frame in shown]
    cuts = times[find_cuts(Clip("", gap, times, frames))].tolist()
    for shot in starmap(Span, pairwise([gap.start, *cuts, gap.end])) if frames else ():
        for at in nearest(times, shot.start + shot.seconds * _SHARES) if shot.seconds >= _SHORTEST_SHOT else ():
            yield shot, float(times[at]), cv2.imencode(".png", frames[at])[1].tobytes()
