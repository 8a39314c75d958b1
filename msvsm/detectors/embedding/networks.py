"""Running an image network under ONNX Runtime, timm or Transformers: pictures in, unit vectors out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.detectors.embedding.files import NetworkFiles
from msvsm.errors import ConfigError
from msvsm.media.clips import Frame

_IMAGENET: dict[str, Any] = {"side": 224, "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_USUAL_OUTPUTS = ("image_embeds", "pooler_output", "last_hidden_state")
_ONNX_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


@dataclass(frozen=True)
class Options:
    """The detector's settings of these names."""

    side: int | None
    mean: tuple[float, float, float] | None
    std: tuple[float, float, float] | None
    output: str | None
    batch: int
    device: str
    bfloat16: bool


class Network(ABC):
    """A loaded network."""

    def __init__(self, files: NetworkFiles, options: Options) -> None:
        self._name, self._output, self._batch = files.name, options.output, options.batch
        given = {key: value for key in _IMAGENET if (value := getattr(options, key))}
        with self._failing("does not load"):
            chosen = _IMAGENET | files.preprocessing() | given
            self._size = (chosen["side"], chosen["side"])  # width and height
            self._mean, self._std = np.array(chosen["mean"], np.float32), np.array(chosen["std"], np.float32)
            self._load(files, options)
        self.dimensions = self._vectors([np.zeros((1, 1, 3), np.uint8)]).shape[1]

    def embed(self, pictures: Sequence[Frame]) -> Floats:
        """A unit vector for each RGB picture. A picture is squeezed to the network's shape, so none of it is lost."""
        batches = [self._vectors(pictures[n : n + self._batch]) for n in range(0, len(pictures), self._batch)]
        return np.concatenate(batches) if batches else np.empty((0, self.dimensions), np.float32)

    @abstractmethod
    def _load(self, files: NetworkFiles, options: Options) -> None: ...

    @abstractmethod
    def _run(self, pictures: np.ndarray) -> np.ndarray:
        """The network's output for bytes of the shape (pictures, height, width, 3)."""

    def _normalised(self, pictures: np.ndarray) -> Floats:
        return (pictures / np.float32(255) - self._mean) / self._std

    def _chosen_output(self, names: Sequence[str]) -> str:
        if self._output and self._output not in names:
            raise ConfigError(f"{self._name}: has no output {self._output!r}; it has {', '.join(names)}")
        return self._output or next((name for name in _USUAL_OUTPUTS if name in names), names[0])

    def _vectors(self, pictures: Sequence[Frame]) -> Floats:
        with self._failing(f"fails on pictures of {self._size[0]} by {self._size[1]}"):
            resized = [cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA) for picture in pictures]
            output = self._run(np.stack(resized)).astype(np.float32)
        vectors = output
        if output.ndim == 3:  # tokens, of which the first is the class token
            vectors = output[:, 0]
        elif output.ndim == 4:  # feature maps
            vectors = output.mean(axis=(2, 3))
        if vectors.ndim != 2 or len(vectors) != len(pictures) or vectors.shape[1] < 2:
            raise ConfigError(f"{self._name}: gives no vector for each picture, but the shape {output.shape}")
        if not np.isfinite(vectors).all():
            raise ConfigError(f"{self._name}: gives a value that is not a finite number")
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(np.float32).tiny)

    @contextmanager
    def _failing(self, what: str) -> Iterator[None]:
        try:
            yield
        except ConfigError:
            raise
        except Exception as error:  # the runtimes' errors share no base class
            cause = str(error).strip().partition("\n")[0]
            raise ConfigError(f"{self._name}: {what} ({type(error).__name__}: {cause})") from error


class _Onnx(Network):
    """Takes channels first or last, and any size or batch that the file fixes."""

    def _load(self, files: NetworkFiles, options: Options) -> None:
        import onnxruntime

        provider = f"{options.device.partition(':')[0]}ExecutionProvider".lower()
        available = {name.lower(): name for name in onnxruntime.get_available_providers()}
        if provider not in available:
            raise ConfigError(f"{self._name}: this ONNX Runtime has no device {options.device!r}")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # the workers are the parallelism
        settings.log_severity_level = 4  # its errors are raised as well
        self._session = onnxruntime.InferenceSession(files.folder / files.onnx, settings, [available[provider]])
        inputs = self._session.get_inputs()
        self._input, shape = inputs[0], inputs[0].shape
        if len(inputs) > 1 or len(shape) != 4 or self._input.type not in _ONNX_TYPES:
            has = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs)
            raise ConfigError(f"{self._name}: must have one input, a batch of RGB pictures; it has {has}")
        self._channels_last = shape[3] == 3 != shape[1]
        height, width = shape[1:3] if self._channels_last else shape[2:]
        if isinstance(width, int) and isinstance(height, int) and not options.side:
            self._size = width, height
        self._fixed_batch = shape[0] if isinstance(shape[0], int) else 0
        self._batch = self._fixed_batch or self._batch
        self._output = self._chosen_output([one.name for one in self._session.get_outputs()])

    def _run(self, pictures: np.ndarray) -> np.ndarray:
        kind = _ONNX_TYPES[self._input.type]
        batch = pictures if kind is np.uint8 else self._normalised(pictures).astype(kind)
        batch = np.resize(batch, (self._fixed_batch or len(batch), *batch.shape[1:]))
        batch = batch if self._channels_last else batch.transpose(0, 3, 1, 2)
        [output] = self._session.run([self._output], {self._input.name: batch})
        return output[: len(pictures)] if len(output) == len(batch) else output


class _Torch(Network):
    def _load(self, files: NetworkFiles, options: Options) -> None:
        import torch

        self._device = torch.device(options.device)
        if self._device.type == "cpu":
            is_fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        else:
            is_fast = self._device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._type = torch.bfloat16 if options.bfloat16 and is_fast else torch.float32
        self._module = self._read(files).to(self._device, self._type).eval()

    def _run(self, pictures: np.ndarray) -> np.ndarray:
        import torch

        batch = torch.from_numpy(self._normalised(pictures)).permute(0, 3, 1, 2).to(self._device, self._type)
        with torch.inference_mode():
            outputs = self._outputs(batch)
            return outputs[self._chosen_output(list(outputs))].float().cpu().numpy()

    @abstractmethod
    def _read(self, files: NetworkFiles) -> Any:
        """The network as a module of torch."""

    @abstractmethod
    def _outputs(self, batch: Any) -> Mapping[str, Any]:
        """The module's tensors for a batch, by name."""


class _Timm(_Torch):
    def _read(self, files: NetworkFiles) -> Any:
        import timm

        return timm.create_model(f"local-dir:{files.folder}", pretrained=True, num_classes=0)

    def _outputs(self, batch: Any) -> Mapping[str, Any]:
        return {"pooler_output": self._module(batch)}


class _Transformers(_Torch):
    def _read(self, files: NetworkFiles) -> Any:
        import transformers

        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        module, report = transformers.AutoModel.from_pretrained(
            files.folder,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation=None,  # a config.json could name a kernel on the Hub here, which is code
            output_loading_info=True,
        )
        # What the file lacks is made up at random, anew in each process. A classifier's file often lacks the pooler.
        self._has_pooler = not report["missing_keys"]
        if lacking := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise ConfigError(f"{self._name}: its file lacks the weights {lacking[0]}")
        return module

    def _outputs(self, batch: Any) -> Mapping[str, Any]:
        # CLIP and its like have a second half, for text.
        outputs = getattr(self._module, "get_image_features", self._module)(pixel_values=batch)
        return {name: value for name, value in outputs.items() if self._has_pooler or name != "pooler_output"}


_RUNTIMES: dict[str, type[Network]] = {"onnx": _Onnx, "timm": _Timm, "transformers": _Transformers}


def load_network(files: NetworkFiles, options: Options) -> Network:
    """Load a network and try it on one picture. Raises `ConfigError` with the cause if that fails."""
    return _RUNTIMES[files.runtime](files, options)
