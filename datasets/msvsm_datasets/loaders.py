"""Finding a data set's class by its name."""

from __future__ import annotations

from msvsm.errors import DataError
from msvsm.plugins import load_plugin
from msvsm_datasets.base import VideoDataset
from msvsm_datasets.robustness import Robustness


def load_runnable(name: str) -> type[VideoDataset]:
    """A data set that configurations can be run on. `robustness` is no plugin, since only its command makes one."""
    loader = Robustness if name == "robustness" else load_plugin("datasets", name)
    if not issubclass(loader, VideoDataset):
        raise DataError(f"{name} has annotations only; score predictions for it with `msvsm-eval score {name}`")
    return loader
