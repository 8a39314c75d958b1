"""An edit list in the formats that editing programs open: OpenTimelineIO, and CMX 3600."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from msvsm.media import Facts
from msvsm.questions.edits import EditList, Event, rate_of, speed_of
from msvsm.support.names import printable

_TIMECODE_RATES = (24000 / 1001, 24.0, 25.0, 30000 / 1001, 30.0, 48.0, 50.0, 60000 / 1001, 60.0)
_CHANNELS = {"picture": "V", "sound": "A", "picture+sound": "B"}
_REEL_LETTERS = 8


class _Clock(NamedTuple):
    """A file's timecode. It runs at the standard rate that is nearest to the file's own."""

    frame_rate: float
    start: RationalTime
    drops: bool

    @classmethod
    def of(cls, facts: Facts) -> _Clock:
        rate = min(_TIMECODE_RATES, key=lambda one: abs(one - rate_of(facts)))
        own = rate if abs(rate - rate_of(facts)) < 0.005 else rate_of(facts)
        try:
            return cls(own, RationalTime.from_timecode(facts.timecode, rate), ";" in facts.timecode)
        except ValueError:  # it has none, or one that does not fit its rate
            return cls(own, RationalTime(0, rate), False)

    def time(self, frame: int) -> RationalTime:
        return RationalTime(round(self.start.value_rescaled_to(self.frame_rate)) + frame, self.frame_rate)

    def timecode(self, frame: int) -> str:
        rate = self.start.rate
        return RationalTime(self.start.value + round(frame * rate / self.frame_rate), rate).to_timecode(
            rate, self.drops
        )

    @property
    def mode(self) -> str:
        return f"FCM: {'' if self.drops else 'NON-'}DROP FRAME"


def as_otio(edits: EditList) -> str:
    """A timeline with a track for the picture and, if any sound matched, one for that."""
    timeline = otio.schema.Timeline(printable(Path(edits.name).name), global_start_time=_Clock.of(edits.facts).time(0))
    for kind, evidence in (otio.schema.TrackKind.Video, "picture"), (otio.schema.TrackKind.Audio, "sound"):
        events = [event for event in edits.events if evidence in event.match.evidence]
        if events or evidence == "picture":
            timeline.tracks.append(otio.schema.Track(evidence, list(_items(events, edits.facts)), kind=kind))
    return otio.adapters.otio_json.write_to_string(timeline) + "\n"


def as_edl(edits: EditList) -> str:
    """Each file's timecodes have their own rate and mode. The library's writer would give them all the record's."""
    record, reels = _Clock.of(edits.facts), _reels(edits.events)
    lines, mode = [f"TITLE: {printable(Path(edits.name).name)}", record.mode], record.mode
    for number, event in enumerate(edits.events, 1):
        match, source, speed = event.match, _Clock.of(event.source), speed_of(event.match)
        reel, first = reels[match.ref_path], event.source_in if speed > 0 else event.source_out - 1
        times = [source.timecode(first), source.timecode(first + event.source_out - event.source_in)]
        times += [record.timecode(event.record_in), record.timecode(event.record_out)]
        lines += [""] if source.mode == mode else ["", mode := source.mode]
        lines.append(f"{number:03}  {reel:8} {_CHANNELS[match.evidence]:5} C        {' '.join(times)}")
        if speed != 1 or round(source.start.rate) != round(record.start.rate) or source.frame_rate != record.frame_rate:
            lines.append(f"M2   {reel:8}       {speed * source.start.rate:05.1f}    {times[0].replace(';', ':')}")
        lines += [
            f"* FROM CLIP NAME:  {printable(Path(match.ref_path).name)}",
            f"* FROM CLIP: {printable(match.ref_path)}",
        ]
        lines += [printable(f"* REF_{name.upper()}: {value}") for name, value in _columns(event).items() if value]
    return "\n".join(lines) + "\n"


def _items(events: Sequence[Event], query: Facts) -> Iterator[otio.core.Item]:
    rate, reached = _Clock.of(query).frame_rate, 0
    for event in events:
        if event.record_in > reached:
            yield otio.schema.Gap(duration=RationalTime(event.record_in - reached, rate))
        yield _clip(event, RationalTime(event.record_out - event.record_in, rate))
        reached = event.record_out
    if (left := round(query.seconds * rate) - reached) > 2:  # sound often outlasts the picture by a little
        yield otio.schema.Gap(duration=RationalTime(left, rate))


def _clip(event: Event, duration: RationalTime) -> otio.schema.Clip:
    """Its range starts in the source's frames, and lasts as long as it does in the timeline."""
    match, source, speed = event.match, _Clock.of(event.source), speed_of(event.match)
    path, rate = Path(match.ref_path), source.frame_rate
    available = TimeRange(source.time(0), RationalTime(round(match.ref_seconds * rate), rate))
    media = otio.schema.ExternalReference(path.as_uri() if path.is_absolute() else printable(str(path)), available)
    start = source.time(event.source_in if speed > 0 else event.source_out - 1)
    notes = {f"ref_{name}": printable(value) for name, value in _columns(event).items()}
    notes |= {"evidence": match.evidence, "score": round(match.score, 3), "exact": event.exact}  # type: ignore[dict-item]
    clip = otio.schema.Clip(printable(path.name), media, TimeRange(start, duration.rescaled_to(rate)), {"msvsm": notes})
    if speed != 1:
        clip.effects.append(otio.schema.LinearTimeWarp(time_scalar=round(speed, 4)))
    return clip


def _columns(event: Event) -> dict[str, str]:
    match = event.match
    return ({"id": match.ref_id} if match.ref_id != match.ref_path else {}) | dict(match.ref_columns)


def _reels(events: Sequence[Event]) -> dict[str, str]:
    """A name of up to eight letters for each source, by its path. No two share one, and none means black or bars."""
    reels, taken = dict[str, str](), {"", "BL", "BLK", "BLACK", "BARS", "AX"}
    for match in (event.match for event in events):
        if match.ref_path not in reels:
            name = match.ref_id if match.ref_id != match.ref_path else Path(match.ref_path).stem
            reel = letters = re.sub("[^A-Z0-9_]", "", name.upper())[:_REEL_LETTERS]
            number = 1
            while reel in taken:
                number += 1
                reel = f"{letters[: _REEL_LETTERS - len(str(number))]}{number}"
            taken.add(reel)
            reels[match.ref_path] = reel
    return reels
