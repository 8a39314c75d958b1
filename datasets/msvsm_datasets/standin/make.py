"""Writing a stand-in."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from loky import get_reusable_executor

from msvsm.errors import StorageError
from msvsm.records import Problem
from msvsm_datasets.base import STAND_IN_FILE, StandIn
from msvsm_datasets.standin import ccweb, muscle
from msvsm_datasets.standin.footage import footage_sources
from msvsm_datasets.standin.groups import plan_groups
from msvsm_datasets.standin.parts import Part
from msvsm_datasets.standin.plan import Plan, render_batch
from msvsm_datasets.standin.scenes import generated_sources


class Recipe(NamedTuple):
    plan: Callable[..., Plan]
    small: Any
    full: Any


RECIPES = {
    "muscle": Recipe(muscle.plan_muscle, muscle.SMALL, muscle.FULL),
    "ccweb": Recipe(ccweb.plan_ccweb, ccweb.SMALL, ccweb.FULL),
}


def make_stand_in(
    benchmark: str,
    out: Path,
    *,
    seed: int = 1,
    footage: Path | None = None,
    part: Part = Part.ALL,
    groups: Path | None = None,
    size: muscle.MuscleSize | ccweb.CcWebSize | None = None,
    jobs: int | None = None,
) -> list[Problem]:
    recipe = RECIPES[benchmark]
    size = size or (recipe.full if footage else recipe.small)
    sources, problems = (
        footage_sources(footage, part) if footage else (generated_sources(seed, size.generated_sources), [])
    )
    if groups:
        plan = plan_groups(groups, part, list(dict.fromkeys(source.path for source in sources)) if footage else [])
    else:
        plan = recipe.plan(sources, size, np.random.default_rng(seed))
    if out.exists() and any(out.iterdir()):
        raise StorageError(f"{out} is not empty")
    for name in (*plan.annotations, *(video.path for batch in plan.batches for video in batch)):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    list(
        get_reusable_executor(
            jobs, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
        ).map(render_batch, plan.batches, [out] * len(plan.batches))
    )
    material = f"real footage ({part} part)" if footage or groups else "generated footage"
    (out / STAND_IN_FILE).write_text(json.dumps(asdict(StandIn(benchmark, seed, material, plan.edits)), indent=1))
    for name, text in plan.annotations.items():
        (out / name).write_text(text)
    return problems
