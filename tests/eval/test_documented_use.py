import re
import shlex
from pathlib import Path

import pytest
import typer

from msvsm.records import Match
from msvsm_datasets.custom import Custom
from msvsm_datasets.standin.robustness import GRADED
from msvsm_eval.cli.commands import app
from msvsm_eval.harness.variants import variants

PAGE = (Path(__file__).resolve().parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("line", re.findall(r"^msvsm-eval (.*)", PAGE, re.MULTILINE))
def test_the_commands_are_accepted_and_their_configurations_load(line):
    name, *words = shlex.split(line, comments=True)
    given = typer.main.get_command(app).commands[name].make_context(name, words).params
    if given.get("configs"):
        assert len(variants(given["configs"], given["settings"] or (), given["sweeps"] or ())) > 1


def test_the_example_of_truth_loads(tmp_path):
    (tmp_path / "truth.csv").write_text(re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1])
    custom = Custom(tmp_path)
    assert (custom.queries, custom.segments) == (["advert", "holiday"], [Match("advert", "harbour", 3.5, 14.5, 65, 76)])


def test_the_table_of_edits_is_the_codes():
    rows = re.findall(r"^\| `(\S+)` \| (picture|sound) \| (.*) \| (.*) \|$", PAGE, re.MULTILINE)
    listed = {name: (track, unit, tuple(map(float, values.split(",")))) for name, track, unit, values in rows}
    assert listed == {name: graded[:3] for name, graded in GRADED.items()}
