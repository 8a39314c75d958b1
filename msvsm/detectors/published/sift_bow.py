"""MS-VSM's picture detector (section 3.2): SIFT words with a coarse position, scale and orientation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array

from msvsm.descriptions.base import as_arrays
from msvsm.descriptions.ragged import members, ranges, starts_of
from msvsm.detectors.base import Affects, Arrays, Description, Floats, Hits, Indices, Similarity, Stack, View
from msvsm.detectors.published.sift.points import Points
from msvsm.detectors.published.sift.vocabulary import VisualWords
from msvsm.media import Clip, Needs
from msvsm.media.insets import Box, find_insets
from msvsm.media.shots import find_cuts
from msvsm.timing.sampling import on_grid

Keys = NDArray[np.uint32]

_ORIENTATIONS = 12
_LARGE = 0.02  # about the median size of a point
_FEWEST_POINTS = 40  # a frame with fewer counts as having these, or one chance match would be a large share
_LEAST_SHARED = 3  # points, for the inverted index to return a frame
_INSET_DETAIL = 3  # queries are read at this many times the area, to leave an inset enough pixels


class Bags(NamedTuple):
    """The description of a video: a row for each frame, and `counts` of them rows of `keys`."""

    times: Floats
    cuts: NDArray[np.bool_]  # whether it starts a shot
    indexed: NDArray[np.bool_]  # whether it is in the inverted index
    counts: NDArray[np.uint16]
    keys: Keys


class SiftBow(VisualWords):
    """Two points match when they share a word, a quarter of the frame, one of two scales and one of 12 orientations.

    The similarity of two frames is the mean of the shares of their points that match.
    """

    frame_rate: float = Field(3.0, gt=0, le=30)
    """Frames described a second: the fine scale."""
    lookup_seconds: float = Field(5.0, ge=0, le=60)
    """Seconds between the reference frames in the inverted index: the coarse scale; 0 for every frame."""
    insets: Annotated[bool, Affects.QUERIES] = True
    """Look for picture in picture in a query, and search the inset and the remainder apart."""
    flip: Annotated[bool, Affects.QUERIES] = True
    """Flip a query that proves to be no copy, and search again."""

    def needs(self) -> Needs:
        return Needs(self.frame_rate, self.pixels)

    def query_needs(self) -> Needs:
        return Needs(self.frame_rate, self.pixels * (_INSET_DETAIL if self.insets else 1))

    def thinned(self, seconds: float) -> Self:
        return self.model_copy(update={"frame_rate": min(self.frame_rate, round(1 / seconds, 9))})

    def describe(self, clip: Clip) -> Description:
        return self._description(clip, [self._keys(*self._points_and_words(frame)) for frame in clip.frames])

    def describe_query(self, clip: Clip) -> list[View]:
        boxes = find_insets(clip.frames) if self.insets and not clip.key_frames else [None] * len(clip.frames)
        whole, inside, outside = [], [], []
        for frame, box in zip(clip.frames, boxes, strict=True):
            points, words = self._points_and_words(frame)
            whole.append(self._keys(points, words))
            if box:
                inside.append(self._keys(*self._points_and_words(frame[box.top : box.bottom, box.left : box.right])))
                outside.append(whole[-1][~_within(points.places * frame.shape[::-1], box)])
        views = [View(self._description(clip, whole))]
        if shown := [n for n, box in enumerate(boxes) if box]:
            part = replace(clip, times=clip.times[shown], frames=[clip.frames[n] for n in shown])
            views.append(View(self._description(part, inside), "inset", inset=True))
            views.append(View(self._description(part, outside), "remainder"))
        return self._with_flips(views)

    def stored_views(self, description: Description) -> list[View]:
        return self._with_flips([View(description)])

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        shared = (self._bags(query, rows) @ self._bags(ref, cols).T).toarray()
        return Similarity(_mean_share(shared, Bags(**query).counts[rows, None], Bags(**ref).counts[cols]))

    def build_lookup(self, joined: Description) -> Arrays:
        """The inverted index: for each key, the coarse frames that hold it."""
        samples = np.flatnonzero(Bags(**joined).indexed)
        by_key = self._bags(joined, samples).tocsc()
        return {"samples": samples, "starts": by_key.indptr, "frames": by_key.indices.astype(np.uint32)}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        *_, counts, keys = Bags(**query)
        bags = np.split(keys[members(counts, rows)], starts_of(counts[rows])[1:-1])
        return [_hits_in(stack, rows, bags) for stack in stacks]

    @property
    def _key_shape(self) -> tuple[int, ...]:
        """A key is a word, an upper or lower half, a left or right half, a scale and an orientation."""
        return len(self.model["words"]), 2, 2, 2, _ORIENTATIONS

    def _keys(self, points: Points, words: Indices) -> Keys:
        right, lower = (points.places >= 0.5).T
        # Bins are centred on upright and level, the commonest orientations, lest those fall on a boundary.
        turn = np.rint(points.degrees * _ORIENTATIONS / 360).astype(int) % _ORIENTATIONS
        parts = words, lower, right, points.sizes > _LARGE, turn
        return np.ravel_multi_index(parts, self._key_shape).astype(np.uint32)

    def _description(self, clip: Clip, keys: Sequence[Keys]) -> Description:
        bags = [np.unique(frame) for frame in keys]
        indexed = on_grid(clip.times, 0 if clip.key_frames else self.lookup_seconds)
        in_index, counts = np.isin(np.arange(len(bags)), indexed), np.array([len(bag) for bag in bags], np.uint16)
        every_key = np.concatenate([np.empty(0, np.uint32), *bags])
        return as_arrays(Bags(clip.times, find_cuts(clip), in_index, counts, every_key))

    def _with_flips(self, views: list[View]) -> list[View]:
        return views + [self._flipped(view) for view in views if self.flip]

    def _flipped(self, view: View) -> View:
        words, lower, right, large, turn = np.unravel_index(Bags(**view.description).keys, self._key_shape)
        parts = words + self._key_shape[0] // 2, lower, 1 - right, large, _ORIENTATIONS // 2 - turn
        keys = np.ravel_multi_index(parts, self._key_shape, mode="wrap").astype(np.uint32)
        return View(
            as_arrays(Bags(**view.description)._replace(keys=keys)),
            f"flipped {view.name}",
            True,
            view.inset,
            retry=True,
        )

    def _bags(self, description: Description, samples: Indices) -> csr_array:
        *_, counts, keys = Bags(**description)
        keys = keys[members(counts, samples)]
        parts = np.ones(len(keys), np.int16), keys, starts_of(counts[samples])
        return csr_array(parts, shape=(len(samples), np.prod(self._key_shape)))


def _within(places: Floats, box: Box) -> NDArray[np.bool_]:
    return np.asarray(((places >= box[:2]) & (places < box[2:])).all(axis=1))


def _mean_share(shared: np.ndarray, query_points: np.ndarray | int, ref_points: np.ndarray) -> Floats:
    return shared * (0.5 / np.maximum(query_points, _FEWEST_POINTS) + 0.5 / np.maximum(ref_points, _FEWEST_POINTS))


def _hits_in(stack: Stack, rows: Indices, bags: Sequence[Keys]) -> Hits:
    starts, counts, found = stack.lookup["starts"], Bags(**stack.arrays).counts, []
    for row, bag in zip(rows, bags, strict=True):
        shared = np.bincount(stack.lookup["frames"][ranges(starts[bag], starts[bag + 1] - starts[bag])])
        frames = np.flatnonzero(shared >= _LEAST_SHARED)
        cols = stack.lookup["samples"][frames]
        found.append((np.full(len(cols), row), cols, _mean_share(shared[frames], len(bag), counts[cols])))
    return Hits.of(*map(np.concatenate, zip(*found, strict=True)))
