"""Searching a batch while recording what the pixel verifier measures, and labelling that by the truth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from pydantic import PrivateAttr

from msvsm.config import Config, load_config
from msvsm.describe.cache import FeatureCache
from msvsm.describe.reading import Reader
from msvsm.describe.windows import stored_windows
from msvsm.descriptions.base import Description, Floats
from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Described, Window
from msvsm.media import VideoFile
from msvsm.media.clips import WHOLE
from msvsm.records import Costs, Problem, Span
from msvsm.search import Searcher
from msvsm.timing.sampling import nearest
from msvsm.verifiers.base import Finding, Proposal
from msvsm.verifiers.pixels import Pixels
from msvsm.verifiers.pixels.decision import Decision, Look, Stage
from msvsm.verifiers.pixels.grid import correlation
from msvsm.verifiers.pixels.measures import Moments
from msvsm.verifiers.pixels.runs import Run
from msvsm.work.jobs import Failure, Job, Step, Workers
from msvsm_eval.verifier.batches import Batch, Truth

_SLOT = "picture.verifier"
_RIGHT, _WRONG = 0.3, 1.0  # seconds from the true moment, within which a pair is a copy and beyond which it is none
_EDGE = 0.06  # seconds at a copy's ends, in which a frame may be of either side
_PURE = 0.8  # the share of a run's pairs that must be of one kind for it to have a label
_SAME_PICTURE = 0.985  # the correlation from which two frames are not told apart, wherever they come from
_SAME_FRAME = 0.995  # the same, for two frames of one video
_CALM = 0.1
_UNREGISTERED = 0.15  # and that below which a pair of a copy shows only that its registration failed
# Of the runs between an edited copy and a lookalike, one in so many is kept. Most real queries are unedited.
_EDITED_LOOKALIKES = 12
_OTHER_WAYS_EVERY = 3  # of the queries, one in so many is also stored, and then searched with and searched for


class Triaged(NamedTuple):
    """The measures at one stage of triage, and the greatest strength that a closer look then found."""

    stage: Stage
    measures: Floats
    strength: float


@dataclass
class Recording:
    """What was measured in one batch, each with 1 for a copy and 0 for none."""

    batch: str = ""
    triaged: list[Triaged] = field(default_factory=list)
    moments: list[Floats] = field(default_factory=list)  # tables, with a row for each pair
    moment_labels: list[Floats] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    run_labels: list[float] = field(default_factory=list)


def record_all(
    batches: Sequence[Batch], weights: str | None, cache: Path, workers: Workers, problems: list[Problem]
) -> list[Recording]:
    """A recording of each batch. One that fails is added to `problems`."""
    recordings: dict[Path, Recording] = {}

    def job(batch: Batch) -> Job[None]:
        try:
            [recordings[batch.folder]] = yield Step([partial(record, batch, weights, cache)])
        except Failure as failure:
            problems.append(Problem(str(batch.pieces[0].path), f"in a batch that starts with it: {failure}"))

    workers.run("Searching", [(len(batch.pieces), job(batch)) for batch in batches])
    return [recordings[folder] for folder in sorted(recordings)]


def record(batch: Batch, weights: str | None, cache: Path) -> Recording:
    """Search a batch under these `weights`, and return all that the verifier weighed whose answer is known."""
    batch.write()
    config = load_config("default", {"detectors.sound": False, "search.windowed": False})
    recorder = _Recorder(weights=weights)
    config = replace(config, detectors={"picture": config.detectors["picture"].with_verifier(recorder)})
    reader, truth = Reader(config, FeatureCache(cache), 0), batch.truth()
    refs = {path.stem: _stored(reader, path) for path in sorted(batch.folder.glob("refs/*"))}
    for number, path in enumerate(sorted(batch.folder.glob("queries/*"))):
        own, source = [one for one in truth if one.query == path.stem], VideoFile(path)
        recorder.search(config, list(reader.query(source, reader.survey(source), WHOLE, Costs())), refs, own)
        if number % _OTHER_WAYS_EVERY == 0:
            stored = _stored(reader, path)
            recorder.search(config, list(stored_windows(stored, config)), refs, own)
            original = VideoFile(path.with_stem(f"{(ref := path.stem.partition('-')[0])}-whole"))
            windows = list(reader.query(original, reader.survey(original), WHOLE, Costs()))
            recorder.search(config, windows, {path.stem: stored}, [_reversed(one) for one in own if one.ref == ref])
    return replace(recorder.recording, batch=batch.folder.name)


def _stored(reader: Reader, path: Path) -> Described:
    source = VideoFile(path)
    return reader.reference(source, reader.survey(source), WHOLE, Costs(), reader.config.describers)


def _reversed(true: Truth) -> Truth:
    start, end = sorted(true.offset + true.speed * time for time in (true.start, true.end))
    return Truth(true.ref, true.query, start, end, -true.offset / true.speed, 1 / true.speed)


class _Recorder(Pixels):
    _recording: Recording = PrivateAttr(default_factory=Recording)
    _truth: dict[bytes, list[Truth]] = PrivateAttr(default_factory=dict)  # by the reference's own thumbnails
    _current: list[Truth] = PrivateAttr(default_factory=list)

    _edited: Span = PrivateAttr(Span(0, 0))

    @property
    def recording(self) -> Recording:
        return self._recording

    def search(self, config: Config, windows: list[Window], refs: dict[str, Described], truth: list[Truth]) -> None:
        self._truth = {_key(one.descriptions[_SLOT]): [t for t in truth if t.ref == name] for name, one in refs.items()}
        edited = (one for one in truth if one.query.startswith(f"{one.ref}-") and not one.query.endswith("whole"))
        self._edited = next((Span(one.start, one.end) for one in edited), Span(0, 0))
        list(Searcher(config, Collection.of(config.describers, refs)).search("", windows))

    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        self._current = self._truth[_key(ref)]
        return super().verify(query, ref, proposal)

    def decision(self) -> Decision:
        return _RecordingDecision(super().decision(), self._current, self._edited, self._recording)


def _key(thumbnails: Description) -> bytes:
    return thumbnails["sizes"].tobytes()


class _RecordingDecision(Decision):
    def __init__(self, decision: Decision, truth: Sequence[Truth], edited: Span, recording: Recording) -> None:
        super().__init__(decision.triage, decision.moment, decision.run)
        self._truth, self._edited, self._recording = truth, edited, recording

    def if_promising(self, stage: Stage, measures: Floats, prior: float, look: Look) -> list[Finding]:
        found = look()  # always, so that the networks learn from what triage would hide too
        self._recording.triaged.append(Triaged(stage, measures, max((one.strength for one in found), default=0.0)))
        return found

    def moment_odds(self, moments: Moments) -> Floats:
        labels = self._labels(moments)
        known = ~np.isnan(labels) & ~moments.aligned.either_blank
        self._recording.moments.append(moments.table[known].astype(np.float16))
        self._recording.moment_labels.append(labels[known])
        return super().moment_odds(moments)

    def strength(self, run: Run, moments: Moments, pairs: slice) -> float:
        labels, times = self._labels(moments)[pairs], moments.aligned.query_times[pairs]
        # A wrong offset within a true copy only has to lose to the right one, and may well show the same scene.
        for true in self._truth:
            labels[(labels == 0) & (times >= true.start) & (times < true.end)] = np.nan
        for label in 0.0, 1.0:
            is_rare = not label and self._edited.start <= np.median(times) < self._edited.end
            if np.mean(labels == label) >= _PURE and not (
                is_rare and crc32(run.overall.tobytes()) % _EDITED_LOOKALIKES
            ):
                self._recording.runs.append(run._replace(table=run.table.astype(np.float32)))
                self._recording.run_labels.append(label)
        return super().strength(run, moments, pairs)

    def _labels(self, moments: Moments) -> Floats:
        """For each pair, 1 or 0, or NaN where it is nearly right or the two frames are one picture all the same."""
        aligned = moments.aligned
        labels = np.where((moments.likeness > _SAME_PICTURE) & (moments.telling < _CALM), np.nan, 0.0)
        for true in self._truth:
            wanted = true.offset + true.speed * aligned.query_times
            error = np.abs(wanted - aligned.ref_times) / max(1, abs(true.speed))
            during = (aligned.query_times > true.start - _EDGE) & (aligned.query_times < true.end)
            # In a still scene, any frame that is the same as the right one is right.
            rightful = nearest(aligned.ref_times, wanted)
            same = correlation(aligned.ref, aligned.ref[rightful]) > _SAME_FRAME
            right = (error < _RIGHT + aligned.lateness) | (
                same & (np.abs(aligned.ref_times[rightful] - wanted) < _WRONG)
            )
            labels[during & ((error < _WRONG) | same)] = np.nan
            labels[during & right & (aligned.query_times > true.start - 0.01)] = 1
        labels[(labels == 1) & (moments.likeness < _UNREGISTERED)] = np.nan
        return labels
