"""Scoring one configuration, again and again with other settings, on data sets that are described once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import Any

from msvsm.config import Config, load_config
from msvsm.detectors.base import Affects
from msvsm.errors import ConfigError
from msvsm.library.index import Index
from msvsm.plugins import Plugin
from msvsm.records import Problem
from msvsm.work.jobs import Workers
from msvsm_datasets.base import source_of
from msvsm_eval.calibration.search import Setting, Values
from msvsm_eval.harness.subset import Subset
from msvsm_eval.protocols import score
from msvsm_eval.protocols.ccweb import pair_scores

# What the papers leave without a value, in the order of tuning. T, τ and ζ1 are given, and stay.
_UNSTATED = (
    *("floor", "near_duplicate", "threshold", "coarse_floor", "coarse_threshold"),
    *("fine_threshold", "scan_window", "scan_step"),
    *("least_cosine", "distortion", "sigma", "height", "outliers", "window"),
)


def settings_of(config: Config, names: Sequence[str] = ()) -> dict[str, Setting]:
    """The settings to tune by their dotted keys: those with these `names` or keys, else what the papers leave out."""
    known: dict[str, Setting] = {}
    for slot, detector in config.detectors.items():
        known |= _numbers(f"detectors.{slot}.matcher", config.matchers[slot], searching_only=False)
        known |= _numbers(f"detectors.{slot}", detector, searching_only=True)
    keys = {name: [key for key in known if f".{key}".endswith(f".{name}")] for name in names or _UNSTATED}
    if unknown := [name for name in names if not keys[name]]:
        raise ConfigError(f"--tune {unknown[0]}: {config.name} has no such number above 0 that only affects searching")
    if not (chosen := {key: known[key] for found in keys.values() for key in found}):
        raise ConfigError(f"{config.name} has none of the usual thresholds; name its settings with --tune")
    return chosen


def _numbers(table: str, plugin: Plugin, *, searching_only: bool) -> dict[str, Setting]:
    numbers = {}
    for name, field in type(plugin).model_fields.items():
        value = getattr(plugin, name)
        if type(value) in (int, float) and value > 0 and (not searching_only or Affects.SEARCH in field.metadata):
            share = any(1 in (getattr(bound, "le", None), getattr(bound, "lt", None)) for bound in field.metadata)
            numbers[f"{table}.{name}"] = Setting(value, share)
    return numbers


class Trials:
    """Each data set has an index in `folder`. Merit is the mean, over the data sets, of their headline figures."""

    def __init__(self, config: str, subsets: Sequence[Subset], folder: Path, cache: Path, workers: Workers) -> None:
        self._config, self._cache, self._workers = config, cache, workers
        self._subsets = {folder / str(number): subset for number, subset in enumerate(subsets)}
        self._figures: dict[tuple[Any, ...], list[dict[str, float]]] = {}
        self.problems: set[Problem] = set()
        for path, subset in self._subsets.items():
            added = self._index(path, load_config(config)).add(list(starmap(source_of, subset.refs.items())))
            self.problems.update(added.problems)

    def __len__(self) -> int:
        return len(self._figures)

    def merit(self, values: Values) -> float | None:
        try:
            load_config(self._config, values)
        except ConfigError:
            return None
        return fmean(fmean(figures.values()) for figures in self.figures(values))

    def figures(self, values: Values) -> list[dict[str, float]]:
        """Each data set's headline figures."""
        if (key := tuple(values.items())) not in self._figures:
            self._figures[key] = [self._headline(path, load_config(self._config, values)) for path in self._subsets]
        return self._figures[key]

    def _headline(self, path: Path, config: Config) -> dict[str, float]:
        subset = self._subsets[path]
        found = self._index(path, config).examine(list(starmap(source_of, subset.queries.items())), among=subset.among)
        self.problems.update(found.problems)
        scores = score(subset.dataset, pair_scores(found.matches) if subset.is_retrieval else found.matches)
        return {name: value for name, value in scores.headline.items() if value is not None}

    def _index(self, path: Path, config: Config) -> Index:
        config = config.for_retrieval() if self._subsets[path].is_retrieval else config
        return Index(path, config, jobs=self._workers, cache=self._cache)
