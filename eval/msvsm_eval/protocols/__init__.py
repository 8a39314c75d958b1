"""Each benchmark's rules for scoring. A data set from another package is scored like the class it extends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import singledispatch
from typing import TYPE_CHECKING

from msvsm.errors import DataError
from msvsm.records import Match
from msvsm_datasets.base import Dataset, VideoDataset
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.vsc22 import Vsc22
from msvsm_eval.protocols import ccweb, custom, fivr, muscle, robustness, vcsl, vsc22
from msvsm_eval.protocols.retrieval import pair_scores
from msvsm_eval.protocols.scores import Scores

if TYPE_CHECKING:
    from msvsm.config import Config


@singledispatch
def score(dataset: Dataset, predictions: Iterable[Match]) -> Scores:
    """Compare `predictions`, which use the data set's ids, with its truth."""
    raise DataError(f"no rules to score {dataset.title} by: extend one of msvsm's data sets, or use `score.register`")


score.register(muscle.score_muscle)
score.register(ccweb.score_ccweb)
score.register(custom.score_custom)
score.register(fivr.score_fivr)
score.register(vcsl.score_vcsl)
score.register(vcsl.score_vcdb)
score.register(vsc22.score_vsc22)
score.register(robustness.score_robustness)


def as_predictions(dataset: VideoDataset, matches: list[Match], config: Config) -> list[Match]:
    """The matches that `config` found, in the form that the benchmark asks for."""
    if dataset.ranks_videos:
        reads_picture = any(detector.evidence == "picture" for detector in config.detectors.values())
        return pair_scores(matches, needs_picture=reads_picture)
    return vsc22.with_pairs(matches) if isinstance(dataset, Vsc22) else matches


def attempted(dataset: Dataset, predictions: Sequence[Match]) -> Dataset:
    """The data set without a task that someone else's predictions do not enter, so that the task scores None."""
    return muscle.attempted_tasks(dataset, predictions) if isinstance(dataset, Muscle) else dataset
