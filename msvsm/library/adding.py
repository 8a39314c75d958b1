"""Bringing an index up to date with some sources, committing as it goes."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from msvsm.describe.reading import Reader, Survey
from msvsm.describe.sparse import is_long, skim, viewing_slots
from msvsm.descriptions.described import Described
from msvsm.errors import ClusterError
from msvsm.index.rows import READING, FileRow, VideoRow
from msvsm.index.writer import Writer
from msvsm.library.outdated import why_outdated
from msvsm.media import Facts, Source, VideoFile
from msvsm.media.files import Selection, Stamp, device_of, stamp_of, was_deleted
from msvsm.media.hashing import HashingFile
from msvsm.records import Costs, Problem, Span
from msvsm.work.jobs import Failure, Job, NotMedia, Shared, Step, Workers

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
    renewed: dict[str, str] = field(default_factory=dict)  # why a file that had not changed was described again


def add(selection: Selection, writer: Writer, reader: Reader, workers: Workers, *, sparsely: bool = False) -> Added:
    """Describe what is new among the sources, and whatever the index holds that is online and out of date.

    With `sparsely`, long files get only sparse descriptions. Those that the index holds are left as they are.
    """
    adding = _Adding(writer, Shared(reader), selection, sparsely=sparsely)
    sources = ((source, stamp_of(source)) for source in [*selection.sources, *adding.others_out_of_date()])
    news = [(source, stamp) for source, stamp in sources if adding.is_news(source, stamp)]
    sizes = Counter([*(stamp.size for _, stamp in news if stamp), *(writer.catalogue.sizes() if news else ())])
    jobs = [(weight(at), adding.job(source, at, unique=bool(at and sizes[at.size] == 1))) for source, at in news]
    try:
        workers.run("Indexing", jobs, adding.tick)
    except (KeyboardInterrupt, ClusterError):
        adding.commit()
        raise
    adding.commit()
    added = adding.added
    for names in added.described, added.reused, added.unchanged:
        names[:] = sorted(adding.given.intersection(names))
    added.moved.sort()
    added.renewed = dict(sorted(added.renewed.items()))
    added.problems.sort(key=lambda problem: problem.path)
    return added


def weight(stamp: Stamp | None) -> float:
    """A guess at the work in a file, for the time left: its bytes, and something for opening it."""
    return 100_000 + (stamp.size if stamp else 0)


def survey_source(reader: Shared[Reader], source: Source, *, hashed: bool) -> Survey:
    return reader.value.survey(source, hashed=hashed)


def describe_parts(
    reader: Shared[Reader], source: Source, survey: Survey, slots: Collection[str], costs: Costs
) -> Job[Described]:
    """A source in full, as these slots describe it. Adds to `costs`."""
    parts = yield Step([partial(_describe, reader, source, survey, part, slots) for part in survey.parts])
    for _, spent in parts:
        costs.add(spent)
    return Described.joined([described for described, _ in parts])


class _Reading(NamedTuple):
    described: Described
    digest: str
    costs: Costs


class _Adding:
    def __init__(self, writer: Writer, reader: Shared[Reader], selection: Selection, *, sparsely: bool) -> None:
        self._writer, self._catalogue, self._reader = writer, writer.catalogue, reader
        self._guesses, self._slots = selection.guesses, list(reader.value.config.describers)
        self.given = {source.name for source in selection.sources}
        self.added = Added(problems=list(selection.problems))
        viewing = viewing_slots(reader.value.config)
        self._sparsely = sparsely and bool(viewing)
        self._stale = self._catalogue.out_of_date(self._slots)  # digests
        if sparse := self._catalogue.sparse():
            self._stale -= sparse - self._catalogue.out_of_date([slot for slot in self._slots if slot not in viewing])
        self._in_hand: dict[str, list[FileRow]] = {}  # by digest: the files that wait for a description being made
        self._videos: dict[str, tuple[Described, Facts]] = {}
        self._files: list[FileRow] = []
        self._dropped: list[FileRow] = []
        self._swept: set[str] = set()  # the digests whose old names have been looked for
        self._committed_at = float("-inf")

    def others_out_of_date(self) -> Iterator[Source]:
        """A file for each content that is out of date, was not named, and is still there as it was indexed."""
        for digest in sorted(self._stale):
            files = self._catalogue.where(FileRow, digest=digest)
            if not any(file.name in self.given for file in files):
                yield from filter(None, [self._catalogue.online(digest)])

    def is_news(self, source: Source, stamp: Stamp | None) -> bool:
        """Whether a source must be looked at. If not, it is counted as unchanged."""
        known = self._catalogue.get(FileRow, os.fsencode(source.name))
        if not (known and stamp and known.stamp == stamp) or known.digest in self._stale:
            return True
        self.added.unchanged.append(source.name)
        self._note_damage(known)
        return False

    def job(self, source: Source, stamp: Stamp | None, *, unique: bool) -> Job[None]:
        """A file whose size is `unique` is surely a new content, so it need not be hashed before it is described."""
        try:
            [survey] = yield Step([partial(survey_source, self._reader, source, hashed=not unique)], share=0.02)
            reading = None if survey.digest else (yield from self._read_new(source, survey))
            if not survey.digest:
                [digest] = [reading.digest] if reading else (yield Step([partial(_digest, source)], share=0.02))
                survey = replace(survey, digest=digest)
        except Failure as failure:
            if not (isinstance(failure, NotMedia) and source.name in self._guesses):
                self._skip(source.name, stamp, failure)
            return
        file = FileRow.of(source.name, survey.digest, stamp, device_of(source.name))
        if file.digest in self._in_hand:
            self._in_hand[file.digest].append(file)
        elif file.digest in self._videos or (
            self._catalogue.get(VideoRow, file.digest) and file.digest not in self._stale
        ):
            self._reuse(file)
        else:
            twins = self._in_hand[file.digest] = []
            try:
                yield from self._describe(source, survey, file, reading)
            except Failure as failure:
                for one in file, *twins:
                    self._skip(one.name, one.stamp, failure)
            else:
                for twin in twins:
                    self._reuse(twin)
            del self._in_hand[file.digest]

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

    def _describe(self, source: Source, survey: Survey, file: FileRow, reading: _Reading | None) -> Job[None]:
        known = self._catalogue.get(VideoRow, file.digest)
        slots, why = (yield from self._to_renew(source, known)) if known else (self._slots, "")
        if self._sparsely and not (known or reading) and is_long(survey.facts):
            reading = yield from self._read_new(source, survey)
        described = reading.described if reading and not known else None
        if slots and not described:
            described = yield from describe_parts(self._reader, source, survey, slots, self.added.costs)
        if not _is_same(file.stamp, stamp_of(source)):
            raise Failure("it changed or vanished while it was being read")
        self._stale.discard(file.digest)
        if described:
            self._videos[file.digest] = described, survey.facts
            self._files.append(file)
            self.added.described.append(file.name)
            self.added.renewed |= {file.name: why} if why else {}
        elif known:
            self._videos[file.digest] = Described({}, known.seconds, known.damage), survey.facts
            self._reuse(file)

    def _read_new(self, source: Source, survey: Survey) -> Job[_Reading | None]:
        """A new file in one reading. None if its parts are better read side by side, or it reads in its own way."""
        sparsely = self._sparsely and is_long(survey.facts)
        if not (type(source) is VideoFile and (self._sparsely or len(survey.parts) == 1)):
            return None
        [reading] = yield Step([partial(_read_once, self._reader, source, survey, sparsely=sparsely)], share=0.95)
        self.added.costs.add(reading.costs)
        return reading

    def _to_renew(self, source: Source, known: VideoRow) -> Job[tuple[list[str], str]]:
        """The slots that must describe a content of the index again, and why."""
        if known.reading < READING:
            [why] = yield Step([partial(why_outdated, self._reader, source, known.damage)], share=0.1)
            if why:
                return self._slots, why
        lacking = self._catalogue.lacking(known.digest, self._slots)
        return lacking, f"the index had no detectors.{' or detectors.'.join(lacking)} for it"

    def _reuse(self, file: FileRow) -> None:
        self._files.append(file)
        known = self._catalogue.get(FileRow, file.raw_name)
        if known and known.digest == file.digest:
            self.added.unchanged.append(file.name)
            return
        self.added.reused.append(file.name)
        if file.digest in self._swept:  # or a thousand identical files would each look for all the others
            return
        self._swept.add(file.digest)
        for other in self._catalogue.where(FileRow, digest=file.digest):
            if was_deleted(other.name, other.device):
                self._dropped.append(other)
                self.added.moved.append(other.name)

    def _skip(self, name: str, stamp: Stamp | None, failure: Failure) -> None:
        self.added.problems.append(Problem(name, str(failure)))
        known = self._catalogue.get(FileRow, os.fsencode(name))
        # A file that was overwritten no longer holds what the index says. One that is only out of reach does.
        if known and stamp and not _is_same(stamp, known.stamp):
            self._dropped.append(known)

    def _note_damage(self, file: FileRow) -> None:
        if file.name in self.given and (video := self._catalogue.get(VideoRow, file.digest)) and video.damage:
            self.added.problems.append(Problem(file.name, video.damage, partly_read=True))


def _is_same(a: Stamp | None, b: Stamp | None) -> bool:
    """Whether two stamps have one size and time, or both are of no file."""
    return (a or ())[:2] == (b or ())[:2]


def _read_once(reader: Shared[Reader], video: VideoFile, survey: Survey, *, sparsely: bool) -> _Reading:
    """Describe a file, and hash it on the way."""
    costs, slots = Costs(), reader.value.config.describers
    described, digest = skim(reader.value, video, survey.facts, costs) if sparsely else (None, "")
    if described:
        return _Reading(described, digest, costs)
    hashing = HashingFile(video)
    parts = [reader.value.reference(hashing, survey, part, costs, slots) for part in survey.parts]
    return _Reading(Described.joined(parts), hashing.digest(), costs)


def _digest(source: Source) -> str:
    return source.digest()


def _describe(
    reader: Shared[Reader], source: Source, survey: Survey, part: Span, slots: Collection[str]
) -> tuple[Described, Costs]:
    costs = Costs()
    return reader.value.reference(source, survey, part, costs, slots), costs
