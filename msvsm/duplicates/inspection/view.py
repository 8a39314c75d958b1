"""How much of the scene each copy shows, and what lies around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from msvsm.duplicates.inspection.marks import edges
from msvsm.duplicates.inspection.merits import SIDES, Merit
from msvsm.duplicates.inspection.registration import (
    Registration,
    moved,
    overlap,
    picture_region,
)
from msvsm.media.clips import Frame
from msvsm.records import Region

_SLIVER, _CROP = 0.04, 0.15  # shares of a picture's area


def view_merits(registration: Registration) -> Iterator[Merit]:
    """Who shows more of the scene, and who only has bars or padding around it."""
    padded = []
    for side in SIDES:
        frames, shared = [pair[side] for pair in registration.pairs], registration.shared[side]
        picture = picture_region(frames)
        more = 1 - _area(overlap(shared, picture)) / _area(picture)
        filling = more > _SLIVER and _has_seams(frames, shared, picture)
        if filling and _sharp_share(frames, shared) > 0.01:
            yield Merit(side, "something around the picture", "")
            yield Merit(1 - side, "the picture alone", "")
        elif more > _SLIVER and not filling:
            yield Merit(side, "wider view", f"{more:.0%} of the view cut off")
            if more > _CROP:
                yield Merit(1 - side, "closer view", "")
        padded.append(1 - _area(overlap(shared, picture) if filling else picture))
    for side in SIDES:
        # Bars that both have are in the shared region, where a plain margin may be taken for one.
        if padded[side] > padded[1 - side] + _SLIVER and _area(registration.shared[side]) < 1 - _SLIVER:
            yield Merit(1 - side, "no padding", "bars or padding", own=False)


def shared_area(registration: Registration) -> float:
    """The lesser share of a frame that the other video shows, bars aside."""
    pictures = (picture_region([pair[side] for pair in registration.pairs]) for side in SIDES)
    return min(
        _area(overlap(one, shared)) / _area(one) for one, shared in zip(pictures, registration.shared, strict=True)
    )


def _area(region: Region) -> float:
    return max(0.0, region.right - region.left) * max(0.0, region.bottom - region.top)


def _has_seams(frames: Sequence[Frame], shared: Region, picture: Region) -> bool:
    """Whether the scene stops at each side of `shared` that has room beyond it, rather than going on."""
    stack, seams = np.array(frames, np.float32), []
    for turn in range(4):  # each side in turn is brought to the left
        turned = np.rot90(stack, turn, axes=(1, 2))
        rotation = np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]]), turn)
        inner, outer = moved(shared, rotation), moved(picture, rotation)
        _, height, width = turned.shape
        edge = round(inner.left * width)
        if inner.left - outer.left > _SLIVER / 3 and edge >= 5:
            band = turned[
                :, max(0, round(inner.top * height)) : round(inner.bottom * height), max(0, edge - 9) : edge + 3
            ]
            steps = np.abs(np.diff(band, axis=2)).mean(axis=(0, 1))
            seams.append(steps[:-4].mean() < 0.3 * steps[-4:].max() or band[..., :-4].max() < 30)
    return bool(seams) and all(seams)


def _sharp_share(frames: Sequence[Frame], shared: Region) -> float:
    """How much of what lies around `shared` has sharp edges."""
    height, width = frames[0].shape
    around = np.ones((height, width), bool)
    left, top, right, bottom = np.rint(np.multiply(shared, (width, height) * 2)).astype(int)
    around[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3] = False
    return float(np.mean([edges(frame)[around] > 12 for frame in frames])) if around.any() else 0.0
