"""The figures of a report: which plots a data set gets, at what size, and with what caption."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from matplotlib.figure import Figure

from msvsm_datasets.muscle import Muscle
from msvsm_datasets.robustness import Robustness
from msvsm_eval.harness.runs import Run
from msvsm_eval.harness.variants import assignments, spelled
from msvsm_eval.metrics.segments import by_query
from msvsm_eval.report import curves, examples, plots
from msvsm_eval.report.curves import Point
from msvsm_eval.report.saving import Results
from msvsm_eval.report.style import COLUMN, PAGE, Drawn, grid, label, legend
from msvsm_eval.report.summaries import MATCHING, SEVERAL_EDITS, Uncertainties, mixes_edits, point_of

_MOST_TIMELINES = 6
_CURVES_A_PANEL = 5
_BARS = " Bars are 95% bootstrap intervals."


def figures_of(results: Results, uncertain: Uncertainties) -> Iterator[Drawn]:
    """The figures that apply to this data set. They are drawn lazily, so iterate inside `print_style`."""
    dataset, runs = results.subset.dataset, results.runs
    yield from _sweep(runs, uncertain)
    if isinstance(dataset, Robustness):
        yield _robustness(dataset, runs)
    else:
        yield from _precision_recall(runs)
        yield from _ap_by_query(runs)
        yield from _timelines(dataset, runs) if isinstance(dataset, Muscle) else ()
        yield from examples.similarity(dataset.segments, runs)
        yield from examples.alignment(runs, results.frames)
        yield from () if mixes_edits(dataset) else _recall_by_edit(runs)
    yield from _accuracy_against_cost(runs, uncertain)


def _sweep(runs: Sequence[Run], uncertain: Uncertainties) -> Iterator[Drawn]:
    """The swept setting with the most values is the axis. Each combination of the others is a line."""
    points = [(run, run.record.point) for run in runs if run.record.point]
    values = defaultdict(set)
    for _, point in points:
        for setting, value in point.values.items():
            values[setting].add(spelled(value))
    if not values or len(values[setting := max(values, key=lambda name: len(values[name]))]) < 2:
        return
    scores = points[0][0].scores
    metrics = [name for name, value in scores.headline.items() if value is not None and name != scores.chief]
    metrics = [scores.chief, *metrics[:2]]
    figure = Figure((PAGE if len(metrics) > 1 else COLUMN, 2.5))
    for metric, axes in zip(metrics, panels := grid(figure, len(metrics), len(metrics)), strict=True):
        lines: dict[str, list[tuple[object, Point]]] = defaultdict(list)
        for run, point in points:
            others = {name: value for name, value in point.values.items() if name != setting}
            if setting in point.values and (measured := point_of(run, metric, uncertain)):
                lines[" ".join([point.base, *assignments(others)])].append((point.values[setting], measured))
        curves.against_setting(axes, lines).set(xlabel=label(setting), ylabel=metric)
    legend(figure, panels[0].get_legend_handles_labels()[0])
    yield Drawn("sweep", f"Accuracy against the swept setting, {setting}.{_BARS}", figure)


def _robustness(dataset: Robustness, runs: Sequence[Run]) -> Drawn:
    count = len(dataset.scales)
    columns = ceil(count / ceil(count / 4))
    figure = Figure((PAGE if columns > 1 else COLUMN, 0.5 + (1.55 if count > 2 else 2.1) * ceil(count / columns)))
    panels = grid(figure, count, columns, sharey=True)
    for (edit, scale), axes in zip(dataset.scales.items(), panels, strict=True):
        lines = {}
        for run in runs:
            rows = zip(run.scores.values["recall"][edit], run.scores.values["recall_interval"][edit], strict=True)
            lines[run.name] = [Point(recall, (low, high)) for (_, recall), (_, low, high) in rows]
        curves.against_strength(axes, scale.strengths, lines).set(title=f"{edit} ({scale.track})", xlabel=scale.unit)
    for axes in panels[::columns]:
        axes.set_ylabel("Recall")
    legend(figure, panels[0].get_legend_handles_labels()[0])
    caption = (
        f"Recall against the strength of each edit alone, with {len(dataset.ref_names)} copies at each point. A query "
        "has only the track that was edited. The first strength changes nothing, and bars are 95% Wilson intervals."
    )
    return Drawn("robustness", caption, figure)


def _precision_recall(runs: Sequence[Run]) -> Iterator[Drawn]:
    if not (drawn := {number: (run.name, run.scores.curve) for number, run in enumerate(runs) if run.scores.curve}):
        return
    count = ceil(len(drawn) / _CURVES_A_PANEL)
    columns, size = min(count, 3), ceil(len(drawn) / count)
    figure = Figure((PAGE, 0.3 + 2.9 * ceil(count / columns)) if count > 1 else (COLUMN, 2.7))
    panels = grid(figure, count, columns)
    for number, axes in enumerate(panels):
        curves.precision_recall(axes, drawn, list(drawn)[number * size : (number + 1) * size])
        if count > 1:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
    for axes in panels[::columns]:
        axes.set_ylabel("Precision")
    if count == 1:
        legend(figure, panels[0].get_legend_handles_labels()[0])
    caption = (
        f"Precision against recall, {runs[0].scores.curve_scope}. Recall counts all true copies, and a curve ends "
        "where its run finds no more. The axes show the part in which the curves differ."
    )
    yield Drawn("precision-recall", f"{caption} The other panels' curves are grey." if count > 1 else caption, figure)


def _ap_by_query(runs: Sequence[Run]) -> Iterator[Drawn]:
    if protocol := next(iter(runs[0].scores.values.get("ap_by_query", ())), None):
        ap = {run.name: run.scores.values["ap_by_query"][protocol] for run in runs}
        if queries := len(ap[runs[0].name]):
            figure = Figure((COLUMN if queries * max(3, len(ap)) <= 40 else PAGE, 2.7))
            legend(figure, plots.by_query(figure.subplots(), ap).get_legend_handles_labels()[0])
            yield Drawn("ap-by-query", f"Average precision of each query under {protocol}.", figure)


def _timelines(dataset: Muscle, runs: Sequence[Run]) -> Iterator[Drawn]:
    if not (queries := dataset.st2_queries[:_MOST_TIMELINES]):
        return
    truth = by_query(dataset.segments)
    said = {run.name: by_query(match for match in run.predictions if match.accepted) for run in runs}
    figure = Figure((PAGE, 0.55 + len(queries) * (0.75 + 0.15 * len(runs))))
    for query, axes in zip(queries, grid(figure, len(queries), 1), strict=True):
        plots.timeline(axes, truth[query], {name: matches[query] for name, matches in said.items()})
        axes.set_xlabel(f"Time in {query} (s)", labelpad=1)
    legend(figure, plots.timeline_key())
    yield Drawn("timelines", "The true segments of each ST2 query, and what each configuration reported.", figure)


def _recall_by_edit(runs: Sequence[Run]) -> Iterator[Drawn]:
    if copies := runs[0].scores.values.get("copies_by_edit"):
        recall = {run.name: own for run in runs if (own := run.scores.values["by_edit"]).keys() == copies.keys()}
        slant = 0.035 * max(len(label(name)) for name in recall)
        width = COLUMN if len(recall) <= 5 else max(PAGE, 2 + 0.3 * len(recall))
        figure = Figure((width, 0.8 + slant + 0.15 * len(copies)))
        plots.by_edit(figure.subplots(), recall, copies)
        yield Drawn("recall-by-edit", f"The share of copies found. {SEVERAL_EDITS}", figure)


def _accuracy_against_cost(runs: Sequence[Run], uncertain: Uncertainties) -> Iterator[Drawn]:
    metric = runs[0].scores.chief
    measured = [
        (number, run.name, run.record.expense, point)
        for number, run in enumerate(runs)
        if run.record.expense and (point := point_of(run, metric, uncertain))
    ]
    if not measured:
        return
    figure = Figure((PAGE, 2.5))
    whole, matching = grid(figure, 2, 2, sharey=True)
    for number, name, expense, point in measured:
        curves.against_time(whole, number, name, expense.cpu_seconds, point)
        curves.against_time(matching, number, name, expense.cpu_in(*MATCHING), point)
    curves.logarithmic_time(whole).set(xlabel="CPU time to index and search (s)", ylabel=metric)
    curves.logarithmic_time(matching).set(xlabel="CPU time of matching alone (s)")
    legend(figure, whole.get_legend_handles_labels()[0])
    bars = _BARS if any(point.interval for *_, point in measured) else ""
    yield Drawn("accuracy-against-cost", f"{metric} against CPU time, on logarithmic axes.{bars}", figure)
