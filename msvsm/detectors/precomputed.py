"""Frame descriptors from any model, such as SSCD or DINOv2, read from files in the layout of VSC22."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Affects, Arrays, Description, Detector, Floats, Indices, Similarity, View
from msvsm.errors import DataError, MediaError
from msvsm.media import Clip, Facts, Needs, Source
from msvsm.media.clips import WHOLE
from msvsm.records import Span
from msvsm.timing.sampling import spacing_of

_ARRAYS = ("video_ids", "timestamps", "features")


class Precomputed(Detector):
    """Each `.npz` file has a row a frame in `video_ids`, `timestamps` and `features`. Similarity is the cosine.

    A video's id is its name, or its file's name with or without the extension. A time stamp is in seconds, or is
    a start and an end.
    """

    features: str = Field(min_length=1)
    """The file of the references' descriptors."""
    query_features: Annotated[str | None, Affects.QUERIES] = None
    """The file of the queries' descriptors, if they are not in the other."""

    def needs(self) -> Needs:
        return Needs()

    def load_model(self) -> Arrays:
        # The file's digest stands in for a model, so that no cache outlives a change to it.
        return {"digest": np.frombuffer(_opened(self.features).digest, np.uint8)}

    def shaping(self, *, queries: bool = False) -> dict[str, Any]:
        own = {"query_digest": _opened(self.query_features).digest.hex()} if queries and self.query_features else {}
        return super().shaping(queries=queries) | own

    def describe(self, clip: Clip) -> Description:
        return _described(clip, [self.features])

    def describe_query(self, clip: Clip) -> list[View]:
        return [View(_described(clip, [path for path in (self.query_features, self.features) if path]))]

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        if (ours := query["features"].shape[1]) != (theirs := ref["features"].shape[1]):
            raise DataError(f"the queries' features have {ours} dimensions and the references' have {theirs}")
        return Similarity(np.clip(query["features"][rows] @ ref["features"][cols].T, 0, 1))


@dataclass(frozen=True)
class StoredVideo(Source):
    """Stands for a video of which there are only descriptors."""

    name: str
    seconds: float

    def facts(self) -> Facts:
        return Facts(self.seconds)

    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        yield dict.fromkeys(needs, Clip(self.name, Span(0.0, self.seconds)))


def stored_videos(path: str | os.PathLike[str]) -> list[StoredVideo]:
    """The videos in a file of descriptors, to index or to search for without their media."""
    stored = _opened(os.fspath(path))
    times = {str(name): stored.times[rows] for name, rows in stored.rows.items()}
    return [StoredVideo(name, float(own[-1]) + (spacing_of(own, 0) or 1.0)) for name, own in times.items()]


@dataclass(frozen=True)
class _Features:
    digest: bytes
    rows: dict[str, Indices]  # each video's, in order of time
    times: Floats
    vectors: np.ndarray


def _described(clip: Clip, paths: list[str]) -> Description:
    file = PurePosixPath(clip.name.replace("\\", "/"))
    for stored in map(_opened, paths):
        for name in (clip.name, file.name, file.stem):
            if (rows := stored.rows.get(name)) is not None:
                rows = rows[slice(*stored.times[rows].searchsorted(clip.span))]
                vectors = stored.vectors[rows].astype(np.float32)
                vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)
                return {"times": stored.times[rows], "features": vectors}
    raise MediaError(clip.name, f"{file.stem!r} is not among the video_ids of {' or '.join(paths)}")


def _opened(path: str) -> _Features:
    try:
        return _read(Path(path).absolute(), Path(path).stat().st_mtime_ns)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        wanted = f"an .npz file of the arrays {', '.join(_ARRAYS)}, none of them pickled"
        raise DataError(f"{path}: expected {wanted}") from error


@lru_cache(maxsize=2)
def _read(path: Path, modified: int) -> _Features:
    with np.load(path, allow_pickle=False) as stored:
        ids, stamps, vectors = (stored[name] for name in _ARRAYS)
    if (
        (ids.ndim, vectors.ndim) != (1, 2)
        or stamps.shape not in ((len(ids),), (len(ids), 2))
        or len(vectors) != len(ids)
    ):
        shapes = f"{ids.shape}, {stamps.shape} and {vectors.shape}"
        raise DataError(f"{path}: {', '.join(_ARRAYS)} must have a row for each frame; their shapes are {shapes}")
    times = stamps.astype(float) if stamps.ndim == 1 else stamps.mean(axis=1, dtype=float)
    for name, values in (("timestamps", times), ("features", vectors)):
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise DataError(f"{path}: {name} holds a value that is not a finite number")
    order = np.lexsort((times, ids))
    names, starts = np.unique(ids[order], return_index=True)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return _Features(digest, dict(zip(names.astype(str), np.split(order, starts)[1:], strict=True)), times, vectors)
