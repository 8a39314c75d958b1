"""A stand-in for VSC22: short copies under several hard edits and at other speeds, among queries that copy nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from msvsm.errors import DataError
from msvsm_datasets.base import edit_key
from msvsm_datasets.predictions import IDS, TIMES
from msvsm_datasets.standin.clip import FPS
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import Cut, Passage, Plan, Reel, Source, originals_and_others, shuffled, some_stretch
from msvsm_datasets.vsc22 import QUERY_FILE, REF_FILE, TRUTH_FILE

REFERENCE_FRAMES = 16 * FPS
COPY_FRAMES = (5 * FPS, 13 * FPS)  # the least and the most
SPEEDS = (1.0, 1.3, 1.0, 0.75, 1.0, 1.45, 0.85)  # half of the benchmark's copies are at another speed
EDITS = (
    *("crop+colour+subtitles", "inset+logo", "flip+overlay+noise", "rotation+blur", "borders+grey+subtitles"),
    *("camcording+logo", "overlay+crop", "inset+flip+colour", "rotation+crop+subtitles", "blur+noise+borders"),
)


@dataclass(frozen=True)
class Vsc22Recipe:
    refs: int
    copies: int  # the queries that hold one
    others: int
    generated_sources: int

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        """Every query is dubbed, since the benchmark is one of pictures. Those that copy nothing are edited too."""
        originals, others = originals_and_others(sources, rng)
        if not originals:
            raise DataError("too little footage: it takes two videos to make a query and its reference")
        plan, filler = Plan(), Reel(others, loops=True)
        for name, header in ((TRUTH_FILE, (*IDS, *TIMES)), (QUERY_FILE, ["video_id"]), (REF_FILE, ["video_id"])):
            plan.annotate(name, *header, separator=",")
        refs = {
            _list_next_id(plan, REF_FILE, "R"): some_stretch(one, REFERENCE_FRAMES, rng)
            for one in originals[: self.refs]
        }
        for ref, stretch in refs.items():
            plan.add({f"reference/{ref}.mp4": [Passage([stretch.whole()])]}, rng)
        copied = shuffled([*shuffled(list(refs), rng)[: self.copies], *[""] * self.others], rng)
        for ref, edits, speed in zip(copied, cycle(EDITS), cycle(SPEEDS), strict=False):
            query, frames = _list_next_id(plan, QUERY_FILE, "Q"), int(rng.integers(*COPY_FRAMES))
            before, after = (Passage(filler.take(int(rng.integers(FPS, 4 * FPS))), ["dubbed"]) for _ in range(2))
            if ref:
                frames = min(frames, refs[ref].frames)
                cuts = [Cut(refs[ref], int(rng.integers(refs[ref].frames - frames + 1)), frames)]
            else:
                cuts = filler.take(frames)
            middle = Passage(cuts, [*edits.split("+"), "dubbed"], speed=speed)
            plan.add({f"query/{query}.mp4": [before, middle, after]}, rng)
            if ref:
                edges = before.frames, before.frames + middle.frames, cuts[0].first, cuts[0].first + frames
                plan.annotate(TRUTH_FILE, query, ref, *(edge / FPS for edge in edges), separator=",")
                plan.edits[edit_key(query, ref)] = edits if speed == 1 else f"{edits}+speed"
        return plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        return _list_next_id(plan, REF_FILE, "R") + extension


SMALL = Vsc22Recipe(refs=14, copies=12, others=6, generated_sources=27)
FULL = Vsc22Recipe(refs=48, copies=36, others=24, generated_sources=90)


def _list_next_id(plan: Plan, table: str, letter: str) -> str:
    """Add the next id to a table of videos, and return it."""
    plan.annotate(table, name := f"{letter}{100_000 + plan.rows(table)}", separator="")
    return name
