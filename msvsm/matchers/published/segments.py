"""From a method that finds the best run of matchings to every copied segment of a pair of videos."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Floats, Indices
from msvsm.matchers.base import Matcher, Pair, Path, Probe
from msvsm.matchers.published.matchings import Matchings, Scale
from msvsm.records import Span
from msvsm.support.scores import WHOLE_REPEAT, score_of
from msvsm.timing.sampling import on_grid

_STILL = 0.8  # a run is still if its samples keep this share of their similarity when paired out of step
_SAMPLES_FOR_STILLNESS = 24


class _Copy(NamedTuple):
    span: Span  # of the query
    to_beat: float  # the similarity that a second source for the same stretch must pass


def verdict(strength: float) -> tuple[float, bool]:
    """A path's score, and whether it is accepted."""
    return score_of(strength), score_of(strength) > 0.5


class RunMatcher(Matcher, ABC):
    """Takes the best run of matchings, judges it by its length and similarity, and repeats on what is left."""

    step_seconds: float = Field(1.0, gt=0, le=60)
    """Seconds between the samples that are aligned."""
    top: int = Field(10, ge=1, le=1000)
    """T: the most samples of one reference kept for a query sample; at the coarse scale, also the most references."""
    floor: float = Field(0.05, ge=0, lt=1)
    """The similarity that two samples must pass to be a matching at all."""
    threshold: float = Field(0.1, gt=0, le=1)
    """θ1: the similarity that a segment must pass to be a copy, among up to an hour of references."""
    threshold_growth: float = Field(0.0, ge=0, le=1)
    """Past an hour, the odds of θ1 grow as the collection's hours to this power, which keeps false alarms as rare."""
    least_matchings: int = Field(6, ge=1, le=10_000)
    """ζ1: the fewest matchings in a copy. A video with fewer samples must match in all of them, and in two."""
    padding: float = Field(10.0, gt=0, le=3600)
    """Seconds around the lookup's hits within which samples are compared."""

    @abstractmethod
    def _best_run(self, matchings: Matchings) -> tuple[Indices, Indices]:
        """The matchings of the best alignment, in order of time, and the part of them that is one segment."""

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = probe.rows[on_grid(probe.times[probe.rows], self.step_seconds)]
        for ref, hits in probe.look_up(rows, "lookup").items():
            if hits.score.max() > self.floor:
                pair = probe.pair(ref)
                scale = Scale(probe, pair, rows, on_grid(pair.ref_times, self.step_seconds), "aligned")
                yield from self._segments(scale, Matchings.of(probe, pair, hits[hits.score > self.floor]), {})

    def threshold_among(self, seconds: float) -> float:
        """θ1 for a collection of this length."""
        growth = max(1.0, seconds / 3600) ** self.threshold_growth
        return float(self.threshold * growth / (1 + self.threshold * (growth - 1)))

    def _sharpened(self, path: Path, run: Matchings, probe: Probe, pair: Pair) -> Path:
        """An accepted path with more exact edges, for a matcher that has a finer scale."""
        return path

    def _segments(self, scale: Scale, near: Matchings | None, steps: dict[str, Floats]) -> list[Path]:
        """Every run that is long enough or, failing that, the best of the short ones."""
        left = scale.matchings(self.top, self.floor, near, self.padding)
        needed = self._needed(scale.probe, scale.pair)
        copies: list[_Copy] = []
        found, short = [], []
        while len(left):
            chain, part = self._best_run(left)
            run = left[part]
            path = self._judged(scale, run, needed, steps | {scale.step: run.times})
            if len(run) < needed:
                short.append(path)
                if len(chain) < needed:
                    break
                left = left[np.setdiff1d(np.arange(len(left)), chain)]  # a sparse chain of noise can hide a dense one
                continue
            similarity = float(run.weights.mean())
            if not any(_is_lookalike(path.query_span, similarity, copy) for copy in copies):
                if path.accepted:
                    out_of_step = _similarity_out_of_step(scale, run)
                    path = replace(path, still=out_of_step > _STILL * similarity)
                    path = self._sharpened(path, run, scale.probe, scale.pair)
                    copies.append(_Copy(path.query_span, np.inf if path.still else (similarity + out_of_step) / 2))
                found.append(path)
            left = left[~_inside(left, path, self.step_seconds)]
        return found or sorted(short, key=lambda path: -path.score)[:1]

    def _needed(self, probe: Probe, pair: Pair) -> int:
        """ζ1, or fewer where one of the videos is too short to have so many samples."""
        shorter = min(probe.span.seconds, pair.ref_seconds)
        return min(self.least_matchings, max(2, int(shorter / self.step_seconds)))

    def _strength(self, probe: Probe, similarity: float, length: int, needed: int) -> float:
        """Above 1 where equation 3 holds."""
        strength = similarity / self.threshold_among(probe.collection_seconds)
        return strength if length >= needed else min(1, strength) * length / needed

    def _judged(self, scale: Scale, run: Matchings, needed: int, steps: dict[str, Floats]) -> Path:
        """The segments' similarity is normalised as in equation 5."""
        spans = run.spans(self.step_seconds / 2, self.step_seconds / 2)
        samples = max(len(run), min(map(len, scale.within(*spans))))
        strength = self._strength(scale.probe, float(run.weights.sum()) / samples, len(run), needed)
        return Path(scale.pair.ref, *spans, *verdict(strength), steps=steps)


def _is_lookalike(span: Span, similarity: float, copy: _Copy) -> bool:
    """Whether a run gives a second source for a copy's stretch of the query, without repeating all of it clearly."""
    shared = span.overlap(copy.span)
    return shared > span.seconds / 2 and (similarity <= copy.to_beat or shared < WHOLE_REPEAT * copy.span.seconds)


def _similarity_out_of_step(scale: Scale, run: Matchings) -> float:
    """How alike the run's samples are when paired out of step: what its scene scores without being a copy."""
    middle = run[max(0, len(run) - _SAMPLES_FOR_STILLNESS) // 2 :][:_SAMPLES_FOR_STILLNESS]
    return float(np.median(scale.similarity(middle.rows, np.unique(middle.cols))))


def _inside(matchings: Matchings, path: Path, margin: float) -> np.ndarray:
    first, last = np.transpose([path.query_span, path.ref_span.padded(margin)])
    return ((matchings.times >= first) & (matchings.times <= last)).all(axis=1)
