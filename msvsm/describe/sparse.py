"""Describing a long file sparsely: all its sound, and just enough of its picture to tell where a copy may lie."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from msvsm.config import Config
from msvsm.describe.reading import Reader
from msvsm.describe.windows import describe_reference
from msvsm.descriptions.described import Described, Detail
from msvsm.detectors.base import describers_of
from msvsm.detectors.keypoints import Keypoints
from msvsm.media import Facts, VideoFile
from msvsm.media.clips import WHOLE
from msvsm.media.skimming import LONGEST_GAP, SkimmedFile, StretchesOfFile
from msvsm.records import Costs, Span
from msvsm.work.watchdog import Watched

SHORTEST = 150.0  # seconds; probes would be much of a shorter file
LEAST_WORK = 2e8  # pixels times seconds, or about four CPU seconds: three minutes of 720p, or seven of 360p
_DESCRIBING = 250_000  # pixels, whose decoding costs as much as describing a video of any size
_SECONDS_A_PROBE = 600
SILENT_PROBES = 2  # times as many for a file that has no sound to give it away


def sparse_slots(config: Config) -> list[str]:
    """The slots of the picture's detectors. Empty unless all are `keypoints`, whose single frames are telling."""
    viewers = {slot: one for slot, one in config.detectors.items() if one.needs().frame_rate}
    return list(viewers) if all(isinstance(one, Keypoints) for one in viewers.values()) else []


def viewing_slots(config: Config) -> list[str]:
    """The slots that a sparse description leaves incomplete: `sparse_slots` and their verifiers'."""
    return list(describers_of({slot: config.detectors[slot] for slot in sparse_slots(config)}))


def work_of(facts: Facts) -> float:
    """What a full description costs, in pixels times seconds."""
    return facts.seconds * (facts.width * facts.height + _DESCRIBING)


def is_long(facts: Facts) -> bool:
    """Whether enough is gained by describing a file sparsely."""
    return bool(facts.width) and facts.seconds >= SHORTEST and work_of(facts) >= LEAST_WORK


def skim(reader: Reader, video: VideoFile, facts: Facts, costs: Costs) -> tuple[Described | None, str]:
    """A sparse description, or None if the file must be read in full after all; and its digest. Adds to `costs`."""
    config = reader.config
    sparse, viewing = sparse_slots(config), viewing_slots(config)
    describers = {slot: one for slot, one in config.describers.items() if slot in sparse or slot not in viewing}
    count = max(1, round(facts.seconds / _SECONDS_A_PROBE)) * (1 if facts.has_sound else SILENT_PROBES)
    # Any stretch that is most of the file holds a probe.
    source = SkimmedFile(video, [facts.seconds * (n + 1) / (count + 1) - LONGEST_GAP for n in range(count)])
    described = describe_reference(Watched(source, reader.patience, facts), describers, costs, WHOLE)
    # Some streams mark as key frames what cannot be decoded alone. And only a full reading says what is damaged.
    gaps = np.diff([0.0, *described.descriptions[sparse[0]]["times"], described.seconds])
    whole = not described.damage and gaps.max() < LONGEST_GAP + 2
    described = replace(described, details=dict.fromkeys(sparse, Detail.SPARSE))
    return described if whole else None, source.digest()


def describe_stretches(
    reader: Reader, video: VideoFile, facts: Facts, stretches: Sequence[Span], slots: Collection[str]
) -> Described:
    """Some stretches of a file, as fully as `index` would describe them."""
    describers = {slot: reader.config.describers[slot] for slot in slots}
    source = Watched(StretchesOfFile(video, stretches, seekable=facts.seekable), reader.patience, facts)
    return replace(describe_reference(source, describers, Costs(), WHOLE), details=dict.fromkeys(slots, Detail.PARTIAL))
