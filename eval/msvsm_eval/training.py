"""What the commands that train a model from videos share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msvsm.errors import StorageError
from msvsm.support.output import failing_as_storage, replacing, require_writable


def require_new(out: Path) -> None:
    """Refuse, before the training, a file that exists or could not be written."""
    if out.exists():
        raise StorageError(f"{out}: already exists")
    require_writable(out.absolute().parent)


def video_files(paths: Sequence[Path]) -> list[Path]:
    """The files among `paths`, and the videos below the folders among them."""
    from msvsm_datasets.base import videos_under

    return [file for path in paths for file in (videos_under(path) if path.is_dir() else [path])]


def save_model(out: Path, arrays: Mapping[str, Any]) -> None:
    import numpy as np

    with failing_as_storage(out), replacing(out) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
