"""Scoring one configuration, again and again with other settings, on data sets that are described once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msvsm.config import Config, load_config
from msvsm.detectors.base import Affects
from msvsm.errors import ConfigError, DataError
from msvsm.index.library import Index
from msvsm.plugins import Plugin
from msvsm.records import Problem
from msvsm.work.jobs import Workers
from msvsm_datasets.base import VideoDataset, source_of
from msvsm_datasets.ccweb import CcWeb
from msvsm_eval.calibration.search import Setting, Values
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

    def __init__(self, config: str, datasets: Sequence[VideoDataset], folder: Path, cache: Path, workers: Workers):
        self._config, self._cache, self._workers = config, cache, workers
        self._figures: dict[tuple[Any, ...], list[dict[str, float]]] = {}
        self._benches = []
        self.problems: dict[str, Problem] = {}
        for number, dataset in enumerate(datasets):
            videos = dataset.find_videos()
            if not videos.queries or not videos.refs:
                raise DataError(f"{dataset.root} has no videos to calibrate on")
            index = self._index(folder / str(number), dataset, load_config(config))
            self._note(index.add([source_of(*video) for video in videos.refs.items()]).problems)
            queries = [source_of(*video) for video in videos.queries.items()]
            self._benches.append((dataset.restricted(videos.queries, videos.refs), index.path, queries))

    def __len__(self) -> int:
        return len(self._figures)

    def merit(self, values: Values) -> float | None:
        try:
            load_config(self._config, values)
        except ConfigError:
            return None
        return fmean(fmean(figures.values()) for figures in self.figures(values))

    def figures(self, values: Mapping[str, float]) -> list[dict[str, float]]:
        """Each data set's headline figures."""
        if (key := tuple(values.items())) not in self._figures:
            config, figures = load_config(self._config, values), []
            for dataset, path, queries in self._benches:
                found = self._index(path, dataset, config).examine(queries)
                self._note(found.problems)
                matches = pair_scores(found.matches) if isinstance(dataset, CcWeb) else found.matches
                figures.append({name: x for name, x in score(dataset, matches).headline.items() if x is not None})
            self._figures[key] = figures
        return self._figures[key]

    def _index(self, path: Path, dataset: VideoDataset, config: Config) -> Index:
        config = config.for_retrieval() if isinstance(dataset, CcWeb) else config
        return Index(path, config, jobs=self._workers, cache=self._cache)

    def _note(self, problems: Sequence[Problem]) -> None:
        self.problems |= {problem.path: problem for problem in problems}
