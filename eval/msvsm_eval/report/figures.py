"""The figures of a report: which plots a data set gets, at what size, and with what caption."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from msvsm.config import Config
from msvsm.search import Detection
from msvsm.verifiers.base import Trace
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.predictions import is_timed
from msvsm_eval.harness.runs import Run
from msvsm_eval.harness.subset import Subset
from msvsm_eval.metrics.segments import by_query, meet, pair_of
from msvsm_eval.report import plots, traces
from msvsm_eval.report.stills import Moment, Stills
from msvsm_eval.report.style import COLUMN, PAGE, label, print_style, rendered, stamp
from msvsm_eval.report.summaries import Uncertainties
from msvsm_eval.report.tables import Table

_MOST_TIMELINES = 6
_MANY_RUNS = 10  # more need the width of a page
_KEY_FRAMES_SHOWN = 15


class Drawn(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure


class Picture(NamedTuple):
    name: str
    caption: str
    inches: float
    files: dict[str, bytes]  # by extension


def figures_of(subset: Subset, runs: Sequence[Run], uncertain: Uncertainties, stills: Stills) -> list[Picture]:
    drawings = (
        _precision_recall(subset, runs),
        _ap_by_query(runs) if subset.is_retrieval else _timelines(subset, runs),
        _similarity(subset, runs),
        _alignment(runs, stills),
        _recall_by_edit(runs),
        _accuracy_against_cost(runs, uncertain),
    )
    pictures = []
    with print_style():
        for name, caption, figure in (drawn for drawing in drawings for drawn in drawing):
            stamp(figure, subset.provenance)
            pictures.append(Picture(name, caption, figure.get_figwidth(), rendered(figure)))
    return pictures


def figure_of(table: Table) -> dict[str, bytes]:
    """A table as a figure's files, for slides and for papers not written in LaTeX."""
    widths = [
        max(len(label(cell.text)) for cell in column) + 3 for column in zip(table.header, *table.cells(), strict=True)
    ]
    with print_style():
        figure = Figure((max(COLUMN, sum(widths) / 15), 0.65 + 0.19 * len(table.rows)))
        plots.ruled_table(figure.subplots(), [table.header, *table.cells()], widths)
        stamp(figure, table.provenance)
        return rendered(figure)


def uses_align(config: Config) -> bool:
    return "align" in config.plugin_names.values()


def _with_legend(width: float, height: float, runs: Sequence[Run]) -> tuple[Figure, Axes, int]:
    """A figure with room below its axes for the runs' names, and how many of them fit in a row."""
    longest = max(len(label(run.name)) for run in runs)
    rows = ceil(len(runs) / max(1, int(width * 17 / (longest + 6))))
    figure = Figure((width, height + 0.16 * rows))
    return figure, figure.subplots(), ceil(len(runs) / rows)


def _legend(figure: Figure, columns: int) -> None:
    figure.legend(loc="outside lower center", ncols=columns, columnspacing=1.2, handletextpad=0.5)


def _precision_recall(subset: Subset, runs: Sequence[Run]) -> Iterator[Drawn]:
    if curves := {run.name: run.scores.curve for run in runs if run.scores.curve}:
        figure, axes, columns = _with_legend(COLUMN if len(runs) <= _MANY_RUNS else PAGE, 2.8, runs)
        plots.precision_recall(axes, curves)
        _legend(figure, columns)
        scope = "under cc_web, averaged over the queries" if subset.is_retrieval else "of all pairs in one ranking"
        yield Drawn("precision-recall", f"Precision against recall, {scope}. Recall counts all true copies.", figure)


def _ap_by_query(runs: Sequence[Run]) -> Iterator[Drawn]:
    ap = {run.name: run.scores.values["ap_by_query"]["cc_web"] for run in runs}
    figure, axes, columns = _with_legend(COLUMN if len(ap[runs[0].name]) * max(3, len(ap)) <= 40 else PAGE, 2.8, runs)
    plots.by_query(axes, ap)
    _legend(figure, columns)
    yield Drawn("ap-by-query", "Average precision of each query under cc_web.", figure)


def _timelines(subset: Subset, runs: Sequence[Run]) -> Iterator[Drawn]:
    if not isinstance(subset.dataset, Muscle) or not (queries := subset.dataset.st2_queries[:_MOST_TIMELINES]):
        return
    truth = by_query(subset.dataset.segments)
    said = {run.name: by_query(match for match in run.predictions if match.accepted) for run in runs}
    figure = Figure((PAGE, 0.7 + len(queries) * (0.75 + 0.15 * len(runs))))
    for query, axes in zip(queries, figure.subplots(len(queries), squeeze=False)[:, 0], strict=True):
        plots.timeline(axes, truth[query], {name: matches[query] for name, matches in said.items()})
        axes.set_xlabel(f"Time in {query} (s)", labelpad=1)
    figure.legend(handles=plots.timeline_key(), loc="outside lower center", ncols=3)
    yield Drawn("timelines", "The true segments of each ST2 query, and what each configuration reported.", figure)


def _similarity(subset: Subset, runs: Sequence[Run]) -> Iterator[Drawn]:
    for name, example, trace in _examples(runs):
        match = example.match
        truth = (true for true in subset.dataset.segments if pair_of(true) == pair_of(match) and is_timed(true))
        true = next((true for true in truth if meet(true, match)), None)
        steps: list[str | None] = [*trace.steps] or [None]
        figure = Figure((PAGE if len(steps) > 1 else COLUMN, 3.1))
        panels = figure.subplots(1, len(steps), sharey=True, squeeze=False)[0]
        meshes = [
            traces.similarity_matrix(axes, trace, step, match, true) for axes, step in zip(panels, steps, strict=True)
        ]
        panels[0].set_ylabel("Query time (s)")
        figure.colorbar(meshes[0], ax=panels, label="Similarity", extend="max", aspect=30, pad=0.02)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        caption = f"{match.query_id} against {match.ref_id}, by the {example.slot} detector of {name}"
        yield Drawn("similarity", f"{caption}, and the pairs of samples that each step kept.", figure)
        return


def _alignment(runs: Sequence[Run], stills: Stills) -> Iterator[Drawn]:
    for name, example, trace in _examples([run for run in runs if uses_align(run.config)]):
        if not len(verified := trace.steps.get("verified", np.empty((0, 2)))):
            continue
        # Centre on where the offset changes most: that is where material was cut or added.
        jump = np.abs(np.diff(verified @ (-1, 1), append=verified[-1] @ (-1, 1))).argmax()
        centre = verified[jump : jump + 2].mean(axis=0)
        times = _around(trace.query_times, centre[0]), _around(trace.ref_times, centre[1])
        queries = [Moment("query", example.match.query_id, time) for time in times[0]]
        refs = [Moment("ref", example.match.ref_id, time) for time in times[1]]
        frames = stills.of([*queries, *refs])
        figure = Figure((PAGE, 2.15))
        shown = [frames.get(moment) for moment in queries], [frames.get(moment) for moment in refs]
        traces.alignment(figure.subplots(), times, shown, trace.steps["aligned"], verified)
        _legend(figure, 2)
        pair = f"{example.match.query_id} and {example.match.ref_id}"
        yield Drawn("alignment", f"Key frames of {pair}, as {name} aligned them.", figure)
        return


def _recall_by_edit(runs: Sequence[Run]) -> Iterator[Drawn]:
    if copies := runs[0].scores.values.get("copies_by_edit"):
        slant = 0.035 * max(len(label(run.name)) for run in runs)
        figure = Figure(
            (COLUMN if len(runs) <= 5 else max(PAGE, 2 + 0.3 * len(runs)), 0.8 + slant + 0.15 * len(copies))
        )
        plots.by_edit(figure.subplots(), {run.name: run.scores.values["by_edit"] for run in runs}, copies)
        yield Drawn("recall-by-edit", "The share of copies found. A copy with several edits counts under each.", figure)


def _accuracy_against_cost(runs: Sequence[Run], uncertain: Uncertainties) -> Iterator[Drawn]:
    scored = [name for name in runs[0].scores.headline if all(run.scores.headline[name] is not None for run in runs)]
    if metric := "QF" if "QF" in scored else next(iter(scored), None):  # QF is the finest of MUSCLE's three
        points = {}
        for run in runs:
            rate = uncertain[run.name].get(metric)
            interval = (rate.low, rate.high) if rate and rate.low is not None and rate.high is not None else None
            points[run.name] = run.cpu_seconds, run.scores.headline[metric] or 0.0, interval
        figure, axes, columns = _with_legend(COLUMN if len(runs) <= _MANY_RUNS else PAGE, 2.8, runs)
        plots.accuracy_against_cost(axes, metric, points)
        _legend(figure, columns)
        bars = " Bars are 95% bootstrap intervals." if any(interval for *_, interval in points.values()) else ""
        yield Drawn("accuracy-against-cost", f"{metric} against CPU time.{bars}", figure)


def _examples(runs: Sequence[Run]) -> Iterator[tuple[str, Detection, Trace]]:
    return ((run.name, run.example, run.example.trace) for run in runs if run.example and run.example.trace)


def _around(times: np.ndarray, centre: float) -> list[float]:
    first = max(0, min(int(times.searchsorted(centre)) - _KEY_FRAMES_SHOWN // 2, len(times) - _KEY_FRAMES_SHOWN))
    return times[first : first + _KEY_FRAMES_SHOWN].tolist()
