"""The configuration that an index was made with, and whether another may be used on it."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from dataclasses import replace

from msvsm.config import Config
from msvsm.errors import ConfigError
from msvsm.index.catalogue import Catalogue
from msvsm.index.rows import SettingRow
from msvsm.support import arrayfile


def setting_rows(config: Config) -> list[SettingRow]:
    models = io.BytesIO()
    arrayfile.write(models, {slot: dict(describer.model) for slot, describer in config.describers.items()})
    return [
        SettingRow("name", json.dumps(config.name).encode()),
        SettingRow("config", json.dumps(config.as_table()).encode()),
        SettingRow("models", models.getvalue()),
    ]


def stored_config(catalogue: Catalogue) -> Config:
    """The index's own configuration, with its own copies of the detectors' trained arrays."""
    with catalogue.transaction():
        values = dict(catalogue.all(SettingRow))
    config = Config.from_table(f"the index {catalogue.folder}", json.loads(values["config"]))
    return replace(config.with_models(arrayfile.read(values["models"])), name=json.loads(values["name"]))


def refuse_if_different(given: Config, own: Config, index: object, *, writing: bool) -> None:
    """A search may leave slots out, and a writer may add some. Nothing may change how one describes references."""
    differences = list(_differences(given, own))
    if writing:
        differences += [f"detectors.{slot} is left out" for slot in own.describers if slot not in given.describers]
    elif lacking := [slot for slot in given.describers if slot not in own.describers]:
        differences += [f"the index has no detectors.{slot}, which `msvsm index --config` adds" for slot in lacking]
    if differences:
        raise ConfigError(
            f"{index}: the index was made with {own.name!r}, and {given.name!r} would describe videos differently: "
            f"{'; '.join(differences)}. Give no configuration to use the index's own, or start a new index"
        )


def _differences(given: Config, own: Config) -> Iterator[str]:
    for slot in (slot for slot in given.describers if slot in own.describers):
        new, old = given.shaping(slot), own.shaping(slot)
        for key in ["plugin"] if new["plugin"] != old["plugin"] else new:
            if new[key] != old[key]:
                change = (
                    "(its trained vocabulary or network) differs"
                    if key == "model"
                    else f"is {new[key]!r}, not {old[key]!r}"
                )
                yield f"detectors.{slot}.{key} {change}"
