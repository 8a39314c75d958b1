"""One page over reports on several data sets. Their scores stand side by side, and are never averaged."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from matplotlib.figure import Figure

from msvsm.support.output import OutputFolder
from msvsm_eval.harness.runs import Run
from msvsm_eval.report import curves
from msvsm_eval.report.accuracy import CONFIGURATION
from msvsm_eval.report.pages import page, write_figures, write_tables
from msvsm_eval.report.style import PAGE, Drawn, dodge, label, legend
from msvsm_eval.report.summaries import point_of
from msvsm_eval.report.tables import Column, Table, Value
from msvsm_eval.report.writing import Report


@dataclass(frozen=True)
class Overview:
    parts: Mapping[str, Report]  # by the name of each one's folder
    command: str
    note: str = ""
    stamped: bool = True

    @property
    def stand_ins(self) -> list[str]:
        return [name for name, part in self.parts.items() if part.results.subset.dataset.stand_in]

    @property
    def provenance(self) -> str:
        if len(self.stand_ins) == len(self.parts):
            return f"{len(self.parts)} stand-ins, which have none of the benchmarks' videos"
        return ". ".join(part.results.subset.provenance for part in self.parts.values())

    @property
    def metrics(self) -> dict[str, str]:
        """Each part's chief metric."""
        return {name: part.results.runs[0].scores.chief for name, part in self.parts.items()}

    @property
    def tables(self) -> list[Table]:
        metrics = self.metrics
        accuracy: list[list[Value]] = []
        cost: list[list[Value]] = []
        for name, runs in self._runs().items():
            own = {part: runs.get(part) for part in self.parts}
            accuracy.append([name, *(run.scores.headline[metrics[part]] if run else None for part, run in own.items())])
            cost.append([name, *(run.cpu_seconds if run else None for run in own.values())])
        scored = [CONFIGURATION, *(Column(f"{part} {metric}", ".3f", max) for part, metric in metrics.items())]
        timed = [CONFIGURATION, *(Column(part, ",.0f", min) for part in self.parts)]
        return [
            Table("accuracy", "Accuracy", self.provenance, scored, accuracy),
            Table("cost", "CPU seconds to index and search", self.provenance, timed, cost),
        ]

    def write(self, folder: OutputFolder) -> None:
        for name, part in self.parts.items():
            part.write(OutputFolder(folder.path / name))
        results = {
            "data": {name: part.results.subset.provenance for name, part in self.parts.items()},
            "stand_in": bool(self.stand_ins),
            "command": self.command,
            "runs": {
                name: {part: run.scores.values for part, run in own.items()} for name, own in self._runs().items()
            },
        }
        folder.write("results.json", json.dumps(results, indent=1) + "\n")
        write_tables(tables := self.tables, folder)
        pictures = write_figures(tables[0], self._figures(), self.provenance if self.stamped else "", folder)
        folder.write("index.html", page("overview.html", overview=self, tables=tables, pictures=pictures))
        folder.remove_stale()

    def _runs(self) -> dict[str, dict[str, Run]]:
        """By configuration, and then by part."""
        runs: dict[str, dict[str, Run]] = {}
        for name, part in self.parts.items():
            for run in part.results.runs:
                runs.setdefault(run.name, {})[name] = run
        return runs

    def _figures(self) -> Iterator[Drawn]:
        figure, metrics, everything = Figure((PAGE, 2.7)), self.metrics, self._runs()
        axes = figure.subplots()
        for number, (name, runs) in enumerate(everything.items()):
            points = {
                place + dodge(number, len(everything), 0.7): point
                for place, (part, report) in enumerate(self.parts.items())
                if part in runs and (point := point_of(runs[part], metrics[part], report.uncertain))
            }
            curves.line(axes, number, name, list(points), list(points.values()), markersize=5, linestyle="none")
        for place in range(1, len(metrics), 2):
            axes.axvspan(place - 0.5, place + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        axes.set_xticks(range(len(metrics)), [f"{label(part, 16)}\n{metric}" for part, metric in metrics.items()])
        axes.set(xlim=(-0.5, len(metrics) - 0.5), ylim=(-0.04, 1.04), ylabel="Score")
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="y")
        legend(figure, axes.get_legend_handles_labels()[0])
        yield Drawn("summary", "Each data set's chief metric, with 95% bootstrap intervals where it has them.", figure)
