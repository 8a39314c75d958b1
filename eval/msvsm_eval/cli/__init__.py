"""The `msvsm-eval` command. Heavy libraries load inside the commands, so that `--help` is instant."""

from msvsm.cli.terminal import run
from msvsm_eval.cli.commands import app


def main() -> None:
    run(app, "msvsm-eval")
