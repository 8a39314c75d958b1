"""A video as all of a configuration's detectors and verifiers describe it. Each of them has a name, its slot."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from msvsm.descriptions.base import Description, View, joined
from msvsm.records import Span


class Detail(StrEnum):
    """How much of a video a description covers."""

    FULL = "full"
    SPARSE = "sparse"  # a sample every few seconds, which is only good for finding candidates
    PARTIAL = "partial"  # some stretches in full, beside a sparse description


@dataclass(frozen=True)
class Described:
    """A reference, or a part of one."""

    descriptions: Mapping[str, Description]  # of track 1, by slot
    seconds: float  # where the reading ended
    damage: str = ""
    other_tracks: Mapping[int, Mapping[str, Description]] = field(default_factory=dict)
    details: Mapping[str, Detail] = field(default_factory=dict)  # by slot, where it is not full

    @classmethod
    def of(cls, entries: Iterable[tuple[str, int, Description]], seconds: float, damage: str = "") -> Described:
        """From `(slot, track, description)`. Descriptions of one slot and track are joined, in the order given."""
        pieces: dict[int, dict[str, list[Description]]] = {1: {}}
        for slot, track, description in entries:
            pieces.setdefault(track, {}).setdefault(slot, []).append(description)
        tracks = {track: {slot: joined(own) for slot, own in by_slot.items()} for track, by_slot in pieces.items()}
        return cls(tracks.pop(1), seconds, damage, tracks)

    @classmethod
    def joined(cls, parts: Sequence[Described]) -> Described:
        """Consecutive parts as one."""
        entries = (entry for part in parts for entry in part.entries())
        return cls.of(entries, max(part.seconds for part in parts), first_damage(part.damage for part in parts))

    def entries(self) -> Iterator[tuple[str, int, Description]]:
        """Each `(slot, track, description)`."""
        for track, by_slot in {1: self.descriptions, **self.other_tracks}.items():
            yield from ((slot, track, description) for slot, description in by_slot.items())


@dataclass(frozen=True)
class Window:
    """A stretch of a query that is searched in one go, with each slot's views of it."""

    span: Span
    views: dict[str, list[View]]
    damage: str = ""

    @classmethod
    def joined(cls, windows: Sequence[Window]) -> Window:
        """Consecutive windows that do not overlap, as one."""
        views = {slot: _joined_views([window.views[slot] for window in windows]) for slot in windows[0].views}
        span = Span(windows[0].span.start, max(window.span.end for window in windows))
        return cls(span, views, first_damage(window.damage for window in windows))


def first_damage(causes: Iterable[str]) -> str:
    return next(filter(None, causes), "")


def _joined_views(pieces: Sequence[list[View]]) -> list[View]:
    named: dict[tuple[str, int], list[View]] = {}
    for views in pieces:
        for view in views:
            named.setdefault((view.name, view.track), []).append(view)
    return [replace(same[0], description=joined([view.description for view in same])) for same in named.values()]
