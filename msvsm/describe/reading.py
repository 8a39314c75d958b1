"""The tasks that read a source. Each runs in a worker, under the watchdog, and through the cache if there is one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from msvsm.config import Config
from msvsm.describe.cache import FeatureCache
from msvsm.describe.windows import describe_query, describe_reference
from msvsm.descriptions.base import Describer, View
from msvsm.descriptions.described import Described, Window
from msvsm.errors import NotMediaError
from msvsm.media import Facts, Source, VideoFile
from msvsm.media.files import stamp_of
from msvsm.media.video import parts_of
from msvsm.records import Costs, Span
from msvsm.work.watchdog import Watched

_BySlot = dict[str, dict[str, Any]]
_Read = Callable[[Mapping[str, Describer], Costs], _BySlot]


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
        if isinstance(source, VideoFile) and source.is_picture:
            raise NotMediaError(source.name, "a still picture, which can be searched for but not indexed")
        key = isinstance(source, VideoFile) and ["survey", str(source.path), stamp_of(source)]
        if key and self.cache and (kept := self.cache.get(key)):
            return Survey(kept["digest"], Facts.from_json(kept["facts"]), [Span(*part) for part in kept["parts"]])
        watched = Watched(source, self.patience)
        facts = watched.facts()
        parts = parts_of(facts) if type(source) is VideoFile else watched.parts()  # which would open it again
        survey = Survey(watched.digest() if hashed or self.cache else "", facts, parts)
        if key and self.cache:
            self.cache.put(key, asdict(survey))
        return survey

    def reference(self, source: Source, survey: Survey, part: Span, costs: Costs, slots: Collection[str]) -> Described:
        """A part of a reference, as these slots describe it."""

        def read(describers: Mapping[str, Describer], costs: Costs) -> _BySlot:
            new = describe_reference(Watched(source, self.patience, survey.facts), describers, costs, part)
            found: _BySlot = {slot: {"tracks": [], "end": new.seconds, "damage": new.damage} for slot in describers}
            for slot, number, description in new.entries():
                found[slot]["tracks"].append([number, dict(description)])
            return found

        found = self._cached("reference", survey, part, read, costs, slots)
        entries = ((slot, number, arrays) for slot, one in found.items() for number, arrays in one["tracks"])
        return Described.of(entries, *_end_and_damage(found))

    def query(self, source: Source, survey: Survey, part: Span, costs: Costs) -> Iterator[Window]:
        """A part of a query: in windows, which are too large to be worth keeping, or else in one piece."""
        watched = Watched(source, self.patience, survey.facts)
        if self.config.search.windowed:
            yield from describe_query(watched, self.config.describers, costs, part, windowed=True)
            return

        def read(describers: Mapping[str, Describer], costs: Costs) -> _BySlot:
            new = Window.joined(list(describe_query(watched, describers, costs, part, windowed=False)))
            plain = {s: [vars(replace(v, description=dict(v.description))) for v in vs] for s, vs in new.views.items()}
            return {slot: {"views": views, "end": new.span.end, "damage": new.damage} for slot, views in plain.items()}

        slots = self._cached("query", survey, part, read, costs, self.config.describers)
        end, damage = _end_and_damage(slots)
        views = {slot: [View(**view) for view in one["views"]] for slot, one in slots.items()}
        yield Window(Span(part.start, end), views, damage)

    def _cached(
        self, role: str, survey: Survey, part: Span, read: _Read, costs: Costs, slots: Collection[str]
    ) -> _BySlot:
        """Each slot's entry. One reading serves all the slots that the cache lacks.

        What an entry cost to make is added to `costs` under "cached ...", so that no configuration looks free.
        """
        describers = {slot: one for slot, one in self.config.describers.items() if slot in slots}
        if not self.cache:
            return read(describers, costs)
        keys = {slot: [role, self._shapings[role][slot], survey.digest, part] for slot in describers}
        found = {slot: kept for slot, key in keys.items() if (kept := self.cache.get(key))}
        costs.add(Costs({f"cached describe {slot}": kept["describe"] for slot, kept in found.items()}))
        if lacking := {slot: one for slot, one in describers.items() if slot not in found}:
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
            role: {slot: self.config.shaping(slot, queries=role == "query") for slot in self.config.describers}
            for role in ("reference", "query")
        }


def _end_and_damage(slots: _BySlot) -> tuple[float, str]:
    return max(one["end"] for one in slots.values()), max(one["damage"] for one in slots.values())
