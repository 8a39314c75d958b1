"""The frames along an alignment, paired on the finest grid that both videos allow."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.verifiers.localisation import Pairs
from msvsm.verifiers.pixels.comparison import FrameComparison
from msvsm.verifiers.pixels.grid import Grid, Values, correlation
from msvsm.verifiers.pixels.measures import Aligned
from msvsm.verifiers.pixels.refinement import refined
from msvsm.verifiers.pixels.thumbnails import Thumbnails, contrasts

_FITTED_PAIRS = 6
_MOTION, _CUT = 0.03, 0.5  # the unlikeness of two frames between which they are blended


class FinePairing:
    """The homography is made exact on some first `pairs`. A frame's detail is worked out once, when first needed."""

    def __init__(
        self, query: Thumbnails, ref: Thumbnails, comparison: FrameComparison, grid: Grid, start: Floats, pairs: Pairs
    ) -> None:
        self._query, self._ref, self._comparison, self._grid = query, ref, comparison, grid
        self._known = _Details(len(ref.times), grid, lambda cols: grid.detail(ref.frames[cols]))
        rows, cols = pairs.spread(_FITTED_PAIRS)
        homography, _ = refined(grid, query.frames[rows], start, self._known[cols], 3, free=False)
        self._seen = _Details(len(query.times), grid, lambda rows: grid.detail(query.frames[rows], homography))

    def aligned(self, alignment: Alignment, span: Span) -> Aligned:
        """The pairs in `span` of the query."""
        comparison = self._comparison
        rows, cols = comparison.pairs(alignment, span)
        late = alignment.query_time(comparison.ref_times[cols]) - comparison.query_times[rows]
        # Where the query has the fewer frames, each is paired only with its own nearest.
        order = np.lexsort((np.abs(late), rows))
        kept = np.sort(order[np.unique(rows[order], return_index=True)[1]])
        rows, cols, late = rows[kept], cols[kept], late[kept]
        seen = self._seen[rows]
        # Blended from the two frames around each moment, so that it matters little which frames either side sampled.
        others = (rows + np.sign(late).astype(int)).clip(0, len(comparison.query_times) - 1)
        steps = comparison.cuts[np.maximum(rows, others)]
        blends = (steps > _MOTION) & (steps < _CUT) & seen.any(axis=(1, 2))
        share = (np.abs(late) / comparison.query_step).clip(0, 0.5) * blends
        seen += share[:, None, None].astype(np.float32) * (self._seen[others] - seen)
        seen /= np.sqrt(correlation(seen, seen))[:, None, None] + np.float32(1e-9)
        spreads = np.array([contrasts(self._query.frames[rows]), contrasts(self._ref.frames[cols])])
        times = comparison.query_times[rows], comparison.ref_times[cols]
        return Aligned(*times, seen, self._known[cols], self._grid.mask, spreads, np.abs(late), moving=False)


class _Details:
    def __init__(self, count: int, grid: Grid, work_out: Callable[[Indices], Values]) -> None:
        self._details, self._done = np.empty((count, *grid.shape), np.float32), np.zeros(count, bool)
        self._work_out = work_out

    def __getitem__(self, frames: Indices) -> Values:
        if len(new := np.unique(frames[~self._done[frames]])):
            self._details[new], self._done[new] = self._work_out(new), True
        return self._details[frames]
