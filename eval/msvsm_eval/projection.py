"""Training the projection that turns the `keypoints` detector's descriptors into signatures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from msvsm.cli.terminal import finish, name_problems
from msvsm.errors import DataError, MediaError
from msvsm.records import Problem
from msvsm_eval.training import require_new, save_model, video_files

if TYPE_CHECKING:
    import numpy as np

_FRAMES_A_VIDEO = 40
_LEAST_PAIRS = 2000
# Two points are one if they are this close: in place, as a share of their size, and in the logarithm of their sizes.
_SAME_PLACE, _SAME_SIZE = 0.7, 0.25


def train_projection(
    videos: Annotated[list[Path], typer.Argument(help="Video files, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The .npz file to write; name it in the detector's `projection`.")],
    seed: Annotated[int, typer.Option(min=0, help="Decides the edits.")] = 0,
) -> None:
    """Train the `keypoints` detector's signatures on your own videos."""
    import numpy as np

    from msvsm.detectors.keypoints.signatures import learn
    from msvsm.media import Needs, VideoFile

    require_new(out)
    rng, pairs, skipped = np.random.default_rng(seed), [], []
    for path in video_files(videos):
        try:
            clips = VideoFile(path).clips({"frames": Needs(frame_rate=1, pixels=320 * 180)})
            if frames := [frame for clip in clips for frame in clip["frames"].frames]:
                pairs += [_paired_patches(frames[n], rng) for n in rng.integers(len(frames), size=_FRAMES_A_VIDEO)]
        except MediaError as error:
            skipped.append(Problem(error.name, error.cause))
    if (points := sum(len(original) for original, _ in pairs)) < _LEAST_PAIRS:
        name_problems(skipped)
        raise DataError(f"these videos give fewer than {_LEAST_PAIRS} points to learn from; add more")
    save_model(out, learn(*map(np.concatenate, zip(*pairs, strict=True))))
    finish(skipped, f"{out}: learnt from {points} pairs of points")


def _paired_patches(frame: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Patches of the points that are found both in a frame, at half its size, and in an edited copy of it."""
    import cv2
    import numpy as np

    from msvsm.detectors.keypoints.scale_space import ScaleSpace

    zoom, stretch, turn = rng.uniform(0.4, 1), np.exp(rng.normal(0, 0.08)), rng.normal(0, 0.11)
    warp = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [stretch, 1 / stretch]
    original = ScaleSpace(np.asarray(cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
    copy = ScaleSpace(_edited(frame, warp, rng))
    ours, theirs = original.points(64), copy.points(400)  # a point is x, y and size
    places, sizes = (2 * ours[:, :2] + 0.5) @ warp.T, 2 * zoom * ours[:, 2:]  # of ours, in the copy
    apart = np.linalg.norm(places[:, None] - theirs[:, :2], axis=2) / sizes
    same = np.nonzero((apart < _SAME_PLACE) & (np.abs(np.log(theirs[:, 2] / sizes)) < _SAME_SIZE))
    return original.patches(ours[same[0]]), copy.patches(theirs[same[1]])


def _edited(frame: np.ndarray, warp: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blurred, warped, with another gamma, under noise, and compressed."""
    import cv2
    import numpy as np

    edited = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.4, 1.5))
    edited = cv2.warpAffine(edited, np.c_[warp, [0, 0]], frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    edited = 255 * (edited / 255) ** np.exp(rng.normal(0, 0.3)) + rng.normal(0, rng.uniform(0, 5), edited.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 80))]
    _, jpeg = cv2.imencode(".jpg", edited.clip(0, 255).astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8)
