"""Pairs of similar samples between a query and one reference, and where to look for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from msvsm.descriptions.ragged import ranges, starts_of
from msvsm.detectors.base import Floats, Hits, Indices, Similarity
from msvsm.matchers.base import Pair, Probe
from msvsm.records import Span

_LONGEST_PIECE = 120.0  # seconds of the query compared at once, so that cost grows with a copy's length alone
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Matchings:
    """The query's sample `rows[n]`, at `times[n, 0]`, is like the reference's `cols[n]`, at `times[n, 1]`."""

    rows: Indices
    cols: Indices
    times: Floats
    weights: Floats

    @classmethod
    def of(cls, probe: Probe, pair: Pair, hits: Hits) -> Matchings:
        times = np.column_stack([probe.times[hits.rows], pair.ref_times[hits.cols] + hits.shift])
        return cls(hits.rows, hits.cols, times, hits.score)

    @classmethod
    def joined(cls, parts: Iterable[Matchings]) -> Matchings:
        empty = cls(np.empty(0, np.intp), np.empty(0, np.intp), np.empty((0, 2)), np.empty(0))
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in (empty, *parts)), strict=True)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Matchings:
        return Matchings(self.rows[which], self.cols[which], self.times[which], self.weights[which])

    def spans(self, before: float = 0.0, after: float = 0.0) -> tuple[Span, Span]:
        """From the first matching to the last, in the query and in the reference."""
        first, last = (self.times.min(axis=0) - before).tolist(), (self.times.max(axis=0) + after).tolist()
        return Span(first[0], last[0]), Span(first[1], last[1])

    def split(self, gap: float, side: int = 0) -> list[Matchings]:
        """The groups that lie over `gap` seconds apart in the query (side 0) or the reference (side 1)."""
        order = np.argsort(self.times[:, side], kind="stable")
        breaks = np.flatnonzero(np.diff(self.times[order, side]) > gap) + 1
        return [self[group] for group in np.split(order, breaks) if len(group)]

    def strongest(self, top: int) -> Matchings:
        """At most `top` for each query sample."""
        ranked = self[np.lexsort((self.cols, -self.weights, self.rows))]
        return ranked[np.arange(len(ranked)) - ranked.rows.searchsorted(ranked.rows) < top]


@dataclass(frozen=True)
class Scale:
    """The samples of a query and a reference that one step of a matcher compares, and that step's name."""

    probe: Probe
    pair: Pair
    rows: Indices
    cols: Indices
    step: str
    finer: Indices | None = None  # if given, each of `cols` stands for the best of these from it up to the next

    @cached_property
    def times(self) -> tuple[Floats, Floats]:
        return self.probe.times[self.rows], self.pair.ref_times[self.cols]

    def within(self, query: Span, ref: Span) -> tuple[Indices, Indices]:
        query_times, ref_times = self.times
        return self.rows[slice(*query_times.searchsorted(query))], self.cols[slice(*ref_times.searchsorted(ref))]

    def similarity(self, rows: Indices, cols: Indices) -> Floats:
        return self.pair.similarity(rows, cols, self.step).score

    def matchings(self, top: int, floor: float, near: Matchings | None = None, padding: float = 0.0) -> Matchings:
        """Each query sample's `top` most similar, above `floor`: among all samples, or within `padding` of `near`."""
        found = []
        for rows, cols in [(self.rows, self.cols)] if near is None else self._surroundings(near, padding):
            for some in np.array_split(rows, 1 + len(rows) * len(cols) // _CELLS_AT_ONCE):
                score, shift = self._best_in_cells(some, cols)
                row, col = np.nonzero(score > floor)
                hits = Hits.of(some[row], cols[col], score[row, col], None if shift is None else shift[row, col])
                found.append(Matchings.of(self.probe, self.pair, hits).strongest(top))
        return Matchings.joined(found)

    def _best_in_cells(self, rows: Indices, cols: Indices) -> Similarity:
        """The similarity of `rows` and `cols`, where each column takes the best of the `finer` samples in its step."""
        if self.finer is None or not len(cols):
            return self.pair.similarity(rows, cols, self.step)
        first = self.finer.searchsorted(cols)
        counts = self.finer.searchsorted(np.append(self.cols, np.inf)[self.cols.searchsorted(cols) + 1]) - first
        compared = self.finer[ranges(first, counts)]
        score, shift = self.pair.similarity(rows, compared, self.step)
        cells = starts_of(counts)[:-1, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        best = cells[:, 0] + score[:, cells].argmax(axis=2)
        moved = self.pair.ref_times[compared[best]] - self.pair.ref_times[cols]
        if shift is not None:
            moved += np.take_along_axis(shift, best, axis=1)
        return Similarity(np.take_along_axis(score, best, axis=1), moved)

    def _surroundings(self, near: Matchings, padding: float) -> Iterator[tuple[Indices, Indices]]:
        """The rows and columns within `padding` of `near`, a piece of the query at a time."""
        for group in near.split(2 * padding):
            start, end = group.spans(padding, padding)[0]
            edges = np.linspace(start, end, 2 + int((end - start) / _LONGEST_PIECE))
            for piece in map(Span, edges[:-1], edges[1:]):
                close = group[np.abs(group.times[:, 0] - sum(piece) / 2) <= piece.seconds / 2 + padding]
                boxes = [self.within(piece, part.spans(padding, padding)[1]) for part in close.split(2 * padding, 1)]
                if boxes:
                    yield boxes[0][0], np.concatenate([cols for _, cols in boxes])
