"""Plots of how one pair of videos was matched."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.patches import Rectangle

from msvsm.detectors.base import Floats
from msvsm.media.clips import Frame
from msvsm.records import Match
from msvsm.verifiers.base import Trace
from msvsm_eval.report.style import BLUE, INK, ORANGE, RED


def similarity_matrix(axes: Axes, trace: Trace, step: str | None, match: Match, true: Match | None) -> QuadMesh:
    """The similarity of every sample pair, under the pairs that `step` kept (Yang et al., Figures 4 and 5)."""
    ceiling = max(float(np.quantile(trace.similarity, 0.998)), 1e-6)
    cells = (trace.ref_times, trace.query_times, trace.similarity)
    mesh = axes.pcolormesh(*cells, shading="nearest", cmap="Greys", vmin=0, vmax=ceiling, rasterized=True)
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    if step is not None:
        query_times, ref_times = np.reshape(trace.steps[step], (-1, 2)).T
        size = 5 if len(ref_times) < 30 else 2.5
        axes.plot(ref_times, query_times, "o", mfc="none", mec=RED, mew=size / 5, ms=size, label="pairs kept")
        axes.set_title(f"{step}: {len(ref_times)} pairs")
    for box, name, colour, dashes in ((match, "reported", ORANGE, "-"), (true, "truth", BLUE, "--")):
        if box is not None:
            corner, size_of = (box.ref_start, box.query_start), (box.ref_span.seconds, box.query_span.seconds)
            axes.add_patch(Rectangle(corner, *size_of, fill=False, edgecolor=colour, linestyle=dashes, label=name))
    axes.set(xlabel="Reference time (s)", **limits)
    axes.spines[:].set_visible(True)
    return mesh


def alignment(axes: Axes, frames: Sequence[Mapping[float, Frame]], aligned: Floats, verified: Floats) -> Axes:
    """Two rows of key frames by their times, query above reference, and the lines that align them.

    It is drawn after Tan et al., Figure 1.
    """
    times = [list(row) for row in frames]
    longest = max(map(len, times))
    centres = [np.arange(len(row)) + (longest - len(row)) / 2 for row in times]
    for row, (bottom, caption_at, anchor) in enumerate(((1.9, 2.68, "bottom"), (0.0, -0.05, "top"))):
        for centre, (time, frame) in zip(centres[row], frames[row].items(), strict=True):
            axes.imshow(frame, extent=(centre - 0.47, centre + 0.47, bottom, bottom + 0.7))
            axes.text(centre, caption_at, f"{time:.1f}", ha="center", va=anchor, fontsize=6.5, color=INK)

    def lines(pairs: Floats) -> set[tuple[tuple[float, float], ...]]:
        shown = (
            pair for pair in pairs if all(row[0] <= time <= row[-1] for time, row in zip(pair, times, strict=True))
        )
        return {
            tuple((float(np.interp(pair[row], times[row], centres[row])), y) for row, y in enumerate((1.88, 0.72)))
            for pair in shown
        }

    kept, dropped = sorted(lines(verified)), sorted(lines(aligned) - lines(verified))
    axes.add_collection(LineCollection(kept, color=BLUE, label="aligned and verified"))
    axes.add_collection(LineCollection(dropped, color=RED, linestyle="--", label="aligned, not verified"))
    axes.set_yticks((2.25, 0.35), ("Query", "Reference"))
    axes.set(xlim=(-0.55, longest - 0.45), ylim=(-0.4, 3.05), xticks=(), xlabel="Key frames, by their time (s)")
    axes.set_aspect("equal")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes
