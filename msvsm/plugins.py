"""Finding plugins by name, or as "module:Class". msvsm's own are entry points like anyone else's.

An index stores its configuration, and anyone may have written that. So a class that is not an installed plugin is
imported only if the user has named it: in a configuration that this process was given, or in the variable MSVSM_TRUST.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.metadata import EntryPoints, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from msvsm.errors import ConfigError

Kind = Literal["detectors", "matchers", "verifiers", "fusion", "datasets"]

STORED = "stored"
"""Pydantic's validation context for settings that come from an index, and not from the user."""

_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)

_trusted: set[str] = set()


class Plugin(BaseModel):
    """A plugin's fields are its settings: validated, immutable, and closed to unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def installed(kind: Kind) -> list[str]:
    """The names of the installed plugins of one kind."""
    return sorted(_entry_points().select(group=f"msvsm.{kind}").names)


def installed_as(kind: Kind, name: str) -> str:
    """`name` in the letter case that it was registered in."""
    return {known.lower(): known for known in installed(kind)}.get(name.lower(), name)


def load_plugin(kind: Kind, name: str) -> Any:
    """The class registered as `name`, or the trusted "module:Class". Nothing is imported until it is named."""
    if names_a_class(name):
        require_trust(name)
        return _imported(name)
    for entry in _entry_points().select(group=f"msvsm.{kind}", name=name):
        try:
            return entry.load()
        except (ImportError, AttributeError) as error:
            raise ConfigError(f"the plugin {name!r} is installed but does not load: {error}") from error
    raise ConfigError(f"no plugin named {name!r} among the {kind}; installed: {', '.join(installed(kind))}")


def names_a_class(name: str) -> bool:
    return ":" in name


def trust(name: str) -> None:
    """Record that the user asked for `name`, so that an index may name it too for as long as this process lasts."""
    _trusted.add(name)


def require_trust(name: str) -> None:
    """Refuse what could run code, unless the user has asked for it."""
    if name not in _trusted and name not in map(str.strip, os.environ.get("MSVSM_TRUST", "").split(",")):
        raise ConfigError(
            f"{name!r} could run any code, so it is loaded only when you ask for it. If you trust it, "
            "give the configuration that names it with --config, or name it in the variable MSVSM_TRUST"
        )


def trust_class(name: str, folder: Path) -> None:
    """Trust the "module:Class" that the user wrote, and let its module be imported from `folder` if it is there."""
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", name) or name.partition(":")[0].endswith(".py"):
        raise ConfigError(f'{name!r} is not of the form "module:Class"; leave out any folder, and ".py"')
    trust(name)
    package, place = re.split("[.:]", name)[0], str(folder.resolve())
    invalidate_caches()
    if beside := PathFinder.find_spec(package, [place]):
        if place not in sys.path:
            sys.path.append(place)  # last, so that the folder's other files hide nothing. Workers inherit it.
        first = find_spec(package)
        if beside.origin and first and Path(first.origin or "").resolve() != Path(beside.origin).resolve():
            raise ConfigError(f"{beside.origin}: the name {package!r} is taken by {first.origin}; rename your module")


@cache  # an edit does not change the code that is already running
def source_digest(package: str) -> str:
    """A hash of a package's Python files or, for a lone module, of its file and those beside it that it imports."""
    module = import_module(package)
    files = sorted(file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*.py"))
    if not files and (file := getattr(module, "__file__", None)):
        files = _with_imported_neighbours(Path(file))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files if file.is_file())).hexdigest()[:16]


def _with_imported_neighbours(module: Path) -> list[Path]:
    files = [module] if module.is_file() else []
    for file in files:  # the list grows as the imports are followed
        for name in _IMPORTED.findall(file.read_bytes()):
            if (neighbour := file.with_name(f"{name.decode()}.py")).is_file() and neighbour not in files:
                files.append(neighbour)
    return files


def _imported(name: str) -> Any:
    module, _, attribute = name.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:  # whatever the module's own code raises
        absent = isinstance(error, ModuleNotFoundError) and error.name == module.partition(".")[0]
        hint = "; put it beside the configuration, or on PYTHONPATH" if absent else ""
        raise ConfigError(f"the plugin {name!r} does not load: {type(error).__name__}: {error}{hint}") from error


@cache
def _entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value]
