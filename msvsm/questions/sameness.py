"""Following what two cuts share into the stretches that no search can match, such as black, silence or a hum.

A search rightly says nothing of those, since any two videos have them. Between two cuts of one film they are no change.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.media import SOUND_RATE, Needs, Source
from msvsm.media.clips import Frame
from msvsm.media.excerpts import frames_in
from msvsm.questions.recuts import alignment_of, one_to_one
from msvsm.records import Match, Region, Span
from msvsm.timing.sampling import nearest
from msvsm.timing.spans import excerpt

STEP = 0.1  # seconds between the moments that are compared
_FIRST_REACH, _GROWTH = 8.0, 8  # seconds that are read at first, and the factor for each further reading
_SIZE = 64, 48
_FLAT, _MOST_UNLIKE, _OTHER_SHADE = 3.0, 25.0, 40.0  # grey levels: of a blank frame, in any one place, and overall
_LEAST_LIKENESS = 0.9  # of two frames, and of two spectra
_WINDOW, _HOP, _HEARD = 512, 128, 0.3  # samples of a spectrum, between two spectra, and the seconds that are compared
_SILENT, _QUIET = 1e-3, 0.03  # the amplitude that nobody hears: absolute, and as a share of the file's usual one


class Walk(NamedTuple):
    """From `start` in the new cut, this `way` along a match's alignment, for at most `reach` seconds."""

    along: Match
    start: float
    way: int
    reach: float = math.inf

    def span(self, seconds: float) -> Span:
        return Span(*sorted([self.start, self.start + self.way * seconds]))


Compare = Callable[[Sequence[Match]], list[np.ndarray]]
"""For each of some supposed matches, whether the two cuts are the same at each of its `moments`."""


def moments(match: Match) -> Floats:
    return np.arange(match.query_start + STEP / 2, match.query_end, STEP)


def followed(shared: Sequence[Match], walks: Iterable[Walk], compare: Compare) -> list[Match]:
    """`shared`, and what each walk covers before the cuts differ or it meets something that is shared already."""
    shared, walks, reach = list(shared), list(walks), _FIRST_REACH
    while walks:
        lengths = [min(_free(walk, shared), reach) for walk in walks]
        going = [(walk, seconds) for walk, seconds in zip(walks, lengths, strict=True) if seconds > STEP]
        verdicts = compare([excerpt(walk.along, walk.span(seconds)) for walk, seconds in going]) if going else []
        found, walks = [], []
        for (walk, seconds), same in zip(going, verdicts, strict=True):
            same = same[:: walk.way]
            differs = np.flatnonzero(~same & ~np.r_[same[1:], len(same) > 1])  # one odd moment is let pass
            if covered := differs[0] * STEP if len(differs) else seconds:
                found.append(excerpt(walk.along, walk.span(covered)))
            if covered == reach:
                walks.append(walk._replace(start=walk.start + walk.way * reach, reach=walk.reach - reach))
        shared, reach = one_to_one(found, shared, STEP / 2), reach * _GROWTH
    return shared


def _free(walk: Walk, shared: Sequence[Match]) -> float:
    """The seconds until a walk meets the end of either cut, or a stretch of either that is shared already."""
    match, line = walk.along, alignment_of(walk.along)
    whole = Span(0.0, match.query_seconds).clipped(line.query_span(Span(0.0, match.ref_seconds)))
    free = min(walk.reach, whole.end - walk.start if walk.way > 0 else walk.start - whole.start)
    for span in (span for one in shared for span in (one.query_span, line.query_span(one.ref_span))):
        near, far = sorted(walk.way * (edge - walk.start) for edge in span)
        free = min(free, near) if far > STEP / 2 else free
    return free


def compare_pictures(old: Source, new: Source, supposed: Sequence[Match]) -> list[np.ndarray]:
    """A `Compare`, once it is given the two cuts."""
    old_times, old_frames = _frames(old, [one.ref_span for one in supposed])
    new_times, new_frames = _frames(new, [one.query_span for one in supposed])
    verdicts = []
    for match in supposed:
        times = moments(match)
        same = np.zeros(len(times), bool)
        rows, cols = nearest(new_times, times), nearest(old_times, alignment_of(match).ref_time(times))
        for n, (row, col) in enumerate(zip(rows, cols, strict=True)) if old_frames and new_frames else ():
            ours = _inside(new_frames[row], match.query_box)[:, :: -1 if match.mirrored else 1]
            beside = old_frames[max(0, col - 1) : col + 2]
            same[n] = any(_look_the_same(ours, _inside(frame, match.ref_box)) for frame in beside)
        verdicts.append(same)
    return verdicts


def _frames(source: Source, spans: Sequence[Span]) -> tuple[Floats, list[Frame]]:
    shown = frames_in(source, [span.padded(1.0) for span in spans], math.prod(_SIZE))
    times, frames = list(zip(*shown, strict=True)) or ((), ())
    return np.array(times), list(frames)


def _inside(frame: Frame, box: Region) -> Floats:
    left, top, right, bottom = np.rint(np.multiply(box, frame.shape[::-1] * 2)).astype(int)
    part = frame[top : max(bottom, top + 1), left : max(right, left + 1)].astype(np.float32)
    return np.asarray(cv2.GaussianBlur(cv2.resize(part, _SIZE), (0, 0), 1.2), np.float32)


def _look_the_same(a: Floats, b: Floats) -> bool:
    shade = a.mean() - b.mean()
    if abs(shade) > _OTHER_SHADE or np.abs(a - b - shade).max() > _MOST_UNLIKE:
        return False
    return bool(max(a.std(), b.std()) < _FLAT or _cosine(a - a.mean(), b - b.mean()) > _LEAST_LIKENESS)


class Sound:
    """All of a source's first sound track."""

    def __init__(self, source: Source) -> None:
        clips = [one[""].sound.astype(np.float16) for one in source.clips({"": Needs(sound=True)})]
        self._samples = np.concatenate([*clips, np.zeros(1, np.float16)])
        self._quiet = max(_SILENT, _QUIET * float(self._samples[::97].astype(np.float32).std()))

    def at(self, time: float) -> tuple[bool, Floats]:
        """Whether it is quiet around a time, and its spectra there."""
        first, count = round((time - _HEARD / 2) * SOUND_RATE), round(_HEARD * SOUND_RATE)
        samples = self._samples.take(np.arange(first, first + count), mode="clip").astype(np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(samples - samples.mean(), _WINDOW)[::_HOP]
        return bool(samples.std() < self._quiet), np.abs(np.fft.rfft(windows * np.hanning(_WINDOW)))


def compare_sounds(old: Sound, new: Sound, supposed: Sequence[Match]) -> list[np.ndarray]:
    """A `Compare`, once it is given the two cuts' sounds."""

    def is_same(match: Match, time: float) -> bool:
        (new_quiet, ours), (old_quiet, theirs) = new.at(time), old.at(match.ref_time(time))
        return (new_quiet and old_quiet) or _cosine(ours, theirs) > _LEAST_LIKENESS

    return [np.array([is_same(match, time) for time in moments(match)], bool) for match in supposed]


def _cosine(a: Floats, b: Floats) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))
