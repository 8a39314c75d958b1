"""The configurations that a command compares: each `--config`, under every `--set`, at each point of the `--sweep`s."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from msvsm.config import Config, load_config
from msvsm.errors import ConfigError


def configurations(names: Sequence[str], settings: Sequence[str] = (), sweeps: Sequence[str] = ()) -> list[Config]:
    """Each has a name of its own, which gives the values swept."""
    fixed = {key: _value(text) for key, text in (_split("--set", setting) for setting in settings)}
    swept = {key: _values(text) for key, text in (_split("--sweep", sweep) for sweep in sweeps)}
    labels = [_shortest_ending(key, swept) for key in swept]
    configs = []
    for name, point in product(dict.fromkeys(names), product(*swept.values())):
        config = load_config(name, fixed | dict(zip(swept, point, strict=True)))
        values = (f"{label}={_spelled(value)}" for label, value in zip(labels, point, strict=True))
        configs.append(replace(config, name=" ".join((config.name, *values))))
    seen: Counter[str] = Counter()
    for number, config in enumerate(configs):
        seen[config.name] += 1
        if seen[config.name] > 1:
            configs[number] = replace(config, name=f"{config.name} ({seen[config.name]})")
    return configs


def _split(option: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals and value.strip()):
        raise ConfigError(f"{option} {text}: expected KEY=VALUE, such as search.min_score=0.6")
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


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _shortest_ending(key: str, keys: Collection[str]) -> str:
    """As few of the last parts of `key` as tell it from the other keys."""
    parts = key.split(".")
    endings = (".".join(parts[-length:]) for length in range(1, len(parts)))
    return next((ending for ending in endings if sum(other.endswith(f".{ending}") for other in keys) == 1), key)
