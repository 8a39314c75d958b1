"""Writing a report's files: `results.json`, what is saved, tables, figures and the two pages."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from msvsm.records import Problem
from msvsm.support.output import OutputFolder
from msvsm.work.jobs import Workers
from msvsm_eval.harness.runs import Expense, Run
from msvsm_eval.report import saving
from msvsm_eval.report.examples import key_frame_moments
from msvsm_eval.report.failures import worst_false_alarms, worst_misses
from msvsm_eval.report.figures import figures_of
from msvsm_eval.report.pages import page, write_figures, write_tables
from msvsm_eval.report.saving import Results
from msvsm_eval.report.stills import Moment, take_stills
from msvsm_eval.report.summaries import Uncertainties, tables_of, uncertainties
from msvsm_eval.report.tables import Table

MAIN_FILES = ("index.html", "failures.html", "results.json")


@dataclass(frozen=True)
class Report:
    results: Results
    command: str = ""
    stamped: bool = True  # whether each figure says what data it is of

    @cached_property
    def uncertain(self) -> Uncertainties:
        return uncertainties(self.results.runs)

    @cached_property
    def tables(self) -> list[Table]:
        return [table for table in tables_of(self.results.subset, self.results.runs, self.uncertain) if table.rows]

    @property
    def problems(self) -> list[Problem]:
        return list(dict.fromkeys(problem for run in self.results.runs for problem in run.record.problems))

    def write_numbers(self, folder: OutputFolder) -> None:
        saving.save(self.results, folder)
        folder.write("results.json", json.dumps(self._as_json(), indent=1) + "\n")
        write_tables(self.tables, folder)

    def write(self, folder: OutputFolder) -> None:
        """The numbers go first, so that nothing that fails later can lose them."""
        self.write_numbers(folder)
        results = self.results
        drawings = figures_of(results, self.uncertain)
        pictures = write_figures(self.tables[0], drawings, results.subset.provenance if self.stamped else "", folder)
        commands = dict.fromkeys(filter(None, [*(run.record.command for run in results.runs), self.command]))
        content = {"report": self, "results": results, "subset": results.subset}
        folder.write("index.html", page("index.html", pictures=pictures, commands=commands, **content))
        mistakes = {run.name: (worst_misses(run), worst_false_alarms(run)) for run in results.runs}
        folder.write("failures.html", page("failures.html", mistakes=mistakes, **content))
        folder.remove_stale()

    def _as_json(self) -> dict[str, Any]:
        subset, runs = self.results.subset, self.results.runs
        mark, first = subset.dataset.stand_in, runs[0].record
        return {
            "data": subset.provenance,
            "stand_in": mark is not None,
            "seed": mark.seed if mark else None,
            "subset": not subset.is_whole,
            "finished": self.results.finished,
            "videos": {"present": subset.present, "absent": len(subset.absent), "indexed": len(subset.refs)},
            "queries": len(subset.queries),
            "within_topic": subset.within_topic,
            "command": self.command,
            "versions": first.versions,
            "machine": first.machine,
            "runs": {run.name: self._run_as_json(run) for run in runs},
        }

    def _run_as_json(self, run: Run) -> dict[str, Any]:
        record = run.record
        return run.scores.values | {
            "uncertainty": {metric: rate._asdict() for metric, rate in self.uncertain[run.name].items()},
            **(_expense_as_json(record.expense) if record.expense else {}),
            "problems": [asdict(problem) for problem in record.problems],
            "config": record.settings,
        }


def with_frames(results: Results, workers: Workers) -> Results:
    """The results with the frames that their figures and pages show."""
    return replace(results, frames=take_stills(results.subset, _moments_shown(results), workers))


def _moments_shown(results: Results) -> Iterator[Moment]:
    yield from key_frame_moments(results.runs)
    for run in results.runs:
        yield from (moment for one in (*worst_misses(run), *worst_false_alarms(run)) for moment in one.moments)


def _expense_as_json(expense: Expense) -> dict[str, Any]:
    spent = [*expense.indexing.cpu_seconds.items(), *expense.searching.cpu_seconds.items()]
    return {
        "cpu_seconds": {stage: round(seconds, 3) for stage, seconds in expense.cpu_by_stage.items()},
        "indexing_cpu_seconds": round(sum(expense.indexing.cpu_seconds.values()), 3),
        "searching_cpu_seconds": round(sum(expense.searching.cpu_seconds.values()), 3),
        "cached_cpu_seconds": round(sum(seconds for stage, seconds in spent if stage.startswith("cached ")), 3),
        "wall_seconds": round(expense.wall_seconds, 3),
        "index_bytes": expense.index_bytes,
        "comparisons": dict(expense.searching.comparisons),
    }
