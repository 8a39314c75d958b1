"""What a network is shown of a frame: the picture inside its borders and, for a query, that turned or an inset.

A description has `times`, a unit vector of `features` for each, and `boxes`, which say where in its frame each
picture was. One of turned pictures or of insets also has `turns`: how many quarter turns to the left each got.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from msvsm.descriptions.base import Description, Floats, Indices, View
from msvsm.detectors.embedding.networks import Network
from msvsm.media.borders import Box, content_box
from msvsm.media.clips import Clip, Frame
from msvsm.media.insets import find_insets
from msvsm.verifiers.base import Framing

_BLANK = 1.5  # the deviation of grey levels below which a picture shows nothing
_SAME_BOX = 0.05  # of the frame


def whole_pictures(clip: Clip, samples: Indices, network: Network) -> Description:
    """The description of these frames of a clip."""
    return _described(clip, _content_boxes(clip, samples), network)


def inset_views(clip: Clip, samples: Indices, network: Network) -> list[View]:
    """A view of the insets in these frames, if they have any. All the clip's frames help to find them."""
    insets = find_insets([_grey(frame) for frame in clip.frames])
    boxes = {
        n: inset
        for n, whole in _content_boxes(clip, samples).items()
        if (inset := insets[n]) and np.abs(np.subtract(inset, whole)).max() > _SAME_BOX * len(clip.frames[n])
    }
    return [View(_described(clip, boxes, network, turns=0), "inset", inset=True)] if boxes else []


def turned_views(clip: Clip, samples: Indices, network: Network) -> list[View]:
    """Views of the pictures that are taller than wide, if there are any, laid on their left and on their right."""
    every = _content_boxes(clip, samples)
    tall = {n: box for n, box in every.items() if box.bottom - box.top > box.right - box.left}
    return [View(_described(clip, tall, network, turns), f"turned {turns}") for turns in (1, 3) if tall]


def framing(query: Description, rows: Indices, ref: Description, cols: Indices) -> Framing | None:
    """How the reference lies in the query, if its samples `rows` are turned pictures or insets."""
    if "turns" not in query:
        return None
    ours, theirs = query["boxes"][rows].astype(float), ref["boxes"][cols].astype(float)
    corners = np.roll(_corners(ours), -int(query["turns"][rows[0]]), axis=0)
    return Framing(np.asarray(cv2.getPerspectiveTransform(_corners(theirs), corners), float), ours, theirs)


def _content_boxes(clip: Clip, samples: Indices) -> dict[int, Box]:
    return {n: content_box(_grey(clip.frames[n])) for n in samples.tolist()}


def _described(clip: Clip, boxes: dict[int, Box], network: Network, turns: int | None = None) -> Description:
    pictures = [np.rot90(box.cut(clip.frames[n]), turns or 0) for n, box in boxes.items()]
    places = [np.divide(box, clip.frames[n].shape[1::-1] * 2) for n, box in boxes.items()]
    described = {
        "times": clip.times[list(boxes)],
        "features": _features(pictures, network),
        "boxes": np.array(places, np.float16).reshape(-1, 4),
    }
    return described if turns is None else described | {"turns": np.full(len(boxes), turns, np.uint8)}


def _features(pictures: Sequence[Frame], network: Network) -> Floats:
    """To a network all blank pictures are alike, so they get zeros, which match nothing."""
    shown = [n for n, picture in enumerate(pictures) if _grey(picture).std() >= _BLANK]
    features = np.zeros((len(pictures), network.dimensions), np.float16)
    features[shown] = network.embed([pictures[n] for n in shown])
    return features


def _grey(frame: Frame) -> Frame:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)


def _corners(boxes: Floats) -> Floats:
    """Those of the median box, clockwise from the top left."""
    left, top, right, bottom = np.median(boxes, axis=0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)
