"""A whole calibration: tune on data sets with truth, then set the threshold by what unrelated videos score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msvsm.cli.terminal import say
from msvsm.config import load_config
from msvsm.errors import DataError
from msvsm.records import Problem
from msvsm.work.jobs import Workers
from msvsm_eval.calibration.search import Outcome, Setting, Values, climb
from msvsm_eval.calibration.tail import Fit
from msvsm_eval.calibration.trials import Trials, settings_of
from msvsm_eval.calibration.unrelated import Unrelated, fittable_slots
from msvsm_eval.harness.subset import Subset


@dataclass(frozen=True)
class Calibration:
    name: str
    values: Values  # tuned and fitted
    outcome: Outcome
    figures: list[tuple[str, dict[str, float]]]  # each data set's provenance, and its figures under `values`
    fits: dict[str, Fit]  # by slot
    problems: set[Problem]


def calibrated(
    config: str,
    subsets: Sequence[Subset],
    unrelated: Unrelated | None,
    tune: Sequence[str],
    passes: int,
    scratch: Path,
    cache: Path | None,
    workers: Workers,
) -> Calibration:
    """`tune` names the settings to tune on `subsets`; by default, those that the papers leave out."""
    start, cache = load_config(config), cache or scratch / "features"
    slots = fittable_slots(start) if unrelated else []
    settings = settings_of(start, tune) if subsets else {}
    for slot in slots:
        settings.pop(f"detectors.{slot}.matcher.threshold", None)
    say(f"Describing the videos, then tuning {len(settings)} settings." if settings else "Describing the videos.")
    trials = Trials(config, subsets, scratch, cache, workers)
    outcome = _tuned(trials, trials.with_ranges(settings), passes)
    values, fits = dict(outcome.values), dict[str, Fit]()
    if unrelated:
        for slot in slots:
            say(f"Searching the families for each other by {slot}.")
            if fit := unrelated.fit(config, outcome.values, slot, scratch / f"unrelated-{slot}", cache, workers):
                fits[slot] = fit
                values |= {f"detectors.{slot}.matcher.{name}": value for name, value in fit.settings.items()}
            else:
                say(f"Too few chance matches pass the floor of {slot} to fit a tail, so its threshold stays.")
        if not values:
            raise DataError(f"{unrelated.root}: too few chance matches to fit; add hours of video, or lower `floor`")
    figures = list(zip((subset.provenance for subset in subsets), trials.figures(values), strict=True))
    problems = trials.problems | (unrelated.problems if unrelated else set())
    return Calibration(start.name, values, outcome, figures, fits, problems)


def _tuned(trials: Trials, settings: Mapping[str, Setting], passes: int) -> Outcome:
    def merit(values: Values) -> float | None:
        done, result = len(trials), trials.merit(values)
        if len(trials) > done:
            changes = (f"{key} = {x}" for key, x in values.items() if x != settings[key].value)
            say(f"{result:.4f}  {', '.join(changes).replace('detectors.', '') or 'as given'}")
        return result

    outcome = climb(settings, merit, passes)
    if not outcome.converged:
        say("Not settled: the last pass still changed a value. Allow more --passes.")
    elif not outcome.settled:
        say("Not settled: every value that was tried had the same merit, so this data cannot choose among them.")
    return outcome
