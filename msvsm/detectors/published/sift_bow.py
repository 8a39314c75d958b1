"""MS-VSM's picture detector (section 3.2): SIFT words with a coarse position, scale and orientation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array

from msvsm.descriptions.base import as_arrays
from msvsm.descriptions.ragged import members, starts_of
from msvsm.detectors.base import Affects, Arrays, Description, Floats, Hits, Indices, Similarity, Stack, View
from msvsm.detectors.published.sift.points import Points
from msvsm.detectors.published.sift.rarity import burst_sizes, postings, stopped
from msvsm.detectors.published.sift.vocabulary import VisualWords
from msvsm.media import Clip, Needs
from msvsm.media.insets import Box, find_insets
from msvsm.media.shots import find_cuts
from msvsm.timing.sampling import on_grid

Keys = NDArray[np.uint32]

_ORIENTATIONS = 12
_LARGE = 0.02  # about the median size of a point
_LEAST_SHARED = 1.5  # the worth of the query's points that a frame must share, for the inverted index to return it
_PAIRS_AT_ONCE = 1 << 12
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

    The similarity of two frames is the mean of the shares of their points that match. A point counts by its
    worth: 1, or less for the kinds that unrelated frames share by chance.
    """

    frame_rate: float = Field(3.0, gt=0, le=30)
    """Frames described a second: the fine scale."""
    lookup_seconds: float = Field(5.0, ge=0, le=60)
    """Seconds between the reference frames in the inverted index: the coarse scale; 0 for every frame."""
    insets: Annotated[bool, Affects.QUERIES] = True
    """Look for picture in picture in a query, and search the inset and the remainder apart."""
    flip: Annotated[bool, Affects.QUERIES] = True
    """Search for the query's mirror image too."""
    upright_worth: Annotated[float, Affects.SEARCH] = Field(0.3, gt=0, le=1)
    """The worth of an upright or level point, the kind that text, windows and borders are made of."""
    bursts: Annotated[bool, Affects.SEARCH] = True
    """A frame's points of one word share the worth of one."""
    fewest_points: Annotated[float, Affects.SEARCH] = Field(80.0, ge=1, le=5000)
    """A frame counts as having at least this worth of points, so that a few chance matches are no large share."""
    stop_share: Annotated[float, Affects.SEARCH] = Field(0.02, gt=0, le=1)
    """A query loses the points that more than this share of the collection's frames hold, as a logo's; 1 for none."""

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

    def against(self, query: Description, stacks: Sequence[Stack]) -> Description:
        bags = Bags(**query)
        kept = ~stopped(bags.counts, bags.keys, stacks, self.stop_share)
        counts = np.diff(starts_of(kept)[starts_of(bags.counts)]).astype(np.uint16)
        return as_arrays(bags._replace(counts=counts, keys=bags.keys[kept]))

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        ours, theirs = self._weighted(query, rows), self._weighted(ref, cols)
        shared = (theirs @ ours.T).toarray().T
        return Similarity(np.minimum(1.0, shared * (self._half_share(ours)[:, None] + self._half_share(theirs))))

    def build_lookup(self, joined: Description) -> Arrays:
        """The inverted index: for each key, the coarse frames that hold it."""
        samples = np.flatnonzero(Bags(**joined).indexed)
        by_key = self._bags(joined, samples).tocsc()
        return {"samples": samples, "starts": by_key.indptr, "frames": by_key.indices.astype(np.uint32)}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        ours = self._weighted(query, rows)
        return [self._hits_in(stack, rows, ours) for stack in stacks]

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
        description = as_arrays(Bags(**view.description)._replace(keys=keys))
        return View(description, f"flipped {view.name}", mirrored=True, inset=view.inset, retry=True)

    def _bags(self, description: Description, samples: Indices) -> csr_array:
        *_, counts, keys = Bags(**description)
        keys = keys[members(counts, samples)]
        parts = np.ones(len(keys), np.int16), keys, starts_of(counts[samples])
        return csr_array(parts, shape=(len(samples), math.prod(self._key_shape)))

    def _weighted(self, description: Description, samples: Indices) -> csr_array:
        """Bags of the square root of each point's worth, so that a match is worth the geometric mean of its two."""
        bags = self._bags(description, samples)
        bags.sort_indices()
        worth = np.where(bags.indices % (_ORIENTATIONS // 4) == 0, self.upright_worth, 1.0)
        if self.bursts:
            worth /= burst_sizes(np.diff(bags.indptr), bags.indices // math.prod(self._key_shape[1:]))
        bags.data = np.sqrt(worth)
        return bags

    def _half_share(self, bags: csr_array) -> Floats:
        """For each frame, 1 / (2 × its total worth). Shared worth times the sum for two frames is their similarity."""
        frames = np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr))
        return 0.5 / np.maximum(np.bincount(frames, bags.data**2, bags.shape[0]), self.fewest_points)

    def _hits_in(self, stack: Stack, rows: Indices, ours: csr_array) -> Hits:
        """Score in full the frames that share enough with the query.

        The inverted index does not hold the points' worths, so the frames are chosen by the query's worths alone.
        """
        chosen, compared = [], 0
        for start, end in pairwise(ours.indptr):
            frames, lengths = postings(ours.indices[start:end], stack)
            shared = np.bincount(frames, np.repeat(ours.data[start:end] ** 2, lengths))
            chosen.append(np.flatnonzero(shared >= _LEAST_SHARED))
            compared += int(np.count_nonzero(shared))
        places = np.repeat(np.arange(len(rows)), list(map(len, chosen)))
        cols = stack.lookup["samples"][np.concatenate(chosen)]
        distinct, which = np.unique(cols, return_inverse=True)
        theirs = self._weighted(stack.arrays, distinct)
        worth = np.zeros(len(cols))
        for some in np.array_split(np.arange(len(cols)), 1 + len(cols) // _PAIRS_AT_ONCE):
            worth[some] = ours[places[some]].multiply(theirs[which[some]]).sum(axis=1)
        score = np.minimum(1.0, worth * (self._half_share(ours)[places] + self._half_share(theirs)[which]))
        return replace(Hits.of(rows[places], cols, score), compared=compared)


def _within(places: Floats, box: Box) -> NDArray[np.bool_]:
    return np.asarray(((places >= box[:2]) & (places < box[2:])).all(axis=1))
