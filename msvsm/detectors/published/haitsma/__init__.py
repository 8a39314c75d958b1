"""MS-VSM's sound detector (section 3.2): the fingerprint of Haitsma and Kalker (2002), looked up by exact value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.descriptions import fingerprint
from msvsm.descriptions.base import Floats, as_arrays
from msvsm.descriptions.fingerprint import SILENT, STEP_SECONDS
from msvsm.descriptions.ragged import ranges
from msvsm.detectors.base import Affects, Arrays, Description, Detector, Hits, Indices, Similarity, Stack, View
from msvsm.detectors.published.haitsma import blocks
from msvsm.media import Clip, Needs
from msvsm.timing.sampling import spacing_of

_COMMONEST = 5000  # a value that the references hold more often than this says nothing of where a sound is from
_LONE_SPACING = 1.0  # seconds that a single reference sample stands for
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class SubFingerprints(NamedTuple):
    """The description of a sound: a row for each frame."""

    times: Floats
    bits: NDArray[np.uint32]
    weak: NDArray[np.uint8] | None = None  # (frames, n): a query's least reliable bits


class Haitsma(Detector):
    """A sample is the block of sub-fingerprints centred on its time. Similarity is 1 - 2 * the bit error rate.

    Two blocks agree only when they are in step to a frame or two. So a reference sample stands for the stretch
    that reaches half way to the next one asked about, and the query's block slides along all of it.
    """

    evidence: ClassVar[Literal["picture", "sound"]] = "sound"

    block: Annotated[int, Affects.SEARCH] = Field(128, ge=16, le=1024)
    """Sub-fingerprints in a block, 86 to the second; more is surer, and blurs a copy's edges."""
    weak_bits: Annotated[int, Affects.QUERIES] = Field(6, ge=0, le=10)
    """How many of a query sub-fingerprint's least reliable bits are looked up both ways."""
    max_bit_errors: Annotated[float, Affects.SEARCH] = Field(0.35, gt=0, le=0.5)
    """The highest bit error rate at which the lookup returns a block."""

    def needs(self) -> Needs:
        return Needs(sound=True, margin=fingerprint.MARGIN_SECONDS)

    def describe(self, clip: Clip) -> Description:
        times, change = fingerprint.differences(clip, fingerprint.librosa_spectrum)
        return as_arrays(SubFingerprints(times, fingerprint.sub_fingerprints(change[:, 0])))

    def describe_query(self, clip: Clip) -> list[View]:
        times, change = fingerprint.differences(clip, fingerprint.librosa_spectrum)
        weak = np.argsort(np.abs(change[:, 0]), axis=1, kind="stable")[:, : self.weak_bits].astype(np.uint8)
        return [View(as_arrays(SubFingerprints(times, fingerprint.sub_fingerprints(change[:, 0]), weak)))]

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        known = SubFingerprints(**ref)
        reach = int(spacing_of(known.times[cols], _LONE_SPACING) / STEP_SECONDS / 2 + 0.5)
        heard = blocks.around(SubFingerprints(**query).bits, rows, self.block)
        shift = blocks.best_shifts(heard, known.bits, cols, reach)
        score = [
            blocks.agreement(block, blocks.around(known.bits, cols + moved, self.block))
            for block, moved in zip(heard, shift, strict=True)
        ]
        return Similarity(np.array(score), shift * STEP_SECONDS)

    def build_lookup(self, joined: Description) -> Arrays:
        """The hash table, as every sub-fingerprint in order of value beside its place."""
        bits = SubFingerprints(**joined).bits
        places = np.flatnonzero(bits != SILENT).astype(np.uint32)
        places = places[np.argsort(bits[places], kind="stable")]
        return {"values": bits[places], "places": places}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        heard = SubFingerprints(**query)
        # Blocks that overlap by more than half would only find the same again.
        rows = rows[np.unique(rows // (self.block // 2), return_index=True)[1]]
        found: list[list[tuple[np.ndarray, ...]]] = [[] for _ in stacks]
        for row, block in zip(rows, blocks.around(heard.bits, rows, self.block), strict=True):
            values, offsets = self._probes(heard, row)
            edges = [[stack.lookup["values"].searchsorted(values, side) for side in _SIDES] for stack in stacks]
            is_rare_enough = sum(last - first for first, last in edges) <= _COMMONEST
            for stack, (first, last), kept in zip(stacks, edges, found, strict=True):
                counts = (last - first) * is_rare_enough
                places = stack.lookup["places"][ranges(first, counts)].astype(np.intp)
                cols, score = self._checked(block, stack, places, np.repeat(offsets, counts))
                kept.append((np.full(len(cols), row), cols, score))
        checked = (Hits.of(*map(np.concatenate, zip(*kept, strict=True))) for kept in found)
        return [replace(hits[hits.score >= 1 - 2 * self.max_bit_errors], compared=len(hits)) for hits in checked]

    def _probes(self, heard: SubFingerprints, row: int) -> tuple[np.ndarray, Indices]:
        """The values to look up for the block at `row`, and how far from its centre each was heard."""
        places = row + blocks.offsets(self.block)
        places = places[(places >= 0) & (places < len(heard.bits))]
        places = places[heard.bits[places] != SILENT]
        values = heard.bits[places, None]
        for bit in heard.weak[places].T if heard.weak is not None else ():
            values = np.hstack([values, values ^ (np.uint32(1) << bit)[:, None]])
        order = values.argsort(axis=None)  # binary searches in rising order stay in the processor's cache
        return values.ravel()[order], (places - row)[order // values.shape[1]]

    def _checked(self, block: np.ndarray, stack: Stack, places: Indices, offsets: Indices) -> tuple[np.ndarray, ...]:
        """The centres of the reference blocks that the equal values point to, with their scores."""
        starts = stack.starts["times"]
        video = starts.searchsorted(places, "right") - 1
        centres = places - offsets
        inside = (centres >= starts[video]) & (centres < starts[video + 1])
        centres, first = np.unique(centres[inside], return_index=True)
        video = video[inside][first, None]
        stored = blocks.around(
            SubFingerprints(**stack.arrays).bits, centres, self.block, (starts[video], starts[video + 1])
        )
        return centres, blocks.agreement(block, stored)
