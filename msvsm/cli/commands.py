"""The `msvsm` program with all of its commands. `--help` lists them in the order of these imports."""

from msvsm.cli import indexing, searching, asking, cleaning  # noqa: F401, I001
from msvsm.cli.app import app

__all__ = ["app"]
