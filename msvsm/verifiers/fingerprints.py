"""The verifier of sound: the bit errors between two runs of sub-fingerprints (Haitsma and Kalker, 2002)."""

from __future__ import annotations

import math

import numpy as np

from msvsm.descriptions.base import Describer, Description, Floats, Indices
from msvsm.descriptions.fingerprint import SILENT, STEP_SECONDS
from msvsm.descriptions.fingerprint_blocks import BLOCK, BlockDescriber, Blocks, Words, agreement
from msvsm.records import Span
from msvsm.verifiers.base import Finding, Pitch, Proposal, Verifier
from msvsm.verifiers.localisation import Comparison, Verdict, localised

_SURE = 0.75


class Fingerprints(BlockDescriber, Verifier):
    """Follows an alignment through the sub-fingerprints of both sounds, 86 to the second."""

    def can_read(self, detector: Describer) -> bool:
        return isinstance(detector, BlockDescriber)

    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        heard, known = Blocks(**query), Blocks(**ref)
        pitch = proposal.pose.number if isinstance(proposal.pose, Pitch) else heard.own_pitch

        def compare(query_span: Span, ref_span: Span) -> Comparison | None:
            sides = *heard.frames(query_span, pitch, 1), *known.frames(ref_span, 0, BLOCK // 2)
            return _SoundComparison(*sides) if all(map(len, sides)) else None

        return localised(compare, proposal)


class _SoundComparison(Comparison):
    reach = 0.15

    def __init__(self, query_times: Floats, query: Words, ref_times: Floats, ref: Words) -> None:
        self.query_times, self.ref_times, self._query, self._ref = query_times, ref_times, query, ref

    def fit(self, rows: Indices, cols: Indices) -> Floats:
        return agreement(self._query[rows], self._ref[cols])

    def presence(self, rows: Indices, cols: Indices) -> Floats:
        fit = self.fit(rows, cols)
        lasting = np.convolve(fit, np.full(43, 1 / 43))  # two seconds
        presence = np.clip((fit - np.clip(0.3 * lasting.max(), 0.07, 0.16)) / 0.3, -1, 1)
        return np.where((self._query[rows] == SILENT) | (self._ref[cols] == SILENT), -0.02, presence)

    def verdict(self, rows: Indices, cols: Indices) -> Verdict:
        heard = (self._query[rows] != SILENT) & (self._ref[cols] != SILENT)
        rows, cols = rows[heard], cols[heard]
        if len(rows) < 12:
            return Verdict(0.0)
        seconds = len(rows) * STEP_SECONDS * BLOCK / 2
        # Chance agreement shrinks with the root of the time heard, and has one spread for speech and music alike.
        return Verdict(float(self.fit(rows, cols).mean()) * math.sqrt(seconds) / _SURE)
