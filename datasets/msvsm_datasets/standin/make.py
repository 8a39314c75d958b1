"""Writing a stand-in."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from msvsm.errors import DataError
from msvsm.records import Problem
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Failure, Job, Step, Workers
from msvsm_datasets.base import STAND_IN_FILE, StandIn
from msvsm_datasets.standin import ccweb, fivr, muscle, shared_segments, vsc22
from msvsm_datasets.standin.distractors import find_distractors, link_distractors
from msvsm_datasets.standin.footage import Footage, footage_sources
from msvsm_datasets.standin.groups import plan_groups
from msvsm_datasets.standin.parts import Part
from msvsm_datasets.standin.plan import File, Plan, Recipe, Unchanged, render_batch
from msvsm_datasets.standin.robustness import RobustnessRecipe
from msvsm_datasets.standin.scenes import generated_sources

RECIPES: dict[str, dict[str, Recipe]] = {
    "muscle": {"small": muscle.SMALL, "full": muscle.FULL},
    "ccweb": {"small": ccweb.SMALL, "full": ccweb.FULL},
    "vcdb": {"small": shared_segments.SMALL_VCDB, "full": shared_segments.FULL_VCDB},
    "vcsl": {"small": shared_segments.SMALL_VCSL, "full": shared_segments.FULL_VCSL},
    "fivr": {"small": fivr.SMALL, "full": fivr.FULL},
    "vsc22": {"small": vsc22.SMALL, "full": vsc22.FULL},
}


def make_stand_in(
    benchmark: str,
    out: Path,
    *,
    seed: int = 1,
    footage: Path | None = None,
    part: Part = Part.ALL,
    groups: Path | None = None,
    distractors: Path | None = None,
    size: str | None = None,
    workers: Workers | None = None,
) -> list[Problem]:
    """Write a stand-in for `benchmark` into `out`, and name the footage that could not be used.

    It is cut from the videos in `footage`, or else generated. `size` is "full" with footage and "small" without.
    With `groups`, a table of near-duplicates that already exist, those are CC_WEB's topics.
    The videos in `distractors` are linked in as further references, which no query copies.
    """
    recipe = RECIPES[benchmark][size or ("full" if footage else "small")]
    sources, problems = _usable(footage, part, out)
    used = list(dict.fromkeys(source.path for source in sources))
    if groups:
        plan = plan_groups(groups, part, used)
    else:
        plan = recipe.plan(sources or generated_sources(seed, recipe.generated_sources), np.random.default_rng(seed))
    material = "published copies of " + _material(groups, part) if groups else _material(footage, part)
    if distractors:
        used += [video.original for batch in plan.batches for video in batch if isinstance(video, Unchanged)]
        seconds, unreadable = find_distractors(distractors, footage=used, outside=out)
        plan.distractors = {recipe.list_distractor(plan, n, path.suffix): path for n, path in enumerate(seconds)}
        material += f", {sum(seconds.values()) / 60:,.0f} min of distractors"
        problems += unreadable
    _write(plan, StandIn(benchmark, seed, material, plan.edits), out, workers or Workers())
    return problems


def make_edited_copies(
    recipe: RobustnessRecipe,
    out: Path,
    *,
    seed: int = 1,
    footage: Path | None = None,
    part: Part = Part.ALL,
    workers: Workers | None = None,
) -> list[Problem]:
    """Write a `Robustness` data set into `out`, as `make_stand_in` writes a stand-in."""
    sources, problems = _usable(footage, part, out)
    plan = recipe.plan(sources or generated_sources(seed, 2 * recipe.copies), np.random.default_rng(seed))
    _write(plan, StandIn("robustness", seed, _material(footage, part)), out, workers or Workers())
    return problems


def _usable(footage: Path | None, part: Part, out: Path) -> tuple[list[Footage], list[Problem]]:
    sources, problems = footage_sources(footage, part, outside=out) if footage else ([], [])
    if footage and not sources:
        raise DataError(f"{footage}: no usable video" + ("" if part is Part.ALL else f" is in the part '{part}'"))
    return sources, problems


def _material(footage: Path | None, part: Part) -> str:
    if not footage:
        return "generated footage"
    return "real footage" if part is Part.ALL else f"real footage, {part} part"


def _write(plan: Plan, mark: StandIn, out: Path, workers: Workers) -> None:
    """`stand-in.json` is written first and the truth last, so that no unfinished folder passes for a data set."""
    videos = [video.path for batch in plan.batches for video in batch]
    folder = OutputFolder(out, STAND_IN_FILE, *plan.annotations, *videos)
    folder.remove_stale()
    folder.write(STAND_IN_FILE, json.dumps(asdict(mark), indent=1))
    link_distractors(out, plan.distractors)
    workers.run("Making the stand-in", [(len(batch), _job(batch, folder)) for batch in plan.batches])
    for name, text in plan.annotations.items():
        folder.write(name, text)


def _job(batch: Sequence[File], folder: OutputFolder) -> Job[None]:
    try:
        [files] = yield Step([partial(render_batch, batch)])
    except Failure as failure:
        raise DataError(f"{folder.path / batch[0].path} could not be made: {failure}") from failure
    for name, content in files.items():
        folder.write(name, content)
