"""The configurations that a command compares: each `--config`, under every `--set`, at each point of the `--sweep`s."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, product
from typing import Any, NamedTuple

from msvsm.config import Config, load_config
from msvsm.errors import ConfigError


@dataclass(frozen=True)
class SweepPoint:
    base: str  # the name of the configuration that was swept
    values: dict[str, Any]  # by the shortest ending of each swept key


class Variant(NamedTuple):
    config: Config
    point: SweepPoint | None


def variants(names: Sequence[str], settings: Sequence[str] = (), sweeps: Sequence[str] = ()) -> list[Variant]:
    """Each configuration has a name of its own, which gives the values swept."""
    fixed = {key: _value(text) for key, text in (split_assignment("--set", setting) for setting in settings)}
    swept = {key: _values(text) for key, text in (split_assignment("--sweep", sweep) for sweep in sweeps)}
    labels = [_shortest_ending(key, swept) for key in swept]
    configs, points = [], []
    for name, values in product(dict.fromkeys(names), product(*swept.values())):
        configs.append(load_config(name, fixed | dict(zip(swept, values, strict=True))))
        points.append(SweepPoint(configs[-1].name, dict(zip(labels, values, strict=True))))
    titles = distinct(" ".join([point.base, *assignments(point.values)]) for point in points)
    return [
        Variant(replace(config, name=title), point if swept else None)
        for config, title, point in zip(configs, titles, points, strict=True)
    ]


def assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{label}={spelled(value)}" for label, value in values.items()]


def distinct(names: Iterable[str], pattern: str = "{} ({})") -> list[str]:
    """The names, with a number on any that came before."""
    taken: list[str] = []
    for name in names:
        numbered = chain([name], (pattern.format(name, number) for number in count(2)))
        taken.append(next(one for one in numbered if one not in taken))
    return taken


def split_assignment(option: str, text: str, form: str = "KEY=VALUE, such as search.min_score=0.6") -> tuple[str, str]:
    """The two sides of the first `=` in an option's value."""
    key, equals, value = text.partition("=")
    if not (key.strip() and equals and value.strip()):
        raise ConfigError(f"{option} {text}: expected {form}")
    return key.strip(), value.strip()


def _value(text: str) -> Any:
    """A TOML value or, since shells remove quotes, a bare string."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _values(text: str) -> list[Any]:
    values = _value(f"[{text}]")
    return values if isinstance(values, list) else [_value(part.strip()) for part in text.split(",")]


def spelled(value: object) -> str:
    """A setting's value as it is typed."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _shortest_ending(key: str, keys: Collection[str]) -> str:
    """As few of the last parts of `key` as tell it from the other keys."""
    parts = key.split(".")
    endings = (".".join(parts[-length:]) for length in range(1, len(parts)))
    return next((ending for ending in endings if sum(other.endswith(f".{ending}") for other in keys) == 1), key)
