"""Laying the frames of a finished match on each other again, for questions that the match itself does not answer."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.records import Match
from msvsm.verifiers.pixels.grid import COARSE, Grid, Values, corners_of, correlation
from msvsm.verifiers.pixels.refinement import refined
from msvsm.verifiers.pixels.thumbnails import Frames

_FITTED_PAIRS = 6
_CLEARLY_BETTER = 0.03  # the gain in correlation for which a match's own boxes are given up


class Superposition(NamedTuple):
    """A grid on which the detail of a query's frames can be compared with that of a reference's."""

    grid: Grid
    homography: Floats

    @classmethod
    def of(cls, match: Match, query: Frames, ref: Frames, most: tuple[int, int] = COARSE) -> Superposition | None:
        """From the match's boxes, for frames of these sizes. None if the boxes are too small to compare."""
        boxes = np.array(match.query_box), np.array(match.ref_box)
        homography = box_on_box(boxes[1], boxes[0], match.mirrored)
        grid = Grid.over(homography, boxes, (query.shape[1:], ref.shape[1:]), most)
        return cls(grid, homography) if grid else None

    def fitted(self, query: Frames, ref: Frames) -> Superposition:
        """Made exact on frames that are paired one to one, if they fit clearly better so."""
        few = slice(None, None, 1 + len(query) // _FITTED_PAIRS)
        targets = self.of_ref(ref[few])
        homography, fits = refined(self.grid, query[few], self.homography, targets, 4, free=False)
        gain = fits.mean() - correlation(self.of_query(query[few]), targets).mean()
        return self._replace(homography=homography) if gain > _CLEARLY_BETTER else self

    def of_query(self, frames: Frames) -> Values:
        return self.grid.detail(frames, self.homography)

    def of_ref(self, frames: Frames) -> Values:
        return self.grid.detail(frames)


def box_on_box(ref_box: Floats, query_box: Floats, mirrored: bool) -> Floats:
    """The homography that lays one box on the other."""
    target = corners_of(query_box)[[1, 0, 3, 2] if mirrored else slice(None)]
    return np.asarray(
        cv2.getPerspectiveTransform(corners_of(ref_box).astype(np.float32), target.astype(np.float32)), float
    )
