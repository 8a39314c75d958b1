"""Writes the command and configuration references from the code. A test fails when they are stale."""

from __future__ import annotations

import ast
import inspect
import json
from collections.abc import Iterator
from enum import Enum
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer

from msvsm.cli.commands import app as library_app
from msvsm.config import PRESETS, SearchSettings, preset_names
from msvsm.descriptions.base import Affects, Describer
from msvsm.plugins import Plugin
from msvsm_eval.cli.commands import app as harness_app

NOTICE = "<!-- Written by `make references`. -->\n"


def commands() -> Iterator[str]:
    yield f"{NOTICE}# Commands\n"
    for program, app in ("msvsm", library_app), ("msvsm-eval", harness_app):
        group: Any = typer.main.get_command(app)
        for name, command in group.commands.items():
            yield f"## {program} {name}\n\n{inspect.cleandoc(command.help)}\n"
            if command.params:
                yield from ["| Argument | Meaning |\n|---|---|", *map(_parameter_row, command.params), ""]


def settings() -> Iterator[str]:
    yield f"{NOTICE}# Settings\n"
    yield "[Configuration](configuration.md) says how to use these. † marks what an index fixes.\n"
    yield "## Presets\n\n| Preset | What it is |\n|---|---|"
    for name in preset_names():
        remark = (PRESETS / f"{name}.toml").read_text(encoding="utf-8").split("\n\n")[0]
        yield f"| `{name}` | {' '.join(line[2:] for line in remark.splitlines() if line.startswith('# '))} |"
    yield from _settings_table("\n## The search table", SearchSettings)
    for kind, title in (
        ("detectors", "Detectors"),
        ("matchers", "Matchers"),
        ("verifiers", "Verifiers"),
        ("fusion", "Fusion rules"),
    ):
        yield f"## {title}\n"
        for entry in sorted(distribution("msvsm").entry_points.select(group=f"msvsm.{kind}"), key=lambda e: e.name):
            yield from _settings_table(f"### {entry.name}", entry.load())


def pages() -> dict[Path, str]:
    return {Path(__file__).with_name(f"{page.__name__}.md"): "\n".join(page()) for page in (commands, settings)}


def _parameter_row(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    name = " / ".join(parameter.opts + parameter.secondary_opts) if is_option else parameter.name.upper()
    notes = [parameter.help or ""]
    if isinstance(default := parameter.default, Enum):
        notes.append(f"One of {', '.join(choice.value for choice in type(default))}. Default: {default.value}.")
    elif default not in (None, "") and not isinstance(default, bool):
        notes.append(f"Default: {default}.")
    return f"| `{name}` | {' '.join(notes)} |"


def _settings_table(heading: str, plugin: type[Plugin]) -> Iterator[str]:
    yield f"{heading}\n\n{inspect.cleandoc(plugin.__doc__ or '')}\n"
    if plugin.model_fields:
        meanings = _attribute_docs(plugin)
        yield "| Setting | Default | Meaning |\n|---|---|---|"
        for name, field in plugin.model_fields.items():
            default = "none" if field.default is None or field.is_required() else f"`{json.dumps(field.default)}`"
            shapes = issubclass(plugin, Describer) and not any(mark in field.metadata for mark in Affects)
            yield f"| `{name}`{' †' * shapes} | {default} | {' '.join(meanings[name].split())} |"
        yield ""


def _attribute_docs(plugin: type[Plugin]) -> dict[str, str]:
    """Pydantic can collect these too, but at a cost to every start of the program."""
    docs = {}
    for base in reversed(plugin.__mro__[: plugin.__mro__.index(Plugin)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        for field, after in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                docs[field.target.id] = after.value.value
    return docs


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
