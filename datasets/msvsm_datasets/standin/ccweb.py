"""A stand-in for CC_WEB_VIDEO: topics of spliced videos, each a seed, its re-edits, and unrelated lookalikes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil

from msvsm.errors import DataError
from msvsm_datasets.base import edit_key
from msvsm_datasets.ccweb import CLEANED_FILE, LIST_FILE, NEGATIVE, SEED_FILE
from msvsm_datasets.standin.clip import FPS
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import (
    Cut,
    Passage,
    Plan,
    Source,
    Stretch,
    excerpt,
    length,
    originals_and_others,
    shuffled,
    some_stretch,
)

SHOT_FRAMES = (26, 40)  # two key frames a shot, for a rule of one at each cut and one every 2 s
FORMATS = (".flv", ".flv", ".avi", ".flv", ".wmv", ".flv", ".mp4", ".flv", ".mpg")

# By label. Most of the benchmark's copies are merely similar; a tenth are changed a lot.
COPIES = (
    ("S", "colour+logo"),
    ("M", "camcording+dubbed"),
    ("S", "borders+subtitles+degraded sound"),
    ("V", "dropped+re-encoding"),
    ("E", "re-encoding"),
    ("L", "inserted+logo"),
    ("S", "grey+resize+dubbed"),
    ("M", "inset"),
    ("S", "blur+colour+dubbed"),
    ("E", "strong compression"),
    ("M", "dropped+inserted+crop+dubbed"),
    ("S", "crop+noise"),
    ("M", "flip+subtitles"),
)
OTHERS = ("same sound", "re-encoding", "logo", "borders+subtitles", "colour", "grey+resize", "re-encoding+logo")
_SPLICES = ("dropped", "inserted", "same sound")


@dataclass(frozen=True)
class CcWebRecipe:
    topics: int
    copies: int  # in each topic, beside the seed
    others: int
    shots: int  # in a seed
    generated_sources: int

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        originals, others = originals_and_others(sources, rng)
        if not (topics := min(self.topics, len(originals))):
            raise DataError("too little footage: it takes two videos to make a topic")
        plan = Plan()
        copies, non_copies = cycle(COPIES), cycle(OTHERS)
        for number in range(1, topics + 1):
            own = originals[number - 1 :: topics][: ceil(self.shots / 3)]
            scenes = {source.scene for source in own}
            unrelated = sorted(shuffled(others, rng), key=lambda source: source.scene not in scenes)[: 2 * len(own)]
            topic = _Topic(_shots(own, self.shots, rng), _shots(unrelated, 2 * self.shots, rng), rng)
            entries = [(label, edits, topic.copy(edits)) for label, edits in islice(copies, self.copies)]
            entries += [(NEGATIVE, edits, topic.other(edits)) for edits in islice(non_copies, self.others)]
            _add_topic(plan, number, [("E", "none", Passage(topic.seed)), *shuffled(entries, rng)], rng)
        return plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        """They are dealt out among the topics, as negatives."""
        topic = number % plan.rows(SEED_FILE) + 1
        name = f"{topic}_{number + 1}_D{extension}"
        _list_video(plan, topic, name, NEGATIVE)
        return name


SMALL = CcWebRecipe(topics=5, copies=5, others=5, shots=9, generated_sources=33)
FULL = CcWebRecipe(topics=8, copies=8, others=8, shots=15, generated_sources=66)


def list_topic(plan: Plan, number: int, entries: Sequence[tuple[str, str, str]]) -> list[str]:
    """Annotate a topic whose `entries` are a label, edits and a file extension, the seed first. Gives their paths."""
    first = plan.rows(LIST_FILE) + 1
    plan.annotate(SEED_FILE, number, first, separator="\t")
    plan.annotations[CLEANED_FILE] = json.dumps({topic: [] for topic in range(1, number + 1)})
    paths = []
    for video, (label, edits, extension) in enumerate(entries, start=first):
        name = f"{number}_{video - first + 1}_Y{extension}"
        _list_video(plan, number, name, label)
        if label != NEGATIVE:
            plan.edits[edit_key(str(first), str(video))] = edits
        paths.append(f"videos/{number}/{name}")
    return paths


def _list_video(plan: Plan, topic: int, name: str, label: str) -> None:
    video = plan.rows(LIST_FILE) + 1
    plan.annotate(LIST_FILE, video, topic, "stand-in", name, "none", separator="\t")
    plan.annotate(f"GT/GT_{topic}.rst", video, label, separator="\t")


def _add_topic(plan: Plan, number: int, entries: Sequence[tuple[str, str, Passage]], rng: Random) -> None:
    paths = list_topic(plan, number, [(label, edits, str(rng.choice(FORMATS))) for label, edits, _ in entries])
    plan.add({path: [passage] for path, (*_, passage) in zip(paths, entries, strict=True)}, rng)


def _shots(sources: Sequence[Source], count: int, rng: Random) -> list[Cut]:
    """Up to `count` shots that never overlap, taking the sources in turn so that each shot starts with a cut."""
    stretches = [some_stretch(source, ceil(count / len(sources)) * SHOT_FRAMES[1], rng) for source in sources]
    used: dict[Stretch, int] = dict.fromkeys(stretches, 0)
    shots = []
    for stretch in islice(cycle(stretches), count):
        frames = min(int(rng.integers(*SHOT_FRAMES)), stretch.frames - used[stretch])
        if frames >= FPS:
            shots.append(Cut(stretch, used[stretch], frames))
            used[stretch] += frames
    return shots


@dataclass
class _Topic:
    seed: list[Cut]
    unrelated: list[Cut]
    rng: Random

    def copy(self, edits: str) -> Passage:
        """Uploads rarely start and end on the same frame, so each loses up to 2 s at either end."""
        names, shots = edits.split("+"), list(self.seed)
        if "dropped" in names:
            for _ in range(len(shots) // 4):
                del shots[self.rng.integers(len(shots))]
        if "inserted" in names:
            for place in sorted(self.rng.integers(len(shots) + 1, size=2), reverse=True):
                shots[place:place] = self._unrelated(max(1, len(self.seed) // 4))
        head, tail = self.rng.integers(min(2 * FPS, length(shots) // 8), size=2).tolist()
        return Passage(excerpt(shots, head, length(shots) - head - tail), _after_splicing(names))

    def other(self, edits: str) -> Passage:
        names = edits.split("+")
        shots = self._unrelated(max(1, round(len(self.seed) * self.rng.uniform(0.6, 1.5))))
        return Passage(shots, _after_splicing(names), heard=self.seed if "same sound" in names else ())

    def _unrelated(self, count: int) -> list[Cut]:
        return shuffled(self.unrelated, self.rng)[:count]


def _after_splicing(names: Sequence[str]) -> list[str]:
    return [name for name in names if name not in _SPLICES]
