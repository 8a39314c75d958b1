"""Writing a report's files: `results.json`, predictions, tables, figures and the two pages."""

from __future__ import annotations

import json
import platform
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import jinja2
import loky
import numpy as np

from msvsm.media.clips import Frame
from msvsm.records import Problem
from msvsm.support.names import printable
from msvsm.support.output import OutputFolder
from msvsm_datasets.predictions import IDS, TIMES, is_timed
from msvsm_eval.harness.runs import Run
from msvsm_eval.harness.subset import Subset
from msvsm_eval.report.failures import worst_false_alarms, worst_misses
from msvsm_eval.report.figures import figure_of, figures_of
from msvsm_eval.report.stills import Stills
from msvsm_eval.report.summaries import Uncertainties, tables_of, uncertainties
from msvsm_eval.report.tables import Table, csv_bytes

MAIN_FILES = ("index.html", "failures.html", "results.json")
_PACKAGES = ("msvsm", "av", "librosa", "numpy", "opencv-python-headless", "scipy")


@dataclass(frozen=True)
class Report:
    """Finished runs on one subset. It names no folder of this machine, so that it can be published."""

    subset: Subset
    runs: Sequence[Run]
    command: str

    @cached_property
    def uncertain(self) -> Uncertainties:
        return uncertainties(self.runs)

    @cached_property
    def tables(self) -> list[Table]:
        return [table for table in tables_of(self.subset, self.runs, self.uncertain) if table.rows]

    @property
    def problems(self) -> list[Problem]:
        return list(dict.fromkeys(problem for run in self.runs for problem in run.problems))

    def write(self, folder: OutputFolder, stills: Stills) -> None:
        """The numbers go first, so that nothing that fails later can lose them."""
        results = self._results()
        folder.write("results.json", json.dumps(results, indent=1) + "\n")
        for run, stem in zip(self.runs, _file_stems(self.runs), strict=True):
            folder.write(f"predictions/{stem}.csv", self._predictions(run))
        for table in self.tables:
            for extension, content in (("md", table.as_markdown()), ("csv", table.as_csv()), ("tex", table.as_latex())):
                folder.write(f"tables/{table.name}.{extension}", content)
        pictures = figures_of(self.subset, self.runs, self.uncertain, stills)
        for name, files in (("accuracy", figure_of(self.tables[0])), *((one.name, one.files) for one in pictures)):
            for extension, content in files.items():
                folder.write(f"figures/{name}.{extension}", content)
        folder.write("index.html", self._page("index.html", pictures=pictures, results=results))
        mistakes = {run.name: (worst_misses(run), worst_false_alarms(run)) for run in self.runs}
        frames = stills.of(
            moment for pair in mistakes.values() for kind in pair for one in kind for moment in one.moments
        )
        jpegs = {moment: _jpeg(frame) for moment, frame in frames.items()}
        folder.write("failures.html", self._page("failures.html", mistakes=mistakes, jpegs=jpegs))
        folder.remove_stale()

    def _results(self) -> dict[str, Any]:
        subset, mark = self.subset, self.subset.dataset.stand_in
        return {
            "data": subset.provenance,
            "stand_in": mark is not None,
            "seed": mark.seed if mark else None,
            "subset": not subset.is_whole,
            "videos": {"present": subset.present, "absent": len(subset.absent), "indexed": len(subset.refs)},
            "queries": len(subset.queries),
            "within_topic": subset.among is not None,
            "command": self.command,
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
            "machine": f"{platform.system()} {platform.machine()}, {loky.cpu_count()} cores",
            "runs": {run.name: self._run_results(run) for run in self.runs},
        }

    def _run_results(self, run: Run) -> dict[str, Any]:
        spent = [*run.indexing.cpu_seconds.items(), *run.searching.cpu_seconds.items()]
        root = self.subset.dataset.root
        return run.scores.values | {
            "uncertainty": {metric: rate._asdict() for metric, rate in self.uncertain[run.name].items()},
            "cpu_seconds": {stage: round(seconds, 3) for stage, seconds in run.cpu_by_stage.items()},
            "indexing_cpu_seconds": round(sum(run.indexing.cpu_seconds.values()), 3),
            "searching_cpu_seconds": round(sum(run.searching.cpu_seconds.values()), 3),
            "cached_cpu_seconds": round(sum(seconds for stage, seconds in spent if stage.startswith("cached ")), 3),
            "wall_seconds": round(run.wall_seconds, 3),
            "index_bytes": run.index_bytes,
            "comparisons": dict(run.searching.comparisons),
            "problems": [
                asdict(replace(one, path=Path(one.path).relative_to(root).as_posix())) for one in run.problems
            ],
            "config": run.config.as_table(),
        }

    def _predictions(self, run: Run) -> bytes:
        columns = (*IDS, *(() if self.subset.is_retrieval else TIMES), "score", "accepted", "evidence")
        rows = ([getattr(match, name) for name in columns] for match in run.predictions)
        numeric = ([int(value) if isinstance(value, bool) else value for value in row] for row in rows)
        return ",".join(columns).encode() + b"\n" + csv_bytes(numeric)

    def _page(self, template: str, **content: object) -> str:
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("msvsm_eval.report"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        pages.filters |= {"printable": printable, "webp": _webp, "base64": lambda data: b64encode(data).decode()}
        pages.tests["timed"] = is_timed
        return pages.get_template(template).render(report=self, subset=self.subset, **content)


def _file_stems(runs: Sequence[Run]) -> Iterator[str]:
    """Names that any file system takes, and that differ in more than letter case."""
    taken = set()
    for run in runs:
        stem = re.sub(r"[^\w.=+-]+", "_", run.name, flags=re.ASCII).lstrip(".=+-")[:120] or "run"
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        yield stem


def _jpeg(frame: Frame) -> bytes:
    return cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _webp(png: bytes) -> bytes:
    """The same pixels in under half the bytes."""
    image = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
    return cv2.imencode(".webp", image)[1].tobytes()
