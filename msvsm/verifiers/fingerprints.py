"""The verifier of sound: the bit errors between two runs of sub-fingerprints (Haitsma and Kalker, 2002)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from msvsm.descriptions.base import Describer, Description, Floats, Indices
from msvsm.descriptions.fingerprint import SILENT, STEP_SECONDS
from msvsm.descriptions.fingerprint_blocks import BLOCK, BlockDescriber, Blocks, Words, agreement
from msvsm.records import Span
from msvsm.timing.alignment import Alignment
from msvsm.verifiers.base import Absence, Finding, Pitch, Proposal, Verifier
from msvsm.verifiers.criteria import CRITERIA
from msvsm.verifiers.localisation import Comparison, along_voted_alignments, rises

_EVERY = BLOCK // 2  # frames overlap so much that every fourth of the reference's says all
_STEP = _EVERY * STEP_SECONDS
_LEVEL_SAMPLES = round(2 / _STEP)  # a copy's own fit is that of its best two seconds
_REACH = 0.15  # seconds by which hits may be off
_SCALE = 0.3  # of fit, that counts as a whole second of presence or absence
_SILENCE = -0.02  # what silence counts for: it bridges pauses, and extends no edge
_MUTED = -0.2  # and silence on one side alone, which may be a pause that a codec has emptied
_CLEAN = 0.5  # the fit of a copy that nothing drowns
_CORE = 0.75  # seconds of presence that make a part of a stretch sure
_DROP, _LEAST = 0.35, 0.15  # seconds of absence that end a stretch, and of presence that make one
_FRAGMENT, _SURE_FRAGMENT = 0.25, 0.7  # the strength that a stretch needs to be joined to another; one beyond chance
_AUDIBLE = 0.5  # the share of a stretch in which both must be heard, to say whether they differ
_LIP_SYNC = 0.35  # seconds by which sound may be out of step with its picture


class Fingerprints(BlockDescriber, Verifier):
    """Follows an alignment through the sub-fingerprints of both sounds, 86 to the second."""

    def can_read(self, detector: Describer) -> bool:
        return isinstance(detector, BlockDescriber)

    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        heard, window = Blocks(**query), proposal.window
        pitch = proposal.pose.number if isinstance(proposal.pose, Pitch) else heard.own_pitch
        times = np.r_[proposal.rivals.ref_times, proposal.alignment.ref_span(proposal.query_span)]
        ref_span = Span(times.min(), times.max()).padded(window.seconds * proposal.speeds.fastest)
        if not (sounds := _Sounds.of(heard, window, pitch, Blocks(**ref), ref_span)):
            return []
        # Haitsma's bits agree only within a few hundredths of a second, so a rough proposal is first made exact.
        exact = sounds.exact(proposal.alignment, proposal.query_span, proposal.tolerance)
        found = sounds.findings(exact, proposal.query_span, proposal)
        others = proposal.rivals.where(~exact.near(*proposal.rivals[:2], 1.0))
        if any(one.strength >= 1 for one in found):
            examine = partial(sounds.findings, proposal=proposal)
            found += along_voted_alignments(others, 2 * _REACH, proposal.speeds, examine)
        return found

    def absences(self, query: Description, ref: Description, alignment: Alignment, span: Span) -> list[Absence]:
        heard = Blocks(**query)
        sounds = _Sounds.of(heard, span, heard.own_pitch, Blocks(**ref), alignment.ref_span(span))
        return sounds.absences(sounds.exact(alignment, span, _LIP_SYNC)) if sounds else []


class _Sounds(Comparison):
    def __init__(self, query_times: Floats, query: Words, ref_times: Floats, ref: Words) -> None:
        super().__init__(query_times, ref_times)
        self._query, self._ref = query, ref

    @classmethod
    def of(cls, query: Blocks, query_span: Span, pitch: int, ref: Blocks, ref_span: Span) -> _Sounds | None:
        sides = *query.frames(query_span, pitch, 1), *ref.frames(ref_span, 0, _EVERY)
        return cls(*sides) if all(map(len, sides)) else None

    def fit(self, rows: Indices, cols: Indices) -> Floats:
        return agreement(self._query[rows], self._ref[cols])

    def heard(self, rows: Indices, cols: Indices) -> np.ndarray:
        return (self._query[rows] != SILENT) & (self._ref[cols] != SILENT)

    def either(self, rows: Indices, cols: Indices) -> np.ndarray:
        return (self._query[rows] != SILENT) | (self._ref[cols] != SILENT)

    def exact(self, alignment: Alignment, span: Span, tolerance: float) -> Alignment:
        """The best of the alignments within `tolerance` seconds, at this speed or at 1."""
        if tolerance <= _REACH:
            return alignment
        middle, tried = sum(span) / 2, []
        for speed in dict.fromkeys([1.0, alignment.speed]):
            base = Alignment(float(alignment.ref_time(middle)) - speed * middle, speed)
            rows, cols = self.pairs(base, span)
            moves = np.arange(-round(tolerance / STEP_SECONDS), round(tolerance / STEP_SECONDS) + 1)
            fits = self.fit((rows[::_EVERY] + moves[:, None]).clip(0, len(self._query) - 1), cols[::_EVERY]).sum(axis=1)
            tried.append((fits.max(), base._replace(offset=base.offset - speed * moves[fits.argmax()] * STEP_SECONDS)))
        return max(tried, key=lambda one: one[0])[1]

    def findings(self, alignment: Alignment, seen: Span, proposal: Proposal) -> list[Finding]:
        """The stretches along an alignment that was `seen` in a span of the query."""
        alignment, span = self.fitted(alignment, seen, _REACH, proposal.speeds), seen
        for _ in range(3):  # a better speed shows more of the copy, which gives a better speed
            before, span = span, max(self._stretches(alignment), key=span.overlap, default=span)
            alignment = self.fitted(alignment, span, _REACH / 2, proposal.speeds) if span.overlap(seen) else alignment
            if span.seconds < 1.2 * before.seconds:
                break
        joined = self._joined(alignment, self._stretches(alignment))
        return [
            Finding(
                alignment,
                span,
                self._strength(alignment, span),
                float(self.fit(*self.pairs(alignment, span)).mean()),
                trace=self.trace(alignment, span) if proposal.traced else None,
            )
            for span in (proposal.clipped(alignment, self._trimmed(alignment, span)) for span in joined)
            if span.seconds > _STEP
        ]

    def absences(self, alignment: Alignment) -> list[Absence]:
        """The stretches in which either is heard, and they agree no more than by chance."""
        rows, cols = self.pairs(alignment)
        times, heard = alignment.query_time(self.ref_times[cols]), self.heard(rows, cols)
        gains = (1 - self.fit(rows, cols) / (2 * CRITERIA.different_sound)) * self.either(rows, cols) * _STEP
        return [
            Absence(Span(*sorted(times[[first, last]].tolist())), heard[first : last + 1].mean() > _AUDIBLE)
            for first, last in rises(gains, 1.0, CRITERIA.shortest_dub / 2)
        ]

    def _stretches(self, alignment: Alignment) -> list[Span]:
        """Where along the alignment the sound is plainly present."""
        rows, cols = self.pairs(alignment)
        if len(cols) < 2:
            return []
        fits, times = self.fit(rows, cols), alignment.query_time(self.ref_times[cols])
        level = np.convolve(fits, np.ones(_LEVEL_SAMPLES)).max() / _LEVEL_SAMPLES
        presence = np.clip((fits - _least_fit(level)) / _SCALE, -1, 1)
        gains = np.where(self.heard(rows, cols), presence, np.where(self.either(rows, cols), _MUTED, _SILENCE)) * _STEP
        gains[np.abs(self.query_times[rows] - times) > 1] = 0  # the query has no samples here
        ends = ((times[first], times[last] + _STEP / alignment.speed) for first, last in rises(gains, _DROP, _LEAST))
        return sorted(Span(*sorted(map(float, pair))) for pair in ends)

    def _joined(self, alignment: Alignment, stretches: list[Span]) -> Iterator[Span]:
        """Join stretches across the gaps in which the copy may only have been drowned, as music is under speech."""

        def fit(span: Span) -> float:
            rows, cols = self.pairs(alignment, span)
            return float(self.fit(rows, cols).sum() / max(1, self.heard(rows, cols).sum()))

        current, strength = None, partial(self._strength, alignment)
        for span in (span for span in stretches if strength(span) >= _FRAGMENT):
            if current:
                gap, (weaker, stronger) = Span(current.end, span.start), sorted((current, span), key=strength)
                level = min(fit(current), fit(span))
                lacking = max(CRITERIA.gap_share * level, CRITERIA.edge_limits[0] / 2) - fit(gap)
                # A strong stretch must not speak for a chance fragment beside it.
                added = Span(min(gap.start, weaker.start), max(gap.end, weaker.end))
                own = strength(weaker) >= _SURE_FRAGMENT or fit(added) >= _least_fit(fit(stronger))
                if (
                    own
                    and level * lacking * self.either(*self.pairs(alignment, gap)).sum() * _STEP < CRITERIA.gap_evidence
                    and gap.seconds < current.seconds + span.seconds
                ):
                    current = Span(current.start, span.end)
                    continue
                yield current
            current = span
        if current:
            yield current

    def _trimmed(self, alignment: Alignment, span: Span) -> Span:
        """A clean copy does not speak for an end that fits far worse, unless that is beyond chance by itself."""
        rows, cols = self.pairs(alignment, span)
        fits, times = self.fit(rows, cols), alignment.query_time(self.ref_times[cols])
        level = np.median(fits)
        presence = np.clip((fits - CRITERIA.core_share * level) / _SCALE, -1, 1) * self.heard(rows, cols)
        if alignment.speed < 0 or level < _CLEAN or not (cores := rises(presence * _STEP, _DROP, _CORE)):
            return span
        start, end = float(times[cores[0][0]]), float(times[cores[-1][1]]) + _STEP

        def stands(part: Span) -> bool:
            return part.seconds < CRITERIA.shortest_sound or self._strength(alignment, part) >= _SURE_FRAGMENT

        return Span(
            span.start if stands(Span(span.start, start)) else start, span.end if stands(Span(end, span.end)) else end
        )

    def _strength(self, alignment: Alignment, span: Span) -> float:
        rows, cols = self.pairs(alignment, span)
        heard = self.heard(rows, cols)
        if (seconds := heard.sum() * _STEP) < CRITERIA.shortest_sound:
            return 0.0
        # Chance agreement shrinks with the root of the time heard, and has one spread for speech and music alike.
        return float(self.fit(rows, cols)[heard].mean()) * math.sqrt(seconds) / CRITERIA.sure_sound


def _least_fit(level: float) -> float:
    """The fit below which a copy that fits at `level` has ended."""
    return float(np.clip(CRITERIA.edge_share * level, *CRITERIA.edge_limits))
