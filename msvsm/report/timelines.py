"""The pages of `diff` and `repeats`: whole videos as timelines, and frames from each place that is marked on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msvsm.library import Index
from msvsm.library.frames import take_frames
from msvsm.questions.differences import Differences
from msvsm.questions.repeats import Repeats
from msvsm.records import Span
from msvsm.report import answers
from msvsm.report.pictures import frame_picture
from msvsm.report.writing import write_page
from msvsm.support.output import OutputFolder

_WITH_FRAMES = 300  # changes or items, so that a page stays quick
_OCCURRENCES_SHOWN = 4
_CLEAR_OF_THE_CUT = 0.25  # seconds


class Still(NamedTuple):
    video: str
    time: float
    label: str = ""


def report_differences(folder: OutputFolder, index: Index, found: Differences) -> None:
    """Write the page for two cuts."""
    stills = [
        (_stills(found.old, change.old, found.old_seconds), _stills(found.new, change.new, found.new_seconds))
        for change in found.changes[:_WITH_FRAMES]
    ]
    frames = _frames(index, (still for sides in stills for side in sides for still in side), {found.old, found.new})
    _write(folder, "differences.html", index, answers.differences_summary(found), found, stills, frames)


def report_repeats(folder: OutputFolder, index: Index, found: Repeats) -> None:
    """Write the page for what repeats."""
    stills = [
        [Still(one.path, round(sum(one.span) / 2, 2)) for one in item[:_OCCURRENCES_SHOWN]]
        for item in found.items[:_WITH_FRAMES]
    ]
    online = {name for name, file in index.files().items() if name in found.seconds and file.is_current}
    frames = _frames(index, (still for item in stills for still in item), online)
    _write(folder, "repeats.html", index, answers.repeats_summary(found), found, stills, frames)


def _stills(video: str, span: Span, seconds: float) -> list[Still]:
    """A frame before a change, some within it, and one after."""
    inside = [span.start + share * span.seconds for share in (0.1, 0.5, 0.9)] if span.seconds else []
    before, after = span.padded(_CLEAR_OF_THE_CUT)
    moments = [(before, "before"), *((time, "") for time in inside), (after, "after")]
    return [Still(video, round(time, 2), label) for time, label in moments if 0 <= time < seconds]


def _frames(index: Index, stills: Iterable[Still], online: set[str]) -> dict[str, dict[float, str]]:
    times = defaultdict(set)
    for still in stills:
        times[still.video].add(still.time)
    return take_frames(index, {video: sorted(own) for video, own in times.items()}, online, frame_picture)


def _write(
    folder: OutputFolder,
    template: str,
    index: Index,
    summary: str,
    found: Differences | Repeats,
    stills: Sequence,
    frames: dict,
) -> None:
    common = {"summary": summary, "config": index.config.name, "problems": found.problems}
    write_page(folder, template, **common, answers=answers, found=found, stills=stills, frames=frames)
