"""Tracing an edit back to its sources: the best matches, as frames of both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Unpack

from msvsm.config import Acceptance
from msvsm.errors import MediaError
from msvsm.index.contents import IndexedFile
from msvsm.library import Index
from msvsm.library.index import raise_if_skipped
from msvsm.media import Facts, Source, VideoFile
from msvsm.media.excerpts import frames_in
from msvsm.media.files import Data, Input, InputsOrData, as_video, listed
from msvsm.media.spooling import spooled
from msvsm.questions.conforming import BATCH, Conformed, conform, without_overlaps
from msvsm.questions.gaps import suspected_shots
from msvsm.records import Match, Problem, Span, covered_seconds
from msvsm.timing.spans import agree, excerpt, outside
from msvsm.work.jobs import Failure, Job, Step
from msvsm.work.watchdog import Watched

_NEAR_MISS = 0.15  # the score from which a rejected match in a gap is looked at frame by frame
_SAME_MOMENT, _BETTER = 0.06, 0.3  # seconds; and in `Conformed.misfit`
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
        seen = [match for match in chosen if match.evidence != "sound"]
        looks_further = not listed(ignore) and all(value is None for value in acceptance.values())
        doubted = _near_misses(found.matches, seen) if looks_further else []
        shots = _one_each(_conformed(video, [*seen, *doubted], files, index))
        if looks_further and any(len(shot.times) for shot in shots):
            settled = (shot.match.query_span for shot in shots if shot.confirmed or not len(shot.times))
            gaps = outside(Span(0.0, found.seconds[video.name]), settled, 0.0)
            gaps += [shot.match.query_span for shot in shots if shot.confirmed and shot.is_strained]
            further = _conformed(video, suspected_shots(video, gaps, index), files, index)
            shots = _one_each(shots + [one for one in further if not any(_holds(shot, one) for shot in shots)])
        exact = {shot.match.ref_path for shot in shots if len(shot.times)}
        facts, starts = _surveyed(video, [VideoFile(path) for path in exact], index)
    pictures = without_overlaps(shots)
    heard, taken = (one for one in chosen if one.evidence == "sound"), [one.query_span for one in pictures]
    sounds = [excerpt(match, span) for match in heard for span in outside(match.query_span, taken, 0.5)]
    events = [
        _event(one, facts, files[one.ref_path].facts, starts, exact=_was_checked(one, shots))
        for one in sorted(pictures + sounds, key=lambda one: one.query_start)
    ]
    return EditList(video.name, facts, [one for one in events if one.record_out > one.record_in], found.problems)


def _was_checked(match: Match, shots: Sequence[Conformed]) -> bool:
    own = (shot for shot in shots if shot.match.ref_path == match.ref_path and len(shot.times))
    return match.evidence != "sound" and _mostly_taken(match.query_span, [shot.match.query_span for shot in own])


def _near_misses(matches: Sequence[Match], seen: Sequence[Match]) -> list[Match]:
    """The rejected matches by picture that lie mostly in the gaps."""
    taken = [match.query_span for match in seen]
    rejected = (one for one in matches if not one.accepted and one.evidence != "sound" and one.score >= _NEAR_MISS)
    return [one for one in rejected if not _mostly_taken(one.query_span, taken)]


def _mostly_taken(span: Span, taken: Sequence[Span]) -> bool:
    return covered_seconds([one.clipped(span) for one in taken if one.overlap(span)]) > span.seconds / 2


def _holds(shot: Conformed, rival: Conformed) -> bool:
    """Whether a shot keeps its stretch. A `rival` within it must show another moment, and fit clearly better."""
    if not (shot.confirmed and _mostly_taken(rival.match.query_span, [shot.match.query_span])):
        return False
    is_the_same = shot.match.ref_path == rival.match.ref_path and agree(shot.match, rival.match, _SAME_MOMENT)
    return is_the_same or rival.misfit > shot.misfit - _BETTER


def _one_each(shots: Sequence[Conformed]) -> list[Conformed]:
    """The accepted shots, less those whose stretch surer ones mostly have."""
    kept: list[Conformed] = []
    for shot in sorted(shots, key=lambda one: (not one.confirmed, one.misfit if one.confirmed else -one.match.score)):
        if shot.match.accepted and not _mostly_taken(shot.match.query_span, [one.match.query_span for one in kept]):
            kept.append(shot)
    return kept


def _conformed(
    video: Source, matches: Sequence[Match], files: Mapping[str, IndexedFile], index: Index
) -> list[Conformed]:
    matches, shots = sorted(matches, key=lambda one: one.query_start), list[Conformed]()
    online = {path: VideoFile(path) for path in {one.ref_path for one in matches} if files[path].is_current}

    def job(own: Sequence[Match]) -> Job[None]:
        try:
            [done] = yield Step([partial(conform, video, own, online, index.workers.patience)])
        except Failure:  # a source that crashes the decoder is as one that is offline
            done = conform(video, own, {}, 0.0)
        shots.extend(done)

    index.workers.run("Finding the frames", [(1.0, job(matches[n : n + BATCH])) for n in range(0, len(matches), BATCH)])
    return sorted(shots, key=lambda one: (one.match.query_start, one.match.ref_path))


def _surveyed(video: Source, sources: Sequence[Source], index: Index) -> tuple[Facts, dict[str, float]]:
    """The edit's facts, and by name when the picture starts in it and in its sources."""
    surveys: dict[str, tuple[Facts, float]] = {}

    def job(source: Source) -> Job[None]:
        with suppress(Failure):
            [surveys[source.name]] = yield Step([partial(_survey, source, index.workers.patience)])

    index.workers.run("Opening", [(1.0, job(source)) for source in (video, *sources)])
    if video.name not in surveys:
        raise MediaError(video.name, "it changed or vanished while it was being read")
    return surveys[video.name][0], {name: start for name, (_, start) in surveys.items()}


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
