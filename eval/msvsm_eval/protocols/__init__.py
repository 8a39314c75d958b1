"""Each benchmark's rules for scoring. A data set from another package is scored like the class it extends."""

from __future__ import annotations

from collections.abc import Iterable
from functools import singledispatch

from msvsm.errors import DataError
from msvsm.records import Match
from msvsm_datasets.base import Dataset
from msvsm_eval.protocols import ccweb, custom, fivr, muscle, vcsl, vsc22
from msvsm_eval.protocols.scores import Scores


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
