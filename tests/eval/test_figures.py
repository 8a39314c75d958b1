import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from msvsm.records import Match
from msvsm_eval.report import curves, plots
from msvsm_eval.report.style import BLUE, RED
from msvsm_eval.report.tables import Column, Table


def test_a_timeline_shows_as_found_only_what_is_true():
    axes = plots.timeline(
        Figure().subplots(), [Match("q", "r", 10, 40, 0, 30)], {"run": [Match("q", "r", 12, 53, 2, 43)]}
    )
    bars = {
        to_hex(bar.get_facecolor()[0]): bar.get_paths()[0].get_extents() for bar in axes.collections if bar.get_paths()
    }
    assert (list(bars[BLUE.lower()].intervalx), bars[RED.lower()].x1) == ([12, 40], 53)


def test_precision_and_recall_are_shown_where_the_curves_differ():
    runs = {0: ("a", [1] * 21), 1: ("b", [1] * 17 + [0.95, 0.9, 0, 0])}
    axes = curves.precision_recall(Figure().subplots(), runs, [0, 1])
    assert (axes.get_xlim()[0], axes.get_ylim()[0]) == pytest.approx((0.75, 0.9), abs=0.01)


def test_where_configurations_are_columns_each_row_has_its_best():
    columns = [Column("Edit"), Column("Copies", "d"), Column("a", ".1f"), Column("b", ".1f")]
    table = Table("t", "T", "", columns, [["crop", 1, 0.5, 1], ["blur", 9, 0.5, 0], ["flip", 2, 1, 1]], compared=2)
    assert [[cell.text for cell in row if cell.is_best] for row in table.cells()] == [["1.0"], ["0.5"], []]


def test_a_stand_in_keeps_its_stamp(command, tmp_path):
    outcome = command("vcsl", "--no-stamp", "--out", tmp_path / "out")
    assert outcome.code == 2 and not (tmp_path / "out").exists()
