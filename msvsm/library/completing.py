"""Describing more of the videos that an index knows only sparsely: some stretches of them, or all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from msvsm.describe.reading import Reader
from msvsm.describe.sparse import describe_stretches
from msvsm.descriptions.described import Described
from msvsm.index.rows import VideoRow
from msvsm.index.writer import Writer
from msvsm.library.adding import Added, describe_parts, survey_source, weight
from msvsm.media import Facts, VideoFile
from msvsm.media.clips import WHOLE
from msvsm.records import Costs, Problem, Span, covered_seconds
from msvsm.work.jobs import Failure, Job, Shared, Step, Workers

STAGE = "Completing sparse descriptions"

Wanted = Mapping[str, Sequence[Span]]
"""By digest, the stretches to describe in place of those described before. `[WHOLE]` completes a video."""


def after_adding(added: Added, writer: Writer, reader: Reader, workers: Workers) -> Added:
    """Complete every sparse video that is online, and say so in `added`."""
    catalogue = writer.catalogue
    files = {digest: file.name for digest in catalogue.sparse() if (file := catalogue.online(digest))}
    failures = describe_further(dict.fromkeys(files, (WHOLE,)), writer, reader, workers, STAGE)
    done = {name for digest, name in files.items() if digest not in failures}
    added.described = sorted({*added.described, *done.intersection(added.unchanged)})
    added.unchanged = [name for name in added.unchanged if name not in done]
    added.renewed |= dict.fromkeys(sorted(done), "`dedupe` had described it sparsely")
    added.problems += [still_sparse(files[digest], cause) for digest, cause in sorted(failures.items())]
    for digest, name in sorted(files.items()):
        if (video := catalogue.get(VideoRow, digest)) and video.damage:
            added.problems.append(Problem(name, video.damage, partly_read=True))
    return added


def still_sparse(name: str, cause: str) -> Problem:
    return Problem(name, f"`dedupe` described it sparsely, and a search may miss it until `index` can read it: {cause}")


def describe_further(wanted: Wanted, writer: Writer, reader: Reader, workers: Workers, stage: str) -> dict[str, str]:
    """Commit each video as it is done. Returns, by digest, why any could not be read."""
    catalogue, shared, failures = writer.catalogue, Shared(reader), dict[str, str]()

    def job(video: VideoRow, stretches: Sequence[Span]) -> Job[None]:
        slots = catalogue.lacking(video.digest, reader.config.describers)
        try:
            if not (file := catalogue.online(video.digest)):
                raise Failure("it is offline, or has changed")
            if WHOLE in stretches:
                [survey] = yield Step([partial(survey_source, shared, file, hashed=False)], share=0.02)
                described = yield from describe_parts(shared, file, survey, slots, Costs())
            else:
                [described] = yield Step([partial(_stretches, shared, file, video.facts, stretches, slots)])
                described = replace(described, damage=video.damage)
            if not catalogue.online(video.digest):
                raise Failure("it changed or vanished while it was being read")
        except Failure as failure:
            failures[video.digest] = str(failure)
        else:
            writer.commit({video.digest: (replace(described, seconds=video.seconds), video.facts)})
            writer.merge()

    def work(video: VideoRow) -> float:
        return weight(None) + video.facts.bytes * min(1.0, covered_seconds([*wanted[video.digest]]) / video.seconds)

    # Another process may have completed or removed a video meanwhile.
    videos = filter(None, (catalogue.get(VideoRow, digest) for digest in sorted(catalogue.sparse() & wanted.keys())))
    workers.run(stage, [(work(video), job(video, wanted[video.digest])) for video in videos])
    return failures


def _stretches(
    reader: Shared[Reader], video: VideoFile, facts: Facts, stretches: Sequence[Span], slots: Sequence[str]
) -> Described:
    return describe_stretches(reader.value, video, facts, stretches, slots)
