"""Gathering the evidence for each match, and writing the page."""

from __future__ import annotations

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from msvsm.library import Examination, Index
from msvsm.library.frames import take_frames
from msvsm.media import pictures
from msvsm.media.clips import Frame
from msvsm.records import Match, Region
from msvsm.report import wording
from msvsm.report.answers import catalogue_entry
from msvsm.report.pictures import similarity_picture, still_picture
from msvsm.report.writing import video_data, write_page
from msvsm.search import Detection
from msvsm.support.names import counted
from msvsm.support.output import OutputFolder

# The best matches get three pairs of frames, the next get one, and the rest none, so that a page stays quick.
_WITH_THREE_FRAMES, _WITH_PICTURES = 200, 2000
_PIXELS = {30: 960 * 540, 200: 480 * 270}  # of a frame, by the most matches on the page
_LEAST_PIXELS = 320 * 180
_CHOICES = np.array([0, -0.05, 0.05, -0.1, 0.1])  # shares of a match by which a still may move to a clearer frame


def report_matches(folder: OutputFolder, index: Index, found: Examination, *, rejected: bool = False) -> None:
    """Write the page for a search or a comparison."""
    matches = [_as_played(match) for match in (found.matches if rejected else found.accepted())]
    copying = {match.query_id for match in matches if match.accepted}
    count = counted(len(found.accepted()), "copied segment")
    summary = f"{count} in {len(copying):,} of {counted(len(found.seconds), 'video')}" if copying else "No copies found"
    online = found.seconds.keys() | _online(index, {match.ref_path for match in matches})
    page = _evidence(folder.path, index, matches, found.traces, online)
    clean = [query for query in found.seconds if query not in copying]
    write_page(
        folder, "page.html", config=index.config.name, summary=summary, problems=found.problems, clean=clean, **page
    )


def _as_played(match: Match) -> Match:
    """A picture is drawn as the one second that it plays for."""
    return match if match.query_end else replace(match, query_end=pictures.SECONDS, query_seconds=pictures.SECONDS)


def _online(index: Index, names: Iterable[str]) -> set[str]:
    """Those of `names` whose files are still the ones that were indexed."""
    files = index.files()
    return {name for name in names if name in files and files[name].is_current}


def _evidence(
    folder: Path, index: Index, matches: Sequence[Match], traces: Sequence[Detection], online: set[str]
) -> dict[str, Any]:
    """The matches with the best first, and the data that the page's script draws each from."""
    matches = sorted(
        matches, key=lambda one: (not one.accepted, -one.score, one.query_id, one.query_start, one.ref_path)
    )
    moments = [
        pairs[len(pairs) // 2 :][:1] if match.query_seconds == pictures.SECONDS else pairs
        for match, pairs in zip(matches, _moments(index, matches), strict=True)
    ]
    times: dict[str, set[float]] = defaultdict(set)
    for match, pairs in zip(matches, moments, strict=True):
        times[match.query_id].update(time for time, _ in pairs)
        times[match.ref_path].update(time for _, time in pairs)
    pixels = next((pixels for most, pixels in _PIXELS.items() if len(matches) <= most), _LEAST_PIXELS)
    frames = take_frames(index, {name: sorted(own) for name, own in times.items()}, online, still_picture, pixels)
    numbers = {name: number for number, name in enumerate(times)}
    seen = _by_pair(one for one in traces if one.trace)
    details = [
        _detail(match, pairs, numbers, frames, seen[match.query_id, match.ref_path] if pairs else [])
        for match, pairs in zip(matches, moments, strict=True)
    ]
    same = cache(_identical)
    identical = [online >= {one.query_id, one.ref_path} and same(one.query_id, one.ref_path) for one in matches]
    seconds = {
        name: length
        for one in matches
        for name, length in ((one.query_id, one.query_seconds), (one.ref_path, one.ref_seconds))
    }
    facts = {name: file.facts for name, file in index.files().items()}
    videos = [video_data(name, folder, seconds[name], facts.get(name), online=name in online) for name in numbers]
    details = [detail | {"identical": alike} for detail, alike in zip(details, identical, strict=True)]
    entries = [detail["catalogue"] for detail in details]
    return {
        "matches": matches,
        "entries": entries,
        "identical": identical,
        "data": {"videos": videos, "matches": details},
    }


def _by_pair(detections: Iterable[Detection]) -> dict[tuple[str, str], list[Detection]]:
    grouped = defaultdict(list)
    for one in detections:
        grouped[one.match.query_id, one.match.ref_id].append(one)
    return grouped


def _moments(index: Index, matches: Sequence[Match]) -> list[list[tuple[float, float]]]:
    """The pairs of times to show of each match. The index's small frames say where a reference shows most."""

    def pair(match: Match, share: float) -> tuple[float, float]:
        time = round(match.query_start + share * match.query_span.seconds, 1)
        return time, round(max(0, match.ref_time(time)), 1)

    best = matches[:_WITH_THREE_FRAMES]
    choices = [[[pair(match, float(one)) for one in share + _CHOICES] for share in (0.17, 0.5, 0.83)] for match in best]
    times: dict[str, set[float]] = defaultdict(set)
    for match, stills in zip(best, choices, strict=True):
        times[match.ref_path].update(time for pairs in stills for _, time in pairs)
    clarity = take_frames(index, {name: sorted(own) for name, own in times.items()}, set(), _clarity)
    moments = [
        [max(pairs, key=lambda one: clarity[match.ref_path].get(one[1], 0)) for pairs in stills]
        for match, stills in zip(best, choices, strict=True)
    ]
    moments += [[pair(match, 0.5)] for match in matches[_WITH_THREE_FRAMES:_WITH_PICTURES]]
    return moments + [[] for _ in matches[_WITH_PICTURES:]]


def _clarity(frame: Frame) -> int:
    """In coarse steps, so that a still moves only for a much clearer frame."""
    return int(np.log2(1 + frame.std()))


def _identical(a: str, b: str) -> bool:
    with suppress(OSError):
        return Path(a).is_file() and filecmp.cmp(a, b, shallow=False)
    return False


def _detail(
    match: Match,
    moments: Sequence[tuple[float, float]],
    numbers: Mapping[str, int],
    frames: Mapping[str, Mapping[float, object]],
    detections: Sequence[Detection],
) -> dict[str, Any]:
    def side(name: str, span: Sequence[float], seconds: float, box: Region, times: Iterable[float]) -> dict[str, Any]:
        return {
            "video": numbers[name],
            "span": [round(end, 2) for end in span],
            "seconds": seconds,
            "box": [round(edge, 3) for edge in box],
            "stills": [{"time": time, "picture": frames[name].get(time)} for time in times],
        }

    # Of each detector's detections, the one that shares most with this match.
    shared = [
        (one.match.query_span.overlap(match.query_span) * one.match.ref_span.overlap(match.ref_span), one)
        for one in detections
    ]
    closest = {one.slot: one.trace for area, one in sorted(shared, key=lambda pair: (pair[0], pair[1].window)) if area}
    return {
        "query": side(
            match.query_id, match.query_span, match.query_seconds, match.query_box, (time for time, _ in moments)
        ),
        "ref": side(match.ref_path, match.ref_span, match.ref_seconds, match.ref_box, (time for _, time in moments)),
        "catalogue": catalogue_entry(match),
        "score": match.score,
        "accepted": match.accepted,
        "speed": match.speed,
        "changes": wording.changes(match),
        "scores": {"picture": match.picture_score, "sound": match.sound_score},
        "saw": {slot: plot for slot, trace in closest.items() if trace and (plot := similarity_picture(trace))},
    }
