"""`msvsm-eval train-vocabulary`: visual words by k-means, and the axes that reduce SIFT descriptors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from msvsm.cli.terminal import finish, name_problems
from msvsm.errors import DataError, MediaError
from msvsm.records import Problem
from msvsm_eval.training import require_new, save_model, video_files

if TYPE_CHECKING:
    import numpy as np

    from msvsm.media.clips import Frame

_MOST_FRAMES = 2000
_MOST_FRAMES_A_VIDEO = 60
_REDUCED_DIMENSIONS = 36
_ROUNDS = 3


def train_vocabulary(
    videos: Annotated[list[Path] | None, typer.Argument(help="Video files, or folders of them.")] = None,
    out: Annotated[Path, typer.Option(help="The file to write; it must not exist.")] = Path("vocabulary.npz"),
    words: Annotated[int, typer.Option(min=2, max=65536, help="How many words; an even number.")] = 1000,
    generated: Annotated[int, typer.Option(min=0, max=1000, help="Generated videos to learn from as well.")] = 0,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the generated videos and the start.")] = 1,
) -> None:
    """Train a vocabulary for the sift-bow and key-frames detectors. Name it in their `vocabulary` setting."""
    import numpy as np

    from msvsm.detectors.published.sift.points import DIMENSIONS, find_points
    from msvsm.detectors.published.sift_bow import SiftBow

    if words % 2:
        raise typer.BadParameter("must be even, since half of the words mirror the rest", param_hint="--words")
    require_new(out)
    detector, skipped = SiftBow(), list[Problem]()
    frames = [*_frames_of(videos or [], detector.pixels, skipped), *_generated_frames(generated, seed)]
    found = [find_points(frame, detector.pixels, detector.points).descriptors for frame in frames]
    descriptors = np.concatenate([np.empty((0, DIMENSIONS), np.float32), *found])
    if len(descriptors) < (needed := max(words, _REDUCED_DIMENSIONS)):
        name_problems(skipped)
        raise DataError(f"the videos gave {len(descriptors)} points, and {needed} are needed; name more videos")
    save_model(out, trained(descriptors, words, seed))
    finish(skipped, f"{out}: {words} words from {len(descriptors)} points in {len(frames)} frames")


def trained(descriptors: np.ndarray, words: int, seed: int) -> dict[str, np.ndarray]:
    """The arrays of a vocabulary. Only half of the words are kept, since the others are their mirror images."""
    import numpy as np
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.decomposition import PCA

    from msvsm.detectors.published.sift.points import MIRRORED
    from msvsm.detectors.published.sift.vocabulary import nearest_words, with_mirror_images

    # Each descriptor is first turned to one side of the mirror: the side on which its nearest word lies.
    handedness = descriptors - descriptors[:, MIRRORED]
    turned = handedness @ PCA(1, random_state=seed).fit(handedness).components_[0] < 0
    centres = None
    for _ in range(_ROUNDS):
        start = "k-means++" if centres is None else centres
        k_means = MiniBatchKMeans(words // 2, init=start, n_init=1, batch_size=4096, max_iter=8, random_state=seed)
        centres = k_means.fit(np.where(turned[:, None], descriptors[:, MIRRORED], descriptors)).cluster_centers_
        blocks = np.array_split(descriptors, 1 + len(descriptors) * words // 10**7)
        turned = np.concatenate([nearest_words(block, with_mirror_images(centres)) for block in blocks]) >= words // 2
    reduction = PCA(_REDUCED_DIMENSIONS, random_state=seed).fit(descriptors)
    half = np.rint(np.asarray(centres)).astype(np.uint8)
    return {"words": half, "mean": reduction.mean_, "axes": reduction.components_}


def _frames_of(paths: Sequence[Path], pixels: int, skipped: list[Problem]) -> Iterator[Frame]:
    """Frames spread evenly over each video, and at least a second apart."""
    from msvsm.media import Needs, VideoFile

    files = video_files(paths)
    files = files[:: 1 + len(files) // _MOST_FRAMES]
    for video in map(VideoFile, files):
        wanted = min(_MOST_FRAMES_A_VIDEO, _MOST_FRAMES // len(files))
        try:
            needs = Needs(wanted / max(wanted, video.facts().seconds), pixels)
            for clips in video.clips({"picture": needs}):
                yield from clips["picture"].frames
        except MediaError as error:
            skipped.append(Problem(error.name, error.cause))


def _generated_frames(videos: int, seed: int) -> Iterator[Frame]:
    import cv2
    import numpy as np

    from msvsm_datasets.standin.scenes import generated_sources

    for source in generated_sources(seed, videos):
        for first in range(0, source.frames, source.frames // 4):
            yield np.asarray(cv2.cvtColor(source.read(first, 1).frames[0], cv2.COLOR_RGB2GRAY), np.uint8)
