"""Finding what may be a caption in a still picture. Only a comparison can say whether the video has it too."""

from __future__ import annotations

import cv2
import numpy as np

from msvsm.media.clips import Frame, Needs

_PIXELS = 400 * 225  # the sizes below are in pixels of a picture of this area
_THICKEST_STROKE, _CONTRAST = 9, 70  # and grey levels by which a stroke stands out
_BRIGHT, _DARK = 170, 70  # grey levels of letters
_WORD_GAP, _SHORTEST_LINE, _LOWEST_LINE = 17, 31, 5
_OUTLINE, _BAR = 9, 45  # how much is taken around a line: in any case, and where that is plain
_PLAIN = 5  # grey levels


def lettering(picture: Frame) -> Frame:
    """A small mask that is 255 on lines of text, and on the plain bars that they stand on."""
    height, width = picture.shape
    zoom = np.sqrt(_PIXELS / picture.size)
    size = Needs(pixels=_PIXELS).size(width * max(1, zoom), height * max(1, zoom))
    small = cv2.resize(cv2.resize(picture, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
    light = (_shaped(small, cv2.MORPH_TOPHAT, _THICKEST_STROKE, _THICKEST_STROKE) > _CONTRAST) & (small > _BRIGHT)
    dark = (_shaped(small, cv2.MORPH_BLACKHAT, _THICKEST_STROKE, _THICKEST_STROKE) > _CONTRAST) & (small < _DARK)
    words = _shaped((light | dark).astype(np.uint8), cv2.MORPH_CLOSE, _WORD_GAP, 1)
    lines = _shaped(words, cv2.MORPH_OPEN, _SHORTEST_LINE, _LOWEST_LINE)
    lines = _shaped(lines, cv2.MORPH_DILATE, 2 * _SHORTEST_LINE + 1, _OUTLINE) & _shaped(
        words, cv2.MORPH_DILATE, _OUTLINE, _OUTLINE
    )
    plain = (_shaped(small, cv2.MORPH_GRADIENT, 5, 3) <= _PLAIN) & ((small < _DARK / 2) | (small > 255 - _DARK / 2))
    bars = plain & _shaped(lines.max(axis=1, keepdims=True), cv2.MORPH_DILATE, 1, _BAR - _OUTLINE)
    return 255 * _shaped(lines | _shaped(bars, cv2.MORPH_DILATE, 5, 5), cv2.MORPH_CLOSE, 5, 5)


def _shaped(image: np.ndarray, operation: int, width: int, height: int) -> Frame:
    return np.asarray(cv2.morphologyEx(image, operation, np.ones((height, width), np.uint8)), np.uint8)
