"""Gathering the evidence for each match, and writing the page."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from msvsm.duplicates import Duplicates
from msvsm.library import Examination, Index
from msvsm.library.frames import take_frames
from msvsm.records import Match
from msvsm.report import wording
from msvsm.report.pictures import frame_picture, similarity_picture
from msvsm.search import Detection
from msvsm.support.names import counted, printable
from msvsm.support.output import OutputFolder

# The best matches get three pairs of frames, the next get one, and the rest none, so that a page stays quick.
_WITH_THREE_FRAMES, _WITH_PICTURES = 200, 2000


def report_matches(folder: OutputFolder, index: Index, found: Examination, *, rejected: bool = False) -> None:
    """Write the page for a search or a comparison."""
    matches = found.matches if rejected else found.accepted()
    copying = {match.query_id for match in matches if match.accepted}
    count = counted(len(found.accepted()), "copied segment")
    summary = f"{count} in {len(copying):,} of {counted(len(found.seconds), 'video')}" if copying else "No copies found"
    online = found.seconds.keys() | _online(index, {match.ref_id for match in matches})
    page = _evidence(folder.path, index, matches, found.traces, online)
    clean = [query for query in found.seconds if query not in copying]
    _write(folder, index, summary=summary, problems=found.problems, clean=clean, **page)


def report_duplicates(folder: OutputFolder, index: Index, found: Duplicates, *, min_score: float | None = None) -> None:
    """Write the page for groups of duplicates: each member beside its best copy, each clip beside its sources."""
    pairs = {copy.path: [group[0].path] for group in found.groups for copy in group[1:]}
    pairs |= {one.path: list(one.within) for one in found.contained}
    files = index.files()
    queries = [files[name] for name in pairs if name in files]
    evidence = index.examine_stored(queries, among=pairs, trace=True, stage="Gathering evidence", min_score=min_score)
    online = _online(index, {*pairs, *(name for others in pairs.values() for name in others)})
    page = _evidence(folder.path, index, evidence.accepted(), evidence.traces, online)
    _write(folder, index, summary=wording.duplicates_summary(found), problems=found.problems, duplicates=found, **page)


def _online(index: Index, names: Iterable[str]) -> set[str]:
    """Those of `names` whose files are still the ones that were indexed."""
    files = index.files()
    return {name for name in names if name in files and files[name].is_current}


def _evidence(
    folder: Path, index: Index, matches: Sequence[Match], traces: Sequence[Detection], online: set[str]
) -> dict[str, Any]:
    """The matches with the best first, and the data that the page's script draws each from."""
    matches = sorted(matches, key=lambda one: (not one.accepted, -one.score, one.query_id, one.query_start, one.ref_id))
    moments = [_moments(match, rank) for rank, match in enumerate(matches)]
    times: dict[str, set[float]] = defaultdict(set)
    for match, pairs in zip(matches, moments, strict=True):
        times[match.query_id].update(time for time, _ in pairs)
        times[match.ref_id].update(time for _, time in pairs)
    frames = take_frames(index, {name: sorted(own) for name, own in times.items()}, online, frame_picture)
    numbers = {name: number for number, name in enumerate(times)}
    seen = _by_pair(one for one in traces if one.trace)
    details = [
        _detail(match, pairs, numbers, frames, seen[match.query_id, match.ref_id] if pairs else [])
        for match, pairs in zip(matches, moments, strict=True)
    ]
    videos = [{"name": wording.short_name(name), "url": name in online and _url(name, folder)} for name in numbers]
    first = {match.query_id: number for number, match in reversed(list(enumerate(matches)))}
    return {"matches": matches, "first_match": first, "data": {"videos": videos, "matches": details}}


def _by_pair(detections: Iterable[Detection]) -> dict[tuple[str, str], list[Detection]]:
    grouped = defaultdict(list)
    for one in detections:
        grouped[one.match.query_id, one.match.ref_id].append(one)
    return grouped


def _moments(match: Match, rank: int) -> list[tuple[float, float]]:
    shares = (0.15, 0.5, 0.85) if rank < _WITH_THREE_FRAMES else (0.5,) if rank < _WITH_PICTURES else ()
    times = [round(match.query_start + share * match.query_span.seconds, 1) for share in shares]
    return [(time, round(max(0, match.ref_time(time)), 1)) for time in times]


def _detail(
    match: Match,
    moments: Sequence[tuple[float, float]],
    numbers: Mapping[str, int],
    frames: Mapping[str, Mapping[float, str]],
    detections: Sequence[Detection],
) -> dict[str, Any]:
    def side(name: str, span: Sequence[float], seconds: float, times: Iterable[float]) -> dict[str, Any]:
        pictures = [{"time": time, "image": frames[name].get(time)} for time in times]
        return {"video": numbers[name], "span": [round(end, 2) for end in span], "seconds": seconds, "stills": pictures}

    # Of each detector's detections, the one that shares most with this match.
    shared = [
        (one.match.query_span.overlap(match.query_span) * one.match.ref_span.overlap(match.ref_span), one)
        for one in detections
    ]
    closest = {one.slot: one.trace for area, one in sorted(shared, key=lambda pair: (pair[0], pair[1].window)) if area}
    return {
        "query": side(match.query_id, match.query_span, match.query_seconds, (time for time, _ in moments)),
        "ref": side(match.ref_id, match.ref_span, match.ref_seconds, (time for _, time in moments)),
        "score": match.score,
        "accepted": match.accepted,
        "speed": match.speed,
        "changes": wording.changes(match),
        "scores": {"picture": match.picture_score, "sound": match.sound_score},
        "saw": {slot: plot for slot, trace in closest.items() if trace and (plot := similarity_picture(trace))},
    }


def _url(name: str, folder: Path) -> str:
    """Relative where it can be, so that the page still plays when it is moved together with the videos."""
    path = Path(name).resolve()
    if path.drive != folder.resolve().drive:
        return path.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(path, folder.resolve())).as_posix()))


def _write(folder: OutputFolder, index: Index, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("msvsm.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"name": wording.short_name, "printable": printable}
    page = environment.get_template("page.html").render(wording=wording, config=index.config.name, **values)
    folder.write("index.html", page)
