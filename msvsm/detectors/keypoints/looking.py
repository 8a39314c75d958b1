"""One lookup from end to end: a first look at every stack, wherever it is held, and then the second looks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from msvsm.descriptions import shares
from msvsm.detectors.base import Hits, Stack
from msvsm.detectors.hamming_index import Codes, Neighbours
from msvsm.detectors.keypoints import lookup, poses, second_look
from msvsm.detectors.keypoints.lookup import QueryCodes
from msvsm.detectors.keypoints.second_look import Lead
from msvsm.detectors.probes import Probes, crowded, size_of


class _Glance(NamedTuple):
    """What the first look finds in one stack."""

    hits: Hits
    leads: list[Lead]
    found: dict[int, Neighbours]  # in each video that has a lead


@dataclass(frozen=True)
class Looking:
    """A lookup of `asked_for`, with the settings of `Keypoints`."""

    asked_for: QueryCodes
    flips: int
    looks: int
    geometry: bool

    def hits(self, stacks: Sequence[Stack]) -> list[Hits]:
        """For each stack, its hits."""
        size = size_of(stacks)
        probing = partial(self.asked_for.probes, self.flips, size)
        glances = shares.each(stacks, partial(self._first_look, probing, crowded(probing, stacks)))
        followed = second_look.followed([glance.leads for glance in glances], self.looks)
        return [self._second_looks(*own, size) for own in zip(stacks, glances, followed, strict=True)]

    def _first_look(self, probing: Callable[[], Probes], crowds: list[Codes], stacks: Sequence[Stack]) -> list[_Glance]:
        found = probing().near([stack.lookup for stack in stacks], lookup.RADIUS, crowds)
        return [self._glance(stack, found.pop(0)) for stack in stacks]

    def _glance(self, stack: Stack, found: Neighbours) -> _Glance:
        hits, leads = [], []
        most = self.looks + 1  # the one after the last shows whether it has equals
        for batch in self.asked_for.batches(stack, found):
            matches = self.asked_for.matches(stack, batch)
            hits.append(poses.frame_hits(matches, geometry=self.geometry))
            leads += second_look.leads(self.asked_for, stack, batch, matches, most) if self.looks else []
        leads, edges = sorted(leads, key=lambda lead: -lead.weight)[:most], lookup.video_edges(stack, found)
        by_video = {lead.video: found[edges[lead.video] : edges[lead.video + 1]] for lead in leads}
        return _Glance(Hits.joined(hits), leads, by_video)

    def _second_looks(self, stack: Stack, glance: _Glance, leads: Sequence[Lead], size: int) -> Hits:
        """The first look's hits, with those of each lead's video made anew."""
        if not leads:
            return glance.hits
        more = [second_look.neighbours(self.asked_for, stack, lead, self.flips, size) for lead in leads]
        found = Neighbours.united([*more, *(glance.found[lead.video] for lead in leads)])
        matches = (self.asked_for.matches(stack, batch) for batch in self.asked_for.batches(stack, found))
        videos = np.searchsorted(stack.starts["times"], glance.hits.cols, "right") - 1
        others = glance.hits[~np.isin(videos, [lead.video for lead in leads])]
        return Hits.joined([others, *(poses.frame_hits(one, geometry=self.geometry) for one in matches)])
