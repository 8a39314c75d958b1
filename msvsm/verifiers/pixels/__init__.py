"""The verifier of pictures: it registers the query's frames on the reference's thumbnails, and compares them."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Affects, Description, View, as_arrays
from msvsm.media import Clip, Needs
from msvsm.records import Span
from msvsm.verifiers.base import Finding, Proposal, Verifier
from msvsm.verifiers.pixels import thumbnails
from msvsm.verifiers.pixels.decision import Decision, load_decision
from msvsm.verifiers.pixels.registration import Registration, register
from msvsm.verifiers.pixels.steady import SteadySearch
from msvsm.verifiers.pixels.thumbnails import Thumbnails, without_held_frames
from msvsm.verifiers.pixels.tracking import track
from msvsm.verifiers.pixels.triage import Triage
from msvsm.verifiers.rivals import strongest

_FRAME_PIXELS = 320 * 180
_RATE, _QUERY_RATE = 3, 12  # frames a second
_MARGIN, _REF_MARGIN = 5.0, 2.0  # seconds that are looked at beyond a proposal, and in the reference beyond that
_DOUBTFUL = 0.4  # the strength from which a rejected finding is worth another registration
_PROMISING = 0.55  # the strength from which a finding that reaches the end of those is followed further


class Pixels(Verifier):
    """Compares small grey frames moment by moment, under the crop, inset, tilt or mirror that fits them best."""

    changes: Annotated[bool, Affects.SEARCH] = True
    """Weigh how the frames change, which tells the moments of a fixed camera apart."""
    triage: Annotated[bool, Affects.SEARCH] = True
    """Pass over proposals whose hits, or whose coarse fit, leave next to no hope. Off, a series takes far longer."""
    weights: Annotated[str | None, Affects.SEARCH] = None
    """A file from `msvsm-eval train-verifier`, in place of the shipped one."""

    def needs(self) -> Needs:
        return Needs(_RATE, _FRAME_PIXELS, exact=False, squeezed=thumbnails.SIZE)

    def query_needs(self) -> Needs:
        return Needs(_QUERY_RATE, _FRAME_PIXELS, exact=False, squeezed=thumbnails.SIZE)

    def describe(self, clip: Clip) -> Description:
        return as_arrays(thumbnails.compressed(clip.times, clip.frames))

    def describe_query(self, clip: Clip) -> list[View]:
        return [View(as_arrays(thumbnails.plain(clip.times, clip.frames)))]

    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        return Triage(self.decision(), proposal).by_hits(lambda: self._follow(query, ref, proposal))

    def still(self, description: Description, time: float) -> NDArray[np.uint8] | None:
        times, frames = thumbnails.read(description, Span(time - 1, time + 1))
        return frames[np.abs(times - time).argmin()] if len(frames) else None

    def decision(self) -> Decision:
        """The trained networks."""
        trained = load_decision(self.weights)
        # Triage has learnt that a copy's changes agree, so it would pass over copies if those were not weighed.
        return trained if self.triage and self.changes else Decision({}, trained.moment, trained.run)

    def _follow(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        """Search around a proposal, and further for as long as a finding runs to the edge of what was searched."""
        window, whole, wanted = proposal.window, Span(0, proposal.ref_seconds), proposal.query_span.padded(_MARGIN)
        while True:
            query_span, rivals = wanted.clipped(window), proposal.rivals.ref_times
            times = np.r_[rivals - _MARGIN, rivals + _MARGIN, proposal.alignment.ref_span(wanted).padded(_REF_MARGIN)]
            ref_span = Span(times.min(), times.max())
            found = self._search(thumbnails.read(query, query_span), thumbnails.read(ref, ref_span), proposal)
            wanted = query_span.padded(max(2 * _MARGIN, query_span.seconds))
            runs_out = any(
                _reaches_an_edge(one.query_span, query_span, window) or _reaches_an_edge(one.ref_span, ref_span, whole)
                for one in found
                if one.strength >= _PROMISING
            )
            if not runs_out or wanted.overlap(window) < query_span.seconds + 0.5:
                return found

    def _search(self, query: Thumbnails, ref: Thumbnails, proposal: Proposal) -> list[Finding]:
        if min(len(query.times), len(ref.times)) < 2:
            return []
        if proposal.may_move:
            return track(query, ref, proposal, self.decision(), by_changes=self.changes)
        query, ref = without_held_frames(query), without_held_frames(ref)
        if not (registration := register(query, ref, proposal)):
            return []
        query = query._replace(frames=~query.frames) if registration.negative else query

        def under(registration: Registration) -> list[Finding]:
            if not (grid := registration.grid(query, ref)):
                return []
            search = SteadySearch(query, ref, registration, grid, proposal, self.decision(), by_changes=self.changes)
            return search.findings()

        found = under(registration)
        # In a slow zoom or pan, a slight crop and a wrong offset hide each other.
        if _DOUBTFUL <= strongest(found) < 1 and (uncropped := registration.without_slight_crop()):
            return max(found, under(uncropped), key=strongest)
        return found


def _reaches_an_edge(found: Span, looked_at: Span, whole: Span) -> bool:
    """Whether a finding runs up to an edge of what was looked at, with more of the video beyond."""
    at_start = looked_at.start > max(whole.start + 0.5, found.start - 1)
    return at_start or looked_at.end < min(whole.end - 0.5, found.end + 1)
