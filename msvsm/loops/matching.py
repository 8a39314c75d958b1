"""From a lookup's neighbours to matches of points: where they lie, what they weigh, and what they vote for.

Geometry uses complex numbers: a frame's centre is 0 and its area is 1, so pixels stay square.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.declaring import Bytes, Doubles, Indices, Values, compiled, greater, inlined

Points = NDArray[np.complex64]
Rows = Annotated[Bytes, 2]

X, Y, SIZE, FLAGS = range(4)  # the columns of "places"
WHOLE_FRAME = 255  # the size of the point that stands for the whole picture
TURNS, QUARTER = 7, 4  # the mask of the flags that count turns, and the turns in a quarter
SIZES_AN_OCTAVE, SMALLEST_OCTAVE = 20, 10  # a SIZE of 0 is this many octaves below the frame's
SMALLEST_UNIT = 0.6  # of zoom: a position's tolerance shrinks with an inset only so far
_SIZES = 2 ** (np.arange(256, dtype=np.float32) / SIZES_AN_OCTAVE - SMALLEST_OCTAVE)  # by SIZE
_STEP, _HALF = np.float32(1 / 255), np.float32(0.5)
_ZOOM_STEP, _CENTRE_STEP = 0.35, 0.15  # of a cell, in the log of the zoom and in frames
_PLACE_STEP = 0.04  # frames; points of the query that are closer count as one
_POSE_BINS, _PLACE_BINS = 16, 32  # powers of two; further steps wrap around


@compiled
def find_owners(firsts: Indices, entries: Indices, owners: Indices) -> None:
    """For each of the rising `entries`, the range that holds it. `firsts` has where those start, and then the end."""
    low = 0
    for n in range(len(entries)):
        reach = 1
        while low + reach < len(firsts) - 1 and firsts[low + reach] <= entries[n]:
            reach *= 2
        while reach > 1:
            reach //= 2
            low += reach * (low + reach < len(firsts) - 1 and firsts[low + reach] <= entries[n])
        owners[n] = low


@compiled
def count_bursts(asked: Indices, edges: Indices, tally: Indices, bursts: Values) -> None:
    """How often each of `asked` occurs between its two `edges`. `tally` has a zero for each that may be asked."""
    for video in range(len(edges) - 1):
        for n in range(edges[video], edges[video + 1]):
            tally[asked[n]] += 1
        for n in range(edges[video], edges[video + 1]):
            bursts[n] = tally[asked[n]]
        for n in range(edges[video], edges[video + 1]):
            tally[asked[n]] = 0


@compiled
def locate(
    places: Rows, boxes: Rows, points: Indices, samples: Indices, widths: Values,
    positions: Points, sizes: Values, aspects: Values,
) -> None:  # fmt: skip
    """Where some `points` of `samples` lie, in frames of `widths`. An aspect is 0 unless the point is a whole frame."""
    for n in range(len(points)):
        place, width = places[min(points[n], len(places) - 1)], widths[n]
        positions[n] = complex((place[X] * _STEP - _HALF) * width, (place[Y] * _STEP - _HALF) / width)
        sizes[n], aspects[n] = _SIZES[place[SIZE]], 0
        if place[SIZE] == WHOLE_FRAME:
            box = boxes[min(samples[n], len(boxes) - 1)]
            across = greater(np.float32(box[2]) - box[0], 1) * _STEP * width
            down = greater(np.float32(box[3]) - box[1], 1) * _STEP / width
            sizes[n] = math.sqrt(across * down)
            aspects[n] = down / across if place[FLAGS] & TURNS == QUARTER else across / down


@compiled
def relate(
    own: Indices, kinds: Indices, turns: Points, positions: Points, sizes: Values, aspects: Values, ref_sizes: Values,
    weights: Values, sources: Points, stretches: Values, targets: Points, factors: Points, centres: Points,
) -> None:  # fmt: skip
    """Work out how each match carries the reference's point to its `own` among the query's, which are located.

    To start with, `sources` and `stretches` hold the reference's positions and aspects. `turns` is by kind.
    """
    for n in range(len(own)):
        zoom, aspect = sizes[own[n]] / ref_sizes[n], aspects[own[n]]
        sources[n] = complex(sources[n].real * np.float32(1 - 2 * (kinds[n] & 1)), sources[n].imag)
        targets[n], turn = positions[own[n]], turns[kinds[n] & len(turns) - 1]
        factors[n] = complex(turn.real * zoom, turn.imag * zoom)
        centres[n] = centre_of(sources[n], targets[n], factors[n], zoom)
        weights[n] *= (aspect > 0) == (stretches[n] > 0)
        stretches[n] = aspect / stretches[n] if aspect > 0 and stretches[n] > 0 else 1


@inlined
def centre_of(source: complex, target: complex, factor: complex, zoom: float) -> complex:
    """Where a match puts the reference's centre in the query, in units that grow with its zoom."""
    centre, unit = target - factor * source, greater(zoom, np.float32(SMALLEST_UNIT))
    return complex(centre.real / unit, centre.imag / unit)


@compiled
def add_bins(log_zooms: Values, centres: Points, targets: Points, cells: Indices, votes: Indices) -> None:
    """Tell `cells` apart further by pose, and write `votes`, which tell those apart by their place in the query."""
    for n in range(len(cells)):
        cell = _with_bin(cells[n], log_zooms[n] * np.float32(1 / _ZOOM_STEP), _POSE_BINS)
        cell = _with_bin(cell, centres[n].real * np.float32(1 / _CENTRE_STEP), _POSE_BINS)
        cells[n] = cell = _with_bin(cell, centres[n].imag * np.float32(1 / _CENTRE_STEP), _POSE_BINS)
        vote = _with_bin(cell, targets[n].real * np.float32(1 / _PLACE_STEP), _PLACE_BINS)
        votes[n] = _with_bin(vote, targets[n].imag * np.float32(1 / _PLACE_STEP), _PLACE_BINS)


@inlined
def _with_bin(key: int, steps: np.float32, bins: int) -> int:
    """One bin is centred on 0."""
    return key * bins + (int(np.floor(steps + _HALF)) & bins - 1)


@compiled
def heaviest_cells(
    order: Indices, cells: Indices, votes: Indices, closeness: Values, videos: Indices,
    weights: Doubles, spans: Annotated[Indices, 2],
) -> None:  # fmt: skip
    """For each video, its heaviest cell's weight, and where in `order` it starts and ends. Equal votes count once."""
    first, weight = 0, 0.0
    for at in range(len(order)):
        one = order[at]
        weight += closeness[one] * (at == first or votes[one] != votes[order[max(at - 1, 0)]])
        if at + 1 == len(order) or cells[order[at + 1]] != cells[one]:
            if weight > weights[videos[one]]:
                weights[videos[one]], spans[videos[one], 0], spans[videos[one], 1] = weight, first, at + 1
            first, weight = at + 1, 0.0
