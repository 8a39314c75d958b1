"""Sub-fingerprints in blocks, and for a query at several pitches: what `default` keeps of sound."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.descriptions import fingerprint
from msvsm.descriptions.base import Affects, Describer, Description, Floats, View, as_arrays
from msvsm.descriptions.fingerprint import BITS, SILENT, STEP_SECONDS
from msvsm.media import Clip, Needs
from msvsm.records import Span

Words = NDArray[np.uint32]

BLOCK = 8  # frames a sample. Times and lookup entries are kept only for each block's first
_STRIDE = 2  # frames for each that is transformed
_PITCH_STEP = (2000 / 300) ** (1 / 99)  # a third of a band, or about 2%


class Blocks(NamedTuple):
    """The description of a sound."""

    times: Floats  # (blocks,)
    bits: Words  # (blocks, BLOCK, pitches)
    weak: NDArray[np.uint8] | None = None  # (blocks, BLOCK, pitches, n): a query's least certain bits, for lookups

    @property
    def own_pitch(self) -> int:
        return self.bits.shape[2] // 2

    def frames(self, span: Span, pitch: int, every: int) -> tuple[Floats, Words]:
        """The times and bits of `every` so many frames of the blocks that start in `span`."""
        blocks = slice(*np.searchsorted(self.times, span))
        times = self.times[blocks, None] + np.arange(0, BLOCK, every) * STEP_SECONDS
        return times.ravel(), self.bits[blocks, ::every, pitch].ravel()


class BlockDescriber(Describer):
    """Describes sound as `Blocks`."""

    pitch_steps: Annotated[int, Affects.QUERIES] = Field(12, ge=0, le=16)
    """Steps of 2% by which a query's pitch may be raised or lowered."""

    def needs(self) -> Needs:
        return Needs(sound=True, margin=fingerprint.MARGIN_SECONDS + (BLOCK + 2 * _STRIDE) * STEP_SECONDS)

    def describe(self, clip: Clip) -> Description:
        times, change = _differences(clip, [1.0])
        return as_arrays(Blocks(times, fingerprint.sub_fingerprints(change)))

    def describe_query(self, clip: Clip) -> list[View]:
        times, change = _differences(clip, _PITCH_STEP ** np.arange(-self.pitch_steps, self.pitch_steps + 1))
        return [View(as_arrays(Blocks(times, fingerprint.sub_fingerprints(change), self._weak_bits(change))))]

    def _weak_bits(self, change: NDArray[np.float32]) -> NDArray[np.uint8] | None:
        return None


def agreement(ours: Words, theirs: Words) -> Floats:
    """For each pair of sub-fingerprints, 1 - 2 * the bit error rate. Silence agrees with nothing."""
    return (1 - np.bitwise_count(ours ^ theirs) / np.float32(BITS / 2)) * ((ours != SILENT) & (theirs != SILENT))


def _differences(clip: Clip, pitches: Sequence[float] | Floats) -> tuple[Floats, NDArray[np.float32]]:
    """The blocks that start in the clip: their times, and `fingerprint.differences` by block, frame and pitch."""
    seconds = BLOCK * STEP_SECONDS
    whole_blocks = Span(*(math.ceil(time / seconds - 1e-6) * seconds for time in clip.span))
    times, change = fingerprint.differences(
        replace(clip, span=whole_blocks), fingerprint.quick_spectrum, list(pitches), _STRIDE
    )
    return times[::BLOCK], change.reshape(-1, BLOCK, len(pitches), BITS)
