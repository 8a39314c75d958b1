"""Cutting the tracks of a reading into clips, as they fill."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from msvsm.media.clips import CLIP_SECONDS, SOUND_RATE, Clip, Needs
from msvsm.media.mixing import distinct
from msvsm.media.sampler import PictureTrack
from msvsm.media.sound import SoundTrack
from msvsm.records import Span

_LONGEST_LAG = 120.0  # a track this far behind the others has paused or ended, and is not waited for
_SLIVER = 1.0  # seconds; a last clip that would be shorter joins the one before


class Tracks:
    """The pictures and sounds of `part` of a source, each kind numbered from 1. A track is made on first use."""

    def __init__(self, name: str, needs: Mapping[str, Needs], part: Span, overlap: float) -> None:
        self._name, self._needs, self._part, self._overlap = name, needs, part, overlap
        self._margin = max((need.margin for need in needs.values()), default=0.0)
        self._clip_seconds = min((need.clip_seconds for need in needs.values()), default=CLIP_SECONDS)
        self._start = part.start  # of the next clip
        self.viewers = [need for need in needs.values() if need.frame_rate]
        self.listens = any(need.sound for need in needs.values())
        self.pictures: dict[int, PictureTrack] = defaultdict(lambda: PictureTrack(self.viewers, part.start))
        self.sounds: dict[int, SoundTrack] = defaultdict(lambda: SoundTrack(part.start))
        self.finished = False  # whether the part's last clip has been cut

    @property
    def reached(self) -> float:
        """The time up to which the longest track has been filled."""
        return max(self._ends(), default=self._part.start)

    def ready(self) -> Iterator[dict[str, Clip]]:
        """The clips that every track has now filled."""
        complete = max(min(self._ends(), default=0.0), self.reached - _LONGEST_LAG)
        while not self.finished and complete > self._clip_end() + self._margin + _SLIVER:
            yield self._cut(self._clip_end())

    def rest(self, end: float) -> Iterator[dict[str, Clip]]:
        """The remaining clips of a source that ends at `end`."""
        for track in self.pictures.values():
            track.finish()
        while not self.finished:
            more = end > self._clip_end() + _SLIVER
            last = max(self._start, min(end, self._part.end + self._overlap))
            yield self._cut(self._clip_end() if more else last, last=not more)

    def _ends(self) -> list[float]:
        return [track.reached for track in self.pictures.values()] + [track.reached for track in self.sounds.values()]

    def _clip_end(self) -> float:
        return min(self._start + self._clip_seconds, self._part.end) + self._overlap

    def _cut(self, end: float, *, last: bool = False) -> dict[str, Clip]:
        span = Span(self._start, end)
        self._start += self._clip_seconds
        self.finished = last or self._start >= self._part.end
        first, stop = max(0, round((span.start - self._margin) * SOUND_RATE)), round((end + self._margin) * SOUND_RATE)
        sounds = distinct({n: track.samples(first, stop) for n, track in self.sounds.items()}) if self.sounds else {}
        clips = {}
        for key, need in self._needs.items():
            by_track: dict[int, Clip] = defaultdict(lambda: Clip(self._name, span))
            for number, sound in sounds.items() if need.sound else ():
                by_track[number] = replace(by_track[number], sound=sound, sound_offset=first)
            for number, picture in self.pictures.items() if need.frame_rate else ():
                times, frames = picture.frames(need, span)
                by_track[number] = replace(by_track[number], times=times, frames=frames)
            clips[key] = replace(by_track[1], other_tracks={n: clip for n, clip in by_track.items() if n > 1})
        for picture in self.pictures.values():
            picture.forget(self._start)
        for track in self.sounds.values():
            track.forget(self._start - self._margin)
        return clips
