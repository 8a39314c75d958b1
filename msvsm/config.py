"""Configurations: validated TOML that names the plugins of a pipeline and their settings."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

from pydantic import Field, ValidationError

from msvsm.descriptions.base import Arrays, Describer
from msvsm.detectors.base import Detector, describers_of
from msvsm.errors import ConfigError
from msvsm.fusion import FusionRule
from msvsm.matchers.base import Matcher
from msvsm.plugins import STORED, Kind, Plugin, installed_as, load_plugin, names_a_class, source_digest, trust_class
from msvsm.verifiers.base import Verifier

PRESETS = Path(__file__).with_name("presets")
MAX_BYTES = 1 << 20

Table = dict[str, Any]

_INNER_TABLES = ("matcher", "verifier")  # the keys of a detector's table that configure other plugins
_BASES = {"detectors": Detector, "matchers": Matcher, "verifiers": Verifier, "fusion": FusionRule}


class Acceptance(TypedDict, total=False):
    """The settings of `[search]` that one search may change. None leaves one as the configuration has it."""

    min_score: float | None
    min_seconds: float | None
    evidence: str | None


class SearchSettings(Plugin):
    """The `[search]` table: what is accepted, and how a query is worked through."""

    min_score: float | None = Field(None, ge=0, le=1)
    """Accept matches from this score up, in place of the matchers' own verdicts (which fall at 0.5)."""
    min_seconds: float = Field(0, ge=0)
    """Accept no shorter match."""
    evidence: Literal["any", "picture", "sound", "picture+sound"] = "any"
    """Accept only matches that have this evidence."""
    windowed: bool = False
    """Search a minute of the query at a time and join the results, so that memory does not grow with its length."""
    prefilter: str | None = None
    """A detector that goes first. The others see only the references it returned without accepting them."""


@dataclass(frozen=True)
class Config:
    """A pipeline. `detectors` and `matchers` share their keys, which are called slots."""

    name: str
    detectors: dict[str, Detector]
    matchers: dict[str, Matcher]
    fusion: FusionRule
    search: SearchSettings
    plugin_names: dict[str, str]  # by the dotted key of each plugin's table

    @classmethod
    def from_table(cls, name: str, table: Mapping[str, Any], *, stored: bool = True) -> Config:
        """Validate a whole configuration, one that extends nothing.

        A `stored` one comes from an index, which anyone may have written. It loads no code that the user has not
        asked for elsewhere.
        """
        if unknown := sorted(set(table) - {"detectors", "fusion", "search"}):
            raise ConfigError(f"{name}: unknown key {unknown[0]!r}; expected extends, detectors, fusion or search")
        slots = table.get("detectors")
        slots = {slot: one for slot, one in slots.items() if one is not False} if isinstance(slots, dict) else {}
        if not slots:
            raise ConfigError(f"{name}: names no detector; add a table such as [detectors.picture], or extend a preset")
        builder = _PluginBuilder(name, stored)
        detectors = {slot: builder.detector(f"detectors.{slot}", one) for slot, one in slots.items()}
        matchers = {
            slot: builder.plugin("matchers", f"detectors.{slot}.matcher", one.get("matcher"))
            for slot, one in slots.items()
        }
        fusion = builder.plugin("fusion", "fusion", table.get("fusion", {"plugin": "union"}))
        search = _validated(SearchSettings, table.get("search", {}), name, "search")
        if search.prefilter not in (None, *slots):
            raise ConfigError(f"{name}: search.prefilter is {search.prefilter!r}, which is not one of its detectors")
        return cls(name, detectors, matchers, fusion, search, builder.plugin_names)

    def as_table(self) -> Table:
        """Every setting, defaults included, as `from_table` reads them."""

        def dump(key: str, plugin: Plugin) -> Table:
            return {"plugin": self.plugin_names[key], **plugin.model_dump(mode="json")}

        detectors = {}
        for slot, detector in self.detectors.items():
            table = detectors[slot] = dump(f"detectors.{slot}", detector)
            table["matcher"] = dump(f"detectors.{slot}.matcher", self.matchers[slot])
            if detector.verifier:
                table["verifier"] = dump(f"detectors.{slot}.verifier", detector.verifier)
            elif detector.default_verifier():
                table["verifier"] = False
        return {"detectors": detectors, "fusion": dump("fusion", self.fusion), "search": self.search.model_dump()}

    @property
    def describers(self) -> dict[str, Describer]:
        """The detectors, and the verifiers that keep arrays of their own, whose slots end in ".verifier"."""
        return describers_of(self.detectors)

    def shaping(self, slot: str, *, queries: bool = False) -> Table:
        """All that decides how the detector or verifier in `slot` describes references (or queries)."""
        describer = self.describers[slot]
        package = type(describer).__module__.partition(".")[0]
        # Cached features must not outlive an edit to someone's plugin. The cache itself knows msvsm's release.
        source = {} if package == "msvsm" else {"source": source_digest(package)}
        return {"plugin": self.plugin_names[f"detectors.{slot}"], **source, **describer.shaping(queries=queries)}

    def with_search(self, **settings: Any) -> Config:
        """This configuration with other values in its `[search]` table."""
        return replace(
            self, search=_validated(SearchSettings, self.search.model_dump() | settings, self.name, "search")
        )

    def with_models(self, models: Mapping[str, Arrays]) -> Config:
        """This configuration with an index's copies of the trained arrays, by slot."""
        detectors = {}
        for slot, detector in self.detectors.items():
            if detector.verifier and (model := models.get(f"{slot}.verifier")) is not None:
                detector = detector.with_verifier(detector.verifier.with_model(model))
            detectors[slot] = detector.with_model(models.get(slot, {}))  # loading its own could be a download
        return replace(self, detectors=detectors)

    def for_retrieval(self) -> Config:
        """This configuration for ranking whole videos. It finds no exact edges, and so describes fewer samples."""
        matchers = {slot: matcher.for_retrieval() for slot, matcher in self.matchers.items()}
        steps = {slot: matcher.finest_step() for slot, matcher in matchers.items()}
        detectors = {slot: one.thinned(steps[slot]) if steps[slot] else one for slot, one in self.detectors.items()}
        return replace(self, detectors=detectors, matchers=matchers)


@dataclass
class _PluginBuilder:
    """Makes plugins from the tables of one configuration, and records the name that each was loaded by."""

    config_name: str
    stored: bool
    plugin_names: dict[str, str] = field(default_factory=dict)

    def detector(self, key: str, table: Any) -> Detector:
        """With its verifier: the detector's default one, as the table changes it."""
        detector: Detector = self.plugin("detectors", key, table, inner_tables=_INNER_TABLES)
        verifier = table.get("verifier", {})
        if isinstance(verifier, dict):
            verifier = _merged(detector.default_verifier() or {}, verifier)
        return detector.with_verifier(self.plugin("verifiers", f"{key}.verifier", verifier)) if verifier else detector

    def plugin(self, kind: Kind, key: str, table: object, *, inner_tables: tuple[str, ...] = ()) -> Any:
        where = f"{self.config_name}: [{key}]"
        if not isinstance(table, dict) or not isinstance(table.get("plugin"), str):
            raise ConfigError(f'{where} must be a table with a key plugin = "..."')
        name = self.plugin_names[key] = installed_as(kind, table["plugin"])
        try:
            plugin = load_plugin(kind, name)
        except ConfigError as error:
            raise ConfigError(f"{where}: {error}") from error
        if not (isinstance(plugin, type) and issubclass(plugin, _BASES[kind])):
            raise ConfigError(f"{where}: {name!r} is no subclass of {_BASES[kind].__name__}")
        if lacking := sorted(getattr(plugin, "__abstractmethods__", ())):
            raise ConfigError(f"{where}: {name!r} does not define {', '.join(lacking)}")
        settings = {setting: value for setting, value in table.items() if setting not in ("plugin", *inner_tables)}
        return _validated(plugin, settings, self.config_name, key, STORED if self.stored else None)


def preset_names() -> list[str]:
    """The configurations that ship with msvsm."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_config(which: str | os.PathLike[str] = "default", overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a preset by name, or a TOML file. `overrides` has dotted keys, such as "search.min_score"."""
    path = _locate(os.fspath(which), Path())
    table = _read(path, ())
    # A change of plugin drops the old one's settings, so those changes go first.
    for key, value in sorted((overrides or {}).items(), key=lambda item: not item[0].endswith("plugin")):
        for part in reversed(key.split(".")):
            value = {part: value}
        _trust_classes(value, Path(), key)
        table = _merged(table, value)
    label = path.stem if path.parent == PRESETS else os.fspath(which)
    return replace(Config.from_table(label, table, stored=False), name=path.stem)


def _locate(which: str, folder: Path) -> Path:
    if which.lower() in preset_names():
        return PRESETS / f"{which.lower()}.toml"
    if not (folder / which).is_file():
        raise ConfigError(f"{which}: neither a TOML file nor a preset ({', '.join(preset_names())})")
    return folder / which


def _read(path: Path, extended_by: tuple[Path, ...]) -> Table:
    if path.resolve() in extended_by:
        raise ConfigError(f"{path}: extends itself")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: past the limit of 1 MB for a configuration")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _trust_classes(table, path.parent, path)
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8, which TOML requires; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from error
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    if "extends" not in table:
        return table
    try:
        base = _locate(str(table.pop("extends")), path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: extends {error}") from error
    return _merged(_read(base, (*extended_by, path.resolve())), table)


def _trust_classes(table: Table, folder: Path, where: object) -> None:
    """Trust each `plugin = "module:Class"` in the user's own table, whose modules may be in `folder`."""
    for key, value in table.items():
        if isinstance(value, dict):
            _trust_classes(value, folder, where)
        elif key == "plugin" and isinstance(value, str) and names_a_class(value):
            try:
                trust_class(value, folder)
            except ConfigError as error:
                raise ConfigError(f"{where}: {error}") from error


def _merged(base: Table, changes: Table) -> Table:
    """`base` with `changes`, at any depth. A table that names another plugin loses the old plugin's settings."""
    if changes.get("plugin", base.get("plugin")) != base.get("plugin"):
        base = {key: value for key, value in base.items() if key in _INNER_TABLES}
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def _validated(model: Any, settings: object, name: str, key: str, context: str | None = None) -> Any:
    try:
        return model.model_validate(settings, context=context)
    except ConfigError as error:
        raise ConfigError(f"{name}: [{key}]: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([key, *map(str, first["loc"])])
        if first["type"] == "extra_forbidden":
            raise ConfigError(f"{name}: unknown key {where}; known: {', '.join(model.model_fields)}") from error
        if first["type"] == "missing":
            raise ConfigError(f"{name}: {where} must be given") from error
        raise ConfigError(f"{name}: {where}: {first['msg']} (got {first['input']!r})") from error
