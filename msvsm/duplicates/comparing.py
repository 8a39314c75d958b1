"""Comparing pairs of contents: by reading them, or where one cannot be seen, by what the index knows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from msvsm.duplicates.copies import Copy
from msvsm.duplicates.inspection import Comparison, inspect
from msvsm.duplicates.inspection.content import time_merits
from msvsm.duplicates.inspection.merits import SIDES, Merit
from msvsm.duplicates.inspection.registration import onto
from msvsm.duplicates.inspection.tracks import track_merits
from msvsm.duplicates.overlaps import Overlaps
from msvsm.index.contents import IndexedFile
from msvsm.media import Facts, VideoFile
from msvsm.media.extras import Extras, extras_of
from msvsm.records import Match, Problem, Span, covered_seconds
from msvsm.timing.spans import outside
from msvsm.work.jobs import Failure, Job, Step, Workers
from msvsm.work.watchdog import Watched, deadline

_LARGER, _SMOOTHER = 1.2, 1.4  # ratios of pixels, and of frames a second
_SAME_SOUND = 0.8  # of the time that two files share
_BYTES_A_SECOND = 1e6  # at which the slowest disk gives a file's subtitles


class Comparer:
    """It knows each content by its digest, and reads the file that `best` has for it."""

    def __init__(
        self, best: Mapping[str, Copy], videos: Mapping[str, IndexedFile], overlaps: Overlaps, workers: Workers
    ) -> None:
        self._best, self._videos, self._overlaps, self._workers = best, videos, overlaps, workers
        self.comparisons: dict[tuple[str, str], Comparison] = {}
        self.problems: list[Problem] = []
        self._tried: set[frozenset[str]] = set()

    def compare(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Fill in `comparisons`, both ways round. A pair that cannot be read gets a problem instead."""
        jobs = []
        for pair in pairs:
            if frozenset(pair) not in self._tried:
                self._tried.add(frozenset(pair))
                a, b = sorted(pair, key=lambda digest: (self._videos[digest].facts.frame_rate, digest))
                if self._best[a].online and self._best[b].online:
                    jobs.append((1e5 + self._best[a].bytes + self._best[b].bytes, self._job(a, b)))
                else:
                    self._keep(a, b, self._from_index(a, b))
        self._workers.run("Comparing copies", jobs)

    def sketch(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Fill in `comparisons` for pairs that need not be read, as nothing is decided about them."""
        for a, b in pairs:
            if (a, b) not in self.comparisons and self._overlaps.between(a, b):
                self._keep(a, b, self._from_index(a, b))

    def _job(self, a: str, b: str) -> Job[None]:
        paths, facts = [self._best[one].path for one in (a, b)], [self._videos[one].facts for one in (a, b)]
        try:
            [found] = yield Step([partial(_read, paths, facts, self._overlaps.between(a, b), self._workers.patience)])
        except Failure as failure:
            self.problems.append(Problem(paths[0], f"could not be compared with {paths[1]}: {failure}"))
        else:
            self._keep(a, b, found)

    def _keep(self, a: str, b: str, found: Comparison) -> None:
        copies = self._best[a], self._best[b]
        states = [
            *(Merit(n, "undamaged", "damaged") for n in SIDES if copies[1 - n].partly_read > copies[n].partly_read),
            *(Merit(n, "can be seen now", "offline") for n in SIDES if copies[n].online > copies[1 - n].online),
        ]
        found = replace(found, merits=(*states, *found.merits))
        self.comparisons[a, b], self.comparisons[b, a] = found, found.turned()

    def _from_index(self, a: str, b: str) -> Comparison:
        videos, matches = (self._videos[a], self._videos[b]), self._overlaps.between(a, b)
        shown = [match.query_span for match in matches], [match.ref_span for match in matches]
        own = [outside(Span(0.0, video.seconds), spans, 0.4) for video, spans in zip(videos, shown, strict=True)]
        same_sound = covered_seconds(self._overlaps.heard(a, b)) >= _SAME_SOUND * covered_seconds(shown[0])
        facts = [video.facts for video in videos]
        merits = [
            *time_merits(own),
            *_header_merits(facts, same_sound=same_sound),
            *track_merits(facts, [Extras(), Extras()], both_heard=False),
        ]
        longest = max(matches, key=lambda match: match.query_span.seconds)
        pairs = [(time, longest.ref_time(time)) for time in np.arange(*longest.query_span).tolist()]
        return Comparison(
            tuple(sorted(merits, key=lambda merit: not merit.own)),
            (self._overlaps.share(a, [b]), self._overlaps.share(b, [a])),
            np.array(pairs),
            tuple(pairs[len(pairs) * sixths // 6] for sixths in (3, 1, 5)),
            onto(longest.ref_box) @ np.linalg.inv(onto(longest.query_box)),
        )


def _read(paths: Sequence[str], facts: Sequence[Facts], matches: Sequence[Match], patience: float) -> Comparison:
    videos, with_subtitles = [VideoFile(path) for path in paths], all(one.subtitles for one in facts)
    with deadline(patience and patience + sum(one.bytes for one in facts) / _BYTES_A_SECOND):
        extras = [extras_of(video, with_subtitles=with_subtitles) for video in videos]
    return inspect([Watched(video, patience, one) for video, one in zip(videos, facts, strict=True)], extras, matches)


def _header_merits(facts: Sequence[Facts], *, same_sound: bool) -> Iterator[Merit]:
    for side in SIDES:
        ours, theirs = facts[side], facts[1 - side]
        if ours.width * ours.height > _LARGER * theirs.width * theirs.height:
            yield Merit(side, "higher resolution", "lower resolution")
        if ours.frame_rate > _SMOOTHER * theirs.frame_rate > 0:
            yield Merit(side, "smoother", "fewer frames a second")
        if ours.hdr and not theirs.hdr:
            yield Merit(side, "HDR", "no HDR")
        if ours.has_sound and not theirs.has_sound:
            yield Merit(side, "sound", "no sound")
        elif ours.has_sound and not same_sound:
            yield Merit(side, "its own sound", "")
        elif len(ours.languages) > len(theirs.languages):
            yield Merit(side, f"{len(ours.languages)} sound tracks", "fewer sound tracks")
