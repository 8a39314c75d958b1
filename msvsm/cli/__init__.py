"""The `msvsm` command: thin layers over the Python API."""

from msvsm.cli.commands import app
from msvsm.cli.terminal import run


def main() -> None:
    run(app, "msvsm")
