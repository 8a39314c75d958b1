"""Find which parts of a video were copied from which others, by picture and by sound."""

from importlib import import_module
from typing import TYPE_CHECKING

from msvsm.errors import ConfigError, DataError, MediaError, MsvsmError, StorageError
from msvsm.records import Match, Problem

if TYPE_CHECKING:
    from msvsm.api import compare, diff, repeats
    from msvsm.cleanup import apply, dedupe, undo
    from msvsm.config import Config, load_config
    from msvsm.library import Index
    from msvsm.questions.edits import edit_list
    from msvsm.questions.monitoring import monitor

__all__ = [
    "Config",
    "ConfigError",
    "DataError",
    "Index",
    "Match",
    "MediaError",
    "MsvsmError",
    "Problem",
    "StorageError",
    "apply",
    "compare",
    "dedupe",
    "diff",
    "edit_list",
    "load_config",
    "monitor",
    "repeats",
    "undo",
]

# These bring numpy and the decoders with them, so they load on first use.
_HOMES = {
    "Config": "config",
    "load_config": "config",
    "Index": "library",
    "compare": "api",
    "dedupe": "cleanup",
    "apply": "cleanup",
    "undo": "cleanup",
    "diff": "api",
    "repeats": "api",
    "edit_list": "questions.edits",
    "monitor": "questions.monitoring",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'msvsm' has no attribute {name!r}")
    return getattr(import_module(f"msvsm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
