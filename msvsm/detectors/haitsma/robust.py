"""The sound detector of `default`: Haitsma's bits, found through noise, voice-over and changes of pitch or tempo."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.detectors import near_codes
from msvsm.detectors.base import (
    Affects,
    Arrays,
    Closeup,
    Description,
    Detector,
    Floats,
    Hits,
    Indices,
    Similarity,
    Stack,
    Verdict,
    View,
)
from msvsm.detectors.haitsma import fingerprint
from msvsm.detectors.haitsma.fingerprint import BITS, SILENT, STEP_SECONDS
from msvsm.media import Clip, Needs
from msvsm.records import Span

Words = NDArray[np.uint32]

_BLOCK = 8  # frames a sample. Times and lookup entries are kept only for each block's first
_PITCH_STEP = (2000 / 300) ** (1 / 99)  # a third of a band, or about 2%
_RADIUS = 15
_AROUND = np.array([-40, -30, -20, -10, 20, 30, 40, 50])  # frames near a hit that must agree too
_TEMPOS = (0.8, 1.0, 1.25)
_LEAST_AGREEMENT = 0.2
_SURE = 0.75


class RobustHaitsma(Detector):
    """Sub-fingerprints looked up by nearness rather than equality, at several pitches."""

    evidence = "sound"

    pitch_steps: Annotated[int, Affects.QUERIES] = Field(12, ge=0, le=16)
    """Steps of 2% by which a query's pitch may be raised or lowered."""
    probes: Annotated[int, Affects.SEARCH] = Field(1, ge=0, le=6)
    """Uncertain bits flipped in each lookup. Each one doubles the lookup's work."""

    def needs(self) -> Needs:
        return Needs(sound=True, margin=fingerprint.MARGIN_SECONDS + _BLOCK * STEP_SECONDS)

    def describe(self, clip: Clip) -> Description:
        times, change = _blocks(clip, [1.0])
        return {"times": times, "bits": fingerprint.sub_fingerprints(change)}

    def describe_query(self, clip: Clip) -> list[View]:
        times, change = _blocks(clip, _PITCH_STEP ** np.arange(-self.pitch_steps, self.pitch_steps + 1))
        bits = fingerprint.sub_fingerprints(change)
        weak = np.zeros((*bits.shape, near_codes.WEAK_KEPT), np.uint8)
        asked = _asked(bits.shape[2])
        weak[:, asked] = near_codes.weakest(change[:, asked, ::-1])
        return [View({"times": times, "bits": bits, "weak": weak})]

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """Agreement over the second around each sample, at the query's own pitch and best phase."""
        ours, theirs = query["bits"][:, :, query["bits"].shape[2] // 2].ravel(), ref["bits"].ravel()
        phases = np.arange(-_BLOCK // 2, _BLOCK // 2)
        score = np.zeros((len(phases), len(rows), len(cols)), np.float32)
        for offset in _AROUND:
            asked = ours.take(rows * _BLOCK + phases[:, None] + offset, mode="clip")
            score += _agreement(asked[:, :, None], theirs.take(cols * _BLOCK + offset, mode="clip"))
        return Similarity(score.max(axis=0).clip(0) / len(_AROUND), -phases[score.argmax(axis=0)] * STEP_SECONDS)

    def build_lookup(self, joined: Description) -> Arrays:
        firsts = joined["bits"][:, 0, 0]
        heard = np.flatnonzero((firsts[:-1] != SILENT) & (np.diff(joined["times"]) > 0))
        return near_codes.build(_codes(firsts[heard], firsts[heard + 1]), heard)

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        bits, rows = query["bits"], rows[rows < len(query["times"]) - 1]
        which, phase, pitch = np.nonzero(_asked(bits.shape[2]) & (bits[rows] != SILENT))
        rows = rows[which]
        tables = [stack.lookup for stack in stacks]
        weak = query["weak"][rows, phase, pitch] if "weak" in query else np.empty((len(rows), 0), np.uint8)
        codes = _codes(bits[rows, phase, pitch], bits[rows + 1, phase, pitch])
        found = near_codes.near(codes, weak, self.probes, tables, _RADIUS)
        frames, hits = bits.reshape(-1, bits.shape[2]), []
        for stack, (asked, cols, _) in zip(stacks, found, strict=True):
            known = _around(stack, cols)
            at = (rows[asked] * _BLOCK + phase[asked])[:, None]
            tempos = [(at + np.rint(_AROUND / tempo).astype(int)).clip(0, len(frames) - 1) for tempo in _TEMPOS]
            score = np.max([_agreement(frames[near, pitch[asked, None]], known).mean(axis=1) for near in tempos], 0)
            shift, pose = -phase[asked] * STEP_SECONDS, pitch[asked, None] / 1.0
            hits.append(Hits.of(rows[asked], cols, score, shift, pose)[score > _LEAST_AGREEMENT])
        return hits

    @property
    def has_closeups(self) -> bool:
        return True

    def closeup(self, query: Description, ref: Description, hits: Hits, spans: tuple[Span, Span]) -> Closeup:
        pitch = int(np.bincount(hits.pose[:, 0].astype(int), hits.score**2).argmax())
        return SoundCloseup(*_frames(query, spans[0], pitch, 1), *_frames(ref, spans[1], 0, _BLOCK // 2))


class SoundCloseup(Closeup):
    reach = 0.15

    def __init__(self, query_times: Floats, query: Words, ref_times: Floats, ref: Words) -> None:
        self.query_times, self.ref_times, self._query, self._ref = query_times, ref_times, query, ref

    def fit(self, rows: Indices, cols: Indices) -> Floats:
        return _agreement(self._query[rows], self._ref[cols])

    def presence(self, rows: Indices, cols: Indices) -> Floats:
        agreement = self.fit(rows, cols)
        lasting = np.convolve(agreement, np.full(43, 1 / 43))  # two seconds
        presence = np.clip((agreement - np.clip(0.3 * lasting.max(), 0.07, 0.16)) / 0.3, -1, 1)
        return np.where((self._query[rows] == SILENT) | (self._ref[cols] == SILENT), -0.02, presence)

    def verdict(self, rows: Indices, cols: Indices) -> Verdict:
        heard = (self._query[rows] != SILENT) & (self._ref[cols] != SILENT)
        rows, cols = rows[heard], cols[heard]
        if len(rows) < 12:
            return Verdict(0.0)
        seconds = len(rows) * STEP_SECONDS * _BLOCK / 2
        # Chance agreement shrinks with the root of the time heard, and has one spread for speech and music alike.
        return Verdict(float(self.fit(rows, cols).mean()) * math.sqrt(seconds) / _SURE)


def _blocks(clip: Clip, pitches: Sequence[float] | Floats) -> tuple[Floats, NDArray[np.float32]]:
    """The blocks that start in the clip: their times, and `fingerprint.differences` by block, frame and pitch."""
    seconds = _BLOCK * STEP_SECONDS
    whole_blocks = Span(*(math.ceil(time / seconds - 1e-6) * seconds for time in clip.span))
    times, change = fingerprint.differences(replace(clip, span=whole_blocks), fingerprint.quick_spectrum, list(pitches))
    return times[::_BLOCK], change.reshape(-1, _BLOCK, len(pitches), BITS)


def _asked(pitches: int) -> NDArray[np.bool_]:
    """Which frames of a block are looked up at each pitch: every other one at its own, two at the rest."""
    phase, pitch = np.mgrid[:_BLOCK, :pitches]
    return phase % np.where(pitch == pitches // 2, 2, 4) == 0


def _codes(first: Words, second: Words) -> near_codes.Codes:
    return first.astype(np.uint64) << np.uint64(BITS) | second


def _around(stack: Stack, cols: Indices) -> Words:
    """The frames near each sample; silence past its own video's ends."""
    starts = stack.starts["times"] * _BLOCK
    video = np.searchsorted(starts, cols * _BLOCK, "right")[:, None]
    at = cols[:, None] * _BLOCK + _AROUND
    own = (at >= starts[video - 1]) & (at < starts[video])
    return stack.arrays["bits"].reshape(-1).take(at, mode="clip") * own


def _agreement(ours: Words, theirs: Words) -> Floats:
    """1 for equal bits and about 0 for unrelated ones. Silence agrees with nothing."""
    return (1 - np.bitwise_count(ours ^ theirs) / np.float32(BITS / 2)) * ((ours != SILENT) & (theirs != SILENT))


def _frames(description: Description, span: Span, pitch: int, every: int) -> tuple[Floats, Words]:
    blocks = slice(*np.searchsorted(description["times"], span))
    times = description["times"][blocks, None] + np.arange(0, _BLOCK, every) * STEP_SECONDS
    return times.ravel(), description["bits"][blocks, ::every, pitch].ravel()
