"""The sound detector of `default`: Haitsma's bits, found through noise, voice-over and changes of pitch or tempo."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.descriptions.fingerprint import BITS, SILENT, STEP_SECONDS
from msvsm.descriptions.fingerprint_blocks import BLOCK, BlockDescriber, Blocks, Words, agreement
from msvsm.detectors import hamming_index
from msvsm.detectors.base import Affects, Arrays, Description, Detector, Hits, Indices, Similarity, Stack
from msvsm.verifiers.base import Pitch

_RADIUS = 15  # bits, of the 64 in two sub-fingerprints
_AROUND = np.array([-40, -30, -20, -10, 20, 30, 40, 50])  # frames near a hit that must agree too
_TEMPOS = (0.8, 1.0, 1.25)  # at which those frames are tried
_LEAST_AGREEMENT = 0.2  # of those frames, for a hit


class RobustHaitsma(BlockDescriber, Detector):
    """Sub-fingerprints looked up by nearness rather than equality, at several pitches."""

    evidence = "sound"

    probes: Annotated[int, Affects.SEARCH] = Field(1, ge=0, le=6)
    """Uncertain bits flipped in each lookup. Each one doubles the lookup's work."""

    def default_verifier(self) -> dict[str, Any]:
        return {"plugin": "fingerprints"}

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """Agreement over the second around each sample, at the query's own pitch and best phase."""
        heard = Blocks(**query)
        ours, theirs = heard.bits[:, :, heard.own_pitch].ravel(), Blocks(**ref).bits.ravel()
        phases = np.arange(-BLOCK // 2, BLOCK // 2)
        score = np.zeros((len(phases), len(rows), len(cols)), np.float32)
        for offset in _AROUND:
            asked = ours.take(rows * BLOCK + phases[:, None] + offset, mode="clip")
            score += agreement(asked[:, :, None], theirs.take(cols * BLOCK + offset, mode="clip"))
        return Similarity(score.max(axis=0).clip(0) / len(_AROUND), -phases[score.argmax(axis=0)] * STEP_SECONDS)

    def build_lookup(self, joined: Description) -> Arrays:
        blocks = Blocks(**joined)
        firsts = blocks.bits[:, 0, 0]
        heard = np.flatnonzero((firsts[:-1] != SILENT) & (np.diff(blocks.times) > 0))
        return hamming_index.build(_codes(firsts[heard], firsts[heard + 1]), heard)

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        times, bits, weak = Blocks(**query)
        rows = rows[rows < len(times) - 1]
        which, phase, pitch = np.nonzero(_looked_up(bits.shape[2]) & (bits[rows] != SILENT))
        rows = rows[which]
        weak = np.empty((len(rows), 0), np.uint8) if weak is None else weak[rows, phase, pitch]
        codes = _codes(bits[rows, phase, pitch], bits[rows + 1, phase, pitch])
        found = hamming_index.near(codes, weak, self.probes, [stack.lookup for stack in stacks], _RADIUS)
        frames, hits = bits.reshape(-1, bits.shape[2]), []
        for stack, (asked, cols, _) in zip(stacks, found, strict=True):
            known = _around(stack, cols)
            at = (rows[asked] * BLOCK + phase[asked])[:, None]
            tempos = [(at + np.rint(_AROUND / tempo).astype(int)).clip(0, len(frames) - 1) for tempo in _TEMPOS]
            score = np.max([agreement(frames[near, pitch[asked, None]], known).mean(axis=1) for near in tempos], 0)
            shift, pose = -phase[asked] * STEP_SECONDS, pitch[asked, None] / 1.0
            hits.append(Hits.of(rows[asked], cols, score, shift, pose)[score > _LEAST_AGREEMENT])
        return hits

    def pose(self, query: Description, ref: Description, hits: Hits) -> Pitch:
        return Pitch(int(np.bincount(hits.pose[:, 0].astype(int), hits.score**2).argmax()))

    def _weak_bits(self, change: NDArray[np.float32]) -> NDArray[np.uint8]:
        weak = np.zeros((*change.shape[:3], hamming_index.WEAK_KEPT), np.uint8)
        wanted = _looked_up(change.shape[2])
        weak[:, wanted] = hamming_index.weakest(change[:, wanted, ::-1])
        return weak


def _looked_up(pitches: int) -> NDArray[np.bool_]:
    """Which frames of a block are looked up at each pitch: every other one at its own, two at the rest."""
    phase, pitch = np.mgrid[:BLOCK, :pitches]
    return phase % np.where(pitch == pitches // 2, 2, 4) == 0


def _codes(first: Words, second: Words) -> hamming_index.Codes:
    return first.astype(np.uint64) << np.uint64(BITS) | second


def _around(stack: Stack, cols: Indices) -> Words:
    """The frames near each sample; silence past its own video's ends."""
    starts = stack.starts["times"] * BLOCK
    video = np.searchsorted(starts, cols * BLOCK, "right")[:, None]
    at = cols[:, None] * BLOCK + _AROUND
    own = (at >= starts[video - 1]) & (at < starts[video])
    return Blocks(**stack.arrays).bits.reshape(-1).take(at, mode="clip") * own
