"""Scoring one configuration, again and again with other settings, on data sets that are described once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msvsm.config import Config, load_config
from msvsm.detectors.base import Affects
from msvsm.errors import ConfigError, DataError
from msvsm.library.index import Index
from msvsm.plugins import Plugin
from msvsm.records import Problem
from msvsm.work.jobs import Workers
from msvsm_datasets.base import sources_of
from msvsm_datasets.custom import Custom
from msvsm_eval.calibration.search import Setting, Values
from msvsm_eval.calibration.similarities import similarity_range
from msvsm_eval.harness.subset import Subset
from msvsm_eval.protocols import as_predictions, score
from msvsm_eval.protocols.scores import Scores

# What the papers leave without a value, in the order of tuning. T, τ and ζ1 are given, and stay.
_UNSTATED = (
    *("floor", "near_duplicate", "threshold", "coarse_floor", "coarse_threshold"),
    *("fine_threshold", "scan_window", "scan_step"),
    *("least_cosine", "distortion", "sigma", "height", "outliers", "window"),
)
_THRESHOLDS = ("floor", "threshold", "coarse_floor", "coarse_threshold", "fine_threshold")  # of similarity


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
            added = self._index(path, load_config(config)).add(sources_of(subset.refs))
            self.problems.update(added.problems)

    def __len__(self) -> int:
        return len(self._figures)

    def with_ranges(self, settings: Mapping[str, Setting]) -> dict[str, Setting]:
        """`settings`, in which each threshold of similarity knows their range in the first data set's references."""
        ranged = dict(settings)
        for path in list(self._subsets)[:1]:
            index = self._index(path, load_config(self._config))
            collection = index.snapshot_handle().open().collection
            for slot, matcher in index.config.matchers.items():
                # Where there is a `near_duplicate`, the threshold is a share of key frames.
                names = ("near_duplicate",) if hasattr(matcher, "near_duplicate") else _THRESHOLDS
                keys = (f"detectors.{slot}.matcher.{name}" for name in names)
                if thresholds := [key for key in keys if key in settings and settings[key].share]:
                    observed = similarity_range(index.config.detectors[slot], collection, slot)
                    ranged |= {key: settings[key]._replace(observed=observed) for key in thresholds}
        return ranged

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
        found = self._index(path, config).examine(sources_of(subset.queries), among=subset.among)
        self.problems.update(found.problems)
        predictions = as_predictions(subset.dataset, found.matches, config)
        scores = score(subset.dataset.with_query_seconds(found.seconds), predictions)
        figures = _rates(scores) if isinstance(subset.dataset, Custom) else scores.headline
        if not (known := {name: value for name, value in figures.items() if value is not None}):
            raise DataError(f"{subset.dataset.root}: its truth has no copy to calibrate on")
        return known

    def _index(self, path: Path, config: Config) -> Index:
        config = config.for_retrieval() if self._subsets[path].is_retrieval else config
        return Index(path, config, jobs=self._workers, cache=self._cache)


def _rates(scores: Scores) -> dict[str, float | None]:
    """A custom data set's figures of which more is better. Recall alone would reward accepting everything."""
    copies, false_pairs = scores.values["copies"], scores.values["false_pairs"]
    found = copies * (scores.values["recall"] or 0)
    pair_f1 = 2 * found / (copies + found + false_pairs) if copies else None
    return {"Pair F1": pair_f1} | {name: scores.headline[name] for name in ("µAP", "QS", "Time F1")}
