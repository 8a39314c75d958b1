"""From a decoded frame to the small, upright array with square pixels that a player would show."""

from __future__ import annotations

from collections import defaultdict

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from msvsm.media.clips import Frame, Needs
from msvsm.media.resampling import squeezed

_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"}
# By their numbers in ITU-T H.273. FFmpeg's scaler refuses the others, whose first plane is brightness all the same.
SCALABLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_UNSPECIFIED_MATRIX = 2


class Renderer:
    """Renders the frames of one stream, whose pixels are `pixel_shape` times as wide as they are tall."""

    def __init__(self, pixel_shape: float) -> None:
        self._pixel_shape = pixel_shape
        self._scalers: dict[object, VideoReformatter] = defaultdict(VideoReformatter)
        self._turns: dict[int, NDArray[np.float64] | None] = {}  # by rotation: reading a frame's matrix is slow

    def render(self, frame: av.VideoFrame, needs: Needs) -> Frame:
        """The frame as `needs` say: (height, width), or (height, width, 3) in RGB."""
        size = needs.size(frame.width * self._pixel_shape, frame.height)
        if frame.rotation not in self._turns:
            self._turns[frame.rotation] = display_turn(frame)
        turn = self._turns[frame.rotation]
        if needs.colour or needs.exact or frame.format.name not in _LUMA_FIRST or frame.planes[0].line_size < 0:
            if frame.colorspace not in SCALABLE_MATRICES:
                frame.colorspace = _UNSPECIFIED_MATRIX
            scaler, layout = self._scalers[needs.pixels, needs.colour], "rgb24" if needs.colour else "gray"
            image: np.ndarray = scaler.reformat(frame, *size, layout, interpolation="AREA").to_ndarray()
        else:
            rows, width = _halved_luma(frame, *size)
            if needs.squeezed and turn is None:
                return squeezed(rows, needs.squeezed, by_way_of=size, width=width)
            image = cv2.resize(rows[:, :width], size, interpolation=cv2.INTER_LINEAR)
        return np.ascontiguousarray(image if turn is None else _turned(image, turn), np.uint8)


def display_turn(frame: av.VideoFrame) -> NDArray[np.float64] | None:
    """The 2x2 matrix by which a player turns and flips the frame's (x, y), or None if it shows it as stored."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return None
    matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    if not np.linalg.det(matrix):
        return None
    matrix /= np.linalg.norm(matrix, axis=0)  # its scale is in the pixels' shape already
    return None if np.allclose(matrix, np.eye(2)) else matrix


def _turned(image: np.ndarray, turn: NDArray[np.float64]) -> np.ndarray:
    size = np.array(image.shape[1::-1])
    shown = np.rint(np.abs(turn) @ size).astype(int)
    shift = (shown - 1) / 2 - turn @ (size - 1) / 2
    return cv2.warpAffine(image, np.column_stack([turn, shift]), shown.tolist())


def _halved_luma(frame: av.VideoFrame, width: int, height: int) -> tuple[np.ndarray, int]:
    """The brightness plane, halved until it is under twice this size: its rows, which may be padded, and its width.

    Halving is several times quicker than a general scaler.
    """
    plane = frame.planes[0]
    stored = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    image, columns = stored.reshape(-1, plane.line_size)[: frame.height], frame.width
    while columns >= 2 * width and len(image) >= 2 * height:
        rows, columns = len(image) // 2, columns // 2
        image = cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    return image, columns
