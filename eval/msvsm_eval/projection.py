"""Training the projection that turns the `keypoints` detector's descriptors into signatures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from msvsm.errors import DataError, StorageError

if TYPE_CHECKING:
    import numpy as np

_FRAMES_A_VIDEO = 40
_LEAST_PAIRS = 2000


def train_projection(
    videos: Annotated[list[Path], typer.Argument(help="Video files to learn from.")],
    out: Annotated[Path, typer.Option(help="The .npz file to write; name it in the detector's `projection`.")],
    seed: Annotated[int, typer.Option(help="Decides the edits.")] = 0,
) -> None:
    """Train the `keypoints` detector's signatures on your own videos."""
    import numpy as np

    from msvsm.detectors.keypoints.signatures import learn
    from msvsm.media import Needs, VideoFile

    if out.exists():
        raise StorageError(f"{out}: already exists")
    rng = np.random.default_rng(seed)
    pairs = []
    for path in videos:
        clips = VideoFile(path).clips({"frames": Needs(frame_rate=1, pixels=320 * 180)})
        frames = [frame for clip in clips for frame in clip["frames"].frames]
        pairs += [
            _paired_patches(frames[n], rng) for n in rng.integers(len(frames), size=_FRAMES_A_VIDEO * bool(frames))
        ]
    if sum(len(original) for original, _ in pairs) < _LEAST_PAIRS:
        raise DataError(f"these videos give fewer than {_LEAST_PAIRS} points to learn from; add more")
    with out.open("xb") as file:
        np.savez(file, allow_pickle=False, **learn(*map(np.concatenate, zip(*pairs, strict=True))))


def _paired_patches(frame: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Patches of the points that are found both in a frame and in an edited copy of it."""
    import cv2
    import numpy as np

    from msvsm.detectors.keypoints.features import ScaleSpace

    original = ScaleSpace(np.asarray(cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
    zoom, stretch, turn = rng.uniform(0.4, 1), np.exp(rng.normal(0, 0.08)), rng.normal(0, 0.11)
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [stretch, 1 / stretch]
    edited = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.4, 1.5))
    edited = cv2.warpAffine(edited, np.c_[linear, [0, 0]], frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    edited = 255 * (edited / 255) ** np.exp(rng.normal(0, 0.3)) + rng.normal(0, rng.uniform(0, 5), edited.shape)
    packed = cv2.imencode(
        ".jpg", edited.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 80))]
    )
    copy = ScaleSpace(np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_GRAYSCALE), np.uint8))
    ours, theirs = original.points(64), copy.points(400)
    scale = 2 * zoom * ours[:, 2:]
    apart = np.linalg.norm(((2 * ours[:, :2] + 0.5) @ linear.T)[:, None] - theirs[:, :2], axis=2) / scale
    same = np.nonzero((apart < 0.7) & (np.abs(np.log(theirs[:, 2] / scale)) < 0.25))
    return original.patches(ours[same[0]]), copy.patches(theirs[same[1]])
