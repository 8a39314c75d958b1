"""The tasks that read a source. Each runs in a worker, under the watchdog, and through the cache if there is one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from msvsm.config import Config
from msvsm.describe import Described, Query, describe, describe_query
from msvsm.detectors.base import Detector, View
from msvsm.files import stamp_of
from msvsm.media import Facts, Source, VideoFile
from msvsm.records import Costs, Span
from msvsm.work.cache import FeatureCache
from msvsm.work.watchdog import Watched

_BySlot = dict[str, dict[str, Any]]
_Read = Callable[[Mapping[str, Detector], Costs], _BySlot]


@dataclass(frozen=True)
class Survey:
    """What is learnt of a source before it is decoded."""

    digest: str
    facts: Facts
    parts: list[Span]


@dataclass(frozen=True)
class Reader:
    """Reads sources for one configuration. `patience` is the watchdog's."""

    config: Config
    cache: FeatureCache | None
    patience: float

    def survey(self, source: Source, *, hashed: bool = True) -> Survey:
        """Without `hashed`, the digest is left out unless the cache needs it."""
        key = isinstance(source, VideoFile) and ["survey", str(source.path), stamp_of(source)]
        if key and self.cache and (kept := self.cache.get(key)):
            return Survey(kept["digest"], Facts.from_json(kept["facts"]), [Span(*part) for part in kept["parts"]])
        watched = Watched(source, self.patience)
        facts, parts = watched.facts(), watched.parts()
        survey = Survey(watched.digest() if hashed or self.cache else "", facts, parts)
        if key and self.cache:
            self.cache.put(key, asdict(survey))
        return survey

    def reference(self, source: Source, survey: Survey, part: Span, costs: Costs) -> Described:
        def read(detectors: Mapping[str, Detector], costs: Costs) -> _BySlot:
            new = describe(Watched(source, self.patience, survey.facts), detectors, costs, part)
            return {
                s: {"arrays": dict(a), "end": new.seconds, "damage": new.damage} for s, a in new.descriptions.items()
            }

        slots = self._cached("reference", survey, part, read, costs)
        return Described({slot: one["arrays"] for slot, one in slots.items()}, *_end_and_damage(slots))

    def query(self, source: Source, survey: Survey, part: Span, costs: Costs) -> Iterator[Query]:
        """A part of a query: in windows, which are too large to be worth keeping, or else in one piece."""
        watched = Watched(source, self.patience, survey.facts)
        if self.config.search.windowed:
            yield from describe_query(watched, self.config.detectors, costs, part, windowed=True)
            return

        def read(detectors: Mapping[str, Detector], costs: Costs) -> _BySlot:
            new = Query.joined(list(describe_query(watched, detectors, costs, part, windowed=False)))
            plain = {s: [vars(replace(v, description=dict(v.description))) for v in vs] for s, vs in new.views.items()}
            return {slot: {"views": views, "end": new.span.end, "damage": new.damage} for slot, views in plain.items()}

        slots = self._cached("query", survey, part, read, costs)
        end, damage = _end_and_damage(slots)
        views = {slot: [View(**view) for view in one["views"]] for slot, one in slots.items()}
        yield Query(Span(part.start, end), views, damage)

    def _cached(self, role: str, survey: Survey, part: Span, read: _Read, costs: Costs) -> _BySlot:
        """Each detector's entry. One reading serves all the detectors that the cache lacks.

        What an entry cost to make is added to `costs` under "cached ...", so that no configuration looks free.
        """
        if not self.cache:
            return read(self.config.detectors, costs)
        keys = {slot: [role, shaping, survey.digest, part] for slot, shaping in self._shapings[role].items()}
        found = {slot: kept for slot, key in keys.items() if (kept := self.cache.get(key))}
        costs.add(Costs({f"cached describe {slot}": kept["describe"] for slot, kept in found.items()}))
        if lacking := {slot: one for slot, one in self.config.detectors.items() if slot not in found}:
            spent = Costs()
            for slot, new in read(lacking, spent).items():
                seconds = {"decode": spent.cpu_seconds["decode"], "describe": spent.cpu_seconds[f"describe {slot}"]}
                found[slot] = new | seconds
                self.cache.put(keys[slot], found[slot])
            costs.add(spent)
        else:
            costs.add(Costs({"cached decode": max(kept["decode"] for kept in found.values())}))
        return {slot: found[slot] for slot in keys}

    @cached_property
    def _shapings(self) -> dict[str, _BySlot]:
        return {
            role: {slot: self.config.shaping(slot, queries=role == "query") for slot in self.config.detectors}
            for role in ("reference", "query")
        }


def _end_and_damage(slots: _BySlot) -> tuple[float, str]:
    return max(one["end"] for one in slots.values()), max(one["damage"] for one in slots.values())
