"""What a calibration leaves behind: a configuration, its figures, and a plot of how much each setting matters."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from msvsm.config import preset_names
from msvsm_eval.calibration.search import Outcome
from msvsm_eval.harness.subset import Subset
from msvsm_eval.report import style

_COLUMNS = 4


def as_toml(config: str, outcome: Outcome, folder: Path) -> str:
    """A configuration to be kept in `folder`."""
    is_preset = config.lower() in preset_names()
    base = config if is_preset else Path(os.path.relpath(Path(config).resolve(), folder.resolve())).as_posix()
    lines = [f"{'.'.join(map(_toml_key, key.split('.')))} = {value}" for key, value in outcome.values.items()]
    return "\n".join([f"extends = {json.dumps(base, ensure_ascii=False)}", *lines, ""])


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)


def as_json(name: str, outcome: Outcome, subsets: Sequence[Subset], figures: Sequence[dict[str, float]]) -> str:
    record = {
        "config": name,
        "settled": outcome.settled,
        "values": outcome.values,
        "calibrated_on": [{"data": one.provenance, **own} for one, own in zip(subsets, figures, strict=True)],
        "merit_by_value": {key: {x: round(y, 4) for x, y in curve.items()} for key, curve in outcome.curves.items()},
    }
    return json.dumps(record, indent=1) + "\n"


def as_png(name: str, outcome: Outcome, subsets: Sequence[Subset]) -> bytes:
    rows = math.ceil(len(outcome.curves) / _COLUMNS)
    with style.print_style():
        figure = Figure(figsize=(style.PAGE, 0.6 + 1.5 * rows))
        panels = figure.subplots(rows, _COLUMNS, sharey=True, squeeze=False)
        for axes, (key, curve) in zip(panels.flat, outcome.curves.items(), strict=False):
            axes.plot(list(curve.values()), **style.look(0))
            axes.axvline(list(curve).index(outcome.values[key]), color=style.GREY, linestyle=":")
            axes.set_xticks(range(len(curve)), [f"{value:g}".removeprefix("0") or "0" for value in curve])
            axes.set_xlabel(style.label(key.removeprefix("detectors.").replace(".matcher", ""), 30))
            axes.grid(axis="y")
        for axes in panels.flat[len(outcome.curves) :]:
            axes.remove()
        for axes in panels[:, 0]:
            axes.set_ylabel("Merit")
        sources = "; ".join(subset.provenance for subset in subsets)
        style.stamp(figure, f"{name}: the chosen values are dotted. Calibrated on: {sources}")
        return style.rendered(figure)["png"]
