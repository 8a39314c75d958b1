"""Finding plugins by name. Ours come in by the same door as anyone's."""

from __future__ import annotations

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from msvsm.errors import ConfigError

Kind = Literal["detectors", "matchers", "verifiers", "fusion", "datasets"]


class Plugin(BaseModel):
    """A plugin's fields are its settings: validated, immutable, and closed to unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def installed(kind: Kind) -> list[str]:
    return sorted(_entry_points().select(group=f"msvsm.{kind}").names)


def installed_as(kind: Kind, name: str) -> str:
    """`name` in the letter case that it was registered in."""
    return {known.lower(): known for known in installed(kind)}.get(name.lower(), name)


def load_plugin(kind: Kind, name: str) -> Any:
    """The class registered as `name`. Nothing is imported until it is named."""
    for entry in _entry_points().select(group=f"msvsm.{kind}", name=name):
        try:
            return entry.load()
        except (ImportError, AttributeError) as error:
            raise ConfigError(f"the plugin {name!r} is installed but does not load: {error}") from error
    raise ConfigError(f"no plugin named {name!r} among the {kind}; installed: {', '.join(installed(kind))}")


@cache
def _entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value]
