"""A stand-in for CC_WEB_VIDEO from near-duplicates that already exist. Nothing is re-encoded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msvsm.errors import DataError
from msvsm.support.tables import read_table
from msvsm_datasets.ccweb import NEGATIVE
from msvsm_datasets.standin.ccweb import list_topic
from msvsm_datasets.standin.parts import Part, Scenes
from msvsm_datasets.standin.plan import Plan, Unchanged


def plan_groups(table: Path, part: Part, footage: Sequence[Path]) -> Plan:
    """A topic for each group of the table `file,group`, whose first file is its seed.

    The files of `footage` that are in no group are dealt out among the topics as negatives.
    """
    groups = _read_groups(table)
    grouped = {path for files in groups for path in files}
    unrelated = [path for path in footage if path.resolve() not in grouped]
    scenes = Scenes(table.parent)
    if not (groups := [files for files in groups if part.holds(scenes(files[0]))]):
        raise DataError(f"{table}: no group is in the part '{part}'")
    plan = Plan()
    for number, files in enumerate(groups, start=1):
        others = unrelated[number - 1 :: len(groups)]
        labels = [("E", "none")] + [("S", "as published")] * (len(files) - 1) + [(NEGATIVE, "")] * len(others)
        entries = [(*label, path.suffix) for label, path in zip(labels, files + others, strict=True)]
        names = list_topic(plan, number, entries)
        plan.batches += [[Unchanged(name, path)] for name, path in zip(names, files + others, strict=True)]
    return plan


def _read_groups(table: Path) -> list[list[Path]]:
    groups = defaultdict(list)
    folder = table.resolve().parent
    for row in read_table(table, ("file", "group")):
        places = (folder / row.text("file"), folder.parent / row.text("file"))
        if (path := next((place for place in places if place.is_file()), None)) is None:
            raise row.error(f"there is no file {row.text('file')} in this folder or the one above")
        groups[row.text("group")].append(path.resolve())
    return list(groups.values())
