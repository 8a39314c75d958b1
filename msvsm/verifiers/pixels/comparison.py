"""Every frame of a stretch of the query against every frame of a stretch of the reference, on a coarse grid.

This is for finding alignments. Whether one is a copy is for `decision` to say, from a closer look.
"""

from __future__ import annotations

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.loops.comparing import agree_steps, fit_pairs
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import nearest
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors
from msvsm.verifiers.localisation import Comparison, Pairs, rises
from msvsm.verifiers.pixels.grid import Grid
from msvsm.verifiers.pixels.refinement import refined, with_perspective
from msvsm.verifiers.pixels.thumbnails import Thumbnails

_NOISE = 0.0002, 0.003  # energies of a change between frames that are mostly the codecs': if calm, if busy
_EXACT, _WORTH_REFITTING = 0.93, 0.02  # a correlation that no homography improves, and a gain that is worth the work
_REFIT_PAIRS, _LATE = 8, np.array([0, -2, 2])  # and frames of the query
_ALIKE = 0.2  # the correlation of two frames from which their changes are worth comparing
_PEAK_OF_COLUMN, _PEAK_OF_ROW, _LOWEST_PEAK = 0.7, 0.5, 0.12  # an anchor's shares of the best beside it, and its least
_PRESENT_SHARE, _PRESENT_LIMITS = 0.45, (0.15, 0.3)  # of the best correlation along an alignment, that a stretch needs
_LONGEST_ABSENCE, _LEAST_PRESENCE = 1.5, 0.4  # seconds
PROMINENCE = 8  # measures
_NEAR_DELAYS = np.array([-0.25, 0.25, -0.6, 0.6])  # seconds, at which a true alignment fits worse already
_OTHER_MOMENT, _FURTHEST_RIVAL, _RIVAL_PAIRS, _MOSTLY = 0.9, 12.0, 30, 0.8
_STILL_SAMPLES, _STILL_TIE = 100, 0.98  # that offsets in a still scene are tried on, and the share that equals the best
_SAME_LIKENESS = 0.003


class FrameComparison(Comparison):
    """Correlations of frames under one homography. With `by_changes`, a fit also counts how alike they change."""

    def __init__(self, query: Thumbnails, ref: Thumbnails, grid: Grid, homography: Floats, *, by_changes: bool) -> None:
        super().__init__(query.times, ref.times)
        self._query, self._grid, self._homography, self._by_changes = query, grid, homography, by_changes
        self._known = grid.detail(ref.frames)
        known = self._known.reshape(len(ref.frames), -1)
        seen = grid.detail(query.frames, homography).reshape(len(query.frames), -1)
        # Any sum of products of frames, changes included, can be read from these three tables.
        self._across, of_query, of_ref = seen @ known.T, _energies(seen), _energies(known)
        self._blank = np.all(seen == 0, axis=1), np.all(known == 0, axis=1)
        steps = np.diagonal(of_ref, 1)
        self.ref_steps = np.r_[0, steps / 2]  # like `cuts`, each frame's unlikeness to the one before
        self._tables = self._across, of_query, of_ref, float(np.clip(np.median(steps) / 2, *_NOISE))
        self.cuts = np.r_[0, np.diagonal(of_query, 1) / 2]

    def fit(self, rows: Indices, cols: Indices) -> Floats:
        lines = [np.ascontiguousarray(side if side.ndim > 1 else side[None]) for side in (rows, cols)]
        fits = np.empty((cols if cols.ndim > rows.ndim else rows).shape, np.float32)
        fit_pairs(*self._tables, self._by_changes, *lines, fits if fits.ndim > 1 else fits[None])
        return fits

    def anchors(self) -> Anchors:
        """Where each of the reference's frames, and each of its changes, fits the query best."""
        rows = np.arange(len(self.query_times))
        alike = self._across.clip(0)
        surfaces = [(alike - np.quantile(alike, 0.75, axis=1, keepdims=True), rows)]
        if self._by_changes:
            earlier = nearest(self.query_times, self.query_times - self.ref_step)
            steps = np.empty_like(alike)
            agree_steps(*self._tables, earlier, steps)
            steps *= alike > _ALIKE
            surfaces += [(steps, rows), (-steps, earlier)]  # a copy played backwards changes the opposite way
        found = []
        for surface, its_rows in surfaces:
            least = np.maximum(_PEAK_OF_COLUMN * surface.max(axis=0), _PEAK_OF_ROW * surface.max(axis=1, keepdims=True))
            peaks = (surface >= np.roll(surface, 1, 0)) & (surface > np.roll(surface, -1, 0))
            row, col = np.nonzero(peaks & (surface >= least.clip(_LOWEST_PEAK)))
            # A moment that fits many others, as a talking head's does, says little about any.
            scores = surface[row, col].astype(float) ** 2 / np.sqrt(np.bincount(col)[col])
            found.append((self.query_times[its_rows[row]], self.ref_times[col], scores))
        return Anchors(*map(np.concatenate, zip(*found, strict=True)))

    def stretches(self, alignment: Alignment) -> list[Span]:
        """Where along the alignment the two look alike at all."""
        rows, cols = self.pairs(alignment)
        if len(cols) < 2:
            return []
        alike, times = self._across[rows, cols], alignment.query_time(self.ref_times[cols])
        best = np.convolve(alike, np.ones(3)).max() / min(3, len(alike))
        least = np.clip(_PRESENT_SHARE * best, *_PRESENT_LIMITS)
        blank = self._blank[0][rows] & self._blank[1][cols]
        step = self.ref_step / abs(alignment.speed)
        gains = np.where(blank, 0.02, np.clip(alike / least - 1, -1, 1)) * step
        found = rises(gains, _LONGEST_ABSENCE, _LEAST_PRESENCE)
        return [Span(*sorted(times[[first, last]].tolist())).padded(step / 2) for first, last in found]

    def prominence(self, alignment: Alignment, span: Span) -> list[float]:
        """How an alignment's fit stands out from the fits of the same frames at other offsets: 8 measures."""
        rows, cols = self.pairs(alignment, span)
        middle = slice(max(0, (len(cols) - _RIVAL_PAIRS) // 2), (len(cols) + _RIVAL_PAIRS) // 2 + 1)
        rows, cols = rows[middle], cols[middle]
        if not len(cols):
            return [0.0] * PROMINENCE
        times, own = alignment.query_time(self.ref_times[cols]), self.fit(rows, cols).mean()
        near = self.fit(nearest(self.query_times, times + _NEAR_DELAYS[:, None]), cols).mean(axis=1)
        others = []
        delays = np.arange(_OTHER_MOMENT, _FURTHEST_RIVAL, self.query_step)
        for moved in times + delays[:, None], times - delays[:, None]:
            moved = moved[within(moved, self.shown).mean(axis=1) > _MOSTLY]
            others.append(self.fit(nearest(self.query_times, moved), cols).mean(axis=1))
        shifts = np.arange(round(_OTHER_MOMENT / self.ref_step) or 1, _FURTHEST_RIVAL / self.ref_step, dtype=int)
        for shifted in cols + shifts[:, None], cols - shifts[:, None]:
            shifted = shifted[(shifted.min(axis=1) >= 0) & (shifted.max(axis=1) < len(self.ref_times))]
            others.append(self.fit(rows, shifted).mean(axis=1))
        rivals = np.concatenate(others)
        best, usual, spread = (rivals.max(), np.median(rivals), rivals.std()) if len(rivals) else (own, own, 0)
        sharpness = own - near.reshape(2, 2).max(axis=1)
        return [
            own,
            *sharpness,
            own - best,
            own - usual,
            np.arcsinh((own - usual) / (spread + 0.02)),
            spread,
            np.log1p(len(rivals)),
        ]

    def best_at_normal_speed(self, span: Span) -> Alignment:
        """Of all offsets, the one at which `span` of the query fits best. Votes miss it where little moves."""
        times = np.arange(*span.clipped(self.shown), self.ref_step)[: min(_STILL_SAMPLES // 2, len(self.ref_times))]
        cols = np.arange(len(self.ref_times) - len(times) + 1)[:, None] + np.arange(len(times))
        phases = np.arange(0, self.ref_step - 1e-3, self.query_step)
        rows = (nearest(self.query_times, times + phase) for phase in phases)
        fits = np.array([self.fit(own, cols).sum(axis=1) for own in rows])
        phase, first = np.unravel_index(fits.argmax(), fits.shape)
        return Alignment(float(self.ref_times[first] - span.clipped(self.shown).start - phases[phase]), 1.0)

    def longest_fit(self) -> Alignment:
        """For a still scene: the offset at which most of the two looks alike, the nearest to zero among equals."""
        cols = np.arange(0, len(self.ref_times), 1 + len(self.ref_times) // _STILL_SAMPLES)
        first, last = self.ref_times[0] - self.shown.end, self.ref_times[-1] - self.shown.start
        offsets = np.arange(np.floor(first / self.ref_step), last / self.ref_step) * self.ref_step
        wanted = self.ref_times[cols] - offsets[:, None]
        fits = (self.fit(nearest(self.query_times, wanted), cols) * within(wanted, self.shown)).sum(axis=1)
        return Alignment(float(min(offsets[fits >= _STILL_TIE * fits.max()], key=abs)), 1.0)

    def centred(self, alignment: Alignment, span: Span) -> Alignment:
        """For an excerpt of a still scene: the middle of the offsets that fit as well, which errs the least."""
        rows, cols = self.pairs(alignment, span)
        if not len(cols):
            return alignment
        shifts = np.arange(-cols[0], len(self.ref_times) - cols[-1])
        fits = self._across[rows, cols + shifts[:, None]].mean(axis=1)
        worse = shifts[fits < fits[cols[0]] - _SAME_LIKENESS]
        earliest, latest = worse[worse < 0].max(initial=shifts[0] - 1), worse[worse > 0].min(initial=shifts[-1] + 1)
        return alignment._replace(offset=alignment.offset + int((earliest + latest) / 2) * self.ref_step)

    def correlations(self, pairs: Pairs) -> Floats:
        return self._across[pairs]

    def likeness(self, pairs: Pairs) -> float:
        """The mean correlation of these pairs."""
        return float(self.correlations(pairs).mean())

    def better_homography(self, pairs: Pairs, least: float) -> tuple[Floats, float] | None:
        """One that fits these pairs clearly better, and at `least` so well, with its mean correlation."""
        rows, cols = pairs = pairs.spread(_REFIT_PAIRS)
        if (alike := self.likeness(pairs)) > _EXACT:
            return None
        # While a camera pans, a wrong offset and a wrong homography can hide each other, so both are varied.
        frames, targets = self._query.frames.take(rows + _LATE[:, None], axis=0, mode="clip"), self._known[cols]
        tried = [refined(self._grid, some, self._homography, targets, 4, free=False) for some in frames]
        best = int(np.argmax([fits.mean() for _, fits in tried]))
        homography, fits = with_perspective(self._grid, frames[best], tried[best], targets, 4)
        return (homography, float(fits.mean())) if fits.mean() > max(alike + _WORTH_REFITTING, least) else None


def _energies(frames: Floats) -> Floats:
    """The energy of the change between every two frames."""
    table = frames @ frames.T
    lengths = np.diagonal(table).copy()
    table *= -2
    table += lengths
    table += lengths[:, None]
    return np.maximum(table, 0, out=table)
