"""Frame descriptors from any model, such as SSCD or DINOv2, read from files in the layout of VSC22."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from msvsm.detectors.base import Affects, Arrays, Description, Detector, Floats, Hits, Indices, Similarity, Stack, View
from msvsm.errors import DataError, MediaError
from msvsm.media import Clip, Facts, Needs, Source
from msvsm.media.clips import WHOLE
from msvsm.records import Span
from msvsm.timing.sampling import spacing_of

_ARRAYS = ("video_ids", "timestamps", "features")
_FEW_VIDEOS = 1000  # up to here, a query is compared with every reference
_LOOKUP_CELLS = 1 << 25
_ALL: Any = slice(None)  # as `Indices`, but with no copy of the rows


class Precomputed(Detector):
    """Each `.npz` file has a row a frame in `video_ids`, `timestamps` and `features`. Similarity is the cosine.

    A video's id is its name, or its file's name with or without the extension. A time stamp is in seconds, or is
    a start and an end. In place of the file, a folder may hold an `<id>.npy` for each video, with a row a second.
    """

    features: str = Field(min_length=1)
    """The file or folder of the references' descriptors."""
    query_features: Annotated[str | None, Affects.QUERIES] = None
    """The file or folder of the queries' descriptors, if they are not in the other."""
    neighbours: Annotated[int, Affects.SEARCH] = Field(1000, ge=1)
    """Among more than 1,000 videos, the nearest frames that are looked up for each frame of a query."""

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

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits] | None:
        """An exact search, which spares the matcher the references that have none of the nearest frames."""
        if sum(map(len, stacks)) <= _FEW_VIDEOS:
            return None
        starts = np.cumsum([0, *(len(stack.arrays["times"]) for stack in stacks)])
        found = []
        for block in np.array_split(rows, min(len(rows), 1 + len(rows) * starts[-1] // _LOOKUP_CELLS)):
            score = np.hstack([self.similarity(query, block, stack.arrays, _ALL).score for stack in stacks])
            rank = -min(self.neighbours, score.shape[1])
            near, cols = np.nonzero((score >= np.partition(score, rank)[:, [rank]]) & (score > 0))
            found.append((block[near], cols, score[near, cols]))
        hits = Hits.of(*map(np.concatenate, zip(*found, strict=True)))
        own = ((hits[(first <= hits.cols) & (hits.cols < end)], first, end) for first, end in pairwise(starts.tolist()))
        return [replace(part, cols=part.cols - first, compared=len(rows) * (end - first)) for part, first, end in own]


@dataclass(frozen=True)
class StoredVideo(Source):
    """Stands for a video of which there are only descriptors."""

    name: str
    seconds: float
    stored_as: str = ""  # its id among the descriptors, if that is not its name

    def facts(self) -> Facts:
        return Facts(self.seconds)

    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def clips(self, needs: Mapping[str, Needs], part: Span = WHOLE, overlap: float = 0.0) -> Iterator[dict[str, Clip]]:
        yield dict.fromkeys(needs, Clip(self.stored_as or self.name, Span(0.0, self.seconds)))


def stored_videos(path: str | os.PathLike[str]) -> list[StoredVideo]:
    """The videos in a file or folder of descriptors, to index or to search for without their media."""
    stored = _opened(os.fspath(path))
    return [StoredVideo(name, _seconds(stored, name)) for name in stored.videos]


def _seconds(stored: _FeatureFile | _FeatureFolder, name: str) -> float:
    try:
        times = stored.times_of(name)
    except MediaError:  # describing it will say why, and go on to the others
        return 0.0
    return float(times[-1]) + (spacing_of(times, 0) or 1.0) if len(times) else 0.0


@dataclass(frozen=True)
class _FeatureFile:
    digest: bytes
    videos: dict[str, Indices]  # each one's rows, in order of time
    times: Floats
    vectors: np.ndarray

    def times_of(self, name: str) -> Floats:
        return self.times[self.videos[name]]

    def vectors_of(self, name: str, rows: slice) -> np.ndarray:
        return self.vectors[self.videos[name][rows]]


@dataclass(frozen=True)
class _FeatureFolder:
    """The layout of VCSL's published features. A video's file is read only when it is needed."""

    digest: bytes
    videos: dict[str, Path]

    def times_of(self, name: str) -> Floats:
        return np.arange(len(self._mapped(name)), dtype=float)

    def vectors_of(self, name: str, rows: slice) -> np.ndarray:
        if not _is_finite(vectors := self._mapped(name)[rows]):
            raise MediaError(name, f"{self.videos[name]} holds a value that is not a finite number")
        return vectors

    def _mapped(self, name: str) -> np.ndarray:
        with suppress(OSError, ValueError, EOFError):
            if (array := np.lib.format.open_memmap(self.videos[name], "r")).ndim == 2:
                return array
        raise MediaError(name, f"{self.videos[name]} is not an array with a row a second")


def _described(clip: Clip, paths: list[str]) -> Description:
    file = PurePosixPath(clip.name.replace("\\", "/"))
    for stored in map(_opened, paths):
        for name in (clip.name, file.name, file.stem):
            if name in stored.videos:
                times = stored.times_of(name)
                rows = slice(*times.searchsorted(clip.span))
                vectors = np.array(stored.vectors_of(name, rows), np.float32)
                vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)
                return {"times": times[rows], "features": vectors}
    raise MediaError(clip.name, f"{file.stem!r} is not among the video_ids of {' or '.join(paths)}")


def _opened(path: str) -> _FeatureFile | _FeatureFolder:
    try:
        return _read(Path(path).absolute(), Path(path).stat().st_mtime_ns)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        wanted = f"an .npz file of the arrays {', '.join(_ARRAYS)}, none of them pickled"
        raise DataError(f"{path}: expected {wanted}") from error


@lru_cache(maxsize=2)
def _read(path: Path, modified: int) -> _FeatureFile | _FeatureFolder:
    """`modified` is part of the cache's key, so that a file that has changed is read again."""
    return _read_folder(path) if path.is_dir() else _read_file(path)


def _read_folder(path: Path) -> _FeatureFolder:
    if not (files := {file.stem: file for file in sorted(path.glob("[!.]*.npy"))}):
        raise DataError(f"{path}: expected a folder with an <id>.npy for each video")
    stamps = [(name, (stat := file.stat()).st_size, stat.st_mtime_ns) for name, file in files.items()]
    return _FeatureFolder(hashlib.sha256(ascii(stamps).encode()).digest(), files)


def _is_finite(values: np.ndarray) -> bool:
    return values.dtype.kind in "fiu" and bool(np.isfinite(values).all())


def _read_file(path: Path) -> _FeatureFile:
    with np.load(path, allow_pickle=False) as stored:
        ids, stamps, vectors = (stored[name] for name in _ARRAYS)
    frames = len(ids) if ids.ndim == 1 else None
    if vectors.ndim != 2 or len(vectors) != frames or stamps.shape not in ((frames,), (frames, 2)):
        shapes = f"{ids.shape}, {stamps.shape} and {vectors.shape}"
        raise DataError(f"{path}: {', '.join(_ARRAYS)} must have a row for each frame; their shapes are {shapes}")
    times = stamps.astype(float) if stamps.ndim == 1 else stamps.mean(axis=1, dtype=float)
    for name, values in (("timestamps", times), ("features", vectors)):
        if not _is_finite(values):
            raise DataError(f"{path}: {name} holds a value that is not a finite number")
    order = np.lexsort((times, ids))
    names, starts = np.unique(ids[order], return_index=True)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    videos = dict(zip(names.astype(str).tolist(), np.split(order, starts)[1:], strict=True))
    return _FeatureFile(digest, videos, times, vectors)
