"""Logging what airs on a live stream: each airing of an indexed video, soon after it has ended."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Unpack

from msvsm.config import Acceptance, Config
from msvsm.describe.windows import WINDOW_OVERLAP, describe_query
from msvsm.descriptions.described import Window
from msvsm.errors import MediaError, StorageError
from msvsm.library import Index
from msvsm.library.manifest import catalogued
from msvsm.media import Source, VideoFile
from msvsm.media import container as containers
from msvsm.media.feed import Feed
from msvsm.media.files import StrPath
from msvsm.media.live import LiveStream
from msvsm.records import Costs, Match, Span
from msvsm.search import Assembly, Searcher, WindowResult
from msvsm.search.best import best
from msvsm.search.versions import Clues, gather_clues
from msvsm.timing.spans import excerpt

WAIT_SECONDS = 60.0
_MARGIN = 0.5  # seconds before the next window, within which a match may yet go on
_LONGEST_AIRING = 6 * 3600.0  # seconds; a still picture may match for ever, and is then logged in pieces
_SLIVER = 1.0  # seconds


def monitor(
    stream: StrPath | IO[bytes],
    index: Index,
    *,
    wait: float = WAIT_SECONDS,
    stop: threading.Event | None = None,
    name: str | None = None,
    **acceptance: Unpack[Acceptance],
) -> Iterator[Match]:
    """The best match for each airing, within 20 seconds of stream after its end. Times count from the stream's start.

    `stream` is a path or an open file: a pipe, or a file that is followed until it has not grown for `wait` seconds.
    Setting `stop` ends it too. A match in progress comes last. References that are added meanwhile are seen.
    """
    config = index.reader(**acceptance).value.config
    for problem in index.complete():  # a log has no place for a warning
        raise StorageError(f"{problem.path}: {problem.cause}")
    index.snapshot_handle().open()  # a damaged index is refused before anything is read
    stop = stop or threading.Event()
    with ExitStack() as stack:
        source = _source(stream, name, wait, stop, stack)
        log = _Log(source.name, index, config)
        try:
            for window in describe_query(source, config.describers, Costs(), windowed=True):
                yield from log.after(window)
                if stop.is_set() and not isinstance(source, LiveStream):
                    break
        except (Exception, KeyboardInterrupt) as error:
            if not (stop.is_set() and isinstance(error, MediaError)):  # a stop may come before any format shows
                yield from log.rest()
                raise
        yield from log.rest()


def _source(
    stream: StrPath | IO[bytes], name: str | None, wait: float, stop: threading.Event, stack: ExitStack
) -> Source:
    if not isinstance(stream, str | os.PathLike):
        return LiveStream(stack.enter_context(closing(Feed(stream, wait, stop))), name or "-")
    name = name or os.fspath(stream)
    with containers.failing_as(name):
        file = stack.enter_context(Path(stream).open("rb", buffering=0))  # noqa: SIM115
        if file.seekable():
            head = file.read(1 << 16)
            file.seek(0)
            if head[4:8] == b"ftyp" and b"mvex" not in head:  # an MP4 that is not in fragments plays only when whole
                return VideoFile(stream, name)
    return LiveStream(stack.enter_context(closing(Feed(file, wait, stop))), name)


@dataclass(frozen=True)
class _Seen:
    """What one window showed. `names` has one for each content that it detected, by digest."""

    result: WindowResult
    clues: Clues
    names: dict[str, str]


class _Log:
    """Keeps the windows since the start of the airing in progress, and assembles them anew as each one comes."""

    def __init__(self, name: str, index: Index, config: Config) -> None:
        self._name, self._index, self._config = name, index, config
        self._seen: list[_Seen] = []
        self._logged = 0.0  # the time up to which every airing has been given

    def after(self, window: Window) -> Iterator[Match]:
        """The airings that have ended, now that this window has come."""
        snapshot = self._index.snapshot_handle().open()
        result = Searcher(self._config, snapshot.collection).search_window(self._name, window, Costs())
        clues = gather_clues(window, result.detections, snapshot.collection, self._config)
        names = {one.match.ref_id: min(snapshot.names[one.match.ref_id]) for one in result.detections}
        self._seen.append(_Seen(result, clues, names))
        settled, airings = window.span.end - WINDOW_OVERLAP - _MARGIN, self._airings()
        ended = [one for one in airings if one.query_end < settled or one.query_span.seconds > _LONGEST_AIRING]
        yield from self._given(ended)
        needed_from = min([settled - WINDOW_OVERLAP, *(one.query_start for one in airings if one not in ended)])
        self._seen = [one for one in self._seen if one.result.span.end > max(needed_from, self._logged)]

    def rest(self) -> Iterator[Match]:
        return self._given(self._airings())

    def _airings(self) -> list[Match]:
        """The best matches so far that have not been given, in order."""
        accepted = (one for one in Assembly(self._config).matches(seen.result for seen in self._seen) if one.accepted)
        new = (one for one in accepted if one.query_end > self._logged + min(_SLIVER, one.query_span.seconds / 2))
        later = (excerpt(one, Span(max(one.query_start, self._logged), one.query_end)) for one in new)
        return best(later, Clues.joined(seen.clues for seen in self._seen))

    def _given(self, airings: Iterable[Match]) -> Iterator[Match]:
        for airing in airings:
            name = next(seen.names[airing.ref_id] for seen in self._seen if airing.ref_id in seen.names)
            self._logged = airing.query_end
            named = replace(airing, ref_id=name, ref_path=name, query_seconds=self._seen[-1].result.span.end)
            yield catalogued(named, self._index.columns())
