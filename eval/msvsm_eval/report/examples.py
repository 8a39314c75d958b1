"""The figures that show how one pair of videos was matched."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from msvsm.records import Match
from msvsm.search import Detection
from msvsm.verifiers.base import Trace
from msvsm_datasets.predictions import is_timed
from msvsm_eval.harness.runs import Run, uses_align
from msvsm_eval.metrics.segments import meet, pair_of
from msvsm_eval.report import traces
from msvsm_eval.report.stills import Jpegs, Moment, decoded
from msvsm_eval.report.style import COLUMN, PAGE, Drawn, legend

_KEY_FRAMES_SHOWN = 10


class _Strips(NamedTuple):
    """The key frames that the figure of an alignment shows."""

    run: str
    trace: Trace
    query: list[Moment]
    ref: list[Moment]


def similarity(segments: Sequence[Match], runs: Sequence[Run]) -> Iterator[Drawn]:
    for name, example, trace in _examples(runs):
        match = example.match
        truth = (true for true in segments if pair_of(true) == pair_of(match) and is_timed(true))
        true = next((true for true in truth if meet(true, match)), None)
        steps: list[str | None] = [*trace.steps] or [None]
        figure = Figure((PAGE if len(steps) > 1 else COLUMN, 3.1))
        panels = figure.subplots(1, len(steps), sharey=True, squeeze=False)[0]
        meshes = [
            traces.similarity_matrix(axes, trace, step, match, true) for axes, step in zip(panels, steps, strict=True)
        ]
        panels[0].set_ylabel("Query time (s)")
        figure.colorbar(meshes[0], ax=panels, label="Similarity", extend="max", aspect=30, pad=0.02)
        legend(figure, panels[0].get_legend_handles_labels()[0])
        caption = f"{match.query_id} against {match.ref_id}, by the {example.slot} detector of {name}"
        yield Drawn("similarity", f"{caption}, and the pairs of samples that each step kept.", figure)
        return


def alignment(runs: Sequence[Run], jpegs: Jpegs) -> Iterator[Drawn]:
    """Without its frames, this figure would say nothing."""
    if not (strips := _strips(runs)) or not all(moment in jpegs for moment in (*strips.query, *strips.ref)):
        return
    figure = Figure((PAGE, 2.75))
    rows = [{moment.time or 0.0: decoded(jpegs[moment]) for moment in row} for row in (strips.query, strips.ref)]
    axes = traces.alignment(figure.subplots(), rows, strips.trace.steps["aligned"], strips.trace.steps["verified"])
    legend(figure, axes.get_legend_handles_labels()[0])
    pair = f"{strips.query[0].video} and {strips.ref[0].video}"
    yield Drawn("alignment", f"Key frames of the videos {pair}, as {strips.run} aligned them.", figure)


def key_frame_moments(runs: Sequence[Run]) -> list[Moment]:
    """The frames that `alignment` needs."""
    return [*strips.query, *strips.ref] if (strips := _strips(runs)) else []


def _strips(runs: Sequence[Run]) -> _Strips | None:
    for name, example, trace in _examples([run for run in runs if uses_align(run.record.settings)]):
        if len(verified := trace.steps.get("verified", np.empty((0, 2)))):
            # Centre on where the offset changes most: that is where material was cut or added.
            jump = np.abs(np.diff(verified @ (-1, 1), append=verified[-1] @ (-1, 1))).argmax()
            centre, match = verified[jump : jump + 2].mean(axis=0), example.match
            query = [Moment("query", match.query_id, time) for time in _around(trace.query_times, centre[0])]
            ref = [Moment("ref", match.ref_id, time) for time in _around(trace.ref_times, centre[1])]
            return _Strips(name, trace, query, ref)
    return None


def _examples(runs: Sequence[Run]) -> Iterator[tuple[str, Detection, Trace]]:
    return ((run.name, run.example, run.example.trace) for run in runs if run.example and run.example.trace)


def _around(times: np.ndarray, centre: float) -> list[float]:
    first = max(0, min(int(times.searchsorted(centre)) - _KEY_FRAMES_SHOWN // 2, len(times) - _KEY_FRAMES_SHOWN))
    return times[first : first + _KEY_FRAMES_SHOWN].tolist()
