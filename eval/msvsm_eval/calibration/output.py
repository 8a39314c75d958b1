"""What a calibration leaves behind: a configuration, its figures, and a plot of how much each setting matters."""

from __future__ import annotations

import json
import math
import os
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

from msvsm.config import preset_names
from msvsm.support.output import OutputFolder
from msvsm_eval.calibration.chance_figure import chance_png
from msvsm_eval.calibration.search import Values
from msvsm_eval.calibration.steps import Calibration
from msvsm_eval.calibration.tail import Fit
from msvsm_eval.report import style

_COLUMNS = 4


def write(folder: OutputFolder, config: str, result: Calibration) -> str:
    """Write every file, and return the configuration, which extends `config`."""
    folder.write(f"{result.name}.toml", toml := _as_toml(config, result.values, folder.path))
    folder.write(f"{result.name}.json", _as_json(result))
    if result.outcome.curves:
        folder.write(f"{result.name}.png", _as_png(result))
    if result.fits:
        folder.write(f"{result.name}-chance.png", chance_png(result.name, result.fits))
    return toml


def _as_toml(config: str, values: Values, folder: Path) -> str:
    """A configuration to be kept in `folder`."""
    is_preset = config.lower() in preset_names()
    base = config if is_preset else Path(os.path.relpath(Path(config).resolve(), folder.resolve())).as_posix()
    lines = [f"{'.'.join(map(_toml_key, key.split('.')))} = {value}" for key, value in values.items()]
    return "\n".join([f"extends = {json.dumps(base, ensure_ascii=False)}", *lines, ""])


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)


def _as_json(result: Calibration) -> str:
    outcome = result.outcome
    record = {
        "config": result.name,
        "settled": outcome.settled,
        "made_no_difference": outcome.flat,
        "values": result.values,
        "calibrated_on": [{"data": provenance, **own} for provenance, own in result.figures],
        "merit_by_value": {key: {x: round(y, 4) for x, y in curve.items()} for key, curve in outcome.curves.items()},
        "chance": {slot: _fit_record(fit) for slot, fit in result.fits.items()},
    }
    return json.dumps(record, indent=1) + "\n"


def _fit_record(fit: Fit) -> dict[str, object]:
    return {
        "families": len(fit.chance.hours),
        "hours": sum(fit.chance.hours.values()),
        "query_hours_by_reference_hours": fit.chance.exposure,
        "segments": len(fit.chance.matches),
        "highest": float(fit.chance.similarities[0]),
        "tail": asdict(fit.tail),
        "false_alarms_an_hour": fit.false_alarms,
        "on_unseen_families": list(fit.checks()),
    }


def _as_png(result: Calibration) -> bytes:
    outcome = result.outcome
    rows = math.ceil(len(outcome.curves) / _COLUMNS)
    with style.print_style():
        figure = Figure(figsize=(style.PAGE, 0.6 + 1.5 * rows))
        panels = style.grid(figure, len(outcome.curves), _COLUMNS, sharey=True)
        for axes, (key, curve) in zip(panels, outcome.curves.items(), strict=True):
            axes.plot(list(curve.values()), **style.look(0))
            axes.axvline(list(curve).index(outcome.values[key]), color=style.GREY, linestyle=":")
            axes.set_xticks(range(len(curve)), [f"{value:g}".removeprefix("0") or "0" for value in curve])
            axes.tick_params("x", rotation=90 if len(curve) > 5 else 0)
            axes.set_xlabel(style.label(key.removeprefix("detectors.").replace(".matcher", ""), 30))
            axes.grid(axis="y")
        for axes in panels[::_COLUMNS]:
            axes.set_ylabel("Merit")
        sources = "; ".join(provenance for provenance, _ in result.figures)
        style.stamp(figure, f"{result.name}: the chosen values are dotted. Calibrated on: {sources}")
        return style.rendered(figure)["png"]
