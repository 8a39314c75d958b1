"""Describing a part of a source, as a reference or as the windows of a query."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from msvsm.config import Config
from msvsm.descriptions.base import Describer, View
from msvsm.descriptions.described import Described, Window
from msvsm.detectors.base import Detector, describers_of
from msvsm.media import Clip, Needs, Source
from msvsm.media.clips import CLIP_SECONDS, WHOLE
from msvsm.records import Costs, Span

WINDOW_OVERLAP = 4.0


def describe(
    source: Source, detectors: Mapping[str, Detector], costs: Costs | None = None, part: Span = WHOLE
) -> Described:
    """Describe `part` of a reference, for a configuration's `detectors` and their verifiers. Adds to `costs`."""
    return describe_reference(source, describers_of(detectors), costs or Costs(), part)


def describe_reference(source: Source, describers: Mapping[str, Describer], costs: Costs, part: Span) -> Described:
    """Describe each track of `part` of a source, for just these slots."""
    pieces = []
    for clips in _decoded(source, {slot: one.needs() for slot, one in describers.items()}, costs, part, 0.0):
        entries = []
        for slot, clip in clips.items():
            with costs.timing(f"describe {slot}"):
                entries += [(slot, number, describers[slot].describe(own)) for number, own in clip.tracks.items()]
        pieces.append(Described.of(entries, clip.span.end, clip.damage))
    return Described.joined(pieces)


def describe_query(
    source: Source, describers: Mapping[str, Describer], costs: Costs, part: Span = WHOLE, *, windowed: bool
) -> Iterator[Window]:
    """Describe `part` of a query, a clip at a time.

    With `windowed` the windows overlap and each is searched alone. Without, join them all before searching.
    """
    needs = {slot: one.query_needs() for slot, one in describers.items()}
    for clips in _decoded(source, needs, costs, part, WINDOW_OVERLAP if windowed else 0.0):
        views: dict[str, list[View]] = {slot: [] for slot in clips}
        for slot, clip in clips.items():
            with costs.timing(f"describe {slot}"):
                for number, own in clip.tracks.items():
                    views[slot] += [replace(view, track=number) for view in describers[slot].describe_query(own)]
        yield Window(clip.span, views, clip.damage)


def stored_windows(described: Described, config: Config) -> Iterator[Window]:
    """A reference's stored descriptions as a query, in windows that are ready to search."""
    describers = config.describers
    views: dict[str, list[View]] = {slot: [] for slot in describers}
    for slot, number, description in described.entries():
        if slot in describers:
            views[slot] += [replace(view, track=number) for view in describers[slot].stored_views(description)]
    start = 0.0
    while config.search.windowed and start + CLIP_SECONDS + WINDOW_OVERLAP < described.seconds:
        yield Window(Span(start, start + CLIP_SECONDS + WINDOW_OVERLAP), views)
        start += CLIP_SECONDS
    yield Window(Span(start, described.seconds), views)


def _decoded(
    source: Source, needs: Mapping[str, Needs], costs: Costs, part: Span, overlap: float
) -> Iterator[dict[str, Clip]]:
    reading = source.clips(needs, part, overlap)
    while True:
        with costs.timing("decode"):
            clips = next(reading, None)
        if clips is None:
            return
        yield clips
