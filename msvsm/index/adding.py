"""Bringing an index up to date with some sources, committing as it goes."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, field
from functools import partial

from msvsm.describe import Described
from msvsm.files import Finding, Stamp, device_of, is_gone, stamp_of
from msvsm.index.catalogue import FileRow, VideoRow
from msvsm.index.writer import Writer
from msvsm.media import Facts, Source, VideoFile
from msvsm.records import Costs, Problem, Span
from msvsm.work.jobs import Failure, Job, NotMedia, Shared, Step, Workers
from msvsm.work.reading import Reader, Survey

COMMIT_SECONDS = 0.5  # the most work that a kill loses, besides the files in hand


@dataclass
class Added:
    """What became of each file, by name."""

    described: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)  # the index held the same content under another name
    unchanged: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)  # old names that were dropped, as their content turned up elsewhere
    problems: list[Problem] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)


def add(finding: Finding, writer: Writer, reader: Reader, workers: Workers) -> Added:
    adding = _Adding(writer, Shared(reader), finding)
    stamps = ((source, stamp_of(source)) for source in finding.sources)
    jobs = [(weight(stamp), adding.job(source, stamp)) for source, stamp in stamps if adding.is_news(source, stamp)]
    try:
        workers.run("Indexing", jobs, adding.tick)
    except KeyboardInterrupt:
        adding.commit()
        raise
    adding.commit()
    added = adding.added
    for names in added.described, added.reused, added.unchanged, added.moved:
        names.sort()
    added.problems.sort(key=lambda problem: problem.path)
    return added


def weight(stamp: Stamp | None) -> float:
    """A guess at the work in a file, for the time left: its bytes, and something for opening it."""
    return 100_000 + (stamp.size if stamp else 0)


def stamp_text(stamp: Stamp | None) -> str:
    return json.dumps(stamp or [])


def is_current(file: FileRow) -> bool:
    """Whether a file is there, with the size and time that it was indexed at."""
    stamp = stamp_of(VideoFile(file.name))
    return stamp is not None and json.loads(file.stamp)[:2] in ([], list(stamp[:2]))


class _Adding:
    def __init__(self, writer: Writer, reader: Shared[Reader], finding: Finding) -> None:
        self._writer, self._catalogue, self._reader, self._guesses = writer, writer.catalogue, reader, finding.guesses
        self.added = Added(problems=list(finding.problems))
        self._in_hand: dict[str, list[FileRow]] = {}  # by digest: the files that wait for a description being made
        self._videos: dict[str, tuple[Described, Facts]] = {}
        self._files: list[FileRow] = []
        self._dropped: list[FileRow] = []
        self._committed_at = float("-inf")

    def is_news(self, source: Source, stamp: Stamp | None) -> bool:
        """Whether a source must be looked at. If not, it is counted as unchanged."""
        known = self._catalogue.get(FileRow, os.fsencode(source.name))
        if not (known and stamp and known.stamp == stamp_text(stamp)):
            return True
        self.added.unchanged.append(source.name)
        self._note_damage(known)
        return False

    def job(self, source: Source, stamp: Stamp | None) -> Job[None]:
        try:
            [survey] = yield Step([partial(_survey, self._reader, source)], share=0.02)
        except Failure as failure:
            if not (isinstance(failure, NotMedia) and source.name in self._guesses):
                self._skip(source.name, stamp_text(stamp), failure)
            return
        file = FileRow(os.fsencode(source.name), survey.digest, stamp_text(stamp), device_of(source.name))
        if file.digest in self._in_hand:
            self._in_hand[file.digest].append(file)
        elif file.digest in self._videos or self._catalogue.get(VideoRow, file.digest):
            self._reuse(file)
        else:
            yield from self._describe(source, stamp, survey, file)

    def tick(self) -> None:
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS and (self._files or self._dropped):
            self.commit()
            self._writer.merge()
            self._committed_at = time.monotonic()

    def commit(self) -> None:
        videos, files, dropped = self._videos, self._files, self._dropped
        self._videos, self._files, self._dropped = {}, [], []
        with self.added.costs.timing("index"):
            self._writer.commit(videos, files, dropped)
        for file in files:
            self._note_damage(file)

    def _describe(self, source: Source, stamp: Stamp | None, survey: Survey, file: FileRow) -> Job[None]:
        twins = self._in_hand[file.digest] = []
        try:
            parts = yield Step([partial(_describe, self._reader, source, survey, part) for part in survey.parts])
            if (stamp_of(source) or ())[:2] != (stamp or ())[:2]:
                raise Failure("it changed or vanished while it was being read")
        except Failure as failure:
            for one in file, *twins:
                self._skip(one.name, one.stamp, failure)
            return
        finally:
            del self._in_hand[file.digest]
        self._videos[file.digest] = Described.joined([described for described, _ in parts]), survey.facts
        self._files.append(file)
        self.added.described.append(file.name)
        for _, costs in parts:
            self.added.costs.add(costs)
        for twin in twins:
            self._reuse(twin)

    def _reuse(self, file: FileRow) -> None:
        self._files.append(file)
        known = self._catalogue.get(FileRow, file.raw_name)
        if known and known.digest == file.digest:
            self.added.unchanged.append(file.name)
            return
        self.added.reused.append(file.name)
        for other in self._catalogue.where(FileRow, digest=file.digest):
            if is_gone(other.name, other.device) and other not in self._dropped:
                self._dropped.append(other)
                self.added.moved.append(other.name)

    def _skip(self, name: str, stamp: str, failure: Failure) -> None:
        self.added.problems.append(Problem(name, str(failure)))
        known = self._catalogue.get(FileRow, os.fsencode(name))
        # A file that was overwritten no longer holds what the index says. One that is only out of reach does.
        if known and json.loads(stamp)[:2] not in ([], json.loads(known.stamp)[:2]):
            self._dropped.append(known)

    def _note_damage(self, file: FileRow) -> None:
        if (video := self._catalogue.get(VideoRow, file.digest)) and video.damage:
            self.added.problems.append(Problem(file.name, video.damage, partly_read=True))


def _survey(reader: Shared[Reader], source: Source) -> Survey:
    return reader.value.survey(source)


def _describe(reader: Shared[Reader], source: Source, survey: Survey, part: Span) -> tuple[Described, Costs]:
    costs = Costs()
    return reader.value.reference(source, survey, part, costs), costs
