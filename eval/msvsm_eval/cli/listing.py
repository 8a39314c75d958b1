"""What `list` does."""

from __future__ import annotations

from typing import get_args

from msvsm.config import PRESETS, preset_names
from msvsm.errors import ConfigError
from msvsm.plugins import Kind, installed, load_plugin
from msvsm_eval.report.tables import Column, Table

_USES = {
    "detectors": "name one as `plugin` in [detectors.<slot>]",
    "matchers": "name one as `plugin` in [detectors.<slot>.matcher]",
    "verifiers": "name one as `plugin` in [detectors.<slot>.verifier]",
    "fusion": "name one as `plugin` in [fusion]",
    "datasets": "name one to `score`, or to `custom --dataset`",
}


def print_installed() -> None:
    columns = (Column("Name"), Column("What it is"))
    presets = [[name, _first_line((PRESETS / f"{name}.toml").read_text("utf-8"))] for name in preset_names()]
    Table("presets", "Presets", "name one to --config", columns, presets).print()
    for kind in get_args(Kind):
        plugins = [[name, _summary(kind, name)] for name in installed(kind)]
        Table(kind, kind.capitalize(), _USES[kind], columns, plugins).print()


def _summary(kind: Kind, name: str) -> str:
    try:
        return _first_line(load_plugin(kind, name).__doc__ or "")
    except ConfigError as error:
        return str(error)


def _first_line(text: str) -> str:
    return text.strip("# \n").partition("\n")[0]
