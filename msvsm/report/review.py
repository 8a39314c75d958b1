"""The review page, where a person goes through the duplicates and versions, and downloads a plan."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from msvsm.cleanup.plans import COLUMNS, plan_rows
from msvsm.duplicates import Copy, Duplicates, Version
from msvsm.duplicates.inspection import Comparison
from msvsm.duplicates.inspection.merits import FIRST
from msvsm.duplicates.inspection.sound import language_name
from msvsm.library import Index
from msvsm.library.frames import take_frames
from msvsm.media import Facts
from msvsm.report import wording
from msvsm.report.pictures import real_picture
from msvsm.report.writing import video_data, write_page
from msvsm.support.names import counted, printable
from msvsm.support.output import OutputFolder

_WITH_THREE_FRAMES = 200  # sets, by their saving; the rest get one
_PIXELS = 3840 * 2160
_SETS_AT_ONCE = 24
_BYTES_IN_PAGE, _BYTES_A_FILE = 12e6, 4e6  # of pictures; those that do not fit in the page load when they are needed
_MOST_PAIRS = 60  # of times, by which two players keep in step


@dataclass
class _Set:
    """Files that are decided together. Each content but the first is seen through its comparison with a `parent`."""

    kind: str  # "duplicates", "versions", or "clip", where there is nothing to decide
    files: list[Copy]
    parents: dict[str, str] = field(default_factory=dict)  # by digest, each after its own parent


def report_duplicates(folder: OutputFolder, index: Index, found: Duplicates) -> None:
    """Write the page. Past the first few megabytes, its frames go into files beside it."""
    rows = {row.path: asdict(row) for row in plan_rows(found)}
    facts = {file.digest: file.facts for file in index.files().values()}
    spare = {copy.path for copy in found.spare}
    sets = sorted(_sets(found), key=lambda one: _rank(one, spare))
    telling = [_telling(one, found, 3 if rank < _WITH_THREE_FRAMES else 1) for rank, one in enumerate(sets)]
    moments = [_moments(one, found, sorted(times)) for one, times in zip(sets, telling, strict=True)]
    data: list[dict[str, object]] = [
        {
            "kind": one.kind,
            "telling": sorted(best).index(best[0]),
            "files": list(_files(one, found, facts, times, rows, folder)),
        }
        for one, best, times in zip(sets, telling, moments, strict=True)
    ]
    in_page: dict[int, object] = {}
    for number, pictures in enumerate(_bundles(index, sets, moments)):
        if number:
            folder.write(f"frames/{number}.js", f"receiveFrames({json.dumps(pictures)});")
        else:
            in_page = pictures
        for rank in pictures:
            data[rank]["bundle"] = number
    summary = f"{counted(len(found.groups), 'group')} of duplicates, {counted(len(found.versions), 'set')} of versions"
    write_page(
        folder,
        "review.html",
        summary=summary if sets else f"No duplicates among {counted(found.files, 'file')}",
        config=index.config.name,
        problems=found.problems,
        data={"sets": data, "columns": COLUMNS, "frames": in_page},
    )
    if (folder.path / "frames").is_dir():
        folder.remove_stale()


def _sets(found: Duplicates) -> Iterator[_Set]:
    groups = {group[0].path: group for group in found.groups}
    for versions in found.versions:
        files = [copy for one in versions for copy in (one, *groups.pop(one.path, [one])[1:])]
        yield _linked(_Set("versions", files), found)
    yield from (_linked(_Set("duplicates", group), found) for group in groups.values())
    for clip in found.contained:
        pairs = ([found.copies[source], found.copies[clip.path]] for source in clip.within)
        yield from (
            _linked(_Set("clip", pair), found)
            for pair in pairs
            if (pair[0].sha256, pair[1].sha256) in found.comparisons
        )


def _linked(one: _Set, found: Duplicates) -> _Set:
    reached, waiting = [one.files[0].sha256], list(dict.fromkeys(copy.sha256 for copy in one.files))[1:]
    for parent in reached:
        children = [digest for digest in waiting if (parent, digest) in found.comparisons]
        one.parents |= dict.fromkeys(children, parent)
        waiting = [digest for digest in waiting if digest not in one.parents]
        reached += children
    return one


def _rank(one: _Set, spare: set[str]) -> tuple[object, ...]:
    """The largest saving first; then the versions that take up most, and last the clips."""
    saving = sum(copy.frees for copy in one.files if copy.path in spare)
    return one.kind == "clip", -saving, -sum(copy.bytes for copy in one.files), one.files[0].path


def _telling(one: _Set, found: Duplicates, count: int) -> list[float]:
    """A few times of the first file that lie well apart, with the one that shows most difference first."""
    first = one.files[0]
    direct = [found.comparisons[parent, digest] for digest, parent in one.parents.items() if parent == first.sha256]
    ranked = sorted((rank, time) for comparison in direct for rank, time in enumerate(comparison.telling))
    chosen: list[float] = []
    for _, time in ranked or [(0, first.seconds / 2)]:
        if len(chosen) < count and all(abs(time - other) > first.seconds / 10 for other in chosen):
            chosen.append(time)
    return chosen


def _moments(one: _Set, found: Duplicates, chosen: Sequence[float]) -> dict[str, list[float | None]]:
    """For each content, when it shows the frames that the first does at the `chosen` times. None where it lacks one."""
    first = one.files[0]
    times: dict[str, list[float | None]] = defaultdict(lambda: [None] * len(chosen), {first.sha256: list(chosen)})
    for digest, parent in one.parents.items():
        times[digest] = [
            time if time is None else found.comparisons[parent, digest].other_time(time) for time in times[parent]
        ]
    return times


def _files(
    one: _Set,
    found: Duplicates,
    facts: Mapping[str, Facts],
    times: Mapping[str, Sequence[float | None]],
    rows: Mapping[str, object],
    folder: OutputFolder,
) -> Iterator[dict[str, Any]]:
    numbers = {copy.sha256: number for number, copy in reversed(list(enumerate(one.files)))}
    placements: dict[str, np.ndarray] = defaultdict(lambda: np.eye(3))
    seen: dict[str, list[Comparison]] = defaultdict(list)
    for digest, parent in one.parents.items():
        placements[digest] = found.comparisons[parent, digest].placement @ placements[parent]
        seen[digest].append(found.comparisons[digest, parent])
        seen[parent].append(found.comparisons[parent, digest])
    for number, copy in enumerate(one.files):
        digest, own = copy.sha256, facts[copy.sha256]
        merits = [merit for comparison in seen[digest] for merit in comparison.of(FIRST)]
        pairs = seen[digest][0].pairs if digest in one.parents else np.zeros((1, 2))
        yield {
            "video": video_data(copy.path, folder.path, copy.seconds, own, online=copy.online),
            "row": None if one.kind == "clip" else rows[copy.path],
            "leads": not number or isinstance(copy, Version),
            "reason": printable(_reason(one, copy, seen[digest])),
            "facts": _facts_in_words(copy, own),
            "seconds": copy.seconds,
            "bytes": copy.bytes,
            "online": copy.online,
            "protected": copy.protected,
            "content": numbers[digest],
            "parent": numbers[one.parents.get(digest, one.files[0].sha256)],
            "pairs": pairs[:: 1 + len(pairs) // _MOST_PAIRS].astype(float).round(2).tolist(),
            "placement": placements[digest][:2].round(4).tolist(),
            "times": times[digest],
            "marks": list(
                {(*np.round(span, 2).tolist(), printable(merit.words)) for merit in merits for span in merit.spans}
            ),
        }


def _reason(one: _Set, copy: Copy, comparisons: Sequence[Comparison]) -> str:
    if one.kind == "clip":
        return f"{wording.percent(comparisons[0].shares[FIRST])} of it is in the other"
    return copy.own if isinstance(copy, Version) else copy.reason


def _facts_in_words(copy: Copy, facts: Facts) -> list[str]:
    def tracks(kind: str, codes: Sequence[str]) -> str:
        names = ", ".join(filter(None, map(language_name, codes)))
        return counted(len(codes), f"{kind} track") + f" ({names})" * bool(names)

    picture = [facts.codec, f"{facts.frame_rate:.4g} fps" * bool(facts.frame_rate), facts.hdr and f"HDR ({facts.hdr})"]
    sound = tracks("sound", facts.languages) if facts.languages else "no sound"
    subtitles = tracks("subtitle", facts.subtitles) if facts.subtitles else "no subtitles"
    return [", ".join(filter(None, [wording.copy_facts(copy), *picture])), f"{sound}, {subtitles}"]


def _bundles(
    index: Index, sets: Sequence[_Set], moments: Sequence[Mapping[str, Sequence[float | None]]]
) -> Iterator[dict[int, object]]:
    """Some sets' pictures at a time, by the set's rank and then by the number of each content's first file."""
    bundle: dict[int, object] = {}
    room = _BYTES_IN_PAGE
    for start in range(0, len(sets), _SETS_AT_ONCE):
        ranks = range(start, min(start + _SETS_AT_ONCE, len(sets)))
        shown = {
            rank: {copy.sha256: (number, copy) for number, copy in reversed(list(enumerate(sets[rank].files)))}
            for rank in ranks
        }
        wanted, online = defaultdict[str, list[float]](list), set()
        for rank in ranks:
            for digest, (_, copy) in shown[rank].items():
                wanted[copy.path] += [time for time in moments[rank][digest] if time is not None and copy.width]
                online |= {copy.path} if copy.online else set()
        frames = take_frames(index, wanted, online, real_picture, _PIXELS)
        for rank in ranks:
            bundle[rank] = pictures = {
                number: [None if time is None else frames[copy.path].get(time) for time in moments[rank][digest]]
                for digest, (number, copy) in shown[rank].items()
            }
            room -= sum(len(picture["image"]) for own in pictures.values() for picture in own if picture)
            if room < 0:
                yield bundle
                bundle, room = {}, _BYTES_A_FILE
    if bundle:
        yield bundle
