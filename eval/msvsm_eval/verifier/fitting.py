"""Fitting the verifier's networks to recordings."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from zlib import crc32

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from msvsm.descriptions.base import Floats
from msvsm.errors import DataError
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.pixels.decision import STAGES, Decision, Networks, Stage, load_decision
from msvsm_eval.verifier.recording import Recording

FALSE_RUNS = 0.03
"""The share of the runs among lookalikes that the threshold lets pass, in batches that were not trained on."""

OVERLOOKED = 0.002
"""The share of the copies that a closer look would find, and that each stage of triage passes over, in such batches."""

_MOST_ROWS = 300_000
_FEWEST_RUNS = 50
_FOLDS = 4


def fit_decision(recordings: Sequence[Recording], moment: Networks | None = None) -> tuple[Decision, str]:
    """The networks and threshold that these recordings give, and a line that says how well they do.

    Given the networks for `moment`s, it fits only those for runs.
    """
    labels = np.array([label for one in recordings for label in one.run_labels])
    if min(labels.sum(), len(labels) - labels.sum()) < _FEWEST_RUNS:
        raise DataError(f"these videos give fewer than {_FEWEST_RUNS} copies or lookalikes to learn from; add more")
    if moment is None:
        moments = np.concatenate([table for one in recordings for table in one.moments], dtype=np.float32)
        moment_labels = np.concatenate([own for one in recordings for own in one.moment_labels])
        moment = fit_networks(moments, moment_labels, count=4, hidden=32, decay=0.01, epochs=10)
    runs = np.array([run.with_odds(moment.odds(run.table)) for one in recordings for run in one.runs])
    folds = np.array([_fold(one) for one in recordings for _ in one.runs])
    fit = partial(fit_networks, hidden=32, decay=0.5, epochs=15)
    unseen = _out_of_fold(partial(fit, count=2), runs, labels, folds)
    threshold, run = np.quantile(unseen[labels == 0], 1 - FALSE_RUNS), fit(runs, labels, count=10)
    found = np.mean(unseen[labels == 1] > threshold)
    copies, others = int(labels.sum()), int(np.sum(labels == 0))
    summary = f"of {copies:,} runs of copies {found:.1%} pass, and {FALSE_RUNS:.1%} of {others:,} others"
    triage = {}
    for stage in STAGES:
        triage[stage], spared = fit_triage(recordings, stage)
        summary += f"; triage by {stage} spares {spared:.0%}"
    return Decision(triage, moment, run._replace(offset=run.offset - threshold)), summary


def fit_triage(recordings: Sequence[Recording], stage: Stage) -> tuple[Networks, float]:
    """Networks that foresee whether a closer look will find a copy or a rival, and the share that they spare."""
    cases = [(_fold(one), *case[1:]) for one in recordings for case in one.triaged if case.stage == stage]
    folds, measures, strengths = map(np.array, zip(*cases, strict=True))
    if np.sum(strengths >= 1) * OVERLOOKED < 2:  # too few copies to place so rare a threshold
        shipped = load_decision(None).triage[stage]
        return shipped, float(np.mean(shipped.odds(measures) < 0))
    labels = (strengths > CRITERIA.rival_limits[0]).astype(float)
    fit = partial(fit_networks, hidden=16, decay=0.1, epochs=25)
    unseen = _out_of_fold(partial(fit, count=2), measures, labels, folds)
    threshold, networks = np.quantile(unseen[strengths >= 1], OVERLOOKED), fit(measures, labels, count=4)
    return networks._replace(offset=networks.offset - threshold), float(np.mean(unseen < threshold))


def _fold(recording: Recording) -> int:
    return crc32(recording.batch.encode()) % _FOLDS


def _out_of_fold(fit: Callable[[Floats, Floats], Networks], measures: Floats, labels: Floats, folds: Floats) -> Floats:
    """The log-odds of each row, from networks that did not learn from its fold."""
    odds = np.zeros(len(labels))
    for fold in np.unique(folds):
        odds[folds == fold] = fit(measures[folds != fold], labels[folds != fold]).odds(measures[folds == fold])
    return odds


def fit_networks(measures: Floats, labels: Floats, *, count: int, hidden: int, decay: float, epochs: int) -> Networks:
    """`count` networks whose mean is the log-odds of a copy, if copies and others were equally common."""
    rng = np.random.default_rng(0)
    lowest, highest = np.quantile(measures, [0.001, 0.999], axis=0)
    measures = np.clip(measures, lowest, highest)
    mean, spread = measures.mean(axis=0), measures.std(axis=0) + 1e-3
    models = []
    for seed in range(count):
        rows = rng.permutation(len(labels))[:_MOST_ROWS]
        model = MLPClassifier(
            (hidden,), alpha=decay, batch_size=min(256, len(rows)), max_iter=epochs, random_state=seed
        )
        model.set_params(learning_rate_init=0.003)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            models.append(model.fit((measures[rows] - mean) / spread, labels[rows]))
    weights = np.hstack([model.coefs_[0] for model in models]) / spread[:, None]
    biases = np.concatenate([model.intercepts_[0] for model in models]) - mean @ weights
    output = np.concatenate([model.coefs_[1][:, 0] for model in models]) / count
    offset = np.mean([model.intercepts_[1] for model in models]) - np.log(labels.mean() / (1 - labels.mean()))
    return Networks(lowest, highest, weights, biases, output, np.asarray(offset))
