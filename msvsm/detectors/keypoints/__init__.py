"""The picture detector of `default`: local points with binary signatures, and the poses that they agree on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from msvsm.descriptions.base import as_arrays
from msvsm.detectors.base import Affects, Arrays, Description, Detector, Floats, Hits, Indices, Similarity, Stack, View
from msvsm.detectors.keypoints import lookup, points, second_look, signatures
from msvsm.detectors.keypoints.looking import Looking
from msvsm.detectors.keypoints.points import Points
from msvsm.detectors.keypoints.poses import Pose
from msvsm.detectors.probes import size_of
from msvsm.errors import ConfigError
from msvsm.media import Clip, Needs
from msvsm.verifiers.base import Framing

_FRAME_PIXELS = 320 * 180
_RATE, _QUERY_RATE = 1, 2  # samples a second
_FEWEST_POINTS = 16  # a frame with fewer counts as having these, or one chance match would be a large share


class Keypoints(Detector):
    """Local points with binary signatures, checked by geometry. Its verifier is `pixels`."""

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
    """Stretches that faint evidence leads to and that are searched alone, for a minute of a query in a large index."""
    geometry: Annotated[bool, Affects.SEARCH] = True
    """Count only points that agree with another on zoom, turn and position."""
    pixels: Annotated[bool, Affects.SEARCH] = True
    """Judge and time each candidate by its pixels: the verifier's `enabled`."""
    changes: Annotated[bool, Affects.SEARCH] = True
    """Among the pixels, let what changes decide: the verifier's `changes`."""

    def needs(self) -> Needs:
        return Needs(_RATE, _FRAME_PIXELS, exact=False)

    def query_needs(self) -> Needs:
        return Needs(_QUERY_RATE, _FRAME_PIXELS, exact=False)

    def load_model(self) -> Arrays:
        try:
            with np.load(self.projection or signatures.SHIPPED) as stored:
                return {name: stored[name] for name in ("centre", "directions", "flips")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ConfigError(f"{self.projection}: not a file from `msvsm-eval train-projection` ({error})") from error

    def describe(self, clip: Clip) -> Description:
        recipe = points.Recipe(_FRAME_PIXELS // 4, self.points, self.cut_borders, whole_frames=True)
        return as_arrays(points.describe(clip.times, clip.frames, recipe, self.model)._replace(weak=None))

    def describe_query(self, clip: Clip) -> list[View]:
        recipe = points.Recipe(_FRAME_PIXELS, self.query_points, self.cut_borders, self.whole_frames, self.turns, True)
        return [View(as_arrays(points.describe(clip.times, clip.frames, recipe, self.model)))]

    def default_verifier(self) -> dict[str, Any]:
        return {"plugin": "pixels", "enabled": self.pixels, "changes": self.changes}

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        """The share of a reference sample's points that the query sample has too."""
        seen, known = Points(**query), Points(**ref)
        firsts, (owner, theirs) = seen.firsts, points.points_of(known.firsts, cols)
        codes, counts = known.signatures[theirs], np.maximum(known.counts[cols], _FEWEST_POINTS)
        score = np.zeros((len(rows), len(cols)))
        for n, row in enumerate(rows):
            ours = seen.signatures[firsts[row] : firsts[row + 1], None]
            for flip in self.model["flips"][: 1 + self.mirrors]:
                found = np.bitwise_count(ours ^ flip ^ codes).min(axis=0, initial=64) <= lookup.RADIUS - 2
                score[n] = np.maximum(score[n], np.bincount(owner, found, len(cols)) / counts)
        return Similarity(score)

    def build_lookup(self, joined: Description) -> Arrays:
        every = Points(**joined)
        return lookup.table(every, 0, len(every.places)) | {"firsts": every.firsts}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        turned = self.query_points // 10 if self.turns else None
        query_points = lookup.only_samples(Points(**query), rows)
        codes = lookup.QueryCodes(query_points, self.model["flips"], self.mirrors, turned)
        looks = second_look.looks_for(codes, self.second_looks, size_of(stacks))
        found = Looking(codes, self.probes, looks, self.geometry).hits(stacks)
        return [replace(hits, rows=rows[hits.rows]) for hits in found]

    def pose(self, query: Description, ref: Description, hits: Hits) -> Framing | None:
        if not hits.pose.size:
            return None
        seen, known = Points(**query), Points(**ref)
        typical = Pose.of(np.median(hits.pose[hits.score >= np.median(hits.score)], axis=0)).matrix()
        homography = (
            _to_unit(seen.aspects[hits.rows[0]]) @ typical @ np.linalg.inv(_to_unit(known.aspects[hits.cols[0]]))
        )
        return Framing(homography, seen.boxes[hits.rows] / 255, known.boxes[hits.cols] / 255)


def _to_unit(aspect: Floats) -> Floats:
    """From the coordinates of points to those that run from 0 to 1."""
    size = points.frame_size(aspect)
    return np.array([[1 / size.real, 0, 0.5], [0, 1 / size.imag, 0.5], [0, 0, 1]])
