"""The verifier of pictures: it registers the query's frames on the reference's thumbnails, and compares them."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from msvsm.descriptions.base import Affects, Description, View, as_arrays
from msvsm.media import Clip, Needs
from msvsm.records import Span
from msvsm.verifiers.base import Finding, Proposal, Verifier
from msvsm.verifiers.localisation import Comparison, localised
from msvsm.verifiers.pixels import registration, thumbnails
from msvsm.verifiers.pixels.comparison import PictureComparison

_FRAME_PIXELS = 320 * 180  # as `keypoints` reads them, so that a frame is shrunk only once
_RATE, _QUERY_RATE = 3, 12  # frames a second


class Pixels(Verifier):
    """Compares small grey frames, cell by cell, under the crop, inset, tilt or mirror that fits them best."""

    changes: Annotated[bool, Affects.SEARCH] = True
    """Let what changes decide: it tells the moments of a fixed camera apart."""

    def needs(self) -> Needs:
        return Needs(_RATE, _FRAME_PIXELS, exact=False)

    def query_needs(self) -> Needs:
        return Needs(_QUERY_RATE, _FRAME_PIXELS, exact=False)

    def describe(self, clip: Clip) -> Description:
        return as_arrays(thumbnails.compressed(clip.times, clip.frames))

    def describe_query(self, clip: Clip) -> list[View]:
        return [View(as_arrays(thumbnails.plain(clip.times, clip.frames)))]

    def verify(self, query: Description, ref: Description, proposal: Proposal) -> list[Finding]:
        def compare(query_span: Span, ref_span: Span) -> Comparison | None:
            sides = thumbnails.read(query, query_span), thumbnails.read(ref, ref_span)
            found = registration.register(*sides, proposal) if all(len(side.times) for side in sides) else None
            return found and PictureComparison(*sides, found, by_changes=self.changes)

        return localised(compare, proposal)

    def still(self, description: Description, time: float) -> NDArray[np.uint8] | None:
        return thumbnails.shown_at(description, time)
