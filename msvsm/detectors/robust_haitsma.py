"""The sound detector of `default`: Haitsma's bits, found through noise, voice-over and changes of pitch or tempo."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.descriptions import shares
from msvsm.descriptions.fingerprint import BITS, SILENT, STEP_SECONDS
from msvsm.descriptions.fingerprint_blocks import BLOCK, BlockDescriber, Blocks, Words, agreement
from msvsm.detectors import hamming_index
from msvsm.detectors.base import Affects, Arrays, Description, Detector, Hits, Indices, Similarity, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours
from msvsm.detectors.probes import Probes, crowded, size_of
from msvsm.loops.descriptors import WEAK_KEPT
from msvsm.verifiers.base import Pitch

_RADIUS = 15  # bits, of the 64 in two sub-fingerprints
_AROUND = np.array([-40, -30, -20, -10, 20, 30, 40, 50])  # frames near a hit that must agree too
_TEMPOS = (0.8, 1.0, 1.25)  # at which those frames are tried
_LEAST_AGREEMENT = 0.2  # of those frames, for a hit
_REACH = math.ceil(np.abs(_AROUND).max() / min(_TEMPOS) / BLOCK) + 1  # blocks to either side that a hit reads
_BATCH = 1 << 12  # neighbours handled at once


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
        if not len(rows):
            return [Hits.of() for _ in stacks]
        near = slice(max(0, rows.min() - _REACH), rows.max() + 1 + _REACH)
        sound = _QuerySound(bits[near], None if weak is None else weak[near], rows - near.start)
        probing = partial(sound.probes, self.probes, size_of(stacks))
        found = shares.each(stacks, partial(sound.hits, probing, crowded(probing, stacks)))
        return [replace(hits, rows=hits.rows + near.start) for hits in found]

    def pose(self, query: Description, ref: Description, hits: Hits) -> Pitch:
        return Pitch(int(np.bincount(hits.pose[:, 0].astype(int), hits.score**2).argmax()))

    def _weak_bits(self, change: NDArray[np.float32]) -> NDArray[np.uint8]:
        weak = np.zeros((*change.shape[:3], WEAK_KEPT), np.uint8)
        wanted = _looked_up(change.shape[2])
        weak[:, wanted] = hamming_index.weakest(change[:, wanted, ::-1])
        return weak


class _QuerySound:
    """The frames of a query's blocks `rows` that are looked up, and the bits around them."""

    def __init__(self, bits: Words, weak: NDArray[np.uint8] | None, rows: Indices) -> None:
        which, phase, pitch = np.nonzero(_looked_up(bits.shape[2]) & (bits[rows] != SILENT))
        self._bits, self._pitches = bits.reshape(-1), bits.shape[2]
        self._places = ((rows[which] * BLOCK + phase) * self._pitches + pitch).astype(np.uint32)  # in those bits
        self._weak = np.empty((len(which), 0), np.uint8) if weak is None else weak[rows[which], phase, pitch]

    def probes(self, flips: int, size: int) -> Probes:
        codes = _codes(self._bits.take(self._places), self._bits.take(self._places + BLOCK * self._pitches))
        return Probes.of(codes, self._weak, flips, size)

    def hits(self, probing: Callable[[], Probes], crowds: list[Codes], stacks: Sequence[Stack]) -> list[Hits]:
        """For each stack, the neighbours whose frames around agree too."""
        found = probing().near([stack.lookup for stack in stacks], _RADIUS, crowds)
        return [
            Hits.joined([self._agreeing(stack, own[first : first + _BATCH]) for first in range(0, len(own), _BATCH)])
            for stack, own in zip(stacks, found, strict=True)
        ]

    def _agreeing(self, stack: Stack, found: Neighbours) -> Hits:
        frame, pitch = np.divmod(self._places.take(found.asked).astype(np.intp), self._pitches)
        known, last = _around(stack, found.entry), len(self._bits) // self._pitches - 1
        score = np.zeros(len(found), np.float32)
        for tempo in _TEMPOS:
            near = (frame + np.rint(_AROUND / tempo).astype(int)[:, None]).clip(0, last)
            score = np.maximum(score, agreement(self._bits.take(near * self._pitches + pitch), known).mean(axis=0))
        good = np.flatnonzero(score > _LEAST_AGREEMENT)
        rows, phase = np.divmod(frame[good], BLOCK)
        return Hits.of(rows, found.entry[good], score[good], -phase * STEP_SECONDS, pitch[good, None] / 1.0)


def _looked_up(pitches: int) -> NDArray[np.bool_]:
    """Which frames of a block are looked up at each pitch: every other one at its own, two at the rest."""
    phase, pitch = np.mgrid[:BLOCK, :pitches]
    return phase % np.where(pitch == pitches // 2, 2, 4) == 0


def _codes(first: Words, second: Words) -> Codes:
    return first.astype(np.uint64) << np.uint64(BITS) | second


def _around(stack: Stack, cols: Indices) -> Words:
    """The frames near each sample, as (frames, samples); silence past its own video's ends."""
    starts = stack.starts["times"] * BLOCK
    video = np.searchsorted(starts, cols * BLOCK, "right")
    at = cols * BLOCK + _AROUND[:, None]
    own = (at >= starts[video - 1]) & (at < starts[video])
    return Blocks(**stack.arrays).bits.reshape(-1).take(at, mode="clip") * own
