"""Stand-ins for VCDB and VCSL: topics whose videos each show parts of one original, amid material of their own."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, cycle, product
from typing import NamedTuple

from msvsm.errors import DataError
from msvsm.support.names import clock
from msvsm_datasets.base import edit_key
from msvsm_datasets.standin.clip import FPS
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import (
    Cut,
    Passage,
    Plan,
    Reel,
    Source,
    excerpt,
    length,
    originals_and_others,
    random_name,
    shuffled,
)
from msvsm_datasets.vcsl import LABEL_FILE, PAIR_FILE

BLOCK = 5  # seconds. Excerpts are whole blocks, so no two share a mere sliver.
BLOCKS = 6  # in an original
_HEX = "0123456789abcdef"

# VCDB's videos are uploads of news and film, and VCSL's are short videos, which are edited harder.
VCDB_EDITS = (
    *("logo+subtitles", "borders+dubbed", "colour+degraded sound", "camcording+dubbed", "crop+logo"),
    *("inset", "grey+blur+dubbed", "noise+borders", "colour+subtitles+dubbed"),
)
VCSL_EDITS = (
    *("crop+subtitles+dubbed", "flip+logo", "inset+dubbed", "overlay+colour", "borders+flip+dubbed"),
    *("rotation+crop+degraded sound", "camcording+dubbed", "crop+overlay+dubbed", "colour+subtitles"),
)

Box = tuple[int, int, int, int]  # in seconds: the start in each of two videos, and then the ends


class _Excerpt(NamedTuple):
    at: int  # the second of its video at which it starts
    start: int  # the seconds of the original
    end: int


@dataclass
class _Upload:
    name: str
    edits: str
    passages: list[Passage] = field(default_factory=list)
    excerpts: list[_Excerpt] = field(default_factory=list)

    @property
    def seconds(self) -> int:
        return sum(passage.frames for passage in self.passages) // FPS

    def show(self, original: Sequence[Cut], start: int, end: int, rng: Random) -> None:
        """The truth counts whole seconds, but a real copy starts anywhere, so its samples are out of phase."""
        self.excerpts.append(_Excerpt(self.seconds, start, end))
        cuts = excerpt(original, start * FPS + int(rng.integers(FPS // 2)), (end - start) * FPS)
        self.passages.append(Passage(cuts, self.edits.split("+") if self.edits else ()))

    def shared_with(self, other: _Upload) -> Iterator[Box]:
        for ours, theirs in product(self.excerpts, other.excerpts):
            if (start := max(ours.start, theirs.start)) < (end := min(ours.end, theirs.end)):
                here, there = ours.at - ours.start, theirs.at - theirs.start
                yield here + start, there + start, here + end, there + end


@dataclass(frozen=True)
class _Recipe:
    topics: int
    videos: int  # in each topic. The first is the original, whole.
    generated_sources: int

    def uploads(self, sources: Sequence[Source], edits: Sequence[str], digits: int, rng: Random) -> list[list[_Upload]]:
        """By topic. No source is in two topics' originals."""
        originals, others = originals_and_others(sources, rng)
        unused, filler, next_edits = iter(originals), Reel(others), cycle(edits)
        topics: list[list[_Upload]] = []
        while len(topics) < self.topics and (original := _original(unused)):
            names = [random_name(_HEX, digits, rng) for _ in range(self.videos)]
            first, *copies = topic = [_Upload(names[0], ""), *(_Upload(name, next(next_edits)) for name in names[1:])]
            first.show(original, 0, BLOCKS * BLOCK, rng)
            for copy in copies:
                for start, end in _some_blocks(rng):
                    if length(own := filler.take(gap := int(rng.integers(2, 6)) * FPS)) == gap:
                        copy.passages.append(Passage(own))
                    copy.show(original, start * BLOCK, end * BLOCK, rng)
            topics.append(topic)
        if not topics:
            raise DataError(f"too little footage: the videos that may be copied must add up to {BLOCKS * BLOCK + 1} s")
        return topics


class VcdbRecipe(_Recipe):
    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        plan = Plan()
        for number, topic in enumerate(self.uploads(sources, VCDB_EDITS, 40, rng), start=1):
            files = {video.name: f"{video.name}{rng.choice(('.flv', '.mp4'))}" for video in topic}
            plan.add({f"core_dataset/topic_{number}/{files[video.name]}": video.passages for video in topic}, rng)
            boxes = [(video, video, (0, 0, video.seconds, video.seconds)) for video in topic]  # as VCDB has them
            boxes += [(a, b, box) for a, b in combinations(topic, 2) for box in _shared_boxes(plan, a, b)]
            for a, b, (a_start, b_start, a_end, b_end) in boxes:
                times = ("0" + clock(time) for time in (a_start, a_end, b_start, b_end))
                plan.annotate(f"annotation/topic_{number}.txt", files[a.name], files[b.name], *times, separator=",")
        return plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        return f"{number:040x}{extension}"


class VcslRecipe(_Recipe):
    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        plan, topics = Plan(), self.uploads(sources, VCSL_EDITS, 32, rng)
        for topic in topics:
            plan.add({f"videos/{video.name}.mp4": video.passages for video in topic}, rng)
        pairs = {(b.name, a.name): _shared_boxes(plan, b, a) for topic in topics for a, b in combinations(topic, 2)}
        positives = [pair for pair, boxes in pairs.items() if boxes]
        unrelated = [(a.name, b.name) for one, other in combinations(topics, 2) for a, b in product(one, other)]
        listed = [*pairs, *shuffled(unrelated, rng)[: max(0, 2 * len(positives) - len(pairs))]]  # half are negative
        for pair in [("query_id", "reference_id"), *shuffled(listed, rng)]:
            plan.annotate(PAIR_FILE, *pair, separator=",")
        plan.annotations[LABEL_FILE] = json.dumps({"-".join(pair): pairs[pair] for pair in positives})
        plan.queries = list(dict.fromkeys(query for query, _ in positives))
        return plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        """VCSL compares listed pairs only, so each is paired with one of the queries."""
        plan.annotate(PAIR_FILE, plan.queries[number % len(plan.queries)], name := f"{number:032x}", separator=",")
        return name + extension


SMALL_VCDB = VcdbRecipe(topics=4, videos=4, generated_sources=18)
FULL_VCDB = VcdbRecipe(topics=10, videos=6, generated_sources=60)
SMALL_VCSL = VcslRecipe(topics=4, videos=4, generated_sources=18)
FULL_VCSL = VcslRecipe(topics=10, videos=6, generated_sources=60)


def _original(unused: Iterator[Source]) -> list[Cut]:
    """Spliced from the next sources; empty when they run out."""
    wanted, sources = (BLOCKS * BLOCK + 1) * FPS, []
    for source in unused:
        sources.append(source)
        if sum(one.frames for one in sources) >= wanted:
            return Reel(sources).take(wanted)
    return []


def _some_blocks(rng: Random) -> list[tuple[int, int]]:
    """One run of blocks, or two with a gap between them, in either order."""
    if rng.random() < 0.5:
        start = int(rng.integers(BLOCKS - 2))
        return [(start, start + int(rng.integers(2, 4)))]
    gap = int(rng.integers(2, BLOCKS - 1))
    return shuffled([(gap - 2, gap), (gap + 1, min(gap + 3, BLOCKS))], rng)


def _shared_boxes(plan: Plan, query: _Upload, ref: _Upload) -> list[Box]:
    """The segments that two videos of one topic share. If there are any, the plan records the pair's edits."""
    if boxes := list(query.shared_with(ref)):
        edits = dict.fromkeys(f"{query.edits}+{ref.edits}".strip("+").split("+"))
        plan.edits[edit_key(query.name, ref.name)] = "+".join(edits)
    return boxes
