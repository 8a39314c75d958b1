"""Frames as the vectors of a pretrained image network, such as DINOv2, a ResNet or CLIP."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, ValidationInfo, field_validator

from msvsm.detectors.base import Affects, Arrays, Description, Detector, Hits, Indices, Similarity, Stack, View
from msvsm.detectors.embedding import lookup, pictures
from msvsm.detectors.embedding.files import find_files, is_onnx, require
from msvsm.detectors.embedding.networks import Network, Options, load_network
from msvsm.errors import ConfigError
from msvsm.media import Clip, Needs
from msvsm.plugins import STORED, require_trust, trust
from msvsm.timing.sampling import on_grid
from msvsm.verifiers.base import Pose

_FRAME_PIXELS = 480 * 270
_INSET_RATE = 2  # frames a second that it takes to find an inset


class Embedding(Detector):
    """Any ONNX image model, or a timm or Hugging Face model by name. Similarity is the cosine.

    [Pretrained models](models.md) says what to install.
    """

    network: Annotated[str, Affects.SEARCH] = Field(min_length=1)
    """A name on the Hub or in timm, an `.onnx` file, or a model's folder. An index fixes its content, not its place."""
    revision: Annotated[str | None, Affects.SEARCH] = None
    """A branch, tag or commit on the Hub. An index keeps to the commit that it was made with."""
    output: str | None = None
    """The output to read. Left out, it is `image_embeds`, `pooler_output`, `last_hidden_state` or else the first."""
    side: int | None = Field(None, ge=8, le=2048)
    """Pixels along each side of the network's input. Left out, it is the publisher's, or else 224."""
    mean: tuple[float, float, float] | None = None
    """What is taken from red, green and blue, which run from 0 to 1. Left out, the publisher's or else ImageNet's."""
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """What they are then divided by. Left out, the publisher's or else ImageNet's."""
    frame_rate: float = Field(1.0, gt=0, le=30)
    """Samples a second. More find shorter copies, at a cost in proportion."""
    insets: Annotated[bool, Affects.QUERIES] = True
    """Also describe a query's picture in picture by itself."""
    turns: Annotated[bool, Affects.QUERIES] = True
    """Also describe a query's picture laid on either side, if it is taller than wide. That triples its cost."""
    neighbours: Annotated[int, Affects.SEARCH] = Field(1000, ge=1, le=100_000)
    """Samples of the index that are looked up for each of a query. Raise it where videos have hundreds of copies."""
    batch: Annotated[int, Affects.SEARCH] = Field(16, ge=1, le=1024)
    """The most pictures that go through the network at once. They all come from one minute of one video."""
    device: Annotated[str, Affects.SEARCH] = "cpu"
    """Where the network runs: a device of PyTorch's or a provider of ONNX Runtime's, such as "cuda"."""
    bfloat16: Annotated[bool, Affects.SEARCH] = True
    """Let PyTorch compute in bfloat16 where the hardware has it, which is faster and gives nearly the same vectors."""

    @field_validator("network")
    @classmethod
    def _located(cls, name: str, info: ValidationInfo) -> str:
        """A path is made absolute, so that an index finds it from any folder."""
        if info.context == STORED:
            # The files in a model's folder can steer what its library loads. An ONNX file is only arithmetic.
            if Path(name).is_absolute() and not is_onnx(name):
                require_trust(name)
        elif (path := Path(name).expanduser()).exists() or path.is_absolute() or name.startswith("."):
            trust(name := str(path.absolute()))
        return name

    def needs(self) -> Needs:
        return Needs(self.frame_rate, max(_FRAME_PIXELS, 2 * (self.side or 0) ** 2), colour=True, exact=False)

    def query_needs(self) -> Needs:
        frames_a_sample = math.ceil(_INSET_RATE / self.frame_rate) if self.insets else 1
        return replace(self.needs(), frame_rate=self.frame_rate * frames_a_sample)

    def thinned(self, seconds: float) -> Self:
        return self.model_copy(update={"frame_rate": min(self.frame_rate, round(1 / seconds, 9))})

    def load_model(self) -> Arrays:
        """The weights' hash and commit. Nothing else downloads, and a configuration from an index never calls this."""
        files = find_files(self.network, self.revision, download=True)
        return {
            "digest": np.frombuffer(files.digest(), np.uint8),
            "commit": np.frombuffer(files.commit.encode(), np.uint8),
        }

    def shaping(self, *, queries: bool = False) -> dict[str, Any]:
        return super().shaping(queries=queries) | {"model": self._recorded("digest").hex()[:16]}

    def describe(self, clip: Clip) -> Description:
        return pictures.whole_pictures(clip, np.arange(len(clip.times)), self._network())

    def describe_query(self, clip: Clip) -> list[View]:
        samples, network = on_grid(clip.times, 0 if clip.key_frames else 1 / self.frame_rate), self._network()
        views = [View(pictures.whole_pictures(clip, samples, network))]
        if self.insets and not clip.key_frames:
            views += pictures.inset_views(clip, samples, network)
        return views + (pictures.turned_views(clip, samples, network) if self.turns else [])

    def similarity(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        ours, theirs = query["features"][rows].astype(np.float32), ref["features"][cols].astype(np.float32)
        return Similarity(np.clip(ours @ theirs.T, 0, 1))

    def verify(self, query: Description, rows: Indices, ref: Description, cols: Indices) -> Similarity:
        return Similarity(lookup.cosines(query["features"][rows], ref["features"][cols]))

    def pose(self, query: Description, ref: Description, hits: Hits) -> Pose | None:
        return pictures.framing(query, hits.rows, ref, hits.cols)

    def build_lookup(self, joined: Description) -> Arrays:
        return {"codes": lookup.sign_codes(joined["features"])}

    def look_up(self, query: Description, rows: Indices, stacks: Sequence[Stack]) -> list[Hits]:
        require(self.network, "onnx" if is_onnx(self.network) else "transformers", "faiss")
        return lookup.nearest_hits(query["features"], rows, stacks, self.neighbours)

    def _recorded(self, name: str) -> bytes:
        return self.model[name].tobytes() if name in self.model else b""

    def _network(self) -> Network:
        options = Options(**{field.name: getattr(self, field.name) for field in fields(Options)})
        return _loaded(self.network, self._recorded("commit").decode(), self._recorded("digest"), options)


@lru_cache(maxsize=2)
def _loaded(name: str, commit: str, digest: bytes, options: Options) -> Network:
    files = find_files(name, commit or None, download=False)
    if files.digest() != digest:
        raise ConfigError(
            f"{name}: has changed since the index was made with it; "
            "give a configuration that says where the old one is, or start a new index"
        )
    return load_network(files, options)
