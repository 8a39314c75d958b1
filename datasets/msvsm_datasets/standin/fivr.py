"""A stand-in for FIVR: for each query, videos that are ever less like it, and unrelated ones."""

from __future__ import annotations

import json
import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from msvsm.errors import DataError
from msvsm_datasets.fivr import DATABASE_FILE, LABEL_FILE
from msvsm_datasets.standin.clip import FPS
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import (
    Cut,
    Passage,
    Plan,
    Reel,
    Source,
    originals_and_others,
    random_name,
    some_stretch,
)

SCENE_FRAMES = 6 * FPS  # a query is two scenes
EDITS = (
    *("logo+subtitles", "borders+dubbed", "colour+crop+dubbed", "inset+degraded sound", "flip+logo+dubbed"),
    *("blur+noise", "camcording+dubbed"),
)
_LETTERS = string.ascii_letters + string.digits + "-_"


@dataclass(frozen=True)
class FivrRecipe:
    queries: int
    labels: tuple[str, ...]  # of each query's videos; "" for an unrelated one
    generated_sources: int

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        originals, others = originals_and_others(sources, rng)
        if len(originals) < 2:
            raise DataError("too little footage: it takes three videos to make a query")
        plan, filler, next_edits = Plan(), Reel(others, loops=True), cycle(EDITS)
        truth: dict[str, dict[str, list[str]]] = {}
        for number in range(min(self.queries, len(originals) // 2)):
            halves = [_halves(source, rng) for source in originals[2 * number : 2 * number + 2]]
            seen, unseen = zip(*halves, strict=True)
            query = random_name(_LETTERS, 11, rng)
            videos, truth[query] = {query: [Passage(seen)]}, {}
            for place, label in enumerate(self.labels):
                name = random_name(_LETTERS, 11, rng)
                videos[name] = _passages(label, seen, unseen, place % 2, filler, next(next_edits).split("+"))
                if label:
                    truth[query].setdefault(label, []).append(name)
            plan.add({f"videos/{name}.mp4": passages for name, passages in videos.items()}, rng)
            for name in videos:
                plan.annotate(DATABASE_FILE, name, separator="")
        plan.annotations[LABEL_FILE] = json.dumps(truth, indent=1)
        return plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        plan.annotate(DATABASE_FILE, name := f"D{number:010}", separator="")
        return name + extension


SMALL = FivrRecipe(queries=5, labels=("ND", "DS", "DS", "CS", "IS", "", ""), generated_sources=21)
FULL = FivrRecipe(
    queries=12, labels=("ND", "ND", "DS", "DS", "DS", "CS", "CS", "IS", "IS", "", "", ""), generated_sources=75
)


def _halves(source: Source, rng: Random) -> tuple[Cut, Cut]:
    """A scene for the query, and the moments after it."""
    stretch = some_stretch(source, 2 * SCENE_FRAMES, rng)
    half = stretch.frames // 2
    return Cut(stretch, 0, half), Cut(stretch, half, half)


def _passages(
    label: str, seen: Sequence[Cut], unseen: Sequence[Cut], scene: int, filler: Reel, edits: Sequence[str]
) -> list[Passage]:
    """A near-duplicate has all of the query's scenes, and a duplicate scene one of them. A complementary scene is
    the same moment from elsewhere, and an incident scene the same place at another time."""
    if label == "ND":
        return [Passage(seen, edits)]
    own = {"DS": Passage([seen[scene]], edits), "CS": Passage([seen[scene]], ["other camera"])}
    own["IS"] = Passage([unseen[scene]], edits)
    return [Passage(filler.take(SCENE_FRAMES)), own.get(label) or Passage(filler.take(SCENE_FRAMES), edits)]
