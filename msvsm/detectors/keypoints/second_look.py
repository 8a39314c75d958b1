"""Searching a few short stretches of references alone.

The larger the index, the longer the prefix that two signatures must share, and a badly damaged copy may be left
with no two points in any one frame. Its lone matches still crowd into a few seconds of one video. A table of only
those seconds has a short prefix, and gives the rest back.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from msvsm.detectors.base import Stack
from msvsm.detectors.hamming_index import Neighbours
from msvsm.detectors.keypoints import lookup, points, poses, sorting
from msvsm.detectors.keypoints.lookup import Located, QueryCodes

_SECONDS = 8  # the side of a cell, in both videos
_FAINTEST, _PLAIN = 1.0, 25.0  # weights of a cell that is worth a look, and of one that needs none


class Lead(NamedTuple):
    """The heaviest cell of one video of a stack, and all the neighbours that were `found` in that video."""

    weight: float
    video: int
    col: int  # at the cell's middle
    when: int  # in cells, from the start of the query
    kind: int
    found: Neighbours


def looks_for(asked_for: QueryCodes, a_minute: int) -> int:
    """How many second looks a query gets."""
    times = asked_for.query.times[asked_for.samples[[0, -1]]] if len(asked_for.codes) else [0]
    return math.ceil(a_minute * math.sqrt(np.ptp(times) / 60))


def leads(asked_for: QueryCodes, stack: Stack, found: Located, every: Neighbours, most: int) -> list[Lead]:
    """The `most` best leads among the neighbours `found`, which are some of `every` one in the stack.

    A point that stays in place counts once, however often it is matched.
    """
    asked, starts = found.asked, stack.starts["times"]
    cols = found.cols - (found.cols - starts.take(found.videos)) % _SECONDS
    when = (asked_for.query.times // _SECONDS).astype(int).take(asked_for.samples.take(asked))
    kinds = asked_for.kinds.take(asked) % poses.WHOLE
    x, y = asked_for.query.places.take(asked_for.points.take(asked), axis=0).T[: points.SIZE] >> 3
    cell = ((cols - cols[0]) * (np.ptp(when) + 1) + when - when.min()) * poses.WHOLE + kinds
    keys = (cell << 5 | x) << 5 | y
    order = sorting.order_of(keys << 4 | found.distance)
    order = order[sorting.are_new(keys.take(order))]
    firsts, _ = sorting.runs_of(cell.take(order))
    weights = np.add.reduceat(lookup.CLOSENESS.take(found.distance.take(order)).astype(float), firsts)
    best = sorting.greatest_of_each(found.videos.take(order.take(firsts)), weights)
    best = best[(weights[best] > _FAINTEST) & (weights[best] < _PLAIN)]
    chosen = []
    for n in best[np.argsort(-weights[best])][:most]:
        at = order[firsts[n]]
        video = found.videos[at]
        own = every[slice(*every.before(stack.lookup["firsts"][starts[video : video + 2]]))]
        chosen.append(Lead(weights[n], video, cols[at] + _SECONDS // 2, when[at], kinds[at], own))
    return chosen


def followed(leads: Sequence[Sequence[Lead]], looks: int) -> list[list[Lead]]:
    """Of each stack's leads, those among the `looks` best of all.

    Equals go in or out together, so that the order of the stacks decides nothing.
    """
    passed_over = sorted((lead.weight for own in leads for lead in own), reverse=True)[looks:]
    return [[lead for lead in own if lead.weight > max(passed_over, default=0)] for own in leads]


def neighbours(asked_for: QueryCodes, stack: Stack, lead: Lead, flips: int) -> Neighbours:
    """The lead's neighbours, with all else that lies around its cell."""
    first, end = stack.starts["times"][lead.video : lead.video + 2]
    stretch = stack.lookup["firsts"][np.clip([lead.col - _SECONDS, lead.col + _SECONDS], first, end)]
    table = lookup.table(points.Points(**stack.arrays), *stretch)
    near = np.abs(asked_for.query.times / _SECONDS - lead.when - 0.5) < 1
    only = np.flatnonzero(asked_for.kinds == lead.kind)
    only = only[near.take(asked_for.samples.take(only))]
    [new] = asked_for.probes(flips, len(table["codes"]), only).near([table], lookup.RADIUS)
    return Neighbours.united([lead.found, Neighbours.of(only.take(new.asked), new.entry, new.distance)])
