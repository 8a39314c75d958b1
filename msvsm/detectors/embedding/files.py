"""Finding a network's files, on disk or on the Hugging Face Hub. Only weights and JSON are ever fetched."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from msvsm.errors import ConfigError

Runtime = Literal["onnx", "timm", "transformers"]

_CONFIG, _PREPROCESSING = "config.json", "preprocessor_config.json"
_SAFETENSORS = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_MODULES = {"onnx": ["onnxruntime"], "timm": ["timm"], "transformers": ["transformers", "torch"]}


@dataclass(frozen=True)
class NetworkFiles:
    """A folder that holds an ONNX file, or else a `config.json` and safetensors."""

    name: str  # as the configuration gives it
    folder: Path
    onnx: str = ""  # the file's path from the folder
    commit: str = ""  # on the Hub

    @property
    def runtime(self) -> Runtime:
        """What runs the network. Each has an extra of its name."""
        return "onnx" if self.onnx else "timm" if "architecture" in self._json(_CONFIG) else "transformers"

    def preprocessing(self) -> dict[str, Any]:
        """What the publisher says of the pictures that go in: any of `side`, `mean` and `std`."""
        if self.runtime == "timm":
            said = self._json(_CONFIG).get("pretrained_cfg", {})
            found = {"side": said.get("input_size", [None])[-1], "mean": said.get("mean"), "std": said.get("std")}
        else:
            said = self._json(_PREPROCESSING)
            size = said.get("crop_size") or said.get("size")
            side = size.get("height", size.get("shortest_edge")) if isinstance(size, dict) else size
            found = {"side": side, "mean": said.get("image_mean"), "std": said.get("image_std")}
        return {key: value for key, value in found.items() if value}

    def paths(self) -> list[Path]:
        """All the files that decide what the network computes."""
        if self.onnx:
            every = [self.folder / name for name in _onnx_names(self.onnx)]
            return [path for path in every if path.is_file()]
        return sorted(path for name in (_CONFIG, _PREPROCESSING, *_SAFETENSORS) for path in self.folder.glob(name))

    def digest(self) -> bytes:
        whole = hashlib.sha256()
        for path in self.paths():
            try:
                with path.open("rb") as file:
                    whole.update(hashlib.file_digest(file, "sha256").digest())
            except OSError as error:
                raise ConfigError(f"{path}: {error.strerror}") from error
        return whole.digest()

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise ConfigError(f"{self.folder / name}: cannot be read as a JSON object ({error})") from error


def find_files(name: str, revision: str | None, *, download: bool) -> NetworkFiles:
    """The files of the network `name`, which is an absolute path or else a name on the Hub or in timm.

    Without `download`, nothing is asked of the Hub, and only its local cache is read.
    """
    if not (path := Path(name)).is_absolute():
        files = _from_hub(name, revision, download)
    elif path.is_dir():
        files = NetworkFiles(name, path)
    elif not path.exists():
        raise ConfigError(f"{name}: no such file or folder; give a configuration that says where the network is")
    elif not is_onnx(name):
        raise ConfigError(f"{name}: a network is an .onnx file, or a folder with config.json and model.safetensors")
    else:
        files = NetworkFiles(name, path.parent, path.name)
    names = [path.name for path in files.paths()]
    if files.onnx and Path(files.onnx).name not in names:
        raise ConfigError(f"{name}: the repository has no file {files.onnx}")
    if not files.onnx and not (_CONFIG in names and any(one.endswith(".safetensors") for one in names)):
        raise ConfigError(
            f"{name}: has no config.json with model.safetensors. Pickled weights are not read, since they can hold code"
        )
    require(name, files.runtime, "faiss", *_MODULES[files.runtime])
    return files


def is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def require(name: str, extra: str, *modules: str) -> None:
    """Refuse, naming the extra to install, if the network `name` needs a module that is absent."""
    if absent := [module for module in modules if not find_spec(module)]:
        raise ConfigError(f"{name}: needs {absent[0]}; install msvsm with its extra {extra!r}")


def _onnx_names(file: str) -> list[str]:
    return [file, f"{file}_data", f"{file}.data", _PREPROCESSING]  # a large network keeps its weights beside it


def _from_hub(name: str, revision: str | None, download: bool) -> NetworkFiles:
    parts = (name if "/" in name else _timm_repository(name)).split("/", 2)
    repository, onnx = "/".join(parts[:2]), "".join(parts[2:])
    if bool(onnx) != is_onnx(name):
        raise ConfigError(
            f"{name}: no such file or folder, and a name on the Hub is OWNER/NAME or OWNER/NAME/FILE.onnx"
        )
    require(name, "onnx" if onnx else "timm" if parts[0] == "timm" else "transformers", "huggingface_hub")
    from huggingface_hub import snapshot_download, try_to_load_from_cache, utils

    wanted = _onnx_names(onnx) if onnx else [_CONFIG, _PREPROCESSING, *_SAFETENSORS]
    try:
        if try_to_load_from_cache(repository, wanted[0], revision=revision):
            utils.disable_progress_bars()  # or every command would show one for checking what is there
        folder = snapshot_download(repository, revision=revision, allow_patterns=wanted, local_files_only=not download)
    except Exception as error:  # the Hub's client lets those of its HTTP library through
        if download:
            cause = str(error).strip().partition("\n")[0]
            raise ConfigError(f"{name}: no such file or folder, and the Hub does not give it ({cause})") from error
        raise ConfigError(
            f"{name}: is not on this machine, and an index downloads nothing by itself; "
            "give the configuration that names it with --config"
        ) from error
    return NetworkFiles(name, Path(folder), onnx, Path(folder).name)


def _timm_repository(name: str) -> str:
    if is_onnx(name):
        raise ConfigError(f"{name}: no such file")
    if not find_spec("timm"):
        raise ConfigError(f"{name}: no such file or folder. For a model of timm's, install msvsm with its extra 'timm'")
    import timm

    try:
        return timm.get_pretrained_cfg(name, allow_unregistered=False).hf_hub_id or ""
    except RuntimeError as error:
        raise ConfigError(f"{name}: no such file or folder, and no pretrained model of timm's") from error
