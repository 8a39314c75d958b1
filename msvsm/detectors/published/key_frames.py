"""ALIGN's detector (section 4): a key frame a shot, compared cheaply by visual words and surely by local points."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array

from msvsm.descriptions.base import Floats, as_arrays
from msvsm.descriptions.ragged import members, starts_of
from msvsm.detectors.base import Affects, Description, Indices, Similarity
from msvsm.detectors.published.sift.vocabulary import VisualWords
from msvsm.media import Clip, Needs
from msvsm.media.shots import key_frames

_FEWEST_POINTS = 40  # a frame with fewer counts as having these, or one chance match would be a large share
_UNIT = 127


class WordsAndPoints(NamedTuple):
    """The description of a video: a row for each key frame, and `counts` of them rows for each point."""

    times: Floats
    counts: NDArray[np.uint16]
    words: NDArray[np.uint16]
    points: NDArray[np.int8]  # (points, 36): principal components, of length 127


class KeyFrames(VisualWords):
    """`similarity` is the cosine of two frames' counts of words. `verify` is the share of their points that match.

    Points match one to one and symmetrically (Zhao et al., 2007): each is the other's nearest, by the cosine of
    their SIFT descriptors in 36 principal components.
    """

    frame_rate: float = Field(5.0, gt=0, le=30)
    """Frames a second that are searched for cuts."""
    longest_shot: float = Field(2.0, gt=0, le=60)
    """Seconds after which a shot gets another key frame."""
    least_cosine: Annotated[float, Affects.SEARCH] = Field(0.85, ge=0, le=1)
    """How alike two points must be to match."""

    def needs(self) -> Needs:
        return Needs(self.frame_rate, self.pixels)

    def describe(self, clip: Clip) -> Description:
        chosen = key_frames(clip, self.longest_shot)
        words, reduced = [np.empty(0, np.uint16)], [np.empty((0, len(self.model["axes"])), np.int8)]
        for number in chosen:
            points, named = self._points_and_words(clip.frames[number])
            words.append(named.astype(np.uint16))
            reduced.append(self._reduced(points.descriptors))
        counts = np.array([len(frame) for frame in words[1:]], np.uint16)
        return as_arrays(WordsAndPoints(clip.times[chosen], counts, np.concatenate(words), np.concatenate(reduced)))

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        return Similarity(np.minimum(1.0, (self._vectors(query, rows) @ self._vectors(ref, cols).T).toarray()))

    def verify(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        ours, theirs = _points_by_frame(query, rows), _points_by_frame(ref, cols)
        return Similarity(np.array([self._shared(ours[row], theirs[col]) for row, col in zip(rows, cols, strict=True)]))

    def _reduced(self, descriptors: NDArray[np.float32]) -> NDArray[np.int8]:
        components = (descriptors - self.model["mean"]) @ self.model["axes"].T
        return np.rint(_UNIT * components / np.linalg.norm(components, axis=1, keepdims=True)).astype(np.int8)

    def _vectors(self, description: Description, samples: Indices) -> csr_array:
        """Each sample's counts of words, scaled to a length of 1."""
        described = WordsAndPoints(**description)
        counts, words = described.counts[samples], described.words[members(described.counts, samples)]
        shape = len(samples), len(self.model["words"])
        vectors = csr_array((np.ones(len(words)), words, starts_of(counts)), shape=shape)
        vectors.sum_duplicates()
        owners = np.repeat(np.arange(len(samples)), np.diff(vectors.indptr))
        vectors.data /= np.sqrt(np.bincount(owners, vectors.data**2))[owners]
        return vectors

    def _shared(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        if not len(ours) or not len(theirs):
            return 0.0
        cosines = ours @ theirs.T
        nearest = cosines.argmax(axis=1)
        close = np.flatnonzero(cosines[np.arange(len(ours)), nearest] >= self.least_cosine * _UNIT**2)
        mutual = np.count_nonzero(cosines[:, nearest[close]].argmax(axis=0) == close)
        return mutual / max(_FEWEST_POINTS, min(len(ours), len(theirs)))


def _points_by_frame(description: Description, samples: Indices) -> dict[int, np.ndarray]:
    described = WordsAndPoints(**description)
    starts = starts_of(described.counts)
    return {n: described.points[starts[n] : starts[n + 1]].astype(np.float32) for n in set(samples.tolist())}
