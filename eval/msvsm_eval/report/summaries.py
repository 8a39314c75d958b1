"""The tables of a report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msvsm_datasets.base import Dataset
from msvsm_datasets.ccweb import CcWeb
from msvsm_datasets.fivr import TASKS, Fivr
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.robustness import Robustness
from msvsm_datasets.vcdb import Vcdb
from msvsm_datasets.vcsl import Vcsl
from msvsm_datasets.vsc22 import Vsc22
from msvsm_eval import published
from msvsm_eval.harness.runs import Run
from msvsm_eval.harness.subset import Subset
from msvsm_eval.protocols.ccweb import PROTOCOLS
from msvsm_eval.report.accuracy import CONFIGURATION, accuracy_columns
from msvsm_eval.report.curves import Point
from msvsm_eval.report.tables import Column, Table, Value
from msvsm_eval.statistics import confidence_interval, paired_p_value

_OVERLAP = ("F", "Precision", "Recall")
_PUBLISHED = {
    Muscle: (("Q", "QS", "QF"), published.MUSCLE),
    CcWeb: (tuple(f"MAP {protocol}" for protocol in PROTOCOLS), published.CCWEB),
    Vcdb: (_OVERLAP, published.VCDB),
    Vcsl: (_OVERLAP, published.VCSL),
    Fivr: (tuple(f"MAP {task}" for task in TASKS), published.FIVR),
    Vsc22: (("Descriptor µAP", "Matching µAP"), published.VSC22),
}
MATCHING = ("match", "fuse")  # the stages that follow describing
SEVERAL_EDITS = "A copy with several edits counts under each."
_VERIFIED = "verify"  # the step under which comparisons by local points are counted


class Uncertainty(NamedTuple):
    """One rate of one run, and how it differs from the first run's."""

    value: float
    low: float | None
    high: float | None
    difference: float | None
    p_value: float | None


Uncertainties = Mapping[str, Mapping[str, Uncertainty]]  # by run, then by metric


def uncertainties(runs: Sequence[Run]) -> Uncertainties:
    """Each run's intervals, and its tests against the first run."""
    first = runs[0].scores
    found: dict[str, dict[str, Uncertainty]] = {run.name: {} for run in runs}
    for run in runs:
        for metric, tally in run.scores.tallies.items():
            if (value := run.scores.headline[metric]) is None:
                continue
            interval = confidence_interval(tally)
            low, high = (max(run.scores.least, end) for end in interval) if interval else (None, None)
            paired = run is not runs[0] and len(first.tallies[metric]) == len(tally)
            baseline = first.headline[metric] if paired else None
            difference = p_value = None
            if baseline is not None:
                difference, p_value = value - baseline, paired_p_value(first.tallies[metric], tally)
            found[run.name][metric] = Uncertainty(value, low, high, difference, p_value)
    return found


def point_of(run: Run, metric: str, uncertain: Uncertainties) -> Point | None:
    if (value := run.scores.headline.get(metric)) is None:
        return None
    rate = uncertain[run.name].get(metric)
    return Point(value, (rate.low, rate.high) if rate and rate.low is not None and rate.high is not None else None)


def mixes_edits(dataset: Dataset) -> bool:
    """Whether a few copies carry many edits, so that recall by edit would mislead. `robustness` measures it."""
    return dataset.stand_in is not None and any("+" in edits for edits in dataset.stand_in.edits.values())


def tables_of(subset: Subset, runs: Sequence[Run], uncertain: Uncertainties) -> Iterator[Table]:
    """The headline table comes first."""
    yield _accuracy(subset, runs)
    if isinstance(subset.dataset, Robustness):
        yield _recall_by_strength(subset.dataset, runs, subset.provenance)
    yield _uncertainty(subset, uncertain)
    yield _cost(subset, runs)
    yield from _comparisons(subset, runs)
    if not mixes_edits(subset.dataset):
        yield from _recall_by_edit(subset, runs)
    if not subset.compares_with_published:
        yield from _published(subset)


def _accuracy(subset: Subset, runs: Sequence[Run]) -> Table:
    metrics = [name for name in runs[0].scores.headline if any(run.scores.headline[name] is not None for run in runs)]
    columns = [CONFIGURATION, *accuracy_columns(metrics), Column("CPU (s)", ",.1f", min)]
    rows: list[list[Value]] = [[run.name, *map(run.scores.headline.get, metrics), run.cpu_seconds] for run in runs]
    if subset.compares_with_published and type(subset.dataset) in _PUBLISHED:
        names, results = _PUBLISHED[type(subset.dataset)]
        columns.append(Column("Source"))
        rows = [
            [*row, "this run" if run.record.settings else "predictions"] for row, run in zip(rows, runs, strict=True)
        ]
        for method, values, source in results:
            rows.append([method, *map(dict(zip(names, values, strict=True)).get, metrics), None, source])
    return Table("accuracy", "Accuracy", subset.provenance, columns, rows)


def _uncertainty(subset: Subset, uncertain: Uncertainties) -> Table:
    numbers = [Column(title, ".3f") for title in ("Value", "95% from", "95% to")]
    columns = [Column("Metric"), CONFIGURATION, *numbers, Column("Difference", "+.3f"), Column("p", ".4f")]
    metrics = dict.fromkeys(metric for rates in uncertain.values() for metric in rates)
    rows = [
        [metric, name, *rates[metric]] for metric in metrics for name, rates in uncertain.items() if metric in rates
    ]
    note = (
        "Bootstrap intervals. Differences are from the first configuration; p is from a two-sided paired "
        "randomisation test, not corrected for multiple comparisons."
    )
    return Table("uncertainty", "Uncertainty", subset.provenance, columns, rows, note)


def _cost(subset: Subset, runs: Sequence[Run]) -> Table:
    stages = {"Decode": ("decode",), "Describe": ("describe",), "Store": ("index",), "Match": MATCHING}
    titles = (*stages, "All")
    columns = [CONFIGURATION, *(Column(f"{title} (s)", ",.1f") for title in titles), Column("Index (MB)", ",.2f")]
    rows: list[list[Value]] = [
        [run.name, *(expense.cpu_in(*own) for own in stages.values()), expense.cpu_seconds, expense.index_bytes / 1e6]
        for run in runs
        if (expense := run.record.expense)
    ]
    note = (
        "CPU seconds, references and queries together. Cached features count at what they cost to make, "
        "with all of the decoding that they came from, which may have served other detectors too."
    )
    return Table("cost", "Cost", subset.provenance, columns, rows, note)


def _comparisons(subset: Subset, runs: Sequence[Run]) -> Iterator[Table]:
    counts = {run.name: +run.record.expense.searching.comparisons for run in runs if run.record.expense}
    steps = list(dict.fromkeys(step for count in counts.values() for step in count))
    rows: list[list[Value]] = [[name, *map(count.get, steps)] for name, count in counts.items()]
    columns = [CONFIGURATION, *(Column(step, ",.0f") for step in steps)]
    note = "Pairs of samples compared by each step of the matchers, counted as they happened."
    if "proposals verified" in steps:
        note += ' "Proposals verified" counts alignments.'
    yield Table("comparisons", "Comparisons", subset.provenance, columns, rows, note)
    if isinstance(subset.dataset, CcWeb) and _VERIFIED in steps:
        title = "Key-frame pairs compared by local points"
        columns = [CONFIGURATION, Column("Comparisons", ",.0f")]
        rows = [[name, count[_VERIFIED]] for name, count in counts.items() if _VERIFIED in count]
        theirs: list[list[Value]] = [
            [f"{method} (Tan et al. 2008, Table 2)", pairs] for method, pairs in published.KEY_FRAME_COMPARISONS.items()
        ]
        beside = subset.compares_with_published and subset.within_topic
        yield Table("key-frame-comparisons", title, subset.provenance, columns, [*rows, *(theirs if beside else ())])
        if not beside:
            columns = [Column("Method"), columns[1]]
            yield Table(
                "published-comparisons", "Published key-frame comparisons", _not_comparable(subset), columns, theirs
            )


def _recall_by_edit(subset: Subset, runs: Sequence[Run]) -> Iterator[Table]:
    if copies := runs[0].scores.values.get("copies_by_edit"):
        columns = [Column("Edit"), Column("Copies", "d"), *(Column(run.name, ".2f") for run in runs)]
        rows = [[edit, count, *(_recall_of(run, edit, count) for run in runs)] for edit, count in copies.items()]
        note = "Over all strengths of each edit." if isinstance(subset.dataset, Robustness) else SEVERAL_EDITS
        yield Table("recall-by-edit", "Recall by edit", subset.provenance, columns, rows, note, compared=len(runs))


def _recall_of(run: Run, edit: str, copies: int) -> float | None:
    """None for a run that was scored on other copies, as one that entered only one of MUSCLE's tasks is."""
    values = run.scores.values
    return values["by_edit"][edit] if values["copies_by_edit"].get(edit) == copies else None


def _recall_by_strength(dataset: Robustness, runs: Sequence[Run], provenance: str) -> Table:
    columns = [Column("Edit"), Column("Unit"), Column("Strength", "g"), *(Column(run.name, ".2f") for run in runs)]
    rows: list[list[Value]] = [
        [edit, scale.unit, strength, *(run.scores.values["recall"][edit][step][1] for run in runs)]
        for edit, scale in dataset.scales.items()
        for step, strength in enumerate(scale.strengths)
    ]
    note = f"Each row has {len(dataset.ref_names)} copies. The figure and results.json give the intervals."
    return Table("recall-by-strength", "Recall by strength", provenance, columns, rows, note, compared=len(runs))


def _published(subset: Subset) -> Iterator[Table]:
    if type(subset.dataset) in _PUBLISHED:
        metrics, results = _PUBLISHED[type(subset.dataset)]
        columns = [Column("Method"), *accuracy_columns(metrics), Column("Source")]
        rows: list[list[Value]] = [[method, *values, source] for method, values, source in results]
        yield Table("published", "Published results", _not_comparable(subset), columns, rows)


def _not_comparable(subset: Subset) -> str:
    title = "FIVR-200K" if isinstance(subset.dataset, Fivr) else subset.dataset.title
    return f"the real {title}, whole; not comparable with this run"
