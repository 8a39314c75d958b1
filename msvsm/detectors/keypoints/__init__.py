"""The picture detector of `default`: signed points to find candidates, and tiny frames to judge them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from msvsm.detectors.base import (
    Affects,
    Arrays,
    Closeup,
    Description,
    Detector,
    Hits,
    Indices,
    Similarity,
    Stack,
    View,
)
from msvsm.detectors.keypoints import film, lookup, placing, points, second_look, signatures
from msvsm.detectors.keypoints.closeup import PictureCloseup
from msvsm.errors import ConfigError
from msvsm.media import Clip, Needs
from msvsm.records import Span
from msvsm.sampling import nearest

_FRAME_PIXELS = 320 * 180
_FILM_RATE, _QUERY_FILM_RATE = 3, 12
_QUERY_RATE = 2


class Keypoints(Detector):
    """Local points with binary signatures, checked by geometry and then pixel by pixel."""

    points: int = Field(64, ge=8, le=1000)
    """Points kept for each second of a reference. More find smaller crops, and grow the index."""
    cut_borders: bool = True
    """Describe only the picture inside bars and plain borders."""
    projection: Annotated[str | None, Affects.SEARCH] = None
    """A file from `msvsm-eval train-projection`, in place of the shipped one. An index keeps its own copy."""
    query_points: Annotated[int, Affects.QUERIES] = Field(400, ge=8, le=4000)
    """Points kept for each sample of a query. More find smaller insets, and take longer."""
    turns: Annotated[bool, Affects.QUERIES] = True
    """Find tilted and turned copies."""
    whole_frames: Annotated[bool, Affects.QUERIES] = True
    """Also look up each whole frame, for dark, flat, tiny and stretched copies."""
    mirrors: Annotated[bool, Affects.SEARCH] = True
    """Find mirrored copies."""
    probes: Annotated[int, Affects.SEARCH] = Field(2, ge=0, le=6)
    """Uncertain bits flipped in each lookup. Each one doubles the lookup's work."""
    second_looks: Annotated[int, Affects.SEARCH] = Field(8, ge=0)
    """Stretches of references, for a minute of a query, that faint evidence leads to and that are searched alone."""
    geometry: Annotated[bool, Affects.SEARCH] = True
    """Count only points that agree with another on zoom, turn and position."""
    pixels: Annotated[bool, Affects.SEARCH] = True
    """Judge and time each candidate by its pixels."""
    changes: Annotated[bool, Affects.SEARCH] = True
    """Among the pixels, let what changes decide: it tells the moments of a fixed camera apart."""

    def needs(self) -> Needs:
        return Needs(_FILM_RATE, _FRAME_PIXELS, exact=False)

    def query_needs(self) -> Needs:
        return Needs(_QUERY_FILM_RATE, _FRAME_PIXELS, exact=False)

    def load_model(self) -> Arrays:
        try:
            with np.load(self.projection or signatures.SHIPPED) as stored:
                return {name: stored[name] for name in ("centre", "directions", "flips")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ConfigError(f"{self.projection}: not a file from `msvsm-eval train-projection` ({error})") from error

    def describe(self, clip: Clip) -> Description:
        recipe = points.Recipe(_FRAME_PIXELS // 4, self.points, self.cut_borders, whole_frames=True)
        every = slice(None, None, _FILM_RATE)
        described = points.describe(clip.times[every], clip.frames[every], recipe, self.model)
        del described["weak"]
        return described | film.compressed(clip.times, clip.frames)

    def describe_query(self, clip: Clip) -> list[View]:
        recipe = points.Recipe(_FRAME_PIXELS, self.query_points, self.cut_borders, self.whole_frames, self.turns, True)
        every = slice(None, None, _QUERY_FILM_RATE // _QUERY_RATE)
        described = points.describe(clip.times[every], clip.frames[every], recipe, self.model)
        return [View(described | film.raw(clip.times, clip.frames))]

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """The share of a reference sample's points that the query sample has too."""
        query_firsts, ref_firsts = points.first_points(query), points.first_points(ref)
        owner, theirs = points.points_of(ref_firsts, cols)
        known, counts = ref["signatures"][theirs], np.maximum(ref["counts"][cols], 16)
        score = np.zeros((len(rows), len(cols)))
        for n, row in enumerate(rows):
            ours = query["signatures"][query_firsts[row] : query_firsts[row + 1], None]
            for flip in self.model["flips"][: 1 + self.mirrors]:
                found = np.bitwise_count(ours ^ flip ^ known).min(axis=0, initial=64) <= lookup.RADIUS - 2
                score[n] = np.maximum(score[n], np.bincount(owner, found, len(cols)) / counts)
        return Similarity(score)

    def build_lookup(self, joined: Description) -> Arrays:
        return lookup.table(joined, 0, len(joined["places"])) | {"firsts": points.first_points(joined)}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        best = self.query_points // 10
        asking = lookup.Asking.of(query, rows, self.model["flips"], self.mirrors, best if self.turns else None)
        found = asking.near([stack.lookup for stack in stacks], self.probes)
        found = second_look.extended(asking, stacks, found, self.second_looks, self.probes)
        return [asking.hits(stack, own, geometry=self.geometry) for stack, own in zip(stacks, found, strict=True)]

    def closeup(self, query: Description, ref: Description, hits: Hits, spans: tuple[Span, Span]) -> Closeup | None:
        films = film.read(query, spans[0]), film.read(ref, spans[1])
        placed = placing.place(query, ref, hits, *films)
        return PictureCloseup(*films, placed, by_changes=self.changes) if placed else None

    @property
    def has_closeups(self) -> bool:
        return self.pixels

    def still(self, description: Description, time: float) -> NDArray[np.uint8] | None:
        times, frames = film.read(description, Span(time - 1, time + 1))
        if not len(frames):
            return None
        aspect = float(description["aspects"][nearest(description["times"], np.array(time))])
        size = max(2, round(2 * film.HEIGHT * aspect)), 2 * film.HEIGHT
        frame = frames[nearest(times, np.array(time))]
        return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC), np.uint8)
