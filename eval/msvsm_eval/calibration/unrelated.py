"""Searching families of unrelated videos for each other, to learn what scores by chance."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from msvsm.config import Config, load_config
from msvsm.errors import ConfigError, DataError
from msvsm.library.index import Index
from msvsm.matchers.published.segments import RunMatcher
from msvsm.media import VideoFile
from msvsm.records import Problem
from msvsm.support.scores import strength_of
from msvsm.work.jobs import Workers
from msvsm_datasets.base import videos_under
from msvsm_eval.calibration.search import Values
from msvsm_eval.calibration.tail import Chance, ChanceMatch, Fit

_LOWEST_THRESHOLD = 0.001
_HIGHEST_SIMILARITY = 0.999  # a perfect match has no odds


def fittable_slots(config: Config) -> list[str]:
    """The slots whose matcher's threshold can grow with the collection. A verifier would overrule that threshold."""
    slots = [
        slot
        for slot, matcher in config.matchers.items()
        if isinstance(matcher, RunMatcher) and not config.detectors[slot].verifier
    ]
    if not slots:
        raise ConfigError(f"--unrelated: {config.name} has no matcher that decides by a `threshold_growth`")
    return slots


class Unrelated:
    """Each subfolder of `root` is a family, whose videos may share anything. A file beside them is a family too."""

    def __init__(self, root: Path, false_alarms: float) -> None:
        """`false_alarms` is how many false segments an hour of queries may be expected to have."""
        self.root, self._false_alarms = root, false_alarms
        if not root.is_dir():
            raise DataError(f"{root}: not a folder")
        self._sources = [VideoFile(path, path.relative_to(root).as_posix()) for path in videos_under(root)]
        self._family = {source.name: source.name.partition("/")[0] for source in self._sources}
        if len(set(self._family.values())) < 2:
            raise DataError(f"{root}: it needs at least two families of videos, each in a subfolder")
        self.problems: set[Problem] = set()

    def fit(self, config: str, values: Values, slot: str, folder: Path, cache: Path, workers: Workers) -> Fit | None:
        """The tail of the segments that pass the slot's floor, when each video is sought in the other families."""
        whole = load_config(config, values)
        matcher = whole.matchers[slot].for_retrieval()
        assert isinstance(matcher, RunMatcher)
        lowest = max(matcher.floor, _LOWEST_THRESHOLD)
        lenient = matcher.model_copy(update={"threshold": lowest, "threshold_growth": 0.0})
        alone = load_config(
            config, values | {f"detectors.{other}": False for other in whole.detectors if other != slot}
        )
        alone.matchers[slot] = lenient
        index = Index(folder, alone, jobs=workers, cache=cache)
        self.problems.update(index.add(self._sources).problems)
        family = self._family
        others = {own: {name for name in family if family[name] != own} for own in set(family.values())}
        found = index.examine(self._sources, among={name: others[own] for name, own in family.items()})
        self.problems.update(found.problems)
        seconds = Counter[str]()
        for name, length in found.seconds.items():
            seconds.update({family[name]: length})
        matches = [
            ChanceMatch(
                family[match.query_id],
                family[match.ref_id],
                min(strength_of(match.score) * lowest, _HIGHEST_SIMILARITY),
            )
            for match in found.accepted()
        ]
        chance = Chance.among({own: length / 3600 for own, length in seconds.items()}, matches)
        return Fit(chance, tail, self._false_alarms) if (tail := chance.tail()) else None
