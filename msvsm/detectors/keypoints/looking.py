"""One lookup from end to end: a first look at every stack, wherever it is held, and then the second looks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from msvsm.descriptions import shares
from msvsm.detectors import hamming_index
from msvsm.detectors.base import Hits, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours, Probes
from msvsm.detectors.keypoints import lookup, poses, second_look
from msvsm.detectors.keypoints.lookup import QueryCodes
from msvsm.detectors.keypoints.second_look import Lead


class _Glance(NamedTuple):
    """What the first look finds in one stack."""

    hits: Hits
    leads: list[Lead]


@dataclass(frozen=True)
class Looking:
    """A lookup of `asked_for`, with the settings of `Keypoints`."""

    asked_for: QueryCodes
    flips: int
    looks: int
    geometry: bool

    def hits(self, stacks: Sequence[Stack]) -> list[Hits]:
        """For each stack, its hits."""
        probing = partial(self.asked_for.probes, self.flips, hamming_index.size_of(stacks))
        glances = shares.each(stacks, partial(self._first_look, probing, hamming_index.crowded(probing, stacks)))
        followed = second_look.followed([glance.leads for glance in glances], self.looks)
        return [self._second_looks(*own) for own in zip(stacks, (one.hits for one in glances), followed, strict=True)]

    def _first_look(self, probing: Callable[[], Probes], crowds: list[Codes], stacks: Sequence[Stack]) -> list[_Glance]:
        found = probing().near([stack.lookup for stack in stacks], lookup.RADIUS, crowds)
        return [self._glance(stack, found.pop(0)) for stack in stacks]

    def _glance(self, stack: Stack, found: Neighbours) -> _Glance:
        hits, leads = [], []
        most = self.looks + 1  # the one after the last shows whether it has equals
        for batch in lookup.in_batches(stack, found):
            matches = self.asked_for.matches(stack, batch)
            hits.append(poses.frame_hits(matches, geometry=self.geometry))
            leads += second_look.leads(self.asked_for, stack, batch, matches, most) if self.looks else []
        return _Glance(Hits.joined(hits), sorted(leads, key=lambda lead: -lead.weight)[:most])

    def _second_looks(self, stack: Stack, hits: Hits, leads: Sequence[Lead]) -> Hits:
        """`hits`, with those of each lead's video made anew."""
        if not leads:
            return hits
        found = Neighbours.united([second_look.neighbours(self.asked_for, stack, one, self.flips) for one in leads])
        videos = np.searchsorted(stack.starts["times"], hits.cols, "right") - 1
        anew = poses.frame_hits(self.asked_for.matches(stack, found), geometry=self.geometry)
        return Hits.joined([hits[~np.isin(videos, [lead.video for lead in leads])], anew])
