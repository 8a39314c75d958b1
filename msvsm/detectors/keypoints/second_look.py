"""Searching a few short stretches of references alone.

The larger the index, the longer the prefix that two signatures must share, and a badly damaged copy may be left
with no two points in any one frame. Its lone matches still agree on a pose, within a minute of one video, as chance
matches seldom do. A table of only their seconds has a short prefix, and gives the rest back.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from msvsm.detectors.base import Indices, Stack
from msvsm.detectors.hamming_index import Neighbours
from msvsm.detectors.keypoints import lookup, points, poses, sorting
from msvsm.detectors.keypoints.lookup import QueryCodes
from msvsm.detectors.keypoints.poses import PointMatches
from msvsm.detectors.probes import prefix_for
from msvsm.loops.matching import add_bins, heaviest_cells

_PREFIXES = 12, 22  # bits: the longest that gets no second look, and the shortest that gets them all
_SECONDS = 64  # of a cell, in both videos
# By the length of prefix, the seconds around a cell's matches that are searched too. The fewer that survive, the less
# of a copy they span.
_MARGINS = (16, 22), (4, 16)
_FAINTEST, _PLAIN = 1.7, 75.0  # weights of a cell that is worth a look, and of one that needs none


class Lead(NamedTuple):
    """The heaviest cell of one video of a stack."""

    weight: float
    video: int
    kind: int
    times: tuple[float, float]  # of its first and last match in the query
    cols: tuple[int, int]  # and their samples in the stack


def looks_for(asked_for: QueryCodes, a_minute: int, size: int) -> int:
    """How many second looks a query gets in a collection of `size` codes. The larger, the more it has lost."""
    times = asked_for.query.times[asked_for.samples[[0, -1]]] if len(asked_for.codes) else [0]
    share = np.interp(prefix_for(size), _PREFIXES, [0, 1])
    return math.ceil(share * a_minute * math.sqrt(np.ptp(times) / 60))


def leads(asked_for: QueryCodes, stack: Stack, found: Neighbours, matches: PointMatches, most: int) -> list[Lead]:
    """The `most` best leads among the neighbours `found` in a stack, which are these `matches`.

    This is a Hough vote for a minute and a pose. A point that stays in place counts once, however often it is matched.
    """
    times = asked_for.query.times
    cells = _cells(stack, matches, ((times - times[0]) // _SECONDS).astype(int).take(matches.rows))
    votes, distance = np.empty_like(cells), found.distance
    add_bins(np.log(np.abs(matches.factor)), matches.centre, matches.target, cells, votes)
    order = sorting.order_of(votes * (lookup.RADIUS + 1) + distance)
    weights, spans = np.zeros(len(stack)), np.empty((len(stack), 2), np.int64)
    heaviest_cells(order, cells, votes, lookup.CLOSENESS.take(distance), matches.videos, weights, spans)
    best, chosen = np.flatnonzero((weights > _FAINTEST) & (weights < _PLAIN)), []
    for video in best[np.argsort(-weights[best])][:most].tolist():
        own = order[slice(*spans[video])]
        kind = matches.kinds[own[0]] % poses.WHOLE
        when, cols = times[matches.rows[own]], matches.cols[own]
        chosen.append(Lead(weights[video], video, kind, (when.min(), when.max()), (cols.min(), cols.max())))
    return chosen


def followed(leads: Sequence[Sequence[Lead]], looks: int) -> list[list[Lead]]:
    """Of each stack's leads, those among the `looks` best of all.

    Equals go in or out together, so that the order of the stacks decides nothing.
    """
    passed_over = sorted((lead.weight for own in leads for lead in own), reverse=True)[looks:]
    return [[lead for lead in own if lead.weight > max(passed_over, default=0)] for own in leads]


def neighbours(asked_for: QueryCodes, stack: Stack, lead: Lead, flips: int, size: int) -> Neighbours:
    """All the neighbours of a lead's kind that lie around its matches, in a collection of `size` codes."""
    margin = round(np.interp(prefix_for(size), *_MARGINS))
    cols = np.add(lead.cols, [-margin, margin + 1]).clip(*stack.starts["times"][lead.video : lead.video + 2])
    table = lookup.table(points.Points(**stack.arrays), *stack.lookup["firsts"][cols])
    rows = np.searchsorted(asked_for.query.times, np.add(lead.times, [-margin, margin]))
    first, end = np.searchsorted(asked_for.samples, rows)
    only = first + np.flatnonzero(asked_for.kinds[first:end] == lead.kind)
    [new] = asked_for.probes(flips, len(table["codes"]), only).near([table], lookup.RADIUS)
    return Neighbours.of(only.take(new.asked), new.entry, new.distance)


def _cells(stack: Stack, matches: PointMatches, minutes: Indices) -> Indices:
    """A number for each match's minute of its video, its one of `minutes` of the query and its kind."""
    seconds = matches.cols - stack.starts["times"].take(matches.videos)
    stretches = np.cumsum(sorting.are_new(matches.cols - seconds % _SECONDS))
    return (stretches * (minutes.max() + 1) + minutes) * poses.WHOLE + (matches.kinds & poses.WHOLE - 1)
