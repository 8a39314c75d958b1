"""Multiscale video sequence matching, after Yang, Tian and Huang (2018)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from msvsm.detectors.base import Floats, Indices
from msvsm.matchers.base import Pair, Path, Probe
from msvsm.matchers.published.matchings import Matchings, Scale
from msvsm.matchers.published.multiscale.coarse import coarse_similarity, one_a_cell, shortlisted
from msvsm.matchers.published.multiscale.fine import final_similarity, scan
from msvsm.matchers.published.multiscale.middle import densest, lams
from msvsm.matchers.published.segments import RunMatcher, verdict
from msvsm.records import Span
from msvsm.support.scores import score_of
from msvsm.timing.sampling import by_shots, on_grid

_CENTRE, _CENTRE_AND_ENDS = (0.5,), (0.0, 0.5, 1.0)
_JUST_ACCEPTED = 1.01  # a strength


class _Candidate(NamedTuple):
    hits: Matchings
    paired: Matchings  # by the maximum weight matching
    similarity: float


class Multiscale(RunMatcher):
    """The coarse scale picks candidates, the middle scale judges them, and the fine scale finds a copy's edges."""

    coarse: bool = True
    """Pick candidates at the coarse scale. Without it, the middle scale compares every reference whole."""
    middle: bool = True
    """Judge candidates at the middle scale. Without it, θ1 and ζ1 are applied to the coarse matching."""
    fine: bool = True
    """Scan for a copy's edges. Without it, they are half a step past its first and last matchings."""
    sampling: Literal["uniform", "shots"] = "uniform"
    """With "shots", the coarse scale takes each shot's centre and the middle scale its ends too (pictures only)."""
    slide: bool = False
    """A reference's middle sample stands for the best of the fine samples up to the next, whatever the copy's phase."""
    coarse_seconds: float = Field(5.0, gt=0, le=600)
    """Seconds between the query's coarse samples; with "shots", the longest shot."""
    step_seconds: float = Field(5 / 3, gt=0, le=60)
    """Seconds between middle samples."""
    fine_seconds: float = Field(1 / 3, gt=0, le=60)
    """Seconds between fine samples."""
    coarse_floor: float = Field(0.02, ge=0, lt=1)
    """The similarity that two coarse samples must pass to be a hit at all."""
    coarse_threshold: float = Field(0.02, ge=0, le=1)
    """θ0: the coarse similarity that a candidate must pass."""
    tau: float = Field(7.0, gt=0, le=3600)
    """τ: the greatest distance, in seconds, between neighbouring matchings of one segment."""
    fine_threshold: float = Field(0.05, gt=0, le=1)
    """θ2: the similarity below which the scan stops."""
    scan_window: float = Field(2.0, gt=0, le=60)
    """Seconds ahead of an edge that the scan compares."""
    scan_step: float = Field(1 / 3, ge=0.01, le=60)
    """Δt: seconds by which the scan moves an edge."""

    @model_validator(mode="after")
    def _has_a_judge(self) -> Self:
        if not (self.coarse or self.middle):
            raise ValueError("the coarse and middle scales cannot both be off")
        return self

    def for_retrieval(self) -> Self:
        return self.model_copy(update={"fine": False})

    def finest_step(self) -> float:
        return self.fine_seconds if self.fine or self.sampling == "shots" else self.step_seconds

    def match(self, probe: Probe) -> Iterator[Path]:
        rows = self._query_samples(probe, self.step_seconds, _CENTRE_AND_ENDS)
        if not self.coarse:
            for pair in probe.pairs():
                yield from self._segments(self._middle_scale(probe, pair, rows), None, {})
            return
        found = probe.look_up(self._query_samples(probe, self.coarse_seconds, _CENTRE))
        for ref, hits in shortlisted(found, self.top, self.coarse_floor, sure=self.threshold).items():
            pair = probe.pair(ref)
            candidates = list(self._candidates(Matchings.of(probe, pair, hits)))
            if not self.middle:
                yield from (self._by_coarse_alone(probe, pair, candidate) for candidate in candidates)
            elif candidates:
                near = Matchings.joined(candidate.hits for candidate in candidates)
                paired = Matchings.joined(candidate.paired for candidate in candidates)
                yield from self._segments(self._middle_scale(probe, pair, rows), near, {"coarse": paired.times})

    def _segments(self, scale: Scale, near: Matchings | None, steps: dict[str, Floats]) -> list[Path]:
        """Copies that the scan has brought within τ of each other, at one offset, are one copy."""
        paths = super()._segments(scale, near, steps)
        copies: list[Path] = []
        for path in sorted((path for path in paths if path.accepted), key=lambda path: path.query_span):
            earlier = next((n for n, copy in enumerate(copies) if self._runs_on(copy, path)), None)
            if earlier is None:
                copies.append(path)
            else:
                copies[earlier] = _joined(copies[earlier], path)
        return copies + [path for path in paths if not path.accepted]

    def _runs_on(self, first: Path, second: Path) -> bool:
        gaps = second.query_span.start - first.query_span.end, second.ref_span.start - first.ref_span.end
        return abs(gaps[0] - gaps[1]) <= self.step_seconds and (gaps[0] <= 0 or math.hypot(*gaps) <= self.tau)

    def _candidates(self, hits: Matchings) -> Iterator[_Candidate]:
        """Equation 1: the groups of hits that pass θ0."""
        for group in one_a_cell(hits, self.coarse_seconds).strongest(self.top).split(2 * self.padding):
            similarity, paired = coarse_similarity(group, self.coarse_seconds)
            if similarity > self.coarse_threshold:
                yield _Candidate(group, paired, similarity)

    def _by_coarse_alone(self, probe: Probe, pair: Pair, candidate: _Candidate) -> Path:
        _, paired, similarity = candidate
        spans = paired.spans(self.coarse_seconds / 2, self.coarse_seconds / 2)
        worth = round(len(paired) * self.coarse_seconds / self.step_seconds)  # in middle samples
        strength = self._strength(probe, similarity, worth, self._needed(probe, pair))
        path = Path(pair.ref, *spans, *verdict(strength), steps={"coarse": paired.times})
        return self._sharpened(path, paired, probe, pair) if path.accepted else path

    def _best_run(self, matchings: Matchings) -> tuple[Indices, Indices]:
        chain = lams(matchings.rows, matchings.cols, matchings.weights)
        return chain, chain[densest(matchings.times[chain], self.tau)]

    def _sharpened(self, path: Path, run: Matchings, probe: Probe, pair: Pair) -> Path:
        """Equation 11, and the similarity of those segments, which ranks the copy and cannot reject it."""
        if not self.fine:
            return path
        rows = probe.rows[on_grid(probe.times[probe.rows], self.fine_seconds)]
        scale = Scale(probe, pair, rows, on_grid(pair.ref_times, self.fine_seconds), "fine")
        first, last = np.transpose(run.spans(self.fine_seconds / 2, self.fine_seconds / 2))
        before = scan(scale, first, -self.scan_step, self.scan_window, self.fine_threshold)
        after = scan(scale, last, self.scan_step, self.scan_window, self.fine_threshold)
        query_span, ref_span = map(Span, before[-1].tolist(), after[-1].tolist())
        steps = path.steps | {"fine": np.concatenate([before[::-1], after])}
        similarity = final_similarity(scale, np.vstack([before[-1], run.times, after[-1]]))
        score = score_of(max(similarity / self.threshold_among(probe.collection_seconds), _JUST_ACCEPTED))
        return replace(path, query_span=query_span, ref_span=ref_span, score=score, steps=steps)

    def _middle_scale(self, probe: Probe, pair: Pair, rows: Indices) -> Scale:
        cols = self._samples(pair.ref_times, pair.ref_cuts, self.step_seconds, _CENTRE_AND_ENDS)
        finer = np.union1d(cols, on_grid(pair.ref_times, self.fine_seconds)) if self.slide else None
        return Scale(probe, pair, rows, cols, "middle", finer)

    def _query_samples(self, probe: Probe, step: float, places: tuple[float, ...]) -> Indices:
        rows = probe.rows
        return rows[self._samples(probe.times[rows], None if probe.cuts is None else probe.cuts[rows], step, places)]

    def _samples(self, times: Floats, cuts: np.ndarray | None, step: float, places: tuple[float, ...]) -> Indices:
        if self.sampling == "shots" and cuts is not None:
            return by_shots(times, cuts, self.coarse_seconds, places)
        return on_grid(times, step)


def _joined(first: Path, second: Path) -> Path:
    query_span = Span(first.query_span.start, max(first.query_span.end, second.query_span.end))
    ref_span = Span(first.ref_span.start, max(first.ref_span.end, second.ref_span.end))
    score = np.average([first.score, second.score], weights=[first.query_span.seconds, second.query_span.seconds])
    own = (step for step in first.steps if step != "coarse")
    steps = first.steps | {step: np.concatenate([first.steps[step], second.steps[step]]) for step in own}
    still = first.still and second.still
    return replace(first, query_span=query_span, ref_span=ref_span, score=float(score), still=still, steps=steps)
