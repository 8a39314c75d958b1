"""An example of a detector that lives outside msvsm."""

import cv2
import numpy as np
from pydantic import Field

from msvsm.detectors.base import Description, Detector, Indices, Similarity
from msvsm.media import Clip, Needs


class Thumbnails(Detector):
    """Compares frames by the correlation of their tiny grey thumbnails."""

    side: int = Field(12, ge=2, le=64)
    """Pixels along each side of a thumbnail."""

    def needs(self) -> Needs:
        return Needs(frame_rate=2, pixels=96 * 72)

    def describe(self, clip: Clip) -> Description:
        size = (self.side, self.side)
        thumbnails = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in clip.frames]
        vectors = np.array(thumbnails, np.float32).reshape(-1, self.side**2)
        vectors -= vectors.mean(axis=1, keepdims=True)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1  # a blank frame matches nothing
        return {"times": clip.times, "vectors": vectors}

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        return Similarity(np.clip(query["vectors"][rows] @ ref["vectors"][cols].T, 0, 1))
