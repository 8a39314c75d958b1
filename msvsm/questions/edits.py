"""Tracing an edit back to its sources: the best matches, as frames of both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Unpack

from msvsm.config import Acceptance
from msvsm.errors import MediaError
from msvsm.library import Index
from msvsm.library.index import raise_if_skipped
from msvsm.media import Facts, Source, VideoFile
from msvsm.media.excerpts import frames_in
from msvsm.media.files import Data, Input, InputsOrData, as_video
from msvsm.media.spooling import spooled
from msvsm.questions.conforming import BATCH, Conformed, conform, without_overlaps
from msvsm.records import Match, Problem, Span, covered_seconds
from msvsm.timing.spans import excerpt, outside
from msvsm.work.jobs import Failure, Job, Step
from msvsm.work.watchdog import Watched

_NEAR_MISS = 0.15  # the score from which a rejected match in a gap is looked at frame by frame
_USUAL_RATE = 25.0  # for sound alone, which has no frames


@dataclass(frozen=True)
class Event:
    """One shot. Each `in` is its first frame and each `out` the one after its last, counted from 0 in that file."""

    match: Match
    source: Facts
    source_in: int
    source_out: int
    record_in: int
    record_out: int
    exact: bool  # whether its frames were compared with the source's own


@dataclass(frozen=True)
class EditList:
    """The `events` of the video `name`, in order. What lies between two of them is from no indexed source."""

    name: str
    facts: Facts
    events: list[Event]
    problems: list[Problem] = field(default_factory=list)

    def otio(self) -> str:
        """As an OpenTimelineIO file."""
        from msvsm.questions.interchange import as_otio

        return as_otio(self)

    def edl(self) -> str:
        """As a CMX 3600 list."""
        from msvsm.questions.interchange import as_edl

        return as_edl(self)


def rate_of(facts: Facts) -> float:
    return facts.frame_rate or _USUAL_RATE


def edit_list(
    query: Input | Data, index: Index, *, ignore: InputsOrData = (), **acceptance: Unpack[Acceptance]
) -> EditList:
    """Where each shot of `query` is from. Raises `MediaError` if that is no video that can be read."""
    with index, spooled([query]) as [given]:
        video = as_video(given)
        found = index.examine(video, best=True, ignore=ignore, itself=False, **acceptance)
        raise_if_skipped(found.problems)
        files, chosen = index.files(), found.accepted()
        paths = {match.ref_path for match in found.matches if match.ref_path in files}
        online = {path: VideoFile(path) for path in paths if files[path].is_current}
        seen = [match for match in chosen if match.evidence != "sound"]
        as_usual = all(value is None for value in acceptance.values())
        doubted = _near_misses(found.matches, seen) if as_usual else []
        facts, shots, starts = _conformed(video, [*seen, *doubted], online, index)
    pictures = without_overlaps(_one_each(shots))
    heard = (match for match in chosen if match.evidence == "sound")
    taken = [match.query_span for match in pictures]
    sounds = [excerpt(match, span) for match in heard for span in outside(match.query_span, taken, 0.5)]
    exact = {shot.match.ref_path for shot in shots if len(shot.times)}
    events = [
        _event(one, facts, files[one.ref_path].facts, starts, exact=one.ref_path in exact and one.evidence != "sound")
        for one in sorted(pictures + sounds, key=lambda one: one.query_start)
    ]
    return EditList(video.name, facts, [one for one in events if one.record_out > one.record_in], found.problems)


def _near_misses(matches: Sequence[Match], seen: Sequence[Match]) -> list[Match]:
    """The rejected matches by picture that lie mostly in the gaps."""
    taken = [match.query_span for match in seen]
    rejected = (one for one in matches if not one.accepted and one.evidence != "sound" and one.score >= _NEAR_MISS)
    return [one for one in rejected if not _mostly_taken(one.query_span, taken)]


def _mostly_taken(span: Span, taken: Sequence[Span]) -> bool:
    return covered_seconds([one.clipped(span) for one in taken if one.overlap(span)]) > span.seconds / 2


def _one_each(shots: Sequence[Conformed]) -> list[Conformed]:
    """The accepted shots, less those that only repeat an earlier one's stretch, as two near misses may."""
    kept: list[Conformed] = []
    for shot in sorted(shots, key=lambda one: -one.match.score):
        if shot.match.accepted and not _mostly_taken(shot.match.query_span, [one.match.query_span for one in kept]):
            kept.append(shot)
    return kept


def _conformed(
    video: Source, matches: Sequence[Match], online: Mapping[str, Source], index: Index
) -> tuple[Facts, list[Conformed], dict[str, float]]:
    """The query's facts, the matches made exact, and when the picture starts in each file."""
    patience, shots, starts, facts = index.workers.patience, list[Conformed](), dict[str, float](), list[Facts]()
    matches = sorted(matches, key=lambda one: one.query_start)

    def start(source: Source) -> Job[None]:
        with suppress(Failure):
            [(own, starts[source.name])] = yield Step([partial(_survey, source, patience)])
            facts.extend([own] if source is video else [])

    def batch(own: Sequence[Match]) -> Job[None]:
        try:
            [done] = yield Step([partial(conform, video, own, online, patience)])
        except Failure:  # a source that crashes the decoder is as one that is offline
            done = conform(video, own, {}, 0.0)
        shots.extend(done)

    used = [online[path] for path in {match.ref_path for match in matches} & online.keys()]
    jobs = [(float(BATCH), batch(matches[first : first + BATCH])) for first in range(0, len(matches), BATCH)]
    index.workers.run("Finding the frames", jobs + [(1.0, start(source)) for source in (video, *used)])
    if not facts:
        raise MediaError(video.name, "it changed or vanished while it was being read")
    return facts[0], sorted(shots, key=lambda one: (one.match.query_start, one.match.ref_path)), starts


def _survey(source: Source, patience: float) -> tuple[Facts, float]:
    """Its facts, and the time of its first frame, which may come after its sound has started."""
    facts = Watched(source, patience).facts()
    return facts, next((time for time, _ in frames_in(source, [Span(0.0, 1.0)], 100)), 0.0)


def _event(match: Match, query: Facts, source: Facts, starts: Mapping[str, float], *, exact: bool) -> Event:
    def frame(time: float, name: str, facts: Facts) -> int:
        return max(0, round((time - starts.get(name, 0.0)) * rate_of(facts)))

    record_in, record_out = (frame(time, match.query_id, query) for time in match.query_span)
    source_in = frame(match.ref_start, match.ref_path, source)
    frames = round((record_out - record_in) * abs(speed_of(match)) * rate_of(source) / rate_of(query))
    return Event(match, source, source_in, source_in + max(1, frames), record_in, record_out, exact)


def speed_of(match: Match) -> float:
    """A match's speed, or 1 where the difference is only the blur of its edges."""
    return 1.0 if abs(match.speed - 1) * match.query_span.seconds < 0.1 or match.still else match.speed
