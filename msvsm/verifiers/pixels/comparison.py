"""Every frame of a stretch of the query against every frame of a stretch of the reference, pixel by pixel."""

from __future__ import annotations

from typing import Self

import numpy as np

from msvsm.descriptions.base import Floats, Indices
from msvsm.timing.sampling import nearest, spacing_of
from msvsm.verifiers.base import Anchors
from msvsm.verifiers.localisation import Comparison, Verdict
from msvsm.verifiers.pixels.decision import LAGS, Changes, Lagged, activity, judge
from msvsm.verifiers.pixels.registration import Registration
from msvsm.verifiers.pixels.thumbnails import Thumbnails

_EXACT_LOOK = 0.93  # a better homography has little to add to this
_REFIT_PAIRS = 8
_CALMER = 0.9


class PictureComparison(Comparison):
    reach = 0.6
    may_be_still = True

    def __init__(self, query: Thumbnails, ref: Thumbnails, registration: Registration, *, by_changes: bool) -> None:
        self.query_times, self.ref_times = query.times, ref.times
        self.mirrored, self.inset = registration.mirrored, registration.inset
        self._query, self._ref, self._registration, self._by_changes = query, ref, registration, by_changes
        self._known = registration.grid.detail(ref.frames)
        known = self._known.reshape(len(ref.frames), -1)
        seen = registration.grid.detail(query.frames, registration.homography).reshape(len(query.frames), -1)
        # Any sum of products of frames, changes included, can be read from these three tables.
        self._looks, self._query_looks, self._ref_looks = seen @ known.T, seen @ seen.T, known @ known.T
        self.cuts = np.r_[0, _energy(self._query_looks, np.arange(len(seen) - 1), np.arange(1, len(seen))) / 2]

    def anchors(self) -> Anchors:
        """Where each of the reference's frames, and each of its changes, fits the query best."""
        rows, cols = np.arange(len(self.query_times)), np.arange(len(self.ref_times))
        looks = self._looks.clip(0)
        surfaces = [(looks - np.quantile(looks, 0.75, axis=1, keepdims=True), rows)]
        if self._by_changes:
            earlier = nearest(self.query_times, self.query_times - spacing_of(self.ref_times, 1))
            steps = self._changes(earlier[:, None], rows[:, None], np.maximum(cols - 1, 0), cols)
            agreement = steps.agreement * (looks > 0.2)
            surfaces += [(agreement, rows), (-agreement, earlier)]  # a copy played backwards changes the opposite way
        found = []
        for surface, its_rows in surfaces:
            least = np.maximum(0.7 * surface.max(axis=0), 0.5 * surface.max(axis=1, keepdims=True)).clip(0.12)
            peaks = (surface >= least) & (surface >= np.roll(surface, 1, 0)) & (surface > np.roll(surface, -1, 0))
            row, col = np.nonzero(peaks)
            found.append((self.query_times[its_rows[row]], self.ref_times[col], surface[row, col].astype(float) ** 2))
        return Anchors(*map(np.concatenate, zip(*found, strict=True)))

    def fit(self, rows: Indices, cols: Indices) -> Floats:
        fit = self._looks[rows, cols].clip(0)
        agreement = np.ones_like(fit)
        for lag in LAGS[:2] if self._by_changes else []:
            agreement[..., lag:] += self._steps(rows, cols, lag).agreement / 2
        return fit * agreement

    def presence(self, rows: Indices, cols: Indices) -> Floats:
        looks = self._looks[rows, cols]
        least = np.clip(0.45 * _best_stretch(looks), 0.15, 0.3)
        least += 0.15 * (self._registration.homography.ndim > 2)  # a homography of its own flatters any frame
        presence = np.clip((looks - least) / (0.6 * least), -1, 1)
        steps = self._steps(rows, cols)
        if self._by_changes and (level := _best_stretch(steps.agreement)) > 0.5:
            # Where changes agree so well elsewhere, one that the query lacks means that it has left this line.
            lacking = activity(steps.ref) * np.clip(1 - steps.agreement / (0.3 * level), 0, 1)
            presence = np.minimum(presence, 1 - 1.6 * np.minimum(np.r_[1, lacking], np.r_[lacking, 1]))
        query_blank, ref_blank = self._query_looks[rows, rows] == 0, self._ref_looks[cols, cols] == 0
        return np.where(query_blank & ref_blank, 0.02, np.where(query_blank | ref_blank, -0.2, presence))

    def verdict(self, rows: Indices, cols: Indices) -> Verdict:
        shown = (self._query_looks[rows, rows] > 0) & (self._ref_looks[cols, cols] > 0)
        rows, cols = rows[shown], cols[shown]
        if len(rows) < 3:
            return Verdict(0.0)
        lags = [lag for lag in LAGS if self._by_changes and 2 * lag <= len(rows)]
        changes = [Lagged(lag, self._steps(rows, cols, lag), self._chance(rows, cols, lag)) for lag in lags]
        return judge(self._looks[rows, cols], changes, self._registration.grid.mask.sum())

    def refitted(self, rows: Indices, cols: Indices) -> Self | None:
        spread = np.unique(np.linspace(0, len(rows) - 1, _REFIT_PAIRS).astype(int))
        rows, cols, (homography, grid, *_) = rows[spread], cols[spread], self._registration
        look = self._looks[rows, cols].mean()
        if look > _EXACT_LOOK or homography.ndim > 2:
            return None
        # While a camera pans, a wrong offset and a wrong homography can hide each other, so both are varied.
        frames = (self._query.frames.take(rows + late, axis=0, mode="clip") for late in (0, -2, 2))
        fits = (grid.aligned(some, homography, self._known[cols], steps=5, free=True) for some in frames)
        homography, looks = max(fits, key=lambda fit: fit[1].mean())
        return self._under(self._registration._replace(homography=homography)) if looks.mean() > look + 0.02 else None

    def steadied(self, cols: Indices) -> Self | None:
        frames, registration = self._query.frames, self._registration._replace(grid=self._registration.grid.inner())
        grid, coarse = registration.grid, registration.grid.coarser()
        targets = grid.detail(self._ref.frames)[cols]
        homographies = grid.shifted(frames, registration.homography, targets)
        homographies, _ = coarse.aligned(
            frames, homographies, coarse.detail(self._ref.frames)[cols], steps=3, free=False
        )
        homographies, _ = grid.aligned(frames, homographies, targets, steps=4, free=True)
        steadied = self._under(registration._replace(homography=homographies))
        # Undoing a shake calms the query. Warps that add motion are only chasing the reference's own.
        return steadied if np.median(steadied._jolts()) < _CALMER * np.median(self._jolts()) else None

    def _under(self, registration: Registration) -> Self:
        return type(self)(self._query, self._ref, registration, by_changes=self._by_changes)

    def _jolts(self) -> Floats:
        rows = np.arange(len(self.query_times))
        return _energy(self._query_looks, rows[:-2], rows[2:])

    def _chance(self, rows: Indices, cols: Indices, lag: int) -> float:
        """How far the changes agree when the reference is taken at other moments."""
        count = len(self.ref_times)
        moved = (cols + np.arange(lag + 2, count - lag - 1, 1 + count // 60)[:, None]) % count
        if not len(moved):
            return 1.0
        agreement = self._changes(rows[:-lag], rows[lag:], moved[:, :-lag], moved[:, lag:]).agreement
        return float(np.sqrt(np.mean(agreement.mean(axis=1) ** 2)))

    def _steps(self, rows: Indices, cols: Indices, lag: int = 1) -> Changes:
        return self._changes(rows[..., :-lag], rows[..., lag:], cols[:-lag], cols[lag:])

    def _changes(self, a: Indices, b: Indices, c: Indices, d: Indices) -> Changes:
        """The query's change from `a` to `b` beside the reference's from `c` to `d`."""
        shared = self._looks[b, d] - self._looks[b, c] - self._looks[a, d] + self._looks[a, c]
        return Changes(_energy(self._query_looks, a, b), _energy(self._ref_looks, c, d), shared)


def _energy(products: Floats, a: Indices, b: Indices) -> Floats:
    return (products[a, a] + products[b, b] - 2 * products[a, b]).clip(0)


def _best_stretch(values: Floats, length: int = 5) -> float:
    return float(np.convolve(values, np.ones(length)).max() / min(length, len(values)))
